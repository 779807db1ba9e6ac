"""This module runs a user's `transform` on the rows that a loader has read."""

import functools
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _core
from nock._errors import InvalidArgument
from nock._load import schemas
from nock._load.decoding import read_in_order
from nock._load.fragments import LEADING_ROWS, Batches, Chunk, Fragment
from nock._load.plan import Order
from nock._load.sources import Source

# A table may be a single chunk, so chunks are cut for the threads to share.
MOST_ROWS = 65_536


class Sample(NamedTuple):
    """What a transform makes of the source's first rows."""

    schema: pa.Schema
    row_bytes: float
    keeps_rows: bool


class Transform:
    """Runs a function on many threads, and keeps the order of its results."""

    def __init__(self, function: Callable[[Any], object], source: Source, order: Order) -> None:
        self.function, self.source, self.order = function, source, order
        self.has_changed_rows = False

    def call(self, chunk: Chunk) -> pa.Table:
        if isinstance(chunk, _core.Batch) and chunk.device != "cpu":
            raise InvalidArgument(
                f"transform runs on the host, but the source is on {chunk.device}; "
                "use the loader's map() instead"
            )
        try:
            result = self.function(pa.record_batch(chunk))
        except StopIteration as error:
            raise RuntimeError("transform raised StopIteration") from error
        if isinstance(result, pa.RecordBatch):
            result = pa.Table.from_batches([result])
        if not isinstance(result, pa.Table):
            raise TypeError(
                f"transform must return a PyArrow record batch, not {type(result).__name__}; "
                "a table will do too, and pyarrow.table() makes one from a dict or a data frame"
            )
        if len(result) != len(chunk):
            self.has_changed_rows = True
            if self.order.ranks > 1 and self.order.remainder != "keep":
                raise InvalidArgument(
                    f"transform made {len(result):,} rows of {len(chunk):,}, so the ranks cannot "
                    "take equally many steps; leave rows out with filter=, or pass "
                    "remainder='keep' if the ranks do not wait for each other"
                )
        return result

    @functools.cached_property
    def sample(self) -> Sample:
        if (first := self.source.first_rows(LEADING_ROWS)) is None:
            first = pa.RecordBatch.from_pylist([], self.source.schema)
        result = self.call(first)
        counts = Counter(result.schema.names) - Counter(self.source.schema.names)
        for name in counts:
            if len(result.schema.get_all_field_indices(name)) > 1:
                raise InvalidArgument(
                    f"transform adds a second column called {name!r}; replace the first with "
                    "set_column(), or leave it out of columns= and schema="
                )
        sizes = Fragment(result.to_batches, result.__len__).row_bytes() if len(result) else 0.0
        return Sample(result.schema, sizes, len(result) == len(first))

    @property
    def keeps_rows(self) -> bool:
        """Whether every result so far, the sample's included, had as many rows as its input."""
        return self.sample.keeps_rows and not self.has_changed_rows

    def results(self, chunk: Chunk) -> Iterator[Chunk]:
        for batch in self.call(chunk).to_batches():
            yield schemas.conform(batch, self.sample.schema, True, "a result of transform")

    def fragments(self, chunks: Batches) -> Iterator[Fragment]:
        for chunk in chunks:
            step = MOST_ROWS if self.order.rows else max(len(chunk), 1)
            for part in (chunk.slice(at, step) for at in range(0, len(chunk), step)):
                # A stream is not read ahead, since its next chunk may take any time to come.
                size = functools.partial(int, part.nbytes) if self.source.is_countable else None
                yield Fragment(functools.partial(self.results, part), part.__len__, size)

    def apply(
        self, chunks: Batches, budget: int, stopped: "Future[Any]"
    ) -> Generator[Chunk, None, None]:
        return read_in_order(self.fragments(chunks), budget, stopped)
