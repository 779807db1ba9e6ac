"""Whole training jobs, from a table or from Parquet to PyTorch tensors, beside their yardsticks."""

import functools
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import shapes
from runtimes import median_us
from shapes import SHAPES, click_tensors

import nock

Figure = tuple[str, str, float]
GIB = 2**30
TIMED_EPOCHS = 3
# Short epochs run more often, since one of Python's garbage collections may double an epoch's time.
TIMED_SECONDS = 2
FILES = 16
# Each table or file comes this many times in an epoch, so that starting up does not decide.
TABLE_REPEATS = 8
FILE_REPEATS = 2
BY_HAND = "by hand"


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Return the median seconds and CPU seconds of a few runs, so not those of the cold first."""
    times: list[tuple[float, float]] = []
    deadline = time.perf_counter() + TIMED_SECONDS
    while len(times) < TIMED_EPOCHS or time.perf_counter() < deadline:
        start, cpu_start = time.perf_counter(), time.process_time()
        action()
        times.append((time.perf_counter() - start, time.process_time() - cpu_start))
    seconds, cpu_seconds = map(statistics.median, zip(*times, strict=True))
    return seconds, cpu_seconds


def job(
    loader: nock.Loader,
    tensors: Callable[[nock.Batch], tuple[Any, ...]] = click_tensors,
    step: Callable[[], object] = tuple,
) -> Callable[[], None]:
    """Return a function that runs the loader's next epoch."""
    import torch

    epochs = itertools.count()

    def epoch() -> None:
        loader.set_epoch(next(epochs))
        for batch in loader:
            list(map(torch.from_dlpack, tensors(batch)))
            step()
        torch.cuda.synchronize()

    return epoch


def link_rate() -> float:
    import torch

    pinned = torch.zeros(GIB, dtype=torch.uint8, pin_memory=True)
    target = torch.empty_like(pinned, device="cuda")
    return GIB / median_us(target.copy_, itertools.repeat(pinned)) / 1e3


def click_tables(strings: bool = False) -> pa.Table:
    """Eight copies of one file's rows, which together are far larger than the caches."""
    one = pa.table(shapes.clicks(strings=strings))
    return pa.concat_tables(pa.table(nock.batch(one, copy=True)) for _ in range(8))


def from_tables() -> Iterator[Figure]:
    link = link_rate()
    numbers, strings = click_tables(), click_tables(strings=True)
    vocabularies = {name: nock.Vocabulary(ids) for name, ids in shapes.known_ids().items()}
    for work, table, categories in [
        ("a table of clicks", numbers, None),
        ("a table with string ids, hashed", strings, shapes.HASHES),
        ("a table with string ids, through vocabularies", strings, vocabularies),
    ]:
        gigabytes = TABLE_REPEATS * table.nbytes / 1e9
        yield work, "yardstick", link
        for who, shuffle in {"shuffled": True, "in order": False}.items():
            options: dict[str, Any] = {"shuffle": shuffle, "categories": categories}
            with nock.load([table] * TABLE_REPEATS, "cuda", rows=65_536, **options) as loader:
                seconds, cpu_seconds = timed(job(loader))
            yield work, who, gigabytes / seconds
            yield work, f"{who}, CPU s/GB", cpu_seconds / gigabytes
    with nock.load(numbers, "cuda", rows=65_536, shuffle=True) as loader:
        seconds, cpu_seconds = timed(job(loader, step=functools.partial(time.sleep, 0.01)))
    yield "behind a step of 10 ms", "cores", cpu_seconds / seconds


def from_cache() -> Iterator[Figure]:
    import torch

    table = click_tables()
    resident = [
        torch.from_dlpack(each).clone() for each in click_tensors(nock.batch(table, "cuda"))
    ]

    def indexed(rows: int) -> None:
        for chosen in torch.randperm(len(table), device="cuda").split(rows):
            [each[chosen] for each in resident]
        torch.cuda.synchronize()

    for rows in (65_536, 512):
        work = f"a cached epoch, {rows:,} rows a batch"
        yield work, "yardstick", table.nbytes / 1e9 / timed(functools.partial(indexed, rows))[0]
        with nock.load(table, "cuda", rows=rows, shuffle=True, cache=True) as loader:
            yield work, "shuffled", table.nbytes / 1e9 / timed(job(loader))[0]


