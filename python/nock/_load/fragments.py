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
    nbytes: Callable[[], int]
    """Estimates the decoded size."""
    is_decoded_ahead: bool = True
    """False if there is nothing to decode, or if the size is too uncertain to hold it all."""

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

        return dataclasses.replace(
            self,
            read=read,
            count=lambda: stop - start,
            nbytes=lambda: self.nbytes() * (stop - start) // self.count(),
        )
