"""What a consumer accepts decides between a view and a copy."""

import json
import logging

import numpy as np
import pyarrow as pa
import pytest

import nock
import nock.sim

from support.consumer import assert_device_holds

TABLE = pa.table({"n": [1, 2, 3], "s": pa.array(["a", "b", "c"], pa.string_view())})


@pytest.mark.parametrize(
    ("accepts", "route", "reason"),
    [
        ({}, "share", None),
        ({"devices": ["cpu", "cuda", "sim"]}, "share", None),
        ({"views": False}, "copy_on_device", "layout"),
        ({"offsets": False}, "copy_on_device", "misaligned"),
        ({"devices": "cpu"}, "download", "different_device"),
        ({"devices": "sim:1"}, "copy_through_host", "different_device"),
        ({"device_arrays": False}, "cpu_array", "different_device"),
    ],
)
@pytest.mark.needs("device_memory", "kernels")
def test_a_dry_run_tells_what_an_offer_does(device, accepts, route, reason):
    nock.sim.isolate("sim:1")
    batch = nock.batch(TABLE, device).slice(1)
    consumer = nock.Accepts(**accepts)
    before = nock.stats()
    told = batch.dry_run(consumer)
    assert nock.stats() == before
    offered = batch.offer(consumer)
    assert (told.route, told.reason) == (offered.receipt.route, offered.receipt.reason)
    assert (told.route, told.reason) == (route, reason)
    assert pa.table(offered.to("cpu")).to_pylist() == TABLE.slice(1).to_pylist()
    if reason:
        with pytest.raises(nock.CopyRequired) as refusal:
            batch.offer(consumer, copy=False)
        assert refusal.value.reason == reason
        del refusal


def test_borrowed_memory_is_not_held():
    batch = nock.batch(TABLE, borrowed=True)
    assert (batch.receipt.reason, nock.stats()["live_imports"]) == ("borrowed", 0)
    assert_device_holds(batch, TABLE)


def test_each_borrowed_chunk_of_a_reader_is_copied_before_the_next_is_made(device):
    reused = np.zeros(2, np.int64)

    def batches():
        for value in range(3):
            reused[:] = value
            yield pa.record_batch({"n": reused})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    batch = nock.batch(reader, device, borrowed=True)
    assert_device_holds(batch, pa.table({"n": [0, 0, 1, 1, 2, 2]}))


def test_a_schema_in_another_order_never_swaps_columns():
    table = pa.table({"a": [1], "b": [2]})
    swapped = table.select(["b", "a"]).schema
    with pytest.raises(nock.Unsupported, match="'b' in another position"):
        nock.batch(table, schema=swapped)
    assert pa.RecordBatchReader.from_stream(nock.batch(table), swapped).read_all() == table


@pytest.mark.needs("device_memory")
def test_a_schema_applies_to_a_dict_and_to_a_column(device):
    schema = pa.schema({"id": pa.int64(), "text": pa.large_string()})
    batch = nock.batch(
        {"n": pa.chunked_array([[1], [2, 3]]), "s": TABLE["s"]}, device, schema=schema
    )
    assert batch.receipt.bytes_to_device > 0
    assert_device_holds(batch, pa.table([[1, 2, 3], ["a", "b", "c"]], schema=schema))
    assert nock.column(TABLE["s"], device, schema=pa.string()).type == pa.string()


def test_a_preset_never_changes_the_storage_of_an_extension_type():
    class Paths(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b""

    storage = pa.array([[1]], pa.large_list(pa.int64()))
    with pytest.raises(nock.Unsupported, match=r"'test\.paths'"):
        nock.column(Paths(storage.type, "test.paths").wrap_array(storage), schema="cudf")


def test_fallbacks_are_counted_by_reason_and_logged(caplog):
    before = nock.stats()["fallbacks_copy_requested"]
    nock.set_log_callback(logging.getLogger("nock").log)
    try:
        with caplog.at_level(logging.INFO):
            nock.batch(TABLE, copy=True)
    finally:
        nock.set_log_callback(None)
    assert caplog.record_tuples == [
        ("nock", logging.INFO, "copy_on_device (copy_requested): a copy was asked for")
    ]
    assert json.loads(json.dumps(nock.stats()))["fallbacks_copy_requested"] == before + 1
