"""`to_arrow`, `numpy.asarray` and pickles, which all bring data to the host."""

import datetime
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings

import nock

from support.consumer import assert_same
from support.random_tables import tables

ID = 2**60 + 1
GRID = np.arange(12, dtype=np.float32).reshape(2, 2, 3)


@settings(max_examples=20)
@given(table=tables())
def test_to_arrow_gives_pyarrows_own_objects(device, table):
    batch = nock.batch(table, device)
    assert_same(pa.Table.from_batches([batch.to_arrow()]), table)
    array = batch[0].to_arrow()
    assert isinstance(array, pa.Array)
    assert (array.type, array.to_pylist()) == (table[0].type, table[0].to_pylist())


@settings(max_examples=100)
@given(table=tables())
def test_an_empty_slice_can_be_pickled(table):
    batch = nock.batch(table)
    for offset in len(batch), len(batch) // 2:
        empty = pickle.loads(pickle.dumps(batch.slice(offset, 0)))
        assert (len(empty), empty.schema) == (0, batch.schema)


def test_empty_children_at_an_offset_can_be_pickled_and_written():
    nothing = pa.array([1, None, 3])[3:]
    lists = pa.ListArray.from_arrays([0, 0, 0], nothing)
    codes = pa.DictionaryArray.from_arrays(pa.nulls(2, pa.int8()), pa.array(["a"] * 99)[99:])
    batch = nock.batch({"lists": lists, "codes": codes, "n": pa.array([1, 2])})
    for rows in batch, batch.slice(2):
        assert pickle.loads(pickle.dumps(rows)).to_arrow() == rows.to_arrow()
        assert (
            pa.ipc.read_message(rows.select(["lists", "n"]).to_arrow().serialize()).body is not None
        )


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([9, 1, 2], pa.int16())[1:], np.array([1, 2], np.int16)),
        (pa.array([True, False]), np.array([True, False])),
        (pa.array([1, None]), np.array([1, np.nan])),
        (pa.array([2**53 + 1, None]), np.array([2**53 + 1, None])),
        (pa.array(["a", None]), np.array(["a", None])),
        (pa.array(["a", None, "b"]).dictionary_encode(), np.array(["a", None, "b"])),
        (pa.array([datetime.date(2020, 1, 2)]), np.array(["2020-01-02"], "datetime64[D]")),
        (pa.array(GRID.tolist(), pa.list_(pa.list_(pa.float32(), 3), 2)), GRID),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(GRID), GRID),
        (pa.array([], pa.float32()), np.array([], np.float32)),
    ],
)
def test_numpy_gets_the_values(device, array, expected):
    np.testing.assert_array_equal(np.asarray(nock.column(array, device)), expected, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        pa.array([[ID, 1], None], pa.list_(pa.int64(), 2)),
        pa.array([[ID], [None]]),
        pa.array([{"id": ID}, {"id": None}]),
        pa.array([[("id", ID)], [("id", None)]], pa.map_(pa.string(), pa.int64())),
        pa.opaque(pa.int64(), "id", "test").wrap_array(pa.array([ID, None])),
        pa.RunEndEncodedArray.from_arrays([1, 2], [ID, None]),
    ],
    ids=lambda array: str(array.type),
)
def test_numpy_rounds_no_id_beside_a_null(array):
    assert np.asarray(nock.column(array)).tolist() == array.to_pylist()


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (pa.RunEndEncodedArray.from_arrays([1, 2], [ID, None]), "int64"),
        (pa.array([1, None], pa.timestamp("s")), "float64"),
    ],
)
def test_numpy_makes_no_number_of_a_null(array, dtype):
    with pytest.raises(nock.InvalidArgument, match="has nulls"):
        np.asarray(nock.column(array), dtype)


def test_numpy_gets_lists_and_null_rows_as_objects(device):
    for kind in pa.list_(pa.int8()), pa.list_(pa.int8(), 2):
        rows = np.asarray(nock.column(pa.array([[1, 2], None], kind), device))
        assert (rows[0].tolist(), rows[1]) == ([1, 2], None)


@pytest.mark.parametrize("source", [np.arange(3), GRID])
def test_numpys_dtype_and_copy_are_honoured(source):
    column = nock.column(source)
    for view in np.asarray(column), np.asarray(column, copy=False):
        assert np.shares_memory(view, source)
        assert not view.flags.writeable
    copied = np.array(column)
    assert copied.flags.writeable
    assert not np.shares_memory(copied, source)
    np.testing.assert_array_equal(np.asarray(column, "f2"), source.astype("f2"), strict=True)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(column, "f2", copy=False)


@pytest.mark.needs("device_memory")
def test_numpy_is_refused_a_copy_that_it_rules_out(device):
    for column in nock.column(np.arange(3), device), nock.column(pa.array([1, None])):
        with pytest.raises(nock.CopyRequired):
            np.asarray(column, copy=False)
