"""`nock load` streams files to a device, and reports the rate and the stage that limits it."""

import argparse
import collections
import sys
import time
from collections.abc import Iterable, Iterator

import nock
from nock._cli import terminal
from nock._display import COUNTS, aligned, copies_text, counted, printable

MISMATCH = 3
STAGES = {
    "decode": "reading and decoding the files",
    "copy": "copying rows to the device",
    "gather": "gathering rows into batches",
    "consume": "this command's own work on each batch",
}


def configure_parser(parser: argparse.ArgumentParser) -> None:
    statuses = "0 loaded, 1 a file or the device failed, 3 the data came back changed"
    terminal.configure_parser(parser, run, "nock load trips/ --rows 65536 --shuffle", statuses)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="Parquet or Arrow files, globs, folders or URIs")
    add("--device", default="auto", help="such as cuda:1 or cpu; the default is the best one")
    add("--rows", type=terminal.positive_int, help="rows in each batch")
    add("--shuffle", action="store_true", help="shuffle the rows, as a training job would")
    add(
        "--decoder",
        choices=["pyarrow", "cudf"],
        default="pyarrow",
        help="cudf decodes Parquet on the GPU; the default is pyarrow",
    )
    add("--column", action="append", metavar="NAME", help="load only this one; may be repeated")
    add("--verify", action="store_true", help="bring each batch back, and compare it")


def with_progress(batches: Iterable[nock.Batch], files: list[str]) -> Iterator[nock.Batch]:
    from rich import progress
    from rich.console import Console

    from nock._load.selection import Selection
    from nock._load.sources.files import FileSource

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "rows",
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=FileSource(files, Selection()).listed_rows())
        for batch in batches:
            yield batch
            bar.advance(task, len(batch))


def run(options: argparse.Namespace) -> int:
    """Stream files to a device, and print their schema, the rate and the stage that limits it."""
    source = options.files
    choices = {"rows": options.rows, "columns": options.column, "shuffle": options.shuffle}
    loader = nock.load(source, options.device, decoder=options.decoder, **choices)
    schema = loader.schema
    # The order of the rows depends on neither the device nor the decoder.
    references = iter(nock.load(source, "cpu", **choices)) if options.verify else None
    counts: collections.Counter[str] = collections.Counter(
        dict.fromkeys(["rows", "batches", "nbytes", *COUNTS], 0)
    )
    reasons: dict[str, str] = {}
    device, batch, mismatch = str(nock.Device(options.device)), None, None
    start, consuming = time.perf_counter(), 0.0
    for batch in with_progress(loader, source) if sys.stderr.isatty() else loader:
        received = time.perf_counter()
        if references and not (comparison := nock.compare(batch, next(references))):
            mismatch = f"in the batch from row {counts['rows']:,} on, {comparison}"
            break
        counts.update(
            {name: getattr(batch.receipt, name) for name in COUNTS},
            rows=len(batch),
            batches=1,
            nbytes=batch.nbytes,
        )
        if batch.receipt.reason:
            reasons.setdefault(batch.receipt.reason, batch.receipt.detail)
        consuming += time.perf_counter() - received
    if batch is not None:
        batch.synchronize()
    seconds = time.perf_counter() - start
    busy = loader._engine.require_open().stage_seconds() | {"consume": consuming}
    stages = {name: busy[name] for name in STAGES}
    # The stages run side by side, so the busiest one sets the pace.
    slowest = max(stages, key=stages.__getitem__)

    fields = [(field.name, str(field.type)) for field in schema]
    verified = mismatch is None if options.verify else None
    if options.json:
        described = [{"name": name, "type": kind} for name, kind in fields]
        terminal.print_json(
            device=device,
            schema=described,
            seconds=seconds,
            **counts,
            reasons=reasons,
            verified=verified,
            mismatch=mismatch,
            stage_seconds=stages,
            limiting_stage=slowest,
        )
    else:
        terminal.print_table(["Column", "Type"], fields)
        rate = f"in {seconds:.3f} s, at {counts['nbytes'] / seconds / 1e6:,.0f} MB/s"
        rows, batches = (
            counted(counts["rows"], "row"),
            counted(counts["batches"], "batch", "batches"),
        )
        lines = [
            f"{rows} in {batches} went to {device} {rate}.",
            copies_text(counts, zero_copy=True),
            *aligned(reasons.items()),
            f"The {slowest} stage limits the rate. Each stage was busy for:",
            *aligned((name, f"{stages[name]:.3f} s  {STAGES[name]}") for name in STAGES),
        ]
        if options.verify:
            went = "The data never left the CPU." if device == "cpu" else "The time includes that."
            lines += (mismatch or f"Every value compared equal. {went}").splitlines()
        print("", *map(printable, lines), sep="\n")
    return MISMATCH if mismatch else terminal.OK
