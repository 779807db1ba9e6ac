"""This module splits a PyArrow dataset into fragments, since its own scanner reads far ahead."""

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from nock._errors import InvalidArgument
from nock._load import casts, schemas, table_formats
from nock._load.formats.file import SAMPLED_ROWS, row_size_estimator
from nock._load.formats.ipc import IpcFile
from nock._load.formats.parquet import without_overflow
from nock._load.fragments import Batches, Fragment, Reading
from nock._load.locations import Location, Watch, as_file_errors, location_in
from nock._load.selection import Selection
from nock._load.sources.base import WatchedSource, watched
from nock._load.sources.streams import StreamSource
from nock._load.sources.tables import TableSource

SCANNED_ROWS = 2**17
WHERE = "the dataset"
ADVICE = "give its type to pyarrow.dataset.dataset(..., schema=) with those of the other columns"


def found_files(dataset: Any) -> Iterator[Location]:
    """Yield the files that PyArrow has found itself, and not those that a table's library lists."""
    if isinstance(dataset, ds.UnionDataset):
        for child in dataset.children:
            yield from found_files(child)
    # A table's library has a file system of its own, and no partitioning.
    elif isinstance(dataset, ds.FileSystemDataset) and (
        dataset.partitioning is not None or isinstance(dataset.filesystem, pa.fs.LocalFileSystem)
    ):
        yield from (location_in(dataset.filesystem, path) for path in dataset.files)


def survives_scan(scanned: pa.DataType, wanted: pa.DataType) -> bool:
    """Return whether values that were parsed or cast as `scanned` are still right as `wanted`."""
    scanned, wanted = (casts.decoded(getattr(it, "storage_type", it)) for it in (scanned, wanted))
    if casts.is_list(scanned) and casts.is_list(wanted):
        return survives_scan(scanned.value_type, wanted.value_type)
    if pa.types.is_integer(scanned):
        numbers = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        return any(is_number(wanted) for is_number in numbers)
    if pa.types.is_floating(scanned) and pa.types.is_floating(wanted):
        return bool(wanted.bit_width <= scanned.bit_width)
    return scanned == wanted or scanned in casts.TEXTS + casts.BINARIES


def scanned_offer(schema: pa.Schema, selection: Selection) -> schemas.Offer:
    """Return a scan's columns, and refuse a `schema` that asks for what the scan may have lost."""
    offer = schemas.Offer(schema, WHERE, advice=ADVICE)
    for name, wanted in selection.fields.items():
        if selection.columns is None or name in selection.columns or selection.may_test(name):
            if (given := schemas.find(schema, name, WHERE).field) is None:
                offer.refuse_range_index([name])
                raise schemas.no_such_column(WHERE, name, schema.names, ADVICE)
            if not survives_scan(given.type, wanted.type):
                raise InvalidArgument(
                    f"the dataset reads column {name!r} as {given.type}, which may change its "
                    f"values before they become {wanted.type}; {ADVICE}, or cast the "
                    f"{given.type} values with transform="
                )
    return offer


class ScannerSource(StreamSource):
    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data.to_reader(), selection)

    def find_offers(self) -> list[schemas.Offer]:
        return [scanned_offer(offer.schema, self.selection) for offer in super().find_offers()]


class MemoryDatasetSource(TableSource):
    def members(self) -> list[Any]:
        return [self.data.to_table()]


