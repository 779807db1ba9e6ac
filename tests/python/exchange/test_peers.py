"""Batches pass both ways with each Python peer, whatever its habits."""

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pytest

import nock

from support.c_structs import Producer, address_of
from support.consumer import assert_device_holds, assert_same
from support.stalls import stalled_upload

TABLE = pa.table(
    {
        "n": [1, None, 3],
        "s": ["a", "longer than twelve bytes", None],
        "l": [[1.5], [], None],
        "d": pa.array(["x", "y", "x"]).dictionary_encode(),
    }
)
DUCKDB_QUERY = """
    SELECT i, 'row number ' || i || ' of all' AS s, [i, i] AS l, 'b'::ENUM('a', 'b') AS e
    FROM range(3) t(i) ORDER BY i
"""


@pytest.fixture
def polars():
    return pytest.importorskip("polars")


@pytest.fixture
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield connection


def formats(kind):
    """Every type in a tree, dictionary codes as such."""
    if pa.types.is_dictionary(kind):
        return [f"codes {kind.index_type}", *formats(kind.value_type)]
    children = [each for i in range(kind.num_fields) for each in formats(kind.field(i).type)]
    return [str(kind).split("<")[0], *children]


def test_pyarrow_reads_in_place_by_either_method():
    batch = nock.batch(TABLE)
    for read in (pa.record_batch(batch)["n"], pa.table(batch)["n"].chunk(0), pa.array(batch["n"])):
        assert read.buffers()[1].address == TABLE["n"].chunk(0).buffers()[1].address
    assert_same(pa.table(pa.record_batch(batch)), TABLE)


@pytest.mark.parametrize("suffix", ["", "_host"])
@pytest.mark.needs("streams")
def test_stock_pyarrow_refuses_other_memory_and_leaks_nothing(device, suffix):
    batch = nock.batch(TABLE, device + suffix)
    with pytest.raises(pa.ArrowException, match=r"(?i)device"):
        pa.record_batch(batch)
    assert_same(pa.table(batch.to("cpu")), TABLE)


@pytest.mark.needs("streams")
def test_a_capsule_holds_finished_data_unless_told_otherwise(device):
    column, stall = stalled_upload(pa.array([7] * 64), device)
    waits = nock.stats()["host_waits"]
    assert Producer(column, sync=False).device_array.sync_event
    assert nock.stats()["host_waits"] == waits
    stall.resume()
    assert not Producer(column).device_array.sync_event
    column.synchronize(0)


def test_a_dataset_is_refused_with_the_way_to_read_it():
    dataset = pyarrow.dataset.dataset(TABLE)
    with pytest.raises(TypeError, match=r"to_reader\(\)"):
        nock.batch(dataset)
    assert_same(pa.table(nock.batch(dataset.scanner().to_reader())), TABLE)


def test_nanoarrow_both_ways(device):
    nanoarrow = pytest.importorskip("nanoarrow")
    pytest.importorskip("nanoarrow.device")
    batch = nock.batch(nanoarrow.Array(TABLE), device)
    assert_device_holds(batch, TABLE)
    twice = pa.concat_tables([TABLE, TABLE])
    assert_device_holds(nock.batch(nanoarrow.Array(twice), device), twice)
    assert nanoarrow.Array(batch.to("cpu")).to_pylist() == TABLE.to_pylist()
    from_device_method = nock.column(nanoarrow.device.c_device_array(nock.column(TABLE["n"])))
    assert address_of(from_device_method) == TABLE["n"].chunk(0).buffers()[1].address


@pytest.mark.needs("device_memory")
def test_polars_both_ways(device, polars):
    frame = polars.DataFrame(TABLE)
    batch = nock.batch(frame, device)
    assert {"string_view", "large_list", "codes uint32"} <= set(formats(pa.struct(batch.schema)))
    assert polars.DataFrame(batch.to("cpu")).equals(frame)
    with pytest.raises(nock.CopyRequired, match=r'\.to\("cpu"\)'):
        polars.DataFrame(batch)


def test_polars_private_integers_are_refused_with_advice(polars):
    with pytest.raises(nock.Unsupported, match=r"column 'big'.*cast"):
        nock.batch(polars.DataFrame({"big": polars.Series([1], dtype=polars.Int128)}))


