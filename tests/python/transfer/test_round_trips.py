"""Random and unusual tables come back from a device as they went."""

import ctypes as c
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.c_structs import Producer, address_of
from support.consumer import assert_device_holds, assert_same
from support.random_tables import tables


@settings(max_examples=150)
@given(table=tables(), offset=st.integers(0, 12), length=st.integers(0, 30))
@pytest.mark.needs("device_memory")
def test_any_table_and_slice_agree_with_pyarrow(device, table, offset, length):
    batch = nock.batch(table, device)
    assert_device_holds(batch, table)
    assert_same(pa.table(batch.to("cpu")), table)

    offset = min(offset, len(table))
    expected = table.slice(offset, length)
    part = batch.slice(offset, length)
    assert_device_holds(part, expected)
    assert_device_holds(part.to(device, copy=True), expected)
    assert_same(pa.table(part.to("cpu")), expected)
    assert_device_holds(nock.batch(expected, device), expected)


@settings(max_examples=40)
@given(table=tables())
def test_every_kind_of_memory_holds_any_table(device, table):
    batch = nock.batch(table, device)
    assert_device_holds(batch, table)
    assert_same(pa.table(batch.slice(1).to("cpu")), table.slice(min(1, len(table))))


@pytest.mark.parametrize(("pointer", "offset"), [(None, 0), (1, 0), (None, 7), (1, 7)])
def test_an_empty_batch_may_hold_any_pointers(device, pointer, offset):
    """apache/arrow-rs#8009"""
    full = pa.record_batch({"n": [1, None, 3, 4, 5], "s": ["a", "b", None, "d", "e"]})
    empty = Producer(full.slice(0, 0))
    for child in (empty.array.children[0].contents, empty.array.children[1].contents):
        child.offset = offset
        for i in range(child.n_buffers):
            child.buffers[i] = pointer
    middle = nock.batch(empty)
    assert_device_holds(middle.to(device), pa.table(full.slice(0, 0)))
    chunks = [full.slice(0, 3), pa.record_batch(middle), full.slice(3)]
    assert_device_holds(nock.batch(pa.Table.from_batches(chunks), device), pa.table(full))


def test_a_batch_without_columns_keeps_its_length(device):
    batch = nock.batch(pa.record_batch({"n": range(5)}).select([]), device)
    assert pa.record_batch(batch.to("cpu")).num_rows == 5


@pytest.mark.parametrize(
    ("array", "misalignment"),
    [(pa.array([Decimal("1.5"), Decimal("-2.25")]), 8), (pa.array([1, 2**60, -3]), 1)],
)
@pytest.mark.needs("device_memory")
def test_misaligned_values_arrive_aligned(device, array, misalignment):
    """apache/arrow-rs#10028"""
    values = array.buffers()[1]
    shifted = pa.allocate_buffer(values.size + misalignment).slice(misalignment)
    c.memmove(shifted.address, values.address, values.size)
    table = pa.table({"x": pa.Array.from_buffers(array.type, len(array), [None, shifted])})
    assert address_of(nock.batch(table)["x"]) % 16 == misalignment
    batch = nock.batch(table, device)
    assert address_of(batch["x"]) % 64 == 0
    assert_device_holds(batch, pa.table({"x": array}))


def test_the_schema_returns_equal(device):
    """rapidsai/cudf#22816"""
    schema = pa.schema(
        [
            pa.field("nullable", pa.int32(), metadata={"unit": "kg", b"\xff": b"\x00"}),
            pa.field("required", pa.timestamp("us", "America/New_York"), nullable=False),
            pa.field("price", pa.decimal128(10, 2)),
        ],
        metadata={"origin": "test"},
    )
    batch = nock.batch(pa.table([[1], [2], [Decimal("3.50")]], schema=schema), device)
    assert batch.schema.equals(schema, check_metadata=True)
    assert pa.table(batch.to("cpu")).schema.equals(schema, check_metadata=True)
