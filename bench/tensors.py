"""From the host to matrices, and `to_matrix` and `padded` on resident data."""

import itertools
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from loading import GIB, Figure
from runtimes import ROTATED_BYTES, median_us
from shapes import DENSE, SPARSE, clicks, tokens

import nock

MIXED = ["float32", "int32", "int64", "float64"]


def to_two_matrices() -> Iterator[Figure]:
    import torch

    warnings.filterwarnings("ignore", "The given NumPy array is not writable")

    def by_hand(batch: pa.RecordBatch) -> list[Any]:
        def stacked(names: list[str]) -> Any:
            columns = (torch.from_numpy(batch[name].fill_null(0).to_numpy()) for name in names)
            return torch.stack([each.cuda() for each in columns], dim=1)

        matrices = [stacked(DENSE).float(), stacked(SPARSE)]
        torch.cuda.synchronize()
        return matrices

    def by_nock(source: pa.RecordBatch) -> list[Any]:
        batch = nock.batch(source, "cuda")
        made = batch.to_matrix(DENSE, "float32", 0), batch.to_matrix(SPARSE, "int64", 0)
        matrices = list(map(torch.from_dlpack, made))
        torch.cuda.synchronize()
        return matrices

    first = clicks(65_536, 0)
    assert all(map(torch.equal, by_hand(first), by_nock(first)))
    copies = [first.take(np.arange(len(first))) for _ in range(ROTATED_BYTES // first.nbytes)]
    for who, move in {"plain": by_hand, "nock": by_nock}.items():
        yield "two matrices", who, median_us(move, itertools.cycle(copies))


def device_copy_rate() -> float:
    """In bytes read and written each microsecond, as are the rates of the work beside it."""
    import torch

    source, target = torch.zeros(2, GIB, dtype=torch.uint8, device="cuda")

    def copy(_: object) -> None:
        target.copy_(source)
        torch.cuda.synchronize()

    return 2 * GIB / median_us(copy, itertools.repeat(None))


def resident_matrices() -> Iterator[Figure]:
    import torch

    stream = torch.cuda.Stream()

    def to_matrix(batch: nock.Batch) -> None:
        batch.to_matrix(fill=0, stream=stream)
        stream.synchronize()

    copy_rate = device_copy_rate()
    for count, (kind, dtypes) in itertools.product(
        [40, 1000, 1001], {"float32": MIXED[:1], "mixed nullable": MIXED}.items()
    ):
        rows = GIB // (count * sum(np.dtype(each).itemsize for each in dtypes) // len(dtypes))
        nulls = np.arange(rows) % 10 == 0 if len(dtypes) > 1 else None
        arrays = [pa.array(np.arange(rows).astype(each), mask=nulls) for each in dtypes]
        batch = nock.batch({f"c{i}": arrays[i % len(arrays)] for i in range(count)}, "cuda")
        work = f"to_matrix of {count:,} {kind} columns"
        yield work, "plain", copy_rate
        yield (
            work,
            "nock",
            (batch.nbytes + 4 * rows * count) / median_us(to_matrix, itertools.repeat(batch)),
        )


def resident_tokens() -> Iterator[Figure]:
    import torch

    stream = torch.cuda.Stream()
    batch = nock.batch(tokens(), "cuda")

    def pad(arguments: dict[str, Any]) -> int:
        values, _ = batch["values"].padded(**arguments, stream=stream)
        stream.synchronize()
        return int(math.prod(values.shape) * (np.dtype(values.dtype).itemsize + 1))

    copy_rate = device_copy_rate()
    ways: dict[str, dict[str, Any]] = {
        "to the longest row": {},
        "to a given length": {"length": 1024, "truncate": True},
        "to a given length, as int64": {"length": 1024, "truncate": True, "dtype": "int64"},
    }
    for way, arguments in ways.items():
        work, moved = f"padded tokens, {way}", batch.nbytes + pad(arguments)
        yield work, "plain", copy_rate
        yield work, "nock", moved / median_us(pad, itertools.repeat(arguments))


def measure() -> Iterator[Figure]:
    for part in (to_two_matrices, resident_matrices, resident_tokens):
        yield from part()
        nock.trim()
