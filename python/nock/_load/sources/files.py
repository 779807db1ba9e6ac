"""This module reads paths, globs, folders and URIs."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _core
from nock._errors import Error, InvalidArgument
from nock._load import casts
from nock._load.formats.detection import open_file
from nock._load.formats.file import File
from nock._load.formats.parquet import FooterCache, Parquet
from nock._load.fragments import Batches, Chunk, Fragment, Reading
from nock._load.listing import ListedFile, Lister
from nock._load.locations import Locator, Watch, as_file_errors
from nock._load.partitions import Partitions
from nock._load.schemas import Offer
from nock._load.selection import Selection
from nock._load.sources.base import WatchedSource, changed, watched

# A shuffle returns to every file all through an epoch, so it keeps this many bytes of footers.
SHUFFLED_FOOTER_BYTES = 64 * 2**20


class OpenFile(NamedTuple):
    file: File
    watch: Watch
    offer: Offer
    """The file's columns, and then the partition keys and the index that it does not store."""
    ranges: dict[str, range]
    """The values of a pandas index that is only in the metadata, if it may be needed."""


def with_columns(batch: Chunk, added: dict[str, pa.Array]) -> Chunk:
    if isinstance(batch, _core.Batch):
        return _core.batch({name: batch[name] for name in batch.column_names} | added, batch.device)
    for name, column in added.items():
        batch = batch.append_column(name, column)
    return batch


def with_constants(batch: Chunk, values: Mapping[str, pa.Scalar]) -> Chunk:
    """Return the batch with a column more for each of the values."""
    return with_columns(batch, {name: pa.repeat(it, len(batch)) for name, it in values.items()})


def with_range(groups: Iterable[Fragment], name: str, values: range) -> Iterator[Fragment]:
    """Give all the row groups of a file a column more, whose values run on through them."""

    def numbered(rest: range, batches: Batches) -> Batches:
        for batch in batches:
            yield with_columns(batch, {name: pa.array(rest[: len(batch)], pa.int64())})
            rest = rest[len(batch) :]

    for group in groups:
        yield changed(group, functools.partial(numbered, values))
        values = values[group.count() :]


