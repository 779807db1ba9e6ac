"""What a busy GPU costs nock: a long quarantine, changing sizes, and a producer's wait."""

import statistics
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

import nock

PENDING = "import and export a tensor"
SIZES = "upload 69 batches of random sizes"
RETURN = "return a producer's tensor"


def measure() -> Iterator[tuple[str, str, float]]:
    import torch

    stream, bystander = torch.cuda.current_stream(), torch.cuda.Stream()
    small = torch.zeros(256, device="cuda")

    def keep_busy() -> None:
        with torch.cuda.stream(bystander):
            torch.cuda._sleep(6_000_000_000)

    def exchange() -> float:
        start = time.perf_counter()
        torch.from_dlpack(nock.column(small))
        return 1e6 * (time.perf_counter() - start)

    exchange()
    keep_busy()
    times = [exchange() for _ in range(10_500)]
    assert not bystander.query()
    yield PENDING, "quiet", statistics.median(times[:500])
    yield PENDING, "loaded", statistics.median(times[-500:])
    nock.trim()

    source = pa.array(np.ones(228_000_000, np.int8))
    sizes = np.random.default_rng(0).integers(1, len(source), 69)
    # A pool that may keep every block shows what giving memory back costs.
    for who, retain in [("quiet", 2**35), ("loaded", None)]:
        nock.set_pool_limits("cuda", retain=retain)
        if who == "loaded":
            keep_busy()
        for _ in range(2):
            start = time.perf_counter()
            for size in sizes:
                nock.column(source[:size], "cuda").synchronize()
        yield SIZES, who, 1e6 * (time.perf_counter() - start)
    nock.trim()

    def wait_for_return() -> float:
        unused = torch.cuda.memory_allocated()
        torch.from_dlpack(nock.column(small.clone(), stream=stream, release="stream"))
        stream.synchronize()
        start = time.perf_counter()
        while torch.cuda.memory_allocated() > unused:
            time.sleep(0.0005)
        return 1e6 * (time.perf_counter() - start)

    for who in ["quiet", "loaded"]:
        if who == "loaded":
            keep_busy()
        yield RETURN, who, max(wait_for_return() for _ in range(20))
    torch.cuda.synchronize()
