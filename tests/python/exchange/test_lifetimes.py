"""Memory lasts while anybody uses it, and is released once, on the right thread."""

import ctypes as c
import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import nock

from support import c_structs
from support.c_structs import Producer
from support.consumer import assert_device_holds
from support.spy import Spy
from support.stalls import spin_gpu

MIB = 2**20
LIBC = c.CDLL(None)


def test_a_release_on_a_foreign_thread_reaches_the_producer_on_a_python_one():
    spy = Spy(pa.array([1, 2, 3]))
    exported = Producer(nock.column(spy))
    thread = c.c_ulong()
    release = c.cast(exported.array.release, c.c_void_p)
    assert LIBC.pthread_create(c.byref(thread), None, release, c.byref(exported.array)) == 0
    assert LIBC.pthread_join(thread, None) == 0
    deadline = time.monotonic() + 5
    while not spy.threads and time.monotonic() < deadline:
        time.sleep(0.001)
    assert spy.threads == [threading.get_ident()]


@pytest.mark.needs("device_memory")
def test_a_generator_is_read_and_dropped_a_thousand_times(device):
    """duckdb/duckdb#10854, with a second thread that reads ahead and competes for the GIL."""
    spies, closed = [], []

    def batches():
        try:
            while True:
                spies.append(Spy(pa.record_batch({"n": [1, 2, 3]})))
                yield pa.record_batch(nock.batch(spies[-1]))
        finally:
            closed.append(1)

    def read_one_and_drop():
        reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
        first = pa.RecordBatchReader.from_batches(reader.schema, (next(reader) for _ in range(1)))
        assert nock.batch(first, device).num_rows == 3

    def half():
        for _ in range(500):
            read_one_and_drop()

    other = threading.Thread(target=half)
    other.start()
    half()
    other.join()
    assert len(closed) == 1000
    assert [len(spy.threads) for spy in spies] == [1] * 1000


@pytest.mark.unchecked
@pytest.mark.needs("device_memory", "large")
def test_trim_returns_all_but_the_kept_batch(device):
    """rapidsai/rmm#724"""
    nock.trim()
    nock.set_pool_limits(device, retain=2**33)
    try:
        filler = nock.column(pa.array(np.zeros(8 * MIB)), device)
        grown = [filler.to(copy=True) for _ in range(32)]
        expected = pa.table({"n": np.arange(MIB // 8)})
        kept = nock.batch(expected, device)
        grown += [filler.to(copy=True) for _ in range(31)]
        for column in grown:
            column.__dlpack__()
        del filler, grown, column
        assert nock.stats()["reserved_bytes"] >= 4096 * MIB
        nock.trim()
        assert nock.stats()["reserved_bytes"] + nock.stats()["staging_bytes"] == MIB
    finally:
        nock.set_pool_limits(device)
    assert_device_holds(kept, expected)


def test_leaked_exports_are_listed():
    capsules = nock.column(pa.array([1, 2])).__arrow_c_array__()
    assert [each.split(" #")[0] for each in nock.exports()["live"][-2:]] == [
        "schema of int64",
        "array of 2 rows on cpu",
    ]
    del capsules


@pytest.mark.gpu
def test_a_graph_capture_survives_dropped_tensors_and_a_full_quarantine():
    import torch

    def tensor():
        return torch.from_dlpack(nock.column(pa.array(np.ones(1024, np.float32)), "cuda"))

    kept, dropped_during, dropped_before = tensor(), tensor(), tensor()
    total = torch.zeros(1024, device="cuda")
    total += kept
    del dropped_before
    quarantined = nock.stats()["quarantined_bytes"]
    assert quarantined > 0
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += kept
        del dropped_during
        assert nock.stats()["quarantined_bytes"] > quarantined
        with nock.hold_collections():
            during = nock.column(pa.array([1, 2, 3]), "cuda")
            during.synchronize()
    graph.replay()
    assert total.sum().item() == 2048
    assert pa.array(during.to("cpu")).to_pylist() == [1, 2, 3]


@pytest.mark.gpu
def test_a_tensor_dropped_under_a_queued_kernel_keeps_its_values():
    import torch

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.ones(4096, dtype=torch.int64, device="cuda").sum()  # Loading it would wait.
        nock.trim()
        tensor = torch.from_dlpack(nock.column(pa.array([7] * 4096), "cuda"))
        spin_gpu()
        total = tensor.sum()
        del tensor
        nock.column(pa.array([0] * 4096), "cuda").synchronize()
        assert not stream.query()
        assert total.item() == 7 * 4096


@pytest.mark.gpu
@pytest.mark.parametrize("allocator", ["pool", "stream-ordered"])
def test_another_runtimes_memory_is_imported_in_place(allocator):
    import cupy

    pool = cupy.cuda.MemoryPool() if allocator == "pool" else cupy.cuda.MemoryAsyncPool()
    with cupy.cuda.using_allocator(pool.malloc):
        theirs = cupy.arange(1000)
    cupy.cuda.get_current_stream().synchronize()
    producer = Producer(pa.array(np.zeros(1000, np.int64)))
    producer.array.buffers[1] = theirs.data.ptr
    producer.device_array.device_type, producer.device_array.device_id = c_structs.CUDA, 0
    column = nock.column(producer, "cuda", copy=False)
    assert pa.array(column.to("cpu")).to_pylist() == list(range(1000))