class FileSource(WatchedSource):
    """A list of paths, globs, folders or URIs."""

    def __init__(self, data: Any, selection: Selection, filesystem: Any = None) -> None:
        super().__init__(data, selection)
        self.locator, self.lister = Locator(filesystem), Lister()
        self.footers = FooterCache()
        self.opened: dict[int, OpenFile] = {}

    @functools.cached_property
    def files(self) -> list[ListedFile]:
        return self.lister.files(self.locator(os.fsdecode(each)) for each in self.data)

    @functools.cached_property
    def partitions(self) -> Partitions:
        return Partitions(self.files, self.lister)

    @functools.cached_property
    def keys(self) -> list[pa.Field]:
        """The partition keys that may be needed."""
        partitions, selection = self.partitions, self.selection
        return [
            pa.field(name, selection.fields[name].type)
            if name in selection.fields
            else pa.field(name, partitions.type_of(name))
            for name in partitions.names
            if name not in partitions.hidden or selection.names(name)
        ]

    def key_value(self, index: int, field: pa.Field) -> pa.Scalar:
        key = self.partitions.keys[index].get(field.name)
        try:
            return casts.recast(pa.array([key and key.value], pa.string()), field.type)[0]
        except pa.ArrowException as error:
            raise InvalidArgument(
                f"the key {field.name!r} of {self.files[index].location.path!r} cannot become "
                f"{field.type}: {error}"
            ) from error

    def open(self, index: int) -> OpenFile:
        if index not in self.opened:
            location = self.files[index].location
            with as_file_errors(location):
                watch = self.watches.setdefault(index, Watch(location))
            with watch.explaining():
                file = open_file(location, self.footers)
            schema = file.schema
            if keys := [key for key in self.keys if not schema.get_all_field_indices(key.name)]:
                schema = pa.schema([*schema, *keys], schema.metadata)
            hidden = self.partitions.hidden.intersection(key.name for key in keys)
            # A range of another length is left from a frame of which the file has only a part.
            ranges = {
                name: values
                for name, values in Offer(schema, "it").range_index.items()
                if self.selection.names(name)
                and isinstance(file, Parquet)
                and len(values) == file.rows
            }
            for name in ranges:
                schema = schema.append(pa.field(name, pa.int64()))
            offer = Offer(schema, repr(location.path), {*hidden, *ranges})
            self.opened[index] = OpenFile(file, watch, offer, ranges)
        return self.opened[index]

    @functools.cached_property
    def kept(self) -> list[int]:
        """The files that the filter does not rule out by their keys."""
        indices = list(range(len(self.files)))
        if self.selection.filter is None or not self.keys:
            return indices
        from nock._load.filters import Filter

        first = self.open(0)
        try:
            test = Filter(self.selection, [first.offer])
        except InvalidArgument:  # It may yet suit the types that all files have together.
            return indices
        names = set(test.tested.names).difference(first.file.schema.names)
        keys = [key for key in self.keys if key.name in names]
        values = [{key.name: self.key_value(at, key) for key in keys} for at in indices]
        return list(itertools.compress(indices, test.allows_keys(values)))

    def offer_of(self, index: int) -> Offer | None:
        with contextlib.suppress(Error):  # The error is raised when the file is read.
            return self.open(index).offer
        return None

    def find_offers(self) -> list[Offer]:
        first, selection = self.open((self.kept or [0])[0]).offer, self.selection
        if len(self.files) > 1:
            fields = [field.with_nullable(True) for field in first.schema]
            first = Offer(pa.schema(fields, first.schema.metadata), first.where, first.hidden)
        if selection.columns is not None:
            tested = filter(selection.may_test, first.schema.names)
            if selection.fields.keys() >= {*selection.columns, *tested}:
                return [first]
        with ThreadPoolExecutor(pa.io_thread_count(), "nock-open") as pool:
            # Threads hide a remote file's latency, but would only slow down a local one.
            each = pool.map if self.files[0].location.filesystem else map
            return [first, *filter(None, each(self.offer_of, self.kept[1:]))]

    @property
    def has_all_offers(self) -> bool:
        return len(self.offers) == len(self.files)

    def listed_rows(self) -> int | None:
        """Return the total rows from the footers, or None unless every file is Parquet."""
        total = 0
        for index in range(len(self.files)):
            if not self.offer_of(index):
                return None
            if not isinstance(file := self.open(index).file, Parquet):
                return None
            total += file.rows
        return total

    def raw_fragments(
        self, index: int, columns_of: Callable[[pa.Schema], list[str]], reading: Reading
    ) -> list[Fragment]:
        """Return a file's fragments with the chosen columns, of which some may be its keys."""
        file, _, offer, ranges = self.open(index)
        absent = set(columns_of(offer.schema)).difference(file.schema.names) if self.keys else ()
        keys = {key.name: self.key_value(index, key) for key in self.keys if key.name in absent}

        def with_keys(batches: Batches) -> Batches:
            return (with_constants(batch, keys) for batch in batches)

        columns = columns_of(file.schema)
        fragments = file.fragments(columns, reading)
        if decoding := reading.on_device:
            to_cast = self.target.first_to_cast(self.target.locate(offer))
            fragments = decoding.instead_of(fragments, file, offer.where, columns, to_cast, reading)
        for name, values in ranges.items():
            if name in columns_of(offer.schema):
                fragments = with_range(fragments, name, values)
        return [changed(each, with_keys) if keys else each for each in fragments]

    def fragments_of(self, index: int, reading: Reading) -> list[Fragment]:
        file, watch, offer, _ = self.open(index)
        self.target.require_same_columns(offer)
        self.target.locate(offer)
        with watch.explaining():
            raw = tested = self.raw_fragments(index, self.stored, reading)
            kept = list(range(len(raw)))
            if test := self.filter:
                test.tested.locate(offer)
                tested = self.raw_fragments(index, self.tested, reading)
                if isinstance(file, Parquet) and test.suits_statistics_of(file.schema):
                    with file.path.open() as content:
                        kept = test.row_groups(content)
        return [
            watched(self.finishing(raw[at], tested[at].read, offer.where), watch) for at in kept
        ]

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        if reading.shuffled_ranks:
            self.footers.stored_bytes = SHUFFLED_FOOTER_BYTES
        yield from self.fragments_in(self.kept, reading)
