"""The same transfers from Python: by nock, PyTorch, CuPy and cuDF, from a PyArrow batch."""

import importlib.util
import itertools
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

import nock

SHAPES = {
    "16 x 1,024 int64": (16, 1024, "int64"),
    "40 x 65,536 int32": (40, 65_536, "int32"),
    "1,000 x 4,096 int32": (1000, 4096, "int32"),
    "16 x 8 Mi int64": (16, 2**23, "int64"),
}
ROTATED_BYTES = 3 * 2**29

# Each takes the result of an upload or the source of one, and returns when its copy has finished.
Move = Callable[[Any], Any]


def by_nock() -> dict[str, tuple[Move, Move]]:
    def move(source: object, device: str) -> nock.Batch:
        batch = nock.batch(source, device)
        batch.synchronize()
        batch[0].__dlpack__(max_version=(1, 0))
        return batch

    return {"nock, Python": (lambda batch: move(batch, "cuda"), lambda batch: move(batch, "cpu"))}


def by_torch() -> dict[str, tuple[Move, Move]]:
    import torch

    warnings.filterwarnings("ignore", "The given NumPy array is not writable")

    def finished(tensors: list[Any]) -> list[Any]:
        torch.cuda.synchronize()
        return tensors

    def on_host(batch: pa.RecordBatch) -> Iterator[Any]:
        return (torch.from_numpy(column.to_numpy()) for column in batch.columns)

    return {
        "PyTorch": (
            lambda batch: finished([each.cuda() for each in on_host(batch)]),
            lambda tensors: [each.cpu() for each in tensors],
        ),
        "PyTorch, pinned": (
            lambda batch: finished(
                [t.pin_memory().cuda(non_blocking=True) for t in on_host(batch)]
            ),
            lambda tensors: finished([each.to("cpu", non_blocking=True) for each in tensors]),
        ),
    }


def by_cupy() -> dict[str, tuple[Move, Move]]:
    import cupy

    def upload(batch: pa.RecordBatch) -> list[Any]:
        arrays = [cupy.asarray(column.to_numpy()) for column in batch.columns]
        cupy.cuda.get_current_stream().synchronize()
        return arrays

    return {"CuPy": (upload, lambda arrays: [each.get() for each in arrays])}


def by_cudf() -> dict[str, tuple[Move, Move]]:
    import pylibcudf as plc
    import rmm

    rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource())

    def upload(batch: pa.RecordBatch) -> Any:
        table = plc.Table.from_arrow(pa.Table.from_batches([batch]))
        plc.utils.CUDF_DEFAULT_STREAM.synchronize()
        return table

    return {"cuDF": (upload, lambda table: table.__arrow_c_array__())}


def rotation(columns: int, rows: int, dtype: str) -> list[pa.RecordBatch]:
    values = np.random.default_rng(0).integers(2**30, size=rows).astype(dtype)
    names = [f"c{i}" for i in range(columns)]
    count = 1 + ROTATED_BYTES // (columns * values.nbytes)
    return [pa.record_batch([values + i for i in range(columns)], names) for _ in range(count)]


def median_us(move: Move, sources: Iterator[Any]) -> float:
    """By the rule of timing.hpp."""
    move(next(sources))
    move(next(sources))
    times: list[float] = []
    deadline = time.perf_counter() + 0.25
    while len(times) < 5 or time.perf_counter() < deadline:
        source = next(sources)
        start = time.perf_counter()
        move(source)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def slices(batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for turn, batch in enumerate(itertools.cycle(batches)):
        yield batch.slice(turn * 2731 % (len(batch) // 1024) * 1024, 1024)


def measure() -> Iterator[tuple[str, str, float]]:
    """Yields the work, who did it, and the median time in microseconds."""
    movers = by_nock()
    for module, more in (("torch", by_torch), ("cupy", by_cupy), ("pylibcudf", by_cudf)):
        if importlib.util.find_spec(module):
            movers |= more()
    smallest, *_, largest = SHAPES
    for name, shape in SHAPES.items():
        batches = rotation(*shape)
        whole, parts = itertools.cycle(batches), slices(batches)
        yield (
            f"upload {name}",
            "PyArrow's export",
            median_us(lambda it: it.__arrow_c_array__(), whole),
        )
        for who, (up, down) in movers.items():
            yield f"upload {name}", who, median_us(up, whole)
            if name != smallest:
                yield f"download {name}", who, median_us(down, itertools.repeat(up(next(whole))))
            if name == largest:
                yield f"upload 1,024 rows of {name}", who, median_us(up, parts)
