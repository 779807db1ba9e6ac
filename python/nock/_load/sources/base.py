"""This module has what all sources share: the choice of columns, their types, and the filter."""

import abc
import dataclasses
import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from nock._load import schemas
from nock._load.fragments import Batches, Chunk, Fragment, Reading
from nock._load.locations import Watch
from nock._load.plan import MIXED_FRAGMENTS
from nock._load.selection import Selection

if TYPE_CHECKING:
    from nock._load.filters import Filter

# For a shuffle, a table is split into fragments of at most this many rows.
BLOCK_ROWS = 32_768
FIRST_ROWS = Reading(2**20, keeps_row_groups=False, shuffled_ranks=0)


def block_rows(total: int, most: int, reading: Reading) -> int:
    """Return the rows of a fragment, for a source that can be cut anywhere."""
    if reading.shuffled_ranks:
        most = min(most, total // (4 * MIXED_FRAGMENTS * reading.shuffled_ranks))
    return max(most, 1)


class Source(abc.ABC):
    needs_decoding = True
    survives_fork = True
    """False if its library has threads that a forked process would wait for."""

    def __init__(self, data: Any, selection: Selection) -> None:
        self.data, self.selection = data, selection

    @property
    def is_countable(self) -> bool:
        """Whether the rows can be counted in advance, and come in the same order on every rank."""
        return True

    @abc.abstractmethod
    def find_offers(self) -> Sequence[schemas.Offer]:
        """Return the columns of the first file or table, and of any others that have a say."""

    @abc.abstractmethod
    def fragments(self, reading: Reading) -> Iterable[Fragment]:
        """Return the fragments of one pass."""

    @functools.cached_property
    def offers(self) -> Sequence[schemas.Offer]:
        return self.find_offers()

    @property
    def has_all_offers(self) -> bool:
        """Whether `offers` has every column that some of the rows have."""
        return self.is_countable

    @functools.cached_property
    def filter(self) -> "Filter | None":
        if self.selection.filter is None:
            return None
        from nock._load.filters import Filter

        return Filter(self.selection, self.offers)

    @functools.cached_property
    def target(self) -> schemas.Target:
        selection, offers = self.selection, self.offers
        names = selection.columns
        names = offers[0].default_names(selection) if names is None else list(names)
        for name in selection.fields if self.has_all_offers else ():
            if not any(schemas.roots(offer.schema, [name]) for offer in offers):
                warnings.warn(
                    f"schema names {name!r}, but the source has no such column", stacklevel=1
                )
        return schemas.Target(schemas.unified(names, offers, selection), selection)

    @property
    def schema(self) -> pa.Schema:
        schema, _ = self.target.schema, self.filter  # A wrong filter is an error from the start.
        return schema

    def first_rows(self, count: int) -> Chunk | None:
        """Return up to `count` of the first rows, or None if there are none."""
        for fragment in self.fragments(FIRST_ROWS):
            for batch in filter(len, fragment.read()):
                return batch.slice(0, min(count, len(batch)))
        return None

    def tested(self, schema: pa.Schema) -> list[str]:
        """Return the columns of `schema` that the filter reads."""
        return self.filter.tested.stored(schema) if self.filter else []

    def stored(self, schema: pa.Schema) -> list[str]:
        """Return the columns and struct fields of `schema` that must be read."""
        return list(dict.fromkeys([*self.target.stored(schema), *self.tested(schema)]))

    def finished(self, batch: Chunk, where: str) -> Chunk:
        """Return the rows that pass the filter, with the source's schema."""
        if self.filter is None:
            return self.target.conform(batch, where)
        mask = self.filter.mask(batch, where)
        return self.filter.rows_where(self.target.conform(batch, where), mask)

    def finishing(self, raw: Fragment, tested: Callable[[], Batches], where: str) -> Fragment:
        """Return a fragment of `raw`'s finished rows. `tested` reads the filter's columns alone."""

        fragment = changed(raw, lambda batches: (self.finished(each, where) for each in batches))
        if (test := self.filter) is None:
            return fragment

        def count() -> int:
            return sum(test.mask(batch, where).true_count for batch in tested())

        return Fragment(fragment.read, functools.cache(count), raw.nbytes)


class WatchedSource(Source):
    """A source of files, which are known by their indices. It notices when one changes."""

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        self.watches: dict[int, Watch] = {}
        self.cached_fragments: dict[tuple[int, Reading], list[Fragment]] = {}

    @abc.abstractmethod
    def fragments_of(self, index: int, reading: Reading) -> list[Fragment]: ...

    def fragments_in(self, indices: Iterable[int], reading: Reading) -> Iterator[Fragment]:
        for index in indices:
            if (fragments := self.cached_fragments.get((index, reading))) is None:
                fragments = self.cached_fragments[index, reading] = self.fragments_of(
                    index, reading
                )
            elif not fragments and (watch := self.watches.get(index)):
                # No read would notice that the file has gained rows.
                with watch.explaining():
                    watch.check()
            yield from fragments


def changed(fragment: Fragment, change: Callable[[Batches], Batches]) -> Fragment:
    """Return a fragment whose batches go through `change`, however they are read."""

    def through_change(read: Callable[..., Batches]) -> Callable[..., Batches]:
        def on_demand(*span: int) -> Batches:
            yield from read(*span)

        return lambda *span: change(on_demand(*span))

    read_rows = fragment.read_rows and through_change(fragment.read_rows)
    return dataclasses.replace(fragment, read=through_change(fragment.read), read_rows=read_rows)


def watched(fragment: Fragment, watch: Watch) -> Fragment:
    """Wrap a file's fragment, so that its errors name the file and a change to it is noticed."""

    def checked(batches: Batches) -> Batches:
        with watch.explaining():
            for batch in batches:
                watch.check()
                yield batch
            watch.check()

    def once(measure: Callable[[], int]) -> Callable[[], int]:
        value = None

        def measured() -> int:
            nonlocal value
            if value is None:
                with watch.explaining():
                    value = measure()
            return value

        return measured

    nbytes = fragment.nbytes and once(fragment.nbytes)
    return dataclasses.replace(
        changed(fragment, checked), count=once(fragment.count), nbytes=nbytes
    )
