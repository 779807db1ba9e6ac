import pyarrow as pa
from consumer import assert_device_holds, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import tables

import nock


@settings(max_examples=150)
@given(table=tables(), offset=st.integers(0, 12), length=st.integers(0, 30))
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
def test_every_kind_of_memory_holds_any_table(any_device, table):
    batch = nock.batch(table, any_device)
    assert_device_holds(batch, table)
    assert_same(pa.table(batch.slice(1).to("cpu")), table.slice(min(1, len(table))))
