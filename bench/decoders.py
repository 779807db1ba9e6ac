"""Training jobs with `decoder="cudf"`, beside cuDF's reading alone and a pipeline written on it."""

import functools
import importlib.util
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import shapes
from loading import BY_HAND, Figure, job, parquet_files, timed

import nock

STREAMS = 4
FILES_IN_A_CALL = 2
# cuDF is ten times as fast as PyArrow, so it needs a longer epoch.
FILE_REPEATS = 10


@functools.cache
def streams() -> list[Any]:
    """Every run uses the same ones, since PyTorch caches memory for each stream."""
    from rmm.pylibrmm.stream import CudaStreamFlags, Stream

    return [Stream(flags=CudaStreamFlags.NON_BLOCKING) for _ in range(STREAMS)]


def on_streams(paths: list[str], use: Callable[[Any, Any], object]) -> None:
    """Read the files on several threads, and call `use` with each table and its stream."""
    import pylibcudf as plc

    calls: queue.SimpleQueue[list[str] | None] = queue.SimpleQueue()
    for at in range(0, len(paths), FILES_IN_A_CALL):
        calls.put(paths[at : at + FILES_IN_A_CALL])

    def read(stream: Any) -> None:
        calls.put(None)
        for some in iter(calls.get, None):
            options = plc.io.parquet.ParquetReaderOptions.builder(plc.io.SourceInfo(some)).build()
            use(plc.io.parquet.read_parquet(options, stream).tbl, stream)
            stream.synchronize()

    with ThreadPoolExecutor(STREAMS) as pool:
        list(pool.map(read, streams()))


def clicks_by_hand(table: Any, stream: Any) -> None:
    """Shuffle one call's rows, which mixes only its own files, and make each batch's tensors."""
    import pylibcudf as plc
    import torch

    def tensor(column: Any) -> Any:
        if column.type().id() == plc.TypeId.STRING:
            column = plc.hashing.murmurhash3_x86_32(plc.Table([column]), 0, stream)
            return torch.as_tensor(column.data()).view(torch.uint32).long() % 10**6
        if column.null_count():
            zero = plc.Scalar.from_py(0, column.type(), stream)
            column = plc.replace.replace_nulls(column, zero, stream)
        is_wide = column.type().id() == plc.TypeId.INT64
        return torch.as_tensor(column.data()).view(torch.int64 if is_wide else torch.int32)

    with torch.cuda.stream(torch.cuda.ExternalStream(stream.__cuda_stream__()[1])):
        order = torch.randperm(table.num_rows(), device="cuda", dtype=torch.int32)
        rows = plc.Column.from_cuda_array_interface(order, stream)
        table = plc.copying.gather(table, rows, plc.copying.OutOfBoundsPolicy.DONT_CHECK, stream)
        label, *features = map(tensor, table.columns())
        dense, sparse = features[: len(shapes.DENSE)], features[len(shapes.DENSE) :]
        for each in (label, torch.stack(dense, 1).float(), torch.stack(sparse, 1)):
            each.split(65_536)


def measure() -> Iterator[Figure]:
    if not importlib.util.find_spec("pylibcudf"):
        return
    import rmm

    rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource())
    for name, files, nbytes in parquet_files():
        shape, work, paths = shapes.SHAPES[name], f"cuDF's Parquet of {name}", files * FILE_REPEATS
        options: dict[str, Any] = {"rows": shape.rows, "categories": shape.categories}
        with nock.load(paths, "cuda", shuffle=True, decoder="cudf", **options) as loader:
            ways: dict[str, Callable[[], object]] = {
                "yardstick": functools.partial(on_streams, paths, lambda table, stream: None),
                "shuffled": job(loader, shape.tensors),
            }
            if name.startswith("clicks"):
                ways[BY_HAND] = functools.partial(on_streams, paths, clicks_by_hand)
            for who, action in ways.items():
                seconds, cpu_seconds = timed(action)
                yield work, who, len(paths) * nbytes / 1e9 / seconds
                yield work, f"{who}, cores", cpu_seconds / seconds
            loader.set_epoch(0)
            assert next(iter(loader)).receipt.reason != "no_decoder"
        nock.trim()
