"""This module reads Hugging Face datasets, Lance datasets and Polars lazy frames.

It only calls the methods of those objects, and imports none of their libraries.
"""

import abc
import functools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from nock._errors import InvalidArgument, ProducerError
from nock._load import schemas
from nock._load.formats.file import SAMPLED_ROWS, own_bytes
from nock._load.fragments import Batches, Fragment, Reading
from nock._load.selection import Selection
from nock._load.sources.base import BLOCK_ROWS, Source, block_rows
from nock._load.sources.batches import needed, reader_of_polars
from nock._load.sources.streams import StreamSource

STREAMED_ROWS = 1000
# These steps of a Polars plan may give their rows in another order each time.
UNORDERED = re.compile(
    r"maintain_order: false|(JOIN|SORT BY|PYTHON)\b|"
    r"\.(shuffle|sample\w*|unique|value_counts|mode|top_k\w*|bottom_k\w*)\("
)


class SlicedSource(Source):
    """A source that can read any run of rows without those before it."""

    most_rows = BLOCK_ROWS

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        self.cached_fragments: dict[Reading, list[Fragment]] = {}

    @abc.abstractmethod
    def count_rows(self) -> int: ...

    @abc.abstractmethod
    def slice(self, columns: tuple[str, ...], start: int, stop: int) -> pa.Table: ...

    def top_level(self, names: list[str]) -> tuple[str, ...]:
        """Return the columns that hold these. There is at least one, which carries the length."""
        schema = self.offers[0].schema
        return tuple(schema.field(at).name for at in schemas.roots(schema, names) or [0])

    def read(self, columns: tuple[str, ...], step: int, start: int, stop: int) -> Batches:
        for first in range(start, stop, step):
            rows = min(step, stop - first)
            if len(table := self.slice(columns, first, first + rows)) != rows:
                raise ProducerError(f"the source has changed: it no longer has {stop:,} rows")
            yield from table.combine_chunks().to_batches()

    def blocks(self, reading: Reading) -> Iterator[Fragment]:
        total, offer = self.count_rows(), self.offers[0]
        if not total:
            return
        columns = self.top_level(self.stored(offer.schema))
        tested = self.top_level(self.tested(offer.schema))

        @functools.cache
        def row_size() -> int:
            sample = self.slice(columns, 0, min(total, SAMPLED_ROWS))
            chunks = (chunk for column in sample.columns for chunk in column.chunks)
            return sum(map(own_bytes, chunks)) // max(len(sample), 1) + 1

        def block(first: int, count: int) -> Fragment:
            def read(names: tuple[str, ...], start: int, stop: int) -> Batches:
                step = reading.piece_rows(count, count * row_size(), len(columns)) or count
                return self.read(names, step, first + start, first + stop)

            raw = Fragment(
                lambda: read(columns, 0, count),
                lambda: count,
                lambda: count * row_size(),
                is_sampled=True,
                read_rows=functools.partial(read, columns),
            )
            return self.finishing(raw, lambda: read(tested, 0, count), offer.where)

        rows = block_rows(total, self.most_rows, reading)
        yield from (block(at, min(rows, total - at)) for at in range(0, total, rows))

    def fragments(self, reading: Reading) -> list[Fragment]:
        if reading not in self.cached_fragments:
            self.cached_fragments[reading] = list(self.blocks(reading))
        return self.cached_fragments[reading]


class HuggingFaceSource(SlicedSource):
    """A `datasets.Dataset`. Its own slicing follows what select, shuffle and a split chose."""

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        if data.format["type"] == "custom":
            raise InvalidArgument(
                "the dataset has a transform that nock would not apply; run it with map(), "
                "or drop it with with_format(None)"
            )
        self.views: dict[tuple[str, ...], Any] = {}

    def find_offers(self) -> list[schemas.Offer]:
        schema, chosen = self.data.data.schema, self.data.format
        shown = schema.names if chosen["output_all_columns"] else chosen["columns"]
        return [schemas.Offer(schema, "the dataset", set(schema.names).difference(shown))]

    def count_rows(self) -> int:
        return len(self.data)

    def slice(self, columns: tuple[str, ...], start: int, stop: int) -> pa.Table:
        if columns not in self.views:
            self.views[columns] = self.data.with_format("arrow").select_columns(list(columns))
        return self.views[columns][start:stop]


class HuggingFaceStream(StreamSource):
    """A `datasets.IterableDataset`, which would give rows if it were iterated."""

    def items(self) -> Iterable[Any]:
        features = self.data.features
        # After a step that works on rows, the Arrow format infers a type for each row by itself,
        # and fails if two differ. No public attribute tells whether there is such a step.
        is_arrow = features is not None and self.data._ex_iterable.iter_arrow
        view = self.data.with_format("arrow" if is_arrow else None)
        if features is not None and not is_arrow:
            view = view.decode(False)  # Images and audio stay the bytes that they were.
        view.set_epoch(self.data.epoch)
        batches: Iterable[Any] = view.iter(STREAMED_ROWS)
        if is_arrow:
            return (each.combine_chunks() for each in batches)
        return batches if features is None else map(self.typed, batches)

    def typed(self, batch: dict[str, list[Any]]) -> pa.Table:
        """Cast the needed columns to the features' types. That raises if a value would change."""
        chosen = {name: batch[name] for name in needed(list(batch), self.selection)}
        plain = sys.modules["datasets.features.features"].cast_to_python_objects
        table = pa.table(plain(chosen, only_1d_for_numpy=True, optimize_list_casting=False))
        declared = {field.name: field for field in self.data.features.arrow_schema}
        schema = pa.schema([declared.get(field.name, field) for field in table.schema])
        return sys.modules["datasets.table"].table_cast(table, schema)


class LanceSource(SlicedSource):
    most_rows = 2**17
    survives_fork = False

    def find_offers(self) -> list[schemas.Offer]:
        return [schemas.Offer(self.data.schema, "the dataset")]

    def count_rows(self) -> int:
        return int(self.data.scanner(columns=[], with_row_id=True).count_rows())

    def slice(self, columns: tuple[str, ...], start: int, stop: int) -> pa.Table:
        return self.data.to_table(columns=list(columns), offset=start, limit=stop - start)


class LazyFrameSource(SlicedSource):
    """A Polars query. Unless Polars can seek in its files, it is run once, and its result kept."""

    # Each slice decodes the whole row groups that it touches.
    most_rows = 2**20
    survives_fork = False

    @property
    def is_countable(self) -> bool:
        return self.keeps_order

    @functools.cached_property
    def keeps_order(self) -> bool:
        return not UNORDERED.search(self.data.explain(optimized=False))

    @functools.cached_property
    def frame(self) -> Any:
        frame = self.data
        if self.selection.columns is not None:
            frame = frame.select(needed(frame.collect_schema().names(), self.selection))
        plan = frame.slice(1, 1).explain()
        can_seek = re.search(r"(Parquet|Ipc) SCAN", plan) and "SLICE: " in plan
        if self.keeps_order and can_seek and "SLICE[" not in plan:
            return frame
        return frame.collect().lazy()

    def find_offers(self) -> list[schemas.Offer]:
        return [
            schemas.Offer(reader_of_polars(self.frame.clear().collect()).schema, "the lazy frame")
        ]

    def count_rows(self) -> int:
        return int(self.frame.select(sys.modules["polars"].len()).collect().item())

    def slice(self, columns: tuple[str, ...], start: int, stop: int) -> pa.Table:
        return pa.table(self.frame.slice(start, stop - start).select(columns).collect())
