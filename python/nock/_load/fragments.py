"""Fragments are the parts of a source that can be read independently, such as row groups."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import pyarrow as pa

from nock import _core
from nock._errors import ProducerError

Chunk: TypeAlias = pa.RecordBatch | _core.Batch
Batches = Iterable[Chunk]


@dataclasses.dataclass(frozen=True)
class Fragment:
    """A run of rows. Nothing is read, counted or sized until one of its functions is called."""

    read: Callable[[], Batches]
    count: Callable[[], int]
    nbytes: Callable[[], int] | None = None
    """Estimates the decoded size. Without that, the fragment is not decoded ahead whole."""
    is_sampled: bool = False
    """True if `nbytes` comes from decoded rows, rather than from a size on disk."""

    def row_bytes(self) -> float:
        """Estimate the decoded bytes of a row. The fragment must have rows."""
        if self.nbytes and self.is_sampled:
            return self.nbytes() / self.count()
        sample = _core.batch(next(filter(len, self.rows(0, 1024).read())))
        # A slice without rows still has the dictionaries, which a window does not hold.
        return (sample.nbytes - sample.slice(0, 0).nbytes) / len(sample)

    def rows(self, start: int, stop: int) -> "Fragment":
        """Return a fragment with this one's rows from `start` up to `stop`."""

        def read() -> Iterator[Chunk]:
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

        return dataclasses.replace(self, read=read, count=lambda: stop - start)
