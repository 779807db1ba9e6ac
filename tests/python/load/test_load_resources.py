"""What a loader holds, and how it ends."""

import itertools
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
import nock.sim

from support.loading import counting, numbers_of
from support.scripts import run
from support.spy import Spy

MIB = 2**20


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def held():
    stats = nock.stats()
    return stats["live_bytes"] + stats["quarantined_bytes"] + stats["staging_bytes"]


def numbered(count, nbytes):
    """Batches that start with their number, over one buffer."""
    values = pa.array(np.arange(nbytes // 8 + count))
    return [pa.record_batch({"n": values.slice(i, nbytes // 8)}) for i in range(count)]


@pytest.mark.unchecked
def test_a_loader_without_a_cap_goes_on_beside_work_that_never_ends():
    logged, bystander = [], nock.sim.Stream()
    nock.set_log_callback(lambda level, message: logged.append(message))
    bystander.stall()
    try:
        exported = [
            bool(batch["n"].__dlpack__(stream=-1))
            for batch in nock.load(numbered(24, 16 * MIB), "sim")
        ]
    finally:
        bystander.resume()
        nock.set_log_callback(None)
    assert len(exported) == 24
    assert any("so the loader goes on" in message for message in logged)


@pytest.mark.unchecked
def test_an_iterator_goes_on_after_a_retryable_error():
    nock.trim()
    loader = nock.load(numbered(8, MIB), "sim", prefetch=0).map(lambda batch: batch)
    batches, kept, firsts, failures = iter(loader), [], [], 0
    nock.set_pool_limits("sim", cap=nock.stats()["live_bytes"] + 4 * MIB)
    try:
        while len(firsts) < 8:
            try:
                kept.append(next(batches))
                firsts += numbers_of([kept[-1].slice(0, 1)])[0]
            except nock.OutOfMemory:
                failures += 1
                kept.clear()
    finally:
        nock.set_pool_limits("sim")
    assert failures
    assert firsts == list(range(8))
    assert next(batches, None) is None


@pytest.mark.unchecked
def test_a_retryable_error_that_leaves_the_loop_ends_the_pass():
    nock.trim()
    nock.set_pool_limits("sim", cap=nock.stats()["live_bytes"] + 4 * MIB)
    try:
        with pytest.raises(nock.OutOfMemory) as caught:
            list(nock.load(numbered(100, MIB), "sim"))
    finally:
        nock.set_pool_limits("sim")
    assert caught.value.retryable
    assert "nock-read" not in [thread.name for thread in threading.enumerate()]


def test_retrying_never_ends_an_epoch_in_silence():
    def fail(batch):
        raise nock.OutOfMemory("no room")

    for loader in (nock.load(counting(3), "sim").map(fail), nock.load(map(fail, [0]), "sim")):
        batches = iter(loader)
        with pytest.raises(nock.OutOfMemory):
            next(batches)
        with pytest.raises(nock.InvalidArgument, match="cannot go on"):
            next(batches)


@pytest.mark.parametrize("cache", [False, True])
def test_a_cap_that_is_too_small_is_not_retryable(cache):
    with pytest.raises(nock.OutOfMemory, match="retrying cannot help") as caught:
        list(nock.load(numbered(2, MIB), "sim", max_bytes=MIB // 2, cache=cache))
    assert not caught.value.retryable


def test_nothing_starts_before_it_is_used_and_only_so_much_is_read():
    pulled = []
    loader = nock.load(
        (pulled.append(i) or counting(1, i) for i in itertools.count()), "sim", prefetch=3
    )
    assert not pulled
    batches = iter(loader)
    assert numbers_of([next(batches)]) == [[0]]
    assert eventually(lambda: len(pulled) == 6)
    time.sleep(0.05)
    assert len(pulled) == 6


@pytest.mark.unchecked
@pytest.mark.needs("device_memory")
def test_the_cap_holds_for_a_slow_reader_and_all_memory_returns(device):
    """NVIDIA-Merlin/NVTabular#1371"""
    nock.trim()
    batch_bytes, count = (64 * MIB, 128) if device == "cuda" else (16 * MIB, 24)
    cap = 4 * batch_bytes
    loader = nock.load(numbered(count, batch_bytes), device, max_bytes=cap, prefetch=100)
    firsts, peak = [], 0
    for batch in loader:
        batch["n"].__dlpack__()
        firsts += numbers_of([batch.slice(0, 1)])[0]
        time.sleep(0.005)
        peak = max(peak, held())
    assert firsts == list(range(count))
    # Beyond the cap there is the batch that the loop has just let go of, and a download's ring.
    assert peak <= cap + batch_bytes + 33 * MIB
    for batch in loader:  # noqa: B007
        break
    del batch
    assert nock.stats()["live_bytes"] == nock.stats()["live_imports"] == 0
    nock.trim()
    assert nock.stats()["reserved_bytes"] == 0


@pytest.mark.unchecked
def test_released_batches_count_until_the_device_is_done_with_them():
    stream = nock.sim.Stream()
    stream.stall()
    timer = threading.Timer(0.3, lambda: resumed.append(1) or stream.resume())
    timer.start()
    early, resumed = 0, []
    for batch in nock.load(numbered(20, MIB), "sim", max_bytes=36 * MIB):
        batch["n"].__dlpack__(stream=stream.handle)
        early += not resumed
    assert early <= 5


def test_batches_that_are_kept_do_not_count(device):
    assert len(list(nock.load(numbered(9, MIB), device, max_bytes=MIB))) == 9


@pytest.mark.unchecked
def test_a_shortage_is_handled_on_the_consumers_thread():
    nock.trim()
    kept, threads = [], []
    nock.set_pool_limits("sim", cap=3 * MIB)
    nock.set_out_of_memory_hook(
        lambda *_: threads.append(threading.current_thread()) or kept.clear()
    )
    try:
        count = 0
        for count, batch in enumerate(nock.load(numbered(9, MIB), "sim"), 1):  # noqa: B007
            kept.append(batch)
    finally:
        nock.set_pool_limits("sim")
        nock.set_out_of_memory_hook(None)
    assert (count, set(threads)) == (9, {threading.current_thread()})


@pytest.mark.needs("device_memory")
def test_a_generator_is_read_and_dropped_a_thousand_times(device):
    """duckdb/duckdb#10854"""
    spies, closed = [], []

    def batches():
        try:
            while True:
                spies.append(Spy(pa.record_batch({"n": [1, 2, 3]})))
                yield nock.batch(spies[-1])
        finally:
            closed.append(1)

    for _ in range(1000):
        assert next(iter(nock.load(batches(), device))).num_rows == 3
    assert eventually(lambda: len(closed) == 1000)
    assert eventually(lambda: {len(spy.threads) for spy in spies} == {1})


@pytest.mark.needs("device_memory")
def test_closing_ends_a_pass_with_an_error(device):
    with nock.load(numbered(99, 64), device) as loader:
        batches = iter(loader)
        next(batches)
    assert nock.stats()["live_imports"] == 0
    for rest in (batches, loader):
        with pytest.raises(nock.InvalidArgument, match="has been closed"):
            list(rest)


def test_a_batch_that_arrives_while_the_loader_closes_is_let_go():
    is_reading = threading.Event()

    def batches():
        yield counting(1)
        is_reading.set()
        time.sleep(0.1)
        yield nock.batch(counting(1))

    with nock.load(batches(), "sim") as loader:
        rest = iter(loader)
        next(rest)
        assert is_reading.wait(20)
    assert eventually(lambda: nock.stats()["live_imports"] == 0)


def test_a_lost_device_ends_a_pass():
    batches = iter(nock.load(numbered(99, 64), "sim"))
    next(batches)
    nock.sim.lose("sim")
    with pytest.raises(nock.DeviceLost):
        list(batches)


def test_ctrl_c_ends_a_wait_for_a_slow_source():
    script = """
        def slow():
            yield pa.record_batch({"x": ARRAY})
            time.sleep(3)
            yield pa.record_batch({"x": ARRAY})

        start = time.monotonic()
        try:
            for batch in nock.load(slow(), "sim"):
                del batch
                threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        except KeyboardInterrupt:
            if nock.memcheck.mode() != "off":
                nock.trim()  # Checked mode holds some memory of its own until then.
            print(time.monotonic() - start < 2.5, nock.stats()["live_bytes"])
    """
    assert run(script) == "True 0\n"


def test_a_forked_child_cannot_go_on_with_a_pass_but_can_start_one():
    script = """
        loader = nock.load(pa.table({"x": ARRAY}), "cpu", rows=1024)
        batches = iter(loader)
        next(batches)
        if os.fork():
            os.wait()
            print(len(list(batches)))
        else:
            try:
                next(batches)
            except nock.Error as error:
                print("fork" in str(error), len(list(loader)), flush=True)
    """
    assert run(script) == "True 1024\n1023\n"


def test_ten_times_the_files_need_no_more_memory(tmp_path):
    pq.write_table(pa.table({"n": np.arange(2**22)}), tmp_path / "data", row_group_size=2**17)
    script = f"""
        import resource
        for copies in (3, 30):
            for batch in nock.load([{str(tmp_path / "data")!r}] * copies, "sim", max_bytes=2**24):
                time.sleep(0.001)
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    few, many = map(int, run(script, NOCK_MEMCHECK="off").split())
    assert (many - few) * 1024 < 64 * MIB


@pytest.mark.gpu
@pytest.mark.unchecked
@pytest.mark.exclusive
def test_copies_overlap_the_consumers_compute():
    """ray-project/ray#50128"""
    import torch

    def timed(action):
        torch.cuda.synchronize()
        start = time.perf_counter()
        action()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    cycles = int(10**7 * 0.01 / min(timed(lambda: torch.cuda._sleep(10**7)) for _ in range(5)))
    loader = nock.load(numbered(200, 64 * MIB), "cuda")
    firsts, pinned = [], set()

    def train():
        firsts.clear()
        for batch in loader:
            firsts.append(torch.from_dlpack(batch["n"])[0].clone())
            torch.cuda._sleep(cycles)
            pinned.add(nock.stats()["staging_bytes"])

    copy = timed(lambda: all(loader))
    compute = timed(lambda: [torch.cuda._sleep(cycles) for _ in range(200)])
    torch.stack([torch.arange(2, device="cuda")[0].clone()])
    assert timed(train) < 1.15 * max(copy, compute)
    assert (torch.stack(firsts).tolist(), len(pinned)) == (list(range(200)), 1)


@pytest.mark.gpu
@pytest.mark.unchecked
def test_a_graph_capture_survives_a_running_loader():
    import torch

    nock.trim()
    gate = threading.Event()

    def batches():
        for index, batch in enumerate(numbered(40, 4 * MIB)):
            gate.wait(20 if index > 1 else 0)
            yield batch

    rest = iter(nock.load(batches(), "cuda", prefetch=30))
    total = torch.from_dlpack(next(rest)["n"]).clone().mul_(1)
    dropped = torch.from_dlpack(next(rest)["n"])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        del dropped
        before = nock.stats()["bytes_to_device"]
        gate.set()
        total.mul_(2)
        assert eventually(lambda: nock.stats()["bytes_to_device"] >= before + 80 * MIB)
    graph.replay()
    assert (total[5].item(), len(list(rest))) == (10, 38)
