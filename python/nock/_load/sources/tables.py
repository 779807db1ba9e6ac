"""This module splits tables and data frames in memory into fragments."""

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from nock import _core
from nock._load.fragments import Batches, Chunk, Fragment, Reading
from nock._load.schemas import Offer
from nock._load.selection import Selection
from nock._load.sources.base import BLOCK_ROWS, Source, block_rows
from nock._load.sources.batches import opened


class TableSource(Source):
    """A list of tables, batches or data frames, in the host's memory or a device's."""

    needs_decoding = False

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        self.filtered: dict[int, list[Fragment]] = {}

    def members(self) -> list[Any]:
        return list(self.data)

    @functools.cached_property
    def tables(self) -> list[tuple[Offer, list[Chunk]]]:
        tables, members = [], self.members()
        for index, each in enumerate(members):
            reader = each.to_reader() if isinstance(each, pa.Table) else each
            schema, batches = opened(reader, self.selection)
            where = f"table {index}" if len(members) > 1 else "the table"
            tables.append((Offer(schema, where), list(batches)))
        return tables

    def find_offers(self) -> list[Offer]:
        return [offer for offer, _ in self.tables] or [Offer(pa.schema([]), "the source")]

    def blocks(self, chunk: Chunk, offer: Offer, rows: int) -> Iterator[Fragment]:
        """Split a chunk. It is imported once, so that its blocks share their dictionaries."""

        @functools.cache
        def whole() -> _core.Batch:
            self.target.require_same_columns(offer)
            return _core.batch(self.target.conform(chunk, offer.where))

        def block(first: int, count: int) -> Fragment:
            def read_rows(start: int, stop: int) -> Batches:
                return [whole().slice(first + start, stop - start)]

            return Fragment(lambda: read_rows(0, count), lambda: count, read_rows=read_rows)

        def filtered(first: int, count: int) -> Fragment:
            def read() -> Batches:
                self.target.require_same_columns(offer)
                return [chunk.slice(first, count)]

            return self.finishing(Fragment(read, lambda: count), read, offer.where)

        make = filtered if self.filter else block
        return (make(at, min(rows, len(chunk) - at)) for at in range(0, len(chunk), rows))

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        total = sum(len(chunk) for _, chunks in self.tables for chunk in chunks)
        rows = block_rows(total, BLOCK_ROWS if reading.shuffled_ranks else total, reading)
        blocks = (
            block
            for offer, chunks in self.tables
            for chunk in chunks
            for block in self.blocks(chunk, offer, rows)
        )
        if self.filter is None:
            return blocks
        # These are kept for their counts. The others would keep the table imported.
        if rows not in self.filtered:
            self.filtered[rows] = list(blocks)
        return iter(self.filtered[rows])
