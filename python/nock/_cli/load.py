"""`nock load` streams files to a device, and reports the schema, the rate and the receipt."""

import argparse
import collections
import sys
import time
from collections.abc import Iterable, Iterator

import nock
from nock._cli import terminal
from nock._cli.terminal import printable

MISMATCH = 3
COUNTS = ["bytes_to_device", "bytes_to_host", "bytes_on_device", "bytes_on_host", "host_waits"]


def configure_parser(parser: argparse.ArgumentParser) -> None:
    statuses = "0 loaded, 1 a file or the device failed, 3 the data came back changed"
    terminal.configure_parser(parser, run, "nock load trips/ --rows 65536 --verify", statuses)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="Parquet or Arrow files, globs, folders or URIs")
    add("--device", default="auto", help="such as cuda:1 or cpu; the default is the best one")
    add("--rows", type=terminal.positive_int, help="rows in each batch")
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
    """Stream files to a device, and print their schema, the rate and the receipt."""
    source = options.files
    choices = {"rows": options.rows, "columns": options.column}
    loader = nock.load(source, options.device, **choices)
    schema = loader.schema
    references = iter(nock.load(source, "cpu", **choices)) if options.verify else None
    counts: collections.Counter[str] = collections.Counter(
        dict.fromkeys(["rows", "batches", "nbytes", *COUNTS], 0)
    )
    reasons: dict[str, str] = {}
    device, batch, mismatch = str(nock.Device(options.device)), None, None
    start = time.perf_counter()
    for batch in with_progress(loader, source) if sys.stderr.isatty() else loader:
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
    if batch is not None:
        batch.synchronize()
    seconds = time.perf_counter() - start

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
        )
    else:
        terminal.print_table(["Column", "Type"], fields)
        rate = f"in {seconds:.3f} s, at {counts['nbytes'] / seconds / 1e6:,.0f} MB/s"
        print(f"\n{counts['rows']:,} rows in {counts['batches']:,} batches went to {device} {rate}")
        print("Receipt:", ", ".join(f"{name} {counts[name]:,}" for name in COUNTS))
        lines = [f"{reason}: {detail}" for reason, detail in reasons.items()]
        if options.verify:
            went = "The data never left the CPU." if device == "cpu" else "The time includes that."
            lines += (mismatch or f"Every value compared equal. {went}").splitlines()
        print(*map(printable, lines), sep="\n", end="\n" if lines else "")
    return MISMATCH if mismatch else terminal.OK
