"""Train beside long kernels, threads and changing sizes, and check the values and the memory.

Usage: python tests/soak/soak.py [SECONDS]
"""

import faulthandler
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import torch

import nock

ROWS = 2**22
FEATURES = [f"x{i}" for i in range(8)]
COUNTERS = ["reserved_bytes", "live_bytes", "quarantined_bytes"]
stop = threading.Event()


def train() -> int:
    """Fit a sum of the features, and check that every epoch has each row once and whole."""
    ids = np.arange(ROWS)
    table = pa.table({"id": ids} | {name: (ids + i) % 7 for i, name in enumerate(FEATURES)})
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        model = torch.nn.Linear(len(FEATURES), 1, device="cuda")
        optimizer = torch.optim.SGD(model.parameters(), 1e-3)
        shifts = torch.arange(len(FEATURES), device="cuda")
        loader = nock.load(table, "cuda", shuffle=True, stream=stream, release="stream")
        epoch = 0
        while not (epoch and stop.is_set()):
            loader.set_epoch(epoch := epoch + 1)
            wrong, seen = 0, torch.zeros(ROWS, dtype=torch.int32, device="cuda")
            for batch in loader:
                rows = torch.from_dlpack(batch["id"])
                features = torch.from_dlpack(batch.to_matrix(FEATURES))
                optimizer.zero_grad()
                (model(features)[:, 0] - features.sum(1)).square().mean().backward()
                optimizer.step()
                wrong += (features != (rows[:, None] + shifts) % 7).sum()
                seen[rows] += 1
            assert wrong == 0
            assert bool((seen == 1).all())
    return epoch


def exchange(release: str) -> int:
    """Pass tensors of random sizes through nock both ways, and drop them under their kernels."""
    random, stream = np.random.default_rng(0), torch.cuda.Stream()
    source = pa.array(np.arange(2**25, dtype=np.int32))
    rounds = 0
    with torch.cuda.stream(stream):
        wrong = torch.zeros((), dtype=torch.int64, device="cuda")
        while not (rounds and stop.is_set()):
            first, last = map(int, sorted(random.integers(0, len(source), 2)))
            expected = torch.arange(first, last + 1, dtype=torch.int32, device="cuda")
            for given in (source[first : last + 1], expected.clone()):
                column = nock.column(given, "cuda", stream=stream, release=release)
                torch.cuda._sleep(2_000_000)
                wrong += (torch.from_dlpack(column) != expected).sum()
            rounds += 1
        assert wrong == 0
    return rounds


def keep_busy() -> int:
    stream, kernels = torch.cuda.Stream(), 0
    with torch.cuda.stream(stream):
        while not stop.is_set():
            torch.cuda._sleep(1_500_000_000)
            stream.synchronize()
            kernels += 1
    return kernels


def main(seconds: float) -> None:
    faulthandler.dump_traceback_later(120, exit=True)
    # PyTorch loads each kernel at its first use, and would wait for a long kernel every time.
    stop.set()
    train(), exchange("stream"), exchange("context")
    stop.clear()
    faulthandler.dump_traceback_later(seconds + 60, exit=True)
    samples = []
    with ThreadPoolExecutor(4) as pool:
        jobs = {
            "epochs": pool.submit(train),
            "rounds on a stream": pool.submit(exchange, "stream"),
            "rounds on the context": pool.submit(exchange, "context"),
            "long kernels": pool.submit(keep_busy),
        }
        try:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline and not any(job.done() for job in jobs.values()):
                samples.append([*map(nock.stats().get, COUNTERS), torch.cuda.memory_allocated()])
                time.sleep(0.05)
        finally:
            stop.set()
        print({name: job.result() for name, job in jobs.items()})
    peaks = np.array([part.max(0) for part in np.array_split(samples, 8)]) >> 20
    for name, each in zip([*COUNTERS, "PyTorch's"], peaks.T, strict=True):
        print(f"Peak MiB in each eighth, {name}:", *each)
    held = peaks[:, 0] + peaks[:, -1]
    assert held[6:].max() <= 1.15 * held[:4].max(), "memory grew"
    assert nock.stats()["release_errors"] == 0


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 120)
