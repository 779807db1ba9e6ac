"""With release="stream", memory waits for the promised stream and for no other."""

import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import nock
import nock.sim

from support import scripts
from support.spy import Spy
from support.stalls import SimStall
from support.tensors import read

MIB = 2**20


@pytest.fixture
def bystander():
    stall = SimStall()
    yield stall
    stall.resume()


def soon(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


@pytest.mark.parametrize("shuffle", [False, 2**15])
@pytest.mark.parametrize("max_bytes", [None, 40 * MIB])
def test_a_loader_runs_beside_a_stream_that_never_ends(bystander, shuffle, max_bytes):
    rows, stream = 2**20, nock.sim.Stream()
    table = pa.table({"n": np.arange(rows), "code": pa.array(["a", "b"] * (rows // 2))})
    collections, total = nock.stats()["collections"], 0
    for batch in nock.load(
        table,
        "sim",
        rows=2**15,
        shuffle=shuffle,
        max_bytes=max_bytes,
        categories={"code": ["a", "b"]},
        stream=stream,
        release="stream",
    ):
        for made in (batch["n"].slice(1), batch["code"].codes(), batch.to_matrix(["n"])):
            made.__dlpack__(stream=stream.handle)
        total += read(batch["n"]).sum()
    assert total == rows * (rows - 1) // 2
    assert nock.stats()["collections"] == collections


def test_a_producer_is_released_while_the_main_thread_is_blocked(bystander):
    stream = nock.sim.Stream()
    spy = Spy(nock.column(pa.array([1, 2, 3]), "sim", stream=stream, release="stream"))
    column = nock.column(spy, stream=stream, release="stream")
    stream.stall()
    column.__dlpack__(stream=stream.handle)
    del column
    time.sleep(0.05)
    assert spy.threads == []
    stream.resume()
    seen = []
    watcher = threading.Thread(target=lambda: seen.append(soon(lambda: len(spy.threads))))
    watcher.start()
    watcher.join()
    assert seen == [1]


@pytest.mark.unchecked
def test_a_tensor_that_was_converted_is_released_without_a_further_call():
    stream = nock.sim.Stream()
    flags = nock.column(pa.array([True, False]), "sim", stream=stream, release="stream").to_tensor()
    imports = nock.stats()["live_imports"]
    stream.stall()
    batch = nock.batch({"flag": flags}, stream=stream, release="stream")
    assert batch.receipt.reason == "converted"
    assert nock.stats()["live_imports"] == imports + 1
    stream.resume()
    assert soon(lambda: nock.stats()["live_imports"] == imports)


def test_the_release_thread_survives_neither_exit_nor_fork():
    scripts.run("""
        stream = nock.sim.Stream()
        source = nock.column(ARRAY, "sim")
        def lend():
            class Producer:
                __arrow_c_device_array__ = source.__arrow_c_device_array__
            nock.column(Producer(), stream=stream, release="stream").__dlpack__(stream=-1)
        lend()
        if (child := os.fork()) == 0:
            sys.exit(0 if round_trip("cpu") else 1)
        assert os.waitpid(child, 0)[1] == 0
        stream.stall()
        lend()
    """)


@pytest.mark.unchecked
def test_the_legacy_default_stream_is_one_stream_under_both_handles():
    collections = nock.stats()["collections"]
    column = nock.column(pa.array([1, 2]), "sim", stream=0, release="stream")
    column.to_tensor("float32", stream=1).__dlpack__(stream=1, max_version=(1, 0))
    del column
    nock.trim()
    assert nock.stats()["collections"] == collections


def test_waits_for_released_memory_say_so_when_they_give_up():
    scripts.run(
        """
        import numpy as np, pytest
        bystander = nock.sim.Stream()
        bystander.stall()
        table = pa.table({"n": np.zeros(2**22)})
        with pytest.raises(nock.Timeout, match="release='stream' avoids the wait"):
            for batch in nock.load(table, "sim", rows=2**17, max_bytes=36 << 20):
                batch["n"].__dlpack__(stream=-1)
        nock.set_pool_limits("sim", cap=2**20)
        with nock.hold_collections(), pytest.raises(MemoryError, match="still waits for queued"):
            nock.column(ARRAY, "sim")
        bystander.resume()
        """,
        NOCK_TIMEOUT="1",
        NOCK_MEMCHECK="off",
    )


def test_a_loader_refuses_a_promise_that_it_cannot_keep():
    table = pa.table({"n": [1]})
    for arguments, why in [
        ({"release": "stream"}, "needs that stream to be named"),
        ({"release": "stream", "stream": 2}, "not the per-thread one"),
        ({"release": "stream", "stream": 4096}, "needs a stream object"),
        ({"release": "later"}, "must be 'context' or 'stream'"),
        ({"stream": nock.sim.Stream("sim:1")}, "belongs to sim:1"),
    ]:
        with pytest.raises(nock.InvalidArgument, match=why):
            nock.load(table, "sim", **arguments)


def test_a_loader_on_the_cpu_has_no_use_for_its_stream():
    table = pa.table({"n": [1, 2]})
    [batch] = nock.load(table, "cpu", stream=nock.sim.Stream(), release="stream")
    assert pa.table(batch) == table


@pytest.mark.unchecked
def test_the_receipt_of_an_import_counts_its_wait_for_the_quarantine(bystander):
    source = nock.column(pa.array(np.zeros(1000)), "sim")
    producers = [Spy(source) for _ in range(4)]
    nock.set_quarantine_limits("sim", producers=20_000)
    try:
        for producer in producers[:3]:
            nock.column(producer).__dlpack__(stream=-1)
        threading.Timer(0.05, bystander.resume).start()
        assert nock.column(producers[3]).receipt.host_waits == 1
        assert producers[0].threads
    finally:
        nock.set_quarantine_limits("sim")
