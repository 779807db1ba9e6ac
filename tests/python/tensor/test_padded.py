"""Lists are padded to one length, against plain Python and NumPy."""

import decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensor_strategies import LISTS, dense, numbers, placed, quick, randoms

import nock

from support.c_structs import Producer
from support.random_tables import random_array
from support.tensors import read


def lists_of(pair):
    return [read(each).tolist() for each in pair]


def test_the_defaults_pad_with_zeros_to_the_longest_row(device):
    column = nock.column(pa.array([[1, 2], None, [3, None, 5], []], pa.list_(pa.int32())), device)
    values, mask = column.padded()
    assert (values.dtype, mask.dtype, values.device) == ("int32", "bool", column.device)
    assert read(values).tolist() == [[1, 2, 0], [0, 0, 0], [3, 0, 5], [0, 0, 0]]
    assert read(mask).tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 1], [0, 0, 0]]


@quick
@given(
    make=st.sampled_from(LISTS),
    inner=numbers,
    rows=st.sampled_from([0, 1, 20, 200]),
    length=st.sampled_from([None, 0, 1, 2, 5]),
    dtype=st.sampled_from([None, "int64", "bfloat16", "uint8"]),
    side=st.sampled_from(["left", "right"]),
    rng=randoms,
)
def test_padded_rows_are_the_columns(device, make, inner, rows, length, dtype, side, rng):
    column, array = placed(random_array(make(inner), rows, rng), device, rng)
    values, mask = column.padded(length, fill=1, dtype=dtype, side=side, truncate=True)
    kept = [(row or [])[:length] for row in array.to_pylist()]
    if length is None:
        length = getattr(array.type, "list_size", max(map(len, kept), default=0))
    gaps = [[None] * (length - len(row)) for row in kept]
    padded = [g + r if side == "left" else r + g for r, g in zip(kept, gaps, strict=True)]
    assert values.shape[:2] == mask.shape == (len(array), length)
    assert read(values).tolist() == [[dense(v, inner, 1) for v in row] for row in padded]
    assert read(mask).tolist() == [[v is not None for v in row] for row in padded]


@pytest.mark.parametrize(
    ("rows", "length", "dtype"),
    [(9000, 1, "int32"), (3000, 3, "int16"), (40, 1023, "int64"), (3, 20_001, "float32")],
)
@pytest.mark.parametrize("side", ["left", "right"])
def test_rows_across_many_tiles(device, rows, length, dtype, side):
    lengths = np.random.default_rng(0).integers(0, length + 1, rows)
    flat = np.arange(lengths.sum(), dtype=np.int32)
    column = nock.column(pa.LargeListArray.from_arrays(np.cumsum([0, *lengths]), flat), device)
    values, mask = map(read, column.padded(length, fill=-1, dtype=dtype, side=side))
    expected = np.arange(length) < lengths[:, None]
    np.testing.assert_array_equal(mask, expected if side == "right" else expected[:, ::-1])
    np.testing.assert_array_equal(values[mask], flat.astype(dtype), strict=True)
    assert (values[~mask] == -1).all()


@pytest.mark.parametrize("kind", [pa.list_(pa.int8()), pa.list_(pa.int8(), 3)])
@pytest.mark.parametrize("length", [0, 2])
def test_a_longer_row_is_an_error_whose_advice_works(device, kind, length):
    column = nock.batch({"ids": pa.array([None, [1, 2, 3]], kind)}, device)["ids"]
    words = f"'ids' has more than {length} values in row 1; pass truncate=True, or a length of 3"
    with pytest.raises(ValueError, match=words):
        column.padded(length)
    assert read(column.padded(length, truncate=True)[0])[1].tolist() == [1, 2][:length]
    assert read(column.padded(3)[0])[1].tolist() == [1, 2, 3]


def test_only_the_values_that_are_kept_must_fit(device):
    hidden = pa.array([False, True, False])
    lists = pa.ListArray.from_arrays([0, 1, 4, 6], [1, 300, 300, 300, 2, 300], mask=hidden)
    column = nock.column(lists, device)
    assert read(column.padded(1, dtype="int8", truncate=True)[0]).tolist() == [[1], [0], [2]]
    with pytest.raises(ValueError, match="a value in row 2 that int8 cannot hold"):
        column.padded(2, dtype="int8")


def test_decimals_and_nans_are_cast_as_in_a_tensor(device):
    sums = nock.column(pa.array([[decimal.Decimal(2**62 + 1)], []]), device)
    assert read(sums.padded(dtype="int64")[0]).tolist() == [[2**62 + 1], [0]]
    floats = nock.column(pa.array([[np.nan, 2]]), device)
    assert lists_of(floats.padded(fill=9, nan_is_null=True)) == [[[9, 2]], [[False, True]]]
    assert read(floats.padded()[1]).all()


@pytest.mark.needs("device_memory", "kernels")
def test_the_host_waits_only_for_a_length_or_a_verdict(device):
    column = nock.column(pa.array([[1], [2, 3], [4]], pa.list_(pa.int32())), device).slice(1)
    calls = [{"length": 4, "truncate": True, "dtype": "int64"}, {"length": 4}, {}]
    waits = [column.padded(**each)[0].receipt.host_waits for each in calls]
    assert waits[0] == 0
    assert max(waits) <= 1


@pytest.mark.parametrize("arguments", [{}, {"length": 1, "truncate": True}])
def test_rows_outside_their_buffers_are_refused(device, arguments):
    offsets = pa.py_buffer(np.array([0, 9, 2], np.int32))
    broken = pa.Array.from_buffers(
        pa.list_(pa.int8()), 2, [None, offsets], children=[pa.array([1, 2], pa.int8())]
    )
    with pytest.raises(nock.InvalidArray, match="outside its buffers"):
        nock.column(Producer(nock.column(broken, device))).padded(**arguments)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"length": -1}, ValueError, "cannot be negative"),
        ({"length": 2**62}, nock.OutOfMemory, None),
        ({"side": "up"}, ValueError, "'left' or 'right', not 'up'"),
        ({"fill": None}, TypeError, "a fill must be a number"),
        ({"fill": -1, "dtype": "uint8"}, ValueError, "uint8 cannot hold -1"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        nock.column(pa.array([[1], [2]])).padded(**arguments)


@pytest.mark.parametrize("hidden_by", ["a slice", "a slice before the upload", "a null"])
def test_inner_lists_outside_the_rows_have_no_say(device, hidden_by):
    array = pa.array([[[1, 2], [3, 4]], [[5, 6]], [[7, 8, 9]]])
    masked = pa.ListArray.from_arrays(
        array.offsets, array.values, mask=pa.array([False, False, True])
    )
    column = {
        "a slice": nock.column(array, device).slice(0, 2),
        "a slice before the upload": nock.column(array[:2], device),
        "a null": nock.column(masked, device),
    }[hidden_by]
    assert read(column.padded()[0]).tolist()[:2] == [[[1, 2], [3, 4]], [[5, 6], [0, 0]]]
    assert read(column.ragged()[0]).tolist() == [[1, 2], [3, 4], [5, 6]]
