"""A slice moves only the bytes that its rows use."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import nock
import nock.sim

from support.consumer import assert_device_holds, assert_same

MIB = 2**20


@pytest.fixture(scope="module")
def ten_million_rows():
    rows = 10_000_000
    numbers = pa.array(np.arange(rows))
    text = pc.utf8_lpad(numbers.cast(pa.string()), 20, "0")
    offsets = np.arange(0, 2 * rows + 1, 2, dtype=np.int32)
    lists = pa.ListArray.from_arrays(offsets, np.arange(2 * rows, dtype=np.int32))
    return pa.table({"n": numbers, "s": text, "v": text.cast(pa.string_view()), "l": lists})


@pytest.mark.needs("device_memory", "kernels")
@pytest.mark.xdist_group("ten_million_rows")
def test_a_slice_moves_and_holds_only_its_own_bytes(device, ten_million_rows):
    """apache/arrow#43055"""
    expected = ten_million_rows.slice(5_000_000, 1000)
    held = nock.stats()["live_bytes"]
    up = nock.batch(expected, device)
    assert up.receipt.bytes_to_device < 82_000  # 80 bytes a row
    assert nock.stats()["live_bytes"] - held < MIB
    assert_device_holds(up, expected)

    part = nock.batch(ten_million_rows, device).slice(5_000_000, 1000)
    assert part.to(device, copy=True).receipt.bytes_on_device == up.receipt.bytes_to_device
    down = part.to("cpu")
    assert down.receipt.bytes_to_host < 100_000
    assert_same(pa.table(down), expected)


@pytest.mark.needs("device_memory")
@pytest.mark.xdist_group("ten_million_rows")
def test_scattered_views_move_only_their_own_bytes(device, ten_million_rows):
    column = ten_million_rows["v"].chunk(0)
    views = np.frombuffer(column.buffers()[1], "V16")[::10_000].copy()
    buffers = [None, pa.py_buffer(views.view("u1")), *column.buffers()[2:]]
    scattered = pa.table({"v": pa.Array.from_buffers(pa.string_view(), 1000, buffers)})
    batch = nock.batch(scattered, device)
    assert batch.nbytes == 36_000
    assert_device_holds(batch, scattered)


@pytest.mark.needs("device_memory")
def test_views_keep_only_what_a_slice_or_a_filter_uses(device):
    column = pa.array([f"{row:020}" for row in range(9_001)], pa.string_view())
    views = np.frombuffer(column.buffers()[1], "V16")[:9_001:2].copy()
    buffers = [None, pa.py_buffer(views.view("u1")), *column.buffers()[2:]]
    every_other = pa.Array.from_buffers(pa.string_view(), len(views), buffers)
    for array in (column, column[:8_000], column[1_000:], every_other):
        batch = nock.batch({"v": array}, device)
        assert batch.nbytes == 36 * len(array)
        assert_device_holds(batch, pa.table({"v": array}))


@pytest.mark.needs("device_memory")
def test_views_under_nulls_do_not_point_past_what_travelled(device):
    text = pa.array([f"{row:020}" for row in range(64)], pa.string_view())
    first_half_valid = pa.py_buffer(bytes([255] * 4 + [0] * 4))
    masked = pa.Array.from_buffers(pa.string_view(), 64, [first_half_valid, *text.buffers()[1:]])
    back = pa.array(nock.column(masked, device).to("cpu"))
    assert back.equals(masked)
    assert back.buffers()[2].size == 32 * 20
    assert not any(back.buffers()[1].to_pybytes()[32 * 16 :])


@pytest.mark.needs("device_memory", "kernels")
def test_scattered_rows_on_a_device_cost_a_few_waits(device):
    starts = np.random.default_rng(0).permutation(2000).astype(np.int32)
    words = pa.array([None if i % 5 == 0 else str(i) for i in range(2000)])
    table = pa.table({"l": pa.ListViewArray.from_arrays(starts, [1] * 2000, words)})
    half = nock.batch(table, device).slice(0, 1000).to("cpu")
    assert half.receipt.host_waits <= 6
    assert_same(pa.table(half), table.slice(0, 1000))


@pytest.mark.needs("device_memory", "large")
def test_rows_past_two_to_the_31(device):
    """rapidsai/cudf#19176"""
    rows, start = 2**31 + 64, 2**31 + 5
    values = np.tile(np.arange(127, dtype=np.int8), rows // 127 + 1)[:rows]
    bits = np.zeros(rows // 8, np.uint8)
    bits[-8:] = 0b10110101
    buffers = [pa.py_buffer(bits), pa.py_buffer(bits)]
    table = pa.table({"i": values, "b": pa.Array.from_buffers(pa.bool_(), rows, buffers)})
    whole = nock.batch(table, device)
    assert whole.num_rows == rows
    part = whole.slice(start, 10)
    for batch in (nock.batch(table.slice(start, 10), device), part, part.to(device, copy=True)):
        back = pa.table(batch.to("cpu"))
        assert back["i"].to_pylist() == list(range(13, 23))
        assert back["b"].to_pylist() == [bit or None for bit in (1, 0, 1, 1, 0, 1, 0, 1, 1, 0)]
