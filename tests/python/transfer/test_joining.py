"""The chunks of a table or stream are joined into one batch."""

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.consumer import assert_device_holds


def encoded(values, dictionary, code_type="int8", ordered=False):
    codes = pa.array([None if v is None else dictionary.index(v) for v in values], code_type)
    return pa.DictionaryArray.from_arrays(codes, dictionary, ordered=ordered)


def joined(chunks, device):
    return pa.array(nock.column(pa.chunked_array(chunks), device).to("cpu"))


@pytest.mark.needs("device_memory")
def test_chunks_are_joined_with_no_copy_on_the_host(device):
    table = pa.concat_tables([pa.table({"n": range(8), "s": list("abcdefgh")})] * 4)
    batch = nock.batch(table, device)
    assert batch.receipt.bytes_on_host == 0
    assert batch.receipt.bytes_to_device == 256 + 192 + 64
    assert_device_holds(batch, table)


def test_joining_on_the_cpu_is_a_copy_with_a_reason():
    chunked = pa.chunked_array([[1], [], [2]])
    assert nock.column(chunked).receipt.reason == "chunks_joined"
    with pytest.raises(nock.CopyRequired, match="chunks_joined: 2 chunks"):
        nock.column(chunked, copy=False)
    assert nock.column(pa.chunked_array([[], [1]], pa.int64()), copy=False).receipt.zero_copy


def test_differing_dictionaries_become_one_without_repeats(device):
    result = joined([encoded(["a", None, "b"], ["a", "b"]), encoded("cbc", ["c", "b"])], device)
    assert result.dictionary.to_pylist() == ["a", "b", "c"]
    assert result.indices.to_pylist() == [0, None, 1, 2, 1, 2]


def test_codes_widen_when_the_union_outgrows_them(device):
    halves = [list(range(100)), list(range(100, 200))]
    column = nock.column(pa.chunked_array([encoded(half, half) for half in halves]), device)
    assert column.receipt.reason == "widened"
    assert column.type == pa.dictionary(pa.int16(), pa.int64())
    assert pa.array(column.to("cpu")).to_pylist() == list(range(200))


def test_ordered_dictionaries_keep_their_order_or_are_refused(device):
    def levels(*names):
        return encoded(names, list(names), ordered=True)

    result = joined([levels("low", "high"), levels("low", "mid", "high")], device)
    assert result.dictionary.to_pylist() == ["low", "mid", "high"]
    assert result.to_pylist() == ["low", "high", "low", "mid", "high"]
    with pytest.raises(nock.Unsupported, match="order"):
        joined([levels("low", "high"), levels("high", "low")], device)
    with pytest.raises(nock.Unsupported, match="order"):
        joined([levels("a", "c"), levels("a", "b")], device)


class Tags(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.dictionary(pa.int8(), pa.int64()), "test.tags")

    def __arrow_ext_serialize__(self):
        return b""


def test_the_storage_of_an_extension_type_is_never_widened(device):
    halves = [list(range(100)), list(range(100, 200))]
    with pytest.raises(nock.Unsupported, match=r"widened.*'test\.tags'"):
        joined([Tags().wrap_array(encoded(half, half)) for half in halves], device)


def test_nulls_of_an_empty_dictionary_get_a_code_in_range(device):
    chunks = [encoded("a", ["a"]), pa.array([None], pa.dictionary(pa.int8(), pa.string()))]
    assert joined(chunks, device).indices.buffers()[1].to_pybytes() == b"\0\0"


@pytest.mark.unchecked
@pytest.mark.needs("device_memory")
def test_a_reader_that_was_used_up_is_not_said_to_be_retryable(device):
    reader = pa.table({"n": np.zeros(2**18)}).to_reader()
    nock.set_pool_limits(device, cap=2**20)
    try:
        with pytest.raises(nock.OutOfMemory, match="the stream has been read") as raised:
            nock.batch(reader, device)
    finally:
        nock.set_pool_limits(device)
    assert not raised.value.retryable
    del raised


@pytest.mark.needs("device_memory", "large")
def test_strings_past_two_gib_widen(device):
    size = 2**26
    text = pa.py_buffer(np.full(size, ord("x"), np.uint8))
    offsets = pa.py_buffer(np.array([0, size - 3, size], np.int32))
    chunk = pa.Array.from_buffers(pa.string(), 2, [None, offsets, text])
    column = nock.column(pa.chunked_array([chunk] * 33 + [pa.array(["end"])]), device)
    assert column.type == pa.large_string()
    assert "widened to 64 bits" in column.receipt.detail
    assert pa.array(column.slice(65).to("cpu")).to_pylist() == ["xxx", "end"]


def test_a_stream_without_batches_keeps_its_schema(device):
    schema = pa.schema({"s": pa.string(), "d": pa.dictionary(pa.int8(), pa.string())})
    batch = nock.batch(pa.RecordBatchReader.from_batches(schema, []), device)
    assert_device_holds(batch, schema.empty_table())


def test_a_failing_stream_keeps_its_message():
    def batches():
        yield pa.record_batch({"n": [1]})
        raise OSError("the disk is on fire")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    with pytest.raises(nock.ProducerError, match="the disk is on fire"):
        nock.batch(reader)
