"""The data of training jobs, and the PyTorch tensors that their models take."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

import nock

DENSE = [f"dense{i}" for i in range(13)]
SPARSE = [f"sparse{i}" for i in range(26)]
CLICK_ROWS = 10**6
# Each id column has from 3 to 10 million distinct values.
CARDINALITIES = dict(zip(SPARSE, np.geomspace(3, 10**7, len(SPARSE)).astype(int), strict=True))


def log_uniform(rng: np.random.Generator, end: int, count: int) -> Any:
    return np.exp(rng.random(count, np.float32) * np.log(end + 1)).astype(np.int64) - 1


def scattered(ranks: Any) -> Any:
    """Return the 32-bit id of each rank. Ids in real logs are hashes."""
    return (ranks * 2654435761) % 2**32


def as_hex(ids: Any, nulls: Any = None) -> pa.Array:
    text = pa.py_buffer(ids.astype(">u4").tobytes().hex().encode())
    offsets = pa.py_buffer(np.arange(0, 8 * len(ids) + 1, 8, dtype=np.int32))
    validity = None if nulls is None else pa.array(~nulls).buffers()[1]
    return pa.Array.from_buffers(pa.string(), len(ids), [validity, offsets, text])


def clicks(rows: int = CLICK_ROWS, seed: int = 0, strings: bool = False) -> pa.RecordBatch:
    """A label, 13 int32 counts with 10% nulls, and 26 ids with 5% nulls."""
    names = ["label", *DENSE, *SPARSE]

    def column(name: str) -> pa.Array:
        rng = np.random.default_rng([seed, names.index(name)])
        if name == "label":
            return pa.array((rng.random(rows) < 0.25).astype(np.int32))
        nulls = rng.random(rows, np.float32) < (0.1 if name in DENSE else 0.05)
        if name in DENSE:
            return pa.array(log_uniform(rng, 10**4, rows).astype(np.int32), mask=nulls)
        ids = scattered(log_uniform(rng, CARDINALITIES[name], rows))
        return as_hex(ids, nulls) if strings else pa.array(ids, mask=nulls)

    with ThreadPoolExecutor() as pool:
        return pa.record_batch(list(pool.map(column, names)), names)


def known_ids() -> dict[str, pa.Array]:
    """The commonest string ids of each column, up to a million."""
    return {
        name: as_hex(scattered(np.arange(min(count, 10**6))))
        for name, count in CARDINALITIES.items()
    }


def tokens() -> pa.RecordBatch:
    rng = np.random.default_rng(0)
    offsets = np.cumsum([0, *rng.integers(16, 1025, 120_000)])
    values = log_uniform(rng, 50_000, offsets[-1]).astype(np.int32)
    return pa.record_batch({"values": pa.ListArray.from_arrays(offsets, values)})


def embeddings() -> pa.RecordBatch:
    rows, width = 80_000, 768
    values = np.random.default_rng(0).standard_normal(rows * width, np.float32)
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * width, values)
    return pa.record_batch({"id": np.arange(rows), "values": lists})


def click_tensors(batch: nock.Batch) -> tuple[Any, ...]:
    return batch.to_matrix(DENSE, "float32", 0), batch.to_matrix(SPARSE, "int64", 0), batch["label"]


def ragged_tensors(batch: nock.Batch) -> tuple[Any, ...]:
    return batch["values"].ragged()


@dataclasses.dataclass(frozen=True)
class Shape:
    """The rows of one file, about 250 MB, and how a job loads them."""

    make: Callable[[], pa.RecordBatch]
    tensors: Callable[[nock.Batch], tuple[Any, ...]] = click_tensors
    rows: int = 65_536
    compression: str = "snappy"
    categories: dict[str, nock.Hash] | None = None


HASHES = dict.fromkeys(SPARSE, nock.Hash(10**6))
SHAPES = {
    "clicks": Shape(clicks),
    "clicks with zstd": Shape(clicks, compression="zstd"),
    "clicks with string ids": Shape(lambda: clicks(strings=True), categories=HASHES),
    "tokens": Shape(tokens, ragged_tensors, 4096),
    "embeddings": Shape(embeddings, ragged_tensors, 4096),
}