class DatasetSource(WatchedSource):
    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        # PyArrow has no public way to get a filtered dataset's filter or its fragments.
        self.own_filter = data._scan_options.get("filter")

    def find_offers(self) -> list[schemas.Offer]:
        table_formats.refuse_files(list(found_files(self.data)))
        return [scanned_offer(self.data.schema, self.selection)]

    @functools.cached_property
    def pruning_filter(self) -> Any:
        """The filter that may skip files and row groups, or None."""
        own, test = self.own_filter, self.filter
        stored = set(self.data.schema.names)
        if not test or not stored.issuperset(test.tested.names):
            return own
        if not test.suits_statistics_of(self.data.schema):
            return own
        return test.expression if own is None else own & test.expression

    @functools.cached_property
    def parts(self) -> list[Any]:
        with as_file_errors(WHERE):
            return list(self.data._get_fragments(self.pruning_filter))

    def top_level(self, names: list[str]) -> list[str]:
        schema = self.data.schema
        return [schema.field(at).name for at in schemas.roots(schema, names)]

    @functools.cached_property
    def columns(self) -> list[str] | None:
        names = self.top_level(self.stored(self.data.schema))
        return None if len(names) == len(self.data.schema) else names

    @functools.cached_property
    def tested_columns(self) -> list[str]:
        return self.top_level(self.tested(self.data.schema))

    def scan(
        self, part: Any, columns: list[str] | None, rows: int = SCANNED_ROWS, is_whole: bool = False
    ) -> Batches:
        batches: Batches = part.to_batches(
            schema=self.data.schema,
            columns=columns,
            filter=None if is_whole else self.own_filter,
            batch_size=rows,
            batch_readahead=1,
            fragment_readahead=1,
        )
        return batches

    def count(self, part: Any) -> int:
        return sum(map(len, self.scan(part, [])))

    def finishing_part(self, raw: Fragment, part: Any) -> Fragment:
        return self.finishing(raw, lambda: self.scan(part, self.tested_columns), WHERE)

    def whole(self, part: Any) -> Fragment:
        # PyArrow's own count includes the rows that a CSV file's handler skips.
        is_csv = isinstance(getattr(part, "format", None), ds.CsvFileFormat)
        count = (
            (lambda: self.count(part)) if is_csv or self.own_filter is not None else part.count_rows
        )
        return self.finishing_part(Fragment(lambda: self.scan(part, self.columns), count), part)

    def row_groups(self, part: Any, reading: Reading) -> Iterator[Fragment]:
        schema = self.data.schema
        fields = list(schema if self.columns is None else map(schema.field, self.columns))
        sample = functools.partial(self.scan, part, rows=SAMPLED_ROWS, is_whole=True)
        row_size = row_size_estimator(fields, sample)

        def fragment(group: Any) -> Fragment:
            # The group's count_rows() would count the whole file.
            rows = group.row_groups[0].num_rows

            def read() -> Batches:
                step = reading.piece_rows(rows, rows * row_size(), len(fields)) or SCANNED_ROWS
                return without_overflow(
                    functools.partial(self.scan, group, self.columns), min(step, SCANNED_ROWS), rows
                )

            is_whole = self.own_filter is None
            count = (lambda: rows) if is_whole else lambda: self.count(group)
            raw = Fragment(read, count, lambda: rows * row_size(), is_sampled=is_whole)
            return self.finishing_part(raw, group)

        return map(fragment, part.split_by_row_group(self.pruning_filter, schema))

    def record_batches(self, part: Any, location: Location, reading: Reading) -> Iterator[Fragment]:
        """Split an IPC file. PyArrow's scanner cannot, and may crash if it is left midway."""
        file = IpcFile(location)
        columns = self.columns if self.own_filter is None else None

        def fragment(stored: Fragment) -> Fragment:
            def scanned(columns: list[str] | None) -> Batches:
                for batch in stored.read():
                    with pa.ipc.new_file(sink := pa.BufferOutputStream(), batch.schema) as writer:
                        writer.write(batch)
                    piece = part.format.make_fragment(
                        sink.getvalue(), partition_expression=part.partition_expression
                    )
                    yield from self.scan(piece, columns)

            is_whole = self.own_filter is None
            count = stored.count if is_whole else lambda: sum(map(len, scanned([])))
            raw = Fragment(lambda: scanned(self.columns), count, stored.nbytes)
            return self.finishing(raw, lambda: scanned(self.tested_columns), WHERE)

        return map(fragment, file.fragments(columns or file.schema.names, reading))

    def fragments_of(self, index: int, reading: Reading) -> list[Fragment]:
        part = self.parts[index]
        is_parquet = isinstance(part, ds.ParquetFileFragment)
        if getattr(part, "filesystem", None) is None:
            return list(self.row_groups(part, reading)) if is_parquet else [self.whole(part)]
        location = location_in(part.filesystem, part.path)
        with as_file_errors(location):
            watch = self.watches.setdefault(index, Watch(location))
        with watch.explaining():
            if is_parquet or isinstance(part.format, ds.IpcFileFormat):
                keys = ds.get_partition_keys(part.partition_expression)
                names = {*self.target.names, *self.tested_columns}.difference(keys)
                schemas.Offer(part.physical_schema, repr(part.path)).refuse_range_index(names)
            if is_parquet:
                fragments = list(self.row_groups(part, reading))
            elif isinstance(part.format, ds.IpcFileFormat):
                fragments = list(self.record_batches(part, location, reading))
            else:
                fragments = [self.whole(part)]
        return [watched(fragment, watch) for fragment in fragments]

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        _ = self.schema
        yield from self.fragments_in(range(len(self.parts)), reading)
