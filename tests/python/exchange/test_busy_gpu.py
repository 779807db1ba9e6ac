"""nock beside PyTorch's and JAX's long kernels, full allocators and graph captures."""

import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.stalls import CudaStall, spin_gpu

pytestmark = [pytest.mark.gpu, pytest.mark.unchecked]
MB = 10**6


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def numbered(batches, rows):
    return pa.table({"n": np.arange(batches, dtype=np.float32).repeat(rows)})


@pytest.mark.exclusive
def test_pytorch_with_room_for_five_tensors_never_runs_out(torch):
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 5 * 410 * MB
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        for i in range(20):
            theirs = torch.full([100 * MB], float(i), device="cuda")
            torch.cuda._sleep(60_000_000)
            largest = torch.from_dlpack(nock.column(theirs)).max()
            del theirs
        assert largest.item() == 19
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.exclusive
def test_dropped_batches_stay_bounded_beside_a_long_kernel(torch):
    table, most = numbered(1, 5 * MB), 0
    torch.from_dlpack(nock.batch(table, "cuda")["n"]).sum()
    stall = CudaStall()
    while not stall.stream.query():
        torch.from_dlpack(nock.batch(table, "cuda")["n"]).sum()
        most = max(most, nock.stats()["quarantined_bytes"])
    assert 2**29 < most < 1.25 * 2**30


@pytest.mark.exclusive
@pytest.mark.parametrize("max_bytes", [None, 200 * MB])
def test_a_loader_on_its_stream_ignores_a_long_kernel(torch, max_bytes):
    stream = torch.cuda.current_stream()
    loader = nock.load(
        numbered(50, 5 * MB),
        "cuda",
        rows=5 * MB,
        max_bytes=max_bytes,
        stream=stream,
        release="stream",
    )

    def largest_of_each():
        return [torch.from_dlpack(batch.to_matrix()).max().item() for batch in loader]

    largest_of_each()
    collections, stall = nock.stats()["collections"], CudaStall()
    assert largest_of_each() == list(range(50))
    assert not stall.stream.query()
    assert nock.stats()["collections"] == collections


@pytest.mark.exclusive
def test_random_sizes_reserve_little_on_a_gpu_that_is_never_idle(torch):
    source = nock.column(pa.array(np.zeros(228 * MB, np.int8)), "cuda_host")
    stream = torch.cuda.current_stream()
    torch.from_dlpack(source.to("cuda")).max().item()
    nock.trim()
    pinned, free = nock.stats()["reserved_bytes"], torch.cuda.mem_get_info()[0]
    stall, peak = CudaStall(), 0
    for size in np.random.default_rng(0).integers(1, 228 * MB, 69):
        column = source.slice(0, size).to("cuda", stream=stream, release="stream")
        stats = nock.stats()
        peak = max(peak, stats["live_bytes"] + stats["quarantined_bytes"] - pinned)
        assert stats["reserved_bytes"] - pinned <= max(1.5 * peak, 2**26) + 2**20
        # The driver's pool reserves in steps of 32 MiB, which nock's counter does not show.
        assert free - torch.cuda.mem_get_info()[0] <= max(1.5 * peak, 2**26) + 2**27
        assert torch.from_dlpack(column).max().item() == 0
    assert not stall.stream.query()


def test_a_tensor_returns_to_pytorch_after_its_streams_work_without_a_call(torch):
    stream = torch.cuda.current_stream()
    torch.ones(MB, device="cuda").sum().item()
    unused = torch.cuda.memory_allocated()
    column = nock.column(torch.ones(MB, device="cuda"), stream=stream, release="stream")
    spin_gpu()
    total = torch.from_dlpack(column).sum()
    del column
    time.sleep(0.05)
    assert torch.cuda.memory_allocated() >= unused + 4 * MB
    assert total.item() == MB
    deadline = time.monotonic() + 5
    while torch.cuda.memory_allocated() >= unused + 4 * MB:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def beside(loop, work):
    """Returns what `work` does, while another thread keeps calling `loop`."""
    stop, errors = threading.Event(), []

    def repeat():
        try:
            while not stop.is_set():
                loop()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        return work()
    finally:
        stop.set()
        thread.join()
        assert errors == []


def take_batches(stream):
    for batch in nock.load(numbered(8, 4096), "cuda", rows=4096, stream=stream, release="stream"):
        batch.to_matrix().__dlpack__(stream=-1)


def test_pytorch_captures_while_another_thread_takes_batches(torch):
    stream, total = torch.cuda.Stream(), torch.zeros(1024, device="cuda").add_(0)

    def capture_and_replay():
        for _ in range(20):
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                total.add_(1)
                time.sleep(0.01)
            graph.replay()
        return total[0].item()

    take_batches(stream)
    assert beside(lambda: take_batches(stream), capture_and_replay) == 20


def test_a_jitted_jax_step_runs_while_another_thread_takes_batches(torch):
    jax = pytest.importorskip("jax")
    stream = torch.cuda.Stream()

    @jax.jit
    def step(weights):
        for _ in range(8):
            weights = jax.numpy.maximum(weights @ weights, 0)
        return weights

    def steps():
        # Each size is captured anew.
        return [float(step(step(jax.numpy.eye(size))).sum()) for size in (256, 512, 1024)]

    assert beside(lambda: take_batches(stream), steps) == [256, 512, 1024]


@pytest.mark.parametrize("is_queued_behind", [False, True])
def test_jax_keeps_a_dropped_array_until_its_own_work_has_read_it(is_queued_behind):
    """JAX computes on a stream that it never names, so only its late release can protect it."""
    jax = pytest.importorskip("jax")

    @jax.jit
    def delay(weights):
        product = weights
        for _ in range(40):
            product = product @ weights
        return product[0, 0]

    read = jax.jit(lambda values, floor: jax.numpy.maximum(values, floor).sum())
    in_one_step = jax.jit(lambda values, weights: read(values, delay(weights)))

    def late_sum(values, weights):
        return read(values, delay(weights)) if is_queued_behind else in_one_step(values, weights)

    def array_of(value):
        values = pa.array(np.full(4096, value, np.float32))
        return jax.dlpack.from_dlpack(nock.column(values, "cuda", stream=1, release="stream"))

    weights = jax.numpy.eye(8192)
    late_sum(array_of(7), weights).block_until_ready()
    nock.trim()
    total = late_sum(array_of(7), weights)
    is_still_exported = any("tensor" in each for each in nock.exports()["live"])
    overwriters = [array_of(2) for _ in range(8)]
    assert not total.is_ready()
    assert is_still_exported
    while not total.is_ready():
        overwriters.append(array_of(2))
    assert float(total) == 7 * 4096
