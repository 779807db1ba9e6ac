"""`take` and `encode`, beside cuDF where it is installed, and beside PyArrow on the host."""

import importlib.util
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import shapes
from loading import Figure
from runtimes import median_us

import nock

ROWS = 4 * shapes.CLICK_ROWS


def rate(nbytes: int, action: Callable[[], object]) -> float:
    """In GB/s. `action` returns once its work has finished."""
    return nbytes / median_us(lambda _: action(), itertools.repeat(None)) / 1e3


def cudf_rates(batch: pa.RecordBatch, order: Any, known: dict[str, pa.Array]) -> dict[str, float]:
    import cupy
    import pylibcudf as plc
    import rmm

    rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource())
    table = plc.Table.from_arrow(pa.table(batch))
    rows = plc.Column.from_arrow(pa.array(order, pa.int32()))
    keys = [plc.Table.from_arrow(pa.table(batch.select([name]))) for name in known]
    values = [plc.Table.from_arrow(pa.table({"id": ids})) for ids in known.values()]

    def gather() -> None:
        plc.copying.gather(table, rows, plc.copying.OutOfBoundsPolicy.DONT_CHECK)
        cupy.cuda.runtime.deviceSynchronize()

    def join() -> None:
        for left, right in zip(keys, values, strict=True):
            plc.join.left_join(left, right, plc.types.NullEquality.UNEQUAL)
        cupy.cuda.runtime.deviceSynchronize()

    rates = {"take": rate(batch.nbytes, gather)}
    return rates | ({"encode": rate(batch.select(list(known)).nbytes, join)} if known else {})


def on_shape(name: str, batch: pa.RecordBatch, known: dict[str, pa.Array]) -> Iterator[Figure]:
    order = np.random.default_rng(0).permutation(len(batch))
    there, rows = nock.batch(batch, "cuda"), nock.column(order, "cuda")
    works = {"take": f"take of resident {name}", "encode": "26 string columns through vocabularies"}
    yield works["take"], "nock", rate(batch.nbytes, lambda: there.take(rows))
    if known:
        pairs = [(there[column], nock.Vocabulary(ids)) for column, ids in known.items()]
        nbytes = batch.select(list(known)).nbytes
        yield works["encode"], "nock", rate(nbytes, lambda: [c.encode(v) for c, v in pairs])
    if importlib.util.find_spec("pylibcudf"):
        for kind, figure in cudf_rates(batch, order, known).items():
            yield works[kind], "yardstick", figure

    part, order = batch[: len(batch) // 8], order[order < len(batch) // 8]
    work, here = f"take of {name} on the host", nock.batch(part)
    yield work, "yardstick", rate(part.nbytes, lambda: part.take(order))
    yield work, "nock", rate(part.nbytes, lambda: here.take(order))


def measure() -> Iterator[Figure]:
    yield from on_shape("clicks", shapes.clicks(ROWS), {})
    yield from on_shape("string clicks", shapes.clicks(ROWS, strings=True), shapes.known_ids())
    yield from on_shape("tokens", pa.concat_batches([shapes.tokens()] * 4), {})
    nock.trim()