def test_duplicate_names_can_be_renamed_for_polars(polars):
    batch = nock.batch(pa.table([[1], [2]], names=["a", "a"]))
    with pytest.raises(polars.exceptions.PolarsError):
        polars.DataFrame(batch)
    renamed = batch.to(schema=pa.schema({"a": pa.int64(), "b": pa.int64()}), copy=False)
    assert polars.DataFrame(renamed).to_dicts() == [{"a": 1, "b": 2}]


def test_duckdb_both_ways_and_repeatedly(device, duckdb):
    batch = nock.batch(duckdb.sql(DUCKDB_QUERY), device).to("cpu")
    assert_same(pa.table(batch), pa.table(duckdb.sql(DUCKDB_QUERY)))
    for _ in range(2):
        assert duckdb.from_arrow(batch).aggregate("sum(i), max(s)").fetchall() == [
            (3, "row number 2 of all")
        ]


def test_columns_without_names_are_reached_by_position_or_named_for_free(device):
    batch = nock.batch(pa.table([[1], [2]], names=["", ""]), device)
    with pytest.raises(KeyError, match="choose by position"):
        batch[""]
    named = batch.to(schema=pa.schema({"a": pa.int64(), "b": pa.int64()}), copy=False)
    assert address_of(named["b"]) == address_of(batch[1])


def test_a_slice_that_is_folded_into_the_pointer_is_read_as_given(device):
    values = np.arange(8)
    producer = Producer(pa.array(values))
    producer.array.buffers[1] += 8 * 5
    producer.array.length = 3
    assert pa.array(nock.column(producer, device).to("cpu")).to_pylist() == [5, 6, 7]


def test_a_requested_schema_is_a_wish():
    batch = nock.batch(TABLE)
    as_views = TABLE.schema.set(1, pa.field("s", pa.string_view()))
    as_floats = TABLE.schema.set(0, pa.field("n", pa.float64()))
    for method in (batch.__arrow_c_array__, batch.__arrow_c_device_array__):
        for wish, granted in ((as_views, as_views), (as_floats, TABLE.schema)):
            schema, _ = method(wish.__arrow_c_schema__())
            assert pa.Schema._import_from_c_capsule(schema) == granted
        with pytest.raises(ValueError, match="has 4 fields, but the requested schema has 3"):
            method(as_views.remove(0).__arrow_c_schema__())
    assert pa.table(batch, schema=as_views).to_pylist() == TABLE.to_pylist()


def test_unknown_keywords_are_accepted_only_as_none():
    batch = nock.batch(TABLE)
    for method in (batch.__arrow_c_device_array__, batch.__arrow_c_device_stream__):
        method(future=None)
        with pytest.raises(NotImplementedError, match="future"):
            method(future=1)


def test_a_device_stream_passes_without_a_copy(device):
    class Streaming:
        def __arrow_c_device_stream__(self, requested_schema=None, **kwargs):
            return batch.__arrow_c_device_stream__()

    batch = nock.batch(TABLE, device)
    assert address_of(nock.batch(Streaming(), copy=False)["n"]) == address_of(batch["n"])
    batch = None


def test_a_capsule_is_for_one_use_and_must_be_the_right_one():
    producer = Producer(nock.batch(TABLE))
    nock.batch(producer)
    with pytest.raises(nock.InvalidArray, match="already released"):
        nock.batch(producer)
    producer.capsules = producer.capsules[::-1]
    with pytest.raises(nock.InvalidArray, match="capsule named 'arrow_schema'"):
        nock.batch(producer)


def test_full_validation_is_opt_in(device):
    text = pa.array([b"ok", b"\xff"]).view(pa.string())
    batch = nock.batch({"note": text}, device)
    with pytest.raises(
        nock.InvalidArray, match="column 'note': text must be valid UTF-8, and row 1"
    ):
        nock.batch(batch, validate="full")
    assert nock.batch(batch.slice(0, 1), validate="full").receipt.zero_copy


def test_a_device_without_a_backend_is_passed_on():
    producer = Producer(TABLE.to_batches()[0])
    producer.device_array.device_type, producer.device_array.device_id = 8, 0
    producer.device_array.sync_event = 0x1234
    batch = nock.batch(producer)
    assert (str(batch.device), Producer(batch).device_array.sync_event) == ("metal:0", 0x1234)
    assert address_of(batch["n"]) == TABLE["n"].chunk(0).buffers()[1].address
    assert Producer(batch.select(["s"])).device_array.device_type == 8
    with pytest.raises(nock.Unsupported, match="no backend for metal:0"):
        batch.to("cpu")
