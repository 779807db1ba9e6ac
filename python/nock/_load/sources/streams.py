"""This module reads sources that can only be iterated."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import pyarrow as pa

from nock._errors import InvalidArgument
from nock._load.fragments import Batches, Chunk, Fragment, Reading
from nock._load.schemas import Offer
from nock._load.selection import Selection
from nock._load.sources.base import Source
from nock._load.sources.batches import (
    hugging_face_method,
    is_arrow_stream,
    may_be_row,
    opened,
    require_batch,
    warn_of_rows,
)


class StreamSource(Source):
    """An Arrow stream, or an iterable of batches. Its first batch decides the types."""

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        # A collection can be read again. A DuckDB relation, for example, reruns its query.
        is_collection = isinstance(data, Sized | Iterable)
        self.can_repeat = is_collection and not isinstance(data, Iterator | pa.RecordBatchReader)
        self.opened: Batches | None = None
        self.passes = 0
        self.had_rows = False
        self.has_warned = False

    @property
    def is_countable(self) -> bool:
        return False

    def items(self) -> Iterable[Any]:
        items: Iterable[Any] = self.data
        return items

    def batches_in(self, items: Iterable[Any]) -> Iterator[Chunk]:
        are_batches = hugging_face_method(items) == "iter"
        for item in items:
            require_batch(item)
            if not are_batches and not self.has_warned and may_be_row(item):
                self.has_warned = True
                warn_of_rows()
            yield from opened(item, self.selection, is_lent=True)[1]

    def open(self) -> tuple[pa.Schema | None, Batches]:
        if is_arrow_stream(self.data):
            return opened(self.data, self.selection)
        batches = self.batches_in(self.items())
        if (first := next(batches, None)) is None:
            return None, []
        return first.schema, itertools.chain(iter([first]), batches)

    def find_offers(self) -> list[Offer]:
        schema, self.opened = self.open()
        if schema is None:
            schema = pa.schema([(name, pa.null()) for name in self.selection.columns or ()])
            self.filter = None  # There are no rows to test, and no types to check it against.
        return [Offer(schema, "the source")]

    def finished(self, batch: Chunk, where: str) -> Chunk:
        if self.selection.columns is None:
            self.target.require_same_columns(Offer(batch.schema, where))
        return super().finished(batch, where)

    def first_rows(self, count: int) -> Chunk | None:
        _ = self.schema
        if self.opened is None and not self.can_repeat:
            raise self.used_up()
        rest, first = iter(self.open()[1] if self.opened is None else self.opened), None
        self.opened = rest
        for batch in rest:  # A batch of which no row passes is not missed.
            self.opened = itertools.chain(iter([batch]), rest)
            if len(first := self.finished(batch, "a batch")):
                return first.slice(0, min(count, len(first)))
        return None

    def used_up(self) -> InvalidArgument:
        return InvalidArgument(
            f"the source, a {type(self.data).__name__}, can be read only once; "
            "for more passes, load a table, files or a list of batches"
        )

    def fragments(self, reading: Reading) -> list[Fragment]:
        _ = self.schema
        if self.passes and not self.can_repeat:
            raise self.used_up()
        self.passes += 1
        first_pass, self.opened = self.opened, None

        def read() -> Batches:
            had_rows, has_rows = self.had_rows, False
            for batch in self.open()[1] if first_pass is None else first_pass:
                has_rows = has_rows or len(batch) > 0
                self.had_rows = had_rows or has_rows
                yield self.finished(batch, "a batch")
            if had_rows and not has_rows:
                raise self.used_up()

        return [Fragment(read, int)]
