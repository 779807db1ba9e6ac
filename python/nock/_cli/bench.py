"""`nock bench` times three ways to pass a batch on the GPU to PyTorch or CuPy."""

import argparse
import dataclasses
import importlib
import importlib.util
import os
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import nock
from nock._cli import terminal

ROUNDS = 9


def configure_parser(parser: argparse.ArgumentParser) -> None:
    statuses = "0 measured, 1 there is no GPU or no runtime, or the file failed"
    terminal.configure_parser(parser, run, "nock bench trips.parquet --rows 500000", statuses)
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="take the first rows of its numeric columns")
    add("--rows", type=terminal.positive_int, default=2**20, help="the default is 1,048,576")


@dataclasses.dataclass
class Runtime:
    """The library that consumes the batch. Each call queues work on its current stream."""

    name: str
    from_dlpack: Callable[[Any], Any]
    upload: Callable[[Any], Any]
    copy: Callable[[Any], Any]
    synchronize: Callable[[], object]


def find_runtime() -> Runtime:
    if (
        importlib.util.find_spec("torch")
        and (torch := importlib.import_module("torch")).cuda.is_available()
    ):
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return Runtime(
            "PyTorch",
            torch.from_dlpack,
            lambda it: torch.from_dlpack(it).cuda(),
            torch.clone,
            lambda: torch.cuda.current_stream().synchronize(),
        )
    if importlib.util.find_spec("cupy"):
        cupy, numpy = map(importlib.import_module, ["cupy", "numpy"])

        def copy(array: Any) -> Any:
            """Copy with memcpy, because CuPy's own copy is a kernel, which an audit cannot see."""
            out = cupy.empty_like(array)
            out.data.copy_from_device_async(array.data, array.nbytes)
            return out

        return Runtime(
            "CuPy",
            cupy.from_dlpack,
            lambda it: cupy.asarray(numpy.from_dlpack(it)),
            copy,
            lambda: cupy.cuda.get_current_stream().synchronize(),
        )
    raise nock.Unsupported(
        "a second runtime is needed to pass the batch to: install PyTorch or CuPy"
    )


def numeric_batch(file: str | None, rows: int) -> nock.Batch:
    """Return numeric columns on the CPU without nulls, so that none needs converting."""
    import pyarrow as pa

    if file is None:
        if 16 * 4 * rows > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4:
            raise nock.OutOfMemory(f"{rows:,} rows would take over a quarter of the host's memory")
        values = pa.repeat(pa.scalar(1, pa.float32()), rows)
        return nock.batch({f"c{i}": values for i in range(16)}, copy=True)
    loader = nock.load(file, "cpu", rows=rows, prefetch=0)
    names = [
        f.name for f in loader.schema if pa.types.is_integer(f.type) or pa.types.is_floating(f.type)
    ]
    if not names or (first := next(iter(loader), None)) is None:
        raise nock.InvalidArgument(f"{file!r} has no rows, or no numeric column")
    return nock.batch({name: first[name].to_tensor(fill=0) for name in names})


def median_microseconds(action: Callable[[], object], before: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS + 1):
        before()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e6


def audited(action: Callable[[], object]) -> dict[str, Any]:
    try:
        with nock.audit() as seen:
            action()
    except nock.Unsupported as error:
        return {"not_audited": str(error)}
    return {
        "bytes_to_host": seen.bytes_to_host,
        "bytes_to_device": seen.bytes_to_device,
        "bytes_on_device": seen.bytes_on_device,
        "host_waits": len(seen.waits) + sum(copy.blocks for copy in seen.copies),
    }


def measure_ways(batch: nock.Batch, runtime: Runtime) -> list[dict[str, Any]]:
    def columns_of(data: nock.Batch) -> list[nock.Column]:
        return [data[i] for i in range(data.num_columns)]

    ways: dict[str, Callable[[], list[Any]]] = {
        "through CPU buffers": lambda: [runtime.upload(c) for c in columns_of(batch.to("cpu"))],
        "by device copy": lambda: [runtime.copy(runtime.from_dlpack(c)) for c in columns_of(batch)],
        "shared": lambda: [runtime.from_dlpack(c) for c in columns_of(batch)],
    }

    def measure(name: str, hand_over: Callable[[], list[Any]]) -> dict[str, Any]:
        # Once the consumer's stream has drained, a kernel on it would start.
        latency = median_microseconds(
            lambda: (hand_over(), runtime.synchronize()), runtime.synchronize
        )
        whole = median_microseconds(
            lambda: ([t.sum() for t in hand_over()], runtime.synchronize()), runtime.synchronize
        )
        return {"way": name, "latency_us": latency, "gb_per_s": batch.nbytes / whole / 1e3}

    # CUPTI slows a process down even after it has stopped, so all timing comes first.
    return [measure(name, hand_over) | {"hand_over": hand_over} for name, hand_over in ways.items()]


def measure_split(on_host: nock.Batch, batch: nock.Batch, runtime: Runtime) -> dict[str, float]:
    tensors = [runtime.from_dlpack(batch[i]) for i in range(batch.num_columns)]
    launch = median_microseconds(lambda: [t.sum() for t in tensors], runtime.synchronize)
    both = median_microseconds(
        lambda: ([t.sum() for t in tensors], runtime.synchronize()), runtime.synchronize
    )
    return {
        "upload": median_microseconds(
            lambda: on_host.to(batch.device).synchronize(), runtime.synchronize
        ),
        "launch": launch,
        "kernel": max(both - launch, 0.0),
        "download": median_microseconds(lambda: batch.to("cpu"), runtime.synchronize),
    }


def run(options: argparse.Namespace) -> int:
    """Time three ways to pass a batch on the GPU to another runtime, and audit what each copies."""
    device = nock.Device("cuda")
    runtime = find_runtime()
    on_host = numeric_batch(options.file, options.rows)
    batch = on_host.to(device)
    split = measure_split(on_host, batch, runtime)
    ways = measure_ways(batch, runtime)
    for way in ways:
        way |= audited(way.pop("hand_over"))
    facts = {"rows": len(batch), "columns": batch.num_columns, "nbytes": batch.nbytes}
    if options.json:
        terminal.print_json(
            device=str(device), runtime=runtime.name, **facts, ways=ways, split_us=split
        )
        return terminal.OK
    size = f"{len(batch):,} rows of {batch.num_columns} columns, {batch.nbytes / 1e6:,.1f} MB"
    print(f"{size}, from nock to {runtime.name} on {device.properties['model']}\n")
    titles = {
        "way": "",
        "bytes_to_host": "Bytes down",
        "bytes_to_device": "Bytes up",
        "bytes_on_device": "On device",
        "host_waits": "Waits",
        "latency_us": "Latency, µs",
        "gb_per_s": "GB/s",
    }
    terminal.print_table(
        list(titles.values()), [[way.get(key, "?") for key in titles] for way in ways]
    )
    if why := ways[0].get("not_audited"):
        print(f"Not audited: {why}")
    print(
        "\nLatency is until the consumer's kernel can start. GB/s includes a sum of each column.\n"
    )
    terminal.print_table([f"{name.capitalize()}, µs" for name in split], [list(split.values())])
    return terminal.OK
