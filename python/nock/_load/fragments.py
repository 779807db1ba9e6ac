"""Fragments are the parts of a source that can be read independently, such as row groups."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from nock import _core
from nock._errors import ProducerError

if TYPE_CHECKING:
    from nock._load.device_decoding import DeviceDecoding

Chunk: TypeAlias = pa.RecordBatch | _core.Batch
Batches = Iterable[Chunk]

# PyArrow was measured to decode fastest in pieces of a few MiB for each column.
PIECE_BYTES = 16 * 2**20
COLUMN_PIECE_BYTES = 4 * 2**20
# A piece with fewer rows than this decodes no faster if its size is rounded.
ROUNDED_PIECE_ROWS = 3 * 2**14
LEADING_ROWS = 1024


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a loader reads its source."""

    most_bytes: int
    """A row group is never decoded in larger pieces than this."""
    keeps_row_groups: bool
    """True if a row group is to be one batch, if it may."""
    shuffled_ranks: int
    """The number of ranks that shuffle the fragments, or 0 if they are read in order."""
    on_device: "DeviceDecoding | None" = None
    """This decodes Parquet in PyArrow's place."""

    def piece_rows(self, rows: int, size: int, columns: int) -> int | None:
        """Return how many rows of a row group to decode at a time, or None for all of them."""
        piece = min(self.most_bytes, max(PIECE_BYTES, columns * COLUMN_PIECE_BYTES))
        if size <= (self.most_bytes if self.keeps_row_groups else piece):
            return None
        step = max(1, rows * piece // size)
        # Pieces that are batches keep their sizes, since a stored state counts them.
        if self.keeps_row_groups or step < ROUNDED_PIECE_ROWS:
            return step
        # PyArrow's buffers hold a power of two of rows. It reallocates one that is nearly full or
        # half empty, so the step is rounded down to fill three quarters.
        return 3 << ((step // 3).bit_length() - 1)


@dataclasses.dataclass(frozen=True)
class Fragment:
    """A run of rows. Nothing is read, counted or sized until one of its functions is called."""

    read: Callable[[], Batches]
    count: Callable[[], int]
    nbytes: Callable[[], int] | None = None
    """Estimates the decoded size. Without that, the fragment is not decoded ahead whole."""
    is_sampled: bool = False
    """True if `nbytes` comes from decoded rows, rather than from a size on disk."""
    read_rows: Callable[[int, int], Batches] | None = None
    """Reads from one row up to another, if that is possible without reading the rows before."""

    def row_bytes(self) -> float:
        """Estimate the decoded bytes of a row. The fragment must have rows."""
        if self.nbytes and self.is_sampled:
            return self.nbytes() / self.count()
        sample = self.rows(0, min(self.count(), LEADING_ROWS))
        chunks = map(_core.batch, sample.read())
        # A slice without rows still has the dictionaries, which a window does not hold.
        return sum(each.nbytes - each.slice(0, 0).nbytes for each in chunks) / sample.count()

    def rows(self, start: int, stop: int) -> "Fragment":
        """Return a fragment with this one's rows from `start` up to `stop`."""

        def read_rows(first: int, end: int) -> Batches:
            return (self.read_rows or self.read_and_skip)(start + first, start + end)

        return dataclasses.replace(
            self,
            read=lambda: read_rows(0, stop - start),
            count=lambda: stop - start,
            read_rows=read_rows,
        )

    def read_and_skip(self, start: int, stop: int) -> Iterator[Chunk]:
        seen = 0
        for batch in self.read():
            first, end = max(start - seen, 0), min(stop - seen, len(batch))
            if first < end:
                yield batch if end - first == len(batch) else batch.slice(first, end - first)
            seen += len(batch)
            if seen >= stop:
                return
        raise ProducerError(
            f"the source has changed: a part of it had {self.count():,} rows, but has {seen:,}"
        )