def pyarrow_seconds(paths: list[str], rows: int) -> float:
    """PyArrow alone on all cores, by whole files or by batches, whichever is faster."""

    def whole(path: str) -> int:
        return len(pq.ParquetFile(path).read())

    def by_batches(path: str) -> int:
        file = pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
        return sum(map(len, file.iter_batches(rows)))

    def read_all(read: Callable[[str], int]) -> int:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return sum(pool.map(read, paths))

    return min(timed(functools.partial(read_all, read))[0] for read in (whole, by_batches))


def clicks_by_hand(paths: list[str]) -> None:
    """PyArrow and PyTorch on all cores. Each file is shuffled alone, on the GPU."""
    import torch

    warnings.filterwarnings("ignore", "The given NumPy array is not writable")

    def one_file(path: str) -> None:
        filled = (each.fill_null(0).to_numpy() for each in pq.ParquetFile(path).read().columns)
        label, *features = (torch.from_numpy(each).cuda() for each in filled)
        dense, sparse = features[: len(shapes.DENSE)], features[len(shapes.DENSE) :]
        whole = label, torch.stack(dense, 1).float(), torch.stack(sparse, 1)
        for chosen in torch.randperm(len(label), device="cuda").split(65_536):
            [each[chosen] for each in whole]

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(one_file, paths))
    torch.cuda.synchronize()


def parquet_files() -> Iterator[tuple[str, list[str], int]]:
    """Yield each shape's name, its files, and the decoded bytes of one. Each replaces the last."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:

        def write(name: str) -> int:
            rows = SHAPES[name].make()
            pq.write_table(pa.table(rows), Path(folder, name), compression=SHAPES[name].compression)
            return int(rows.nbytes)

        for name, nbytes in list(zip(SHAPES, pool.map(write, SHAPES), strict=True)):
            files = [str(Path(folder, f"{i}.parquet")) for i in range(FILES)]
            list(pool.map(functools.partial(shutil.copy, Path(folder, name)), files))
            yield name, files, nbytes


def from_parquet() -> Iterator[Figure]:
    for name, files, nbytes in parquet_files():
        shape, work, paths = SHAPES[name], f"Parquet of {name}", files * FILE_REPEATS
        gigabytes = len(paths) * nbytes / 1e9
        yield work, "yardstick", gigabytes / pyarrow_seconds(paths, shape.rows)
        for who, shuffle in {"shuffled": True, "in order": False}.items():
            options: dict[str, Any] = {"shuffle": shuffle, "categories": shape.categories}
            with nock.load(paths, "cuda", rows=shape.rows, **options) as loader:
                yield work, who, gigabytes / timed(job(loader, shape.tensors))[0]
        if name == "clicks":
            yield work, BY_HAND, gigabytes / timed(functools.partial(clicks_by_hand, paths))[0]
            yield from at_ten_times(files)


def at_ten_times(files: list[str]) -> Iterator[Figure]:
    for who, paths in {"once": files, "ten times": files * 10}.items():
        figures = json.loads(subprocess.check_output([sys.executable, __file__, *paths]))
        yield from ((name, who, figure) for name, figure in figures.items())


def resident_bytes() -> int:
    # The kernel's own peak would include that of the parent at the fork.
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def alone(paths: list[str]) -> dict[str, float]:
    """In a process of its own, for its peak memory."""
    nock.batch(shapes.clicks(2**16), "cuda").synchronize()
    start = time.perf_counter()
    reserved = resident = 0
    for _ in nock.load(paths, "cuda", rows=65_536, shuffle=True):
        reserved = max(reserved, nock.stats()["reserved_bytes"])
        resident = max(resident, resident_bytes())
    return {
        "Time, ms": (time.perf_counter() - start) * 1e3,
        "Peak RSS, MiB": resident / 2**20,
        "Peak pool memory, MiB": reserved / 2**20,
    }


def measure() -> Iterator[Figure]:
    for part in (from_tables, from_cache, from_parquet):
        yield from part()
        nock.trim()


if __name__ == "__main__":
    print(json.dumps(alone(sys.argv[1:])))
