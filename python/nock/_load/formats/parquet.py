"""This module splits a Parquet file into fragments, one for each row group."""

import collections
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from nock._load import schemas
from nock._load.formats.file import SAMPLED_ROWS, File, row_size_estimator
from nock._load.fragments import PIECE_BYTES, Batches, Fragment, Reading
from nock._load.locations import Location

RECENT_FOOTERS = 8
FOOTER_BYTES = 8 * 2**20
# PyArrow says one of these when the strings in a nested column pass 2 GiB.
OVERFLOWS = ("offset overflow", "chunked array outputs", "index overflow")


class FooterCache:
    """The most recently used Parquet footers: a few, or as many as have `stored_bytes` in all."""

    def __init__(self) -> None:
        self.stored_bytes = FOOTER_BYTES
        self.footers: collections.OrderedDict[Location, Any] = collections.OrderedDict()
        self.held_bytes = 0
        self.lock = threading.Lock()

    def of(self, path: Location) -> "pa.parquet.FileMetaData":
        with self.lock:
            if path in self.footers:
                self.footers.move_to_end(path)
                return self.footers[path]
        footer = open_parquet(path).metadata
        with self.lock:
            if self.footers.setdefault(path, footer) is footer:
                self.held_bytes += footer.serialized_size
            while len(self.footers) > RECENT_FOOTERS and self.held_bytes > self.stored_bytes:
                self.held_bytes -= self.footers.popitem(last=False)[1].serialized_size
        return footer

    def read(
        self, path: Location, group: int, columns: list[str] | None, rows: int | None
    ) -> Batches:
        with open_parquet(path, metadata=self.of(path), buffer_size=2**16 if rows else 0) as file:
            if rows is None:
                yield from file.read_row_group(group, columns).to_batches()
            else:
                yield from file.iter_batches(rows, [group], columns)


def without_overflow(read: Callable[[int | None], Batches], step: int | None, rows: int) -> Batches:
    """Decode a row group in pieces of `step` rows, and in smaller ones if a piece overflows.

    The step comes from a sample of the first rows, and later ones may be far larger.
    """
    given = 0
    while True:
        try:
            seen = 0
            for batch in read(step):
                first, seen = given - seen, seen + len(batch)
                if seen > given:
                    given = seen
                    yield batch.slice(first) if first else batch
            return
        except (OSError, pa.ArrowException) as error:
            if step == 1 or not any(words in str(error) for words in OVERFLOWS):
                raise
        step = max(1, min(step or rows, rows) * PIECE_BYTES // 2**31)


def open_parquet(path: Location, **options: object) -> "pa.parquet.ParquetFile":
    import pyarrow.parquet

    # In nanoseconds, Spark's timestamps outside the years 1677 to 2262 would wrap around.
    return pyarrow.parquet.ParquetFile(
        path.open() if path.filesystem else Path(path.path),
        page_checksum_verification=True,
        pre_buffer=path.filesystem is not None,
        coerce_int96_timestamp_unit="us",
        **options,
    )


class Parquet(File):
    def __init__(self, path: Location, footers: FooterCache) -> None:
        self.path, self.footers = path, footers
        with open_parquet(path, metadata=footers.of(path)) as file:
            self.schema, self.rows = file.schema_arrow, file.metadata.num_rows

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        read = functools.partial(self.footers.read, self.path)
        wanted, own = set(columns), self.schema.names
        chosen = [field for field in self.schema if field.name in wanted]
        names = None if len(chosen) == len(own) else columns
        paths = sorted(wanted.difference(own))
        chosen += [schemas.find(self.schema, path, "it").field for path in paths]
        row_size = row_size_estimator(chosen, lambda names: read(0, names, SAMPLED_ROWS))
        share = (len(chosen) - len(paths)) / max(len(own), 1)

        def fragment(index: int, rows: int, stored: int) -> Fragment:
            def size() -> int:
                return max(int(stored * share), rows * row_size()) if rows else 0

            def batches() -> Batches:
                step = reading.piece_rows(rows, size(), len(chosen))
                return without_overflow(functools.partial(read, index, names), step, rows)

            return Fragment(batches, lambda: rows, size, is_sampled=True)

        footer = self.footers.of(self.path)
        for index in range(footer.num_row_groups):
            group = footer.row_group(index)
            yield fragment(index, group.num_rows, group.total_byte_size)
