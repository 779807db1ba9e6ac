"""This module presents each kind of input to `nock.load` as a schema and fragments."""

import abc
import contextlib
import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import pyarrow as pa

from nock import _core
from nock._errors import Error, InvalidArgument
from nock._load import schemas
from nock._load.formats import (
    SAMPLED_ROWS,
    File,
    FooterCache,
    as_file_errors,
    open_file,
    row_size_estimator,
)
from nock._load.fragments import Batches, Chunk, Fragment, Reading
from nock._load.listing import ListedFile, expand, partition_fields
from nock._load.plan import MIXED_FRAGMENTS

# For a shuffle, a table in memory is split into fragments of at most this many rows.
BLOCK_ROWS = 32_768
SCANNED_ROWS = 2**17
# A shuffle returns to every file all through an epoch, so it keeps this many bytes of footers.
SHUFFLED_FOOTER_BYTES = 64 * 2**20


class Source(abc.ABC):
    is_countable = True
    """Whether the rows can be counted in advance, and come in the same order on every rank."""
    needs_decoding = True

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        self.data = data
        self.columns = columns

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return self.find_schema()

    @abc.abstractmethod
    def find_schema(self) -> pa.Schema: ...

    @abc.abstractmethod
    def fragments(self, reading: Reading) -> Iterable[Fragment]:
        """Return the fragments of one pass."""

    def first_rows(self, count: int) -> Chunk | None:
        """Return up to `count` of the first rows, or None if there are none."""
        for fragment in self.fragments(Reading(2**20, False, 0)):
            for batch in filter(len, fragment.read()):
                return batch.slice(0, min(count, len(batch)))
        return None

    def conformed(self, batches: Batches, where: str) -> Batches:
        for batch in batches:
            yield schemas.conform(batch, self.schema, self.columns is None, where)


def column_of(values: Any) -> Any:
    is_text = getattr(getattr(values, "dtype", None), "kind", "f") in "OUSTMm"
    return pa.array(values) if isinstance(values, list) or is_text else values


def opened(data: Any, is_lent: bool = False) -> tuple[pa.Schema, Batches]:
    """Return the schema and the batches of Arrow data or a dict, on whichever device they are.

    If the data `is_lent`, its tensors are copied, since their producer may reuse them.
    """
    if isinstance(data, pa.RecordBatchReader):
        return data.schema, data
    if isinstance(data, pa.RecordBatch) and data.is_cpu:
        return data.schema, [data]
    if isinstance(data, Mapping):
        columns = {name: column_of(values) for name, values in data.items()}
        data = _core.batch(columns, copy=is_lent or None)
        if is_lent:
            data.synchronize()
    if hasattr(data, "__arrow_c_device_array__"):
        batch = _core.batch(data)
        return batch.schema, [batch]
    if hasattr(data, "__arrow_c_device_stream__"):
        stream = _core.read_device_stream(data)
        return pa.schema(stream), iter(stream.next, None)
    if hasattr(data, "__arrow_c_stream__"):
        return opened(pa.RecordBatchReader.from_stream(data))
    if hasattr(data, "__arrow_c_array__"):
        return opened(pa.record_batch(data))
    if is_path(data):
        raise TypeError("paths must come in a list, which has an order: pass sorted(paths)")
    raise TypeError(f"a batch must be Arrow data or a dict of arrays, not {type(data).__name__}")


def is_arrow_stream(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_device_stream__")


def with_types_filled_in(schema: pa.Schema, others: Iterable[pa.Schema]) -> pa.Schema:
    """Replace null types from `others`, and stop reading those once none is left."""
    rest = iter(others)
    while any(map(schemas.lacks_type, schema.types)) and (other := next(rest, None)) is not None:
        schema = schemas.fill_in_types(schema, other)
    return schema


class TableSource(Source):
    """A list of tables, batches or data frames, in the host's memory or a device's."""

    needs_decoding = False

    @functools.cached_property
    def tables(self) -> list[tuple[pa.Schema, list[Chunk]]]:
        readers = (each.to_reader() if isinstance(each, pa.Table) else each for each in self.data)
        return [(schema, list(batches)) for schema, batches in map(opened, readers)]

    def find_schema(self) -> pa.Schema:
        if not self.tables:
            return pa.schema([])
        first = schemas.select(self.tables[0][0], self.columns, "the table")
        return with_types_filled_in(first, (schema for schema, _ in self.tables))

    def blocks(self, chunk: Chunk, where: str, rows: int) -> Iterator[Fragment]:
        """Split a chunk. It is imported once, so that its blocks share their dictionaries."""

        @functools.cache
        def whole() -> _core.Batch:
            return _core.batch(schemas.conform(chunk, self.schema, self.columns is None, where))

        def block(first: int, count: int) -> Fragment:
            return Fragment(lambda: [whole().slice(first, count)], lambda: count)

        return (block(at, min(rows, len(chunk) - at)) for at in range(0, len(chunk), rows))

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        rows = total = sum(len(chunk) for _, chunks in self.tables for chunk in chunks)
        if reading.shuffled_ranks:
            rows = min(BLOCK_ROWS, total // (4 * MIXED_FRAGMENTS * reading.shuffled_ranks))
        for index, (_, chunks) in enumerate(self.tables):
            for chunk in chunks:
                yield from self.blocks(chunk, f"table {index}", max(rows, 1))


class StreamSource(Source):
    """An Arrow stream, or an iterable of batches."""

    is_countable = False

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        super().__init__(data, columns)
        self.is_arrow = is_arrow_stream(data)
        # A collection can be read again. A DuckDB relation, for example, reruns its query.
        is_collection = isinstance(data, Sized | Iterable)
        self.can_repeat = is_collection and not isinstance(data, Iterator | pa.RecordBatchReader)
        self.opened: Batches | None = None
        self.passes = 0
        self.had_rows = False

    def open(self) -> tuple[pa.Schema, Batches]:
        if self.is_arrow:
            return opened(self.data)
        batches = (batch for item in self.data for batch in opened(item, is_lent=True)[1])
        if (first := next(batches, None)) is None:
            return pa.schema([(name, pa.null()) for name in self.columns or ()]), []
        return first.schema, itertools.chain(iter([first]), batches)

    def find_schema(self) -> pa.Schema:
        schema, self.opened = self.open()
        return schemas.select(schema, self.columns, "the source")

    def first_rows(self, count: int) -> Chunk | None:
        schema = self.schema
        rest = iter(self.open()[1] if self.opened is None else self.opened)
        first = next(filter(len, rest), None)
        self.opened = rest if first is None else itertools.chain(iter([first]), rest)
        if first is None:
            return None
        first = schemas.conform(first, schema, self.columns is None, "a batch")
        return first.slice(0, min(count, len(first)))

    def used_up(self) -> InvalidArgument:
        return InvalidArgument(
            f"the source, a {type(self.data).__name__}, can be read only once; "
            "for more passes, load a table, files or a list of batches"
        )

    def fragments(self, reading: Reading) -> list[Fragment]:
        if self.passes and not self.can_repeat:
            raise self.used_up()
        self.passes += 1
        first_pass, self.opened = self.opened, None

        def read() -> Batches:
            had_rows, has_rows = self.had_rows, False
            batches = self.open()[1] if first_pass is None else first_pass
            for batch in self.conformed(batches, "a batch"):
                has_rows = has_rows or len(batch) > 0
                self.had_rows = had_rows or has_rows
                yield batch
            if had_rows and not has_rows:
                raise self.used_up()

        return [Fragment(read, int)]


def with_file_errors(
    fragment: Fragment, where: str, postprocess: Callable[[Batches], Batches] = iter
) -> Fragment:
    """Wrap a fragment so that its errors name the file and its rows are counted only once."""

    def read() -> Batches:
        with as_file_errors(where):
            yield from postprocess(fragment.read())

    def naming_the_file(measure: Callable[[], int]) -> Callable[[], int]:
        return functools.cache(as_file_errors(where)(measure))

    nbytes = fragment.nbytes and naming_the_file(fragment.nbytes)
    return Fragment(read, naming_the_file(fragment.count), nbytes, fragment.is_sampled)


class FileSource(Source):
    """A path, a glob or a folder, or a list of them."""

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        super().__init__(data, columns)
        self.footers = FooterCache()
        self.cached_fragments: dict[tuple[int, Reading], list[Fragment]] = {}

    @functools.cached_property
    def files(self) -> list[ListedFile]:
        if is_path(self.data):
            return expand(os.fsdecode(self.data), is_only_path=True)
        return [
            file for each in self.data for file in expand(os.fsdecode(each), is_only_path=False)
        ]

    @functools.cached_property
    def keys(self) -> list[pa.Field]:
        return partition_fields(self.files)

    def open(self, listed: ListedFile) -> tuple[File, pa.Schema]:
        """Return the file and its schema, with the partition keys that it does not store itself."""
        with as_file_errors(listed.path):
            file = open_file(listed.path, self.footers)
            keys = [key for key in self.keys if key.name not in file.schema.names]
            return file, pa.schema([*file.schema, *keys], file.schema.metadata)

    def later_schemas(self) -> Iterator[pa.Schema]:
        for listed in self.files[1:]:
            with contextlib.suppress(Error):  # The error is raised when the file is read.
                yield self.open(listed)[1]

    def find_schema(self) -> pa.Schema:
        first = self.files[0]
        schema = schemas.select(self.open(first)[1], self.columns, repr(str(first.path)))
        if len(self.files) > 1:
            schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
        return with_types_filled_in(schema, self.later_schemas())

    def listed_rows(self) -> int | None:
        """Return the total rows from the footers, or None unless every file is Parquet."""
        try:
            return sum(self.footers.of(listed.path).num_rows for listed in self.files)
        except (OSError, pa.ArrowException):
            return None

    def postprocess(self, listed: ListedFile, batches: Iterable[pa.RecordBatch]) -> Batches:
        """Add the partition columns to a file's batches, and conform them to the schema."""
        where = repr(str(listed.path))
        for batch in batches:
            for key in self.keys:
                if key.name in self.schema.names and key.name not in batch.schema.names:
                    value = pa.scalar(listed.keys.get(key.name), pa.string()).cast(key.type)
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
            yield schemas.conform(batch, self.schema, False, where)

    def fragments_of(self, listed: ListedFile, reading: Reading) -> list[Fragment]:
        file, schema = self.open(listed)
        schemas.require_compatible(
            schema, self.schema, self.columns is None, repr(str(listed.path))
        )
        present = set(file.schema.names)
        stored = [name for name in dict.fromkeys(self.schema.names) if name in present]
        postprocess = functools.partial(self.postprocess, listed)
        with as_file_errors(listed.path):
            return [
                with_file_errors(each, str(listed.path), postprocess)
                for each in file.fragments(stored, reading)
            ]

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        if reading.shuffled_ranks:
            self.footers.stored_bytes = SHUFFLED_FOOTER_BYTES
        for index, listed in enumerate(self.files):
            if (index, reading) not in self.cached_fragments:
                self.cached_fragments[index, reading] = self.fragments_of(listed, reading)
            yield from self.cached_fragments[index, reading]


class DatasetSource(Source):
    """A PyArrow dataset. It is read in fragments, since its own scanner reads far ahead."""

    def find_schema(self) -> pa.Schema:
        return schemas.select(self.data.schema, self.columns, "the dataset")

    def scan(self, part: Any, columns: Sequence[str] | None, rows: int = SCANNED_ROWS) -> Batches:
        schema = {} if part is self.data else {"schema": self.data.schema}
        batches: Batches = part.to_batches(
            columns=columns, batch_size=rows, batch_readahead=1, fragment_readahead=1, **schema
        )
        return batches

    def whole(self, part: Any) -> Fragment:
        return Fragment(lambda: self.scan(part, self.columns), part.count_rows)

    def row_group(self, group: Any, row_size: Callable[[], int], reading: Reading) -> Fragment:
        # The group's count_rows() would count the whole file.
        rows = group.row_groups[0].num_rows

        def read() -> Batches:
            step = reading.piece_rows(rows, rows * row_size(), len(self.schema)) or SCANNED_ROWS
            return self.scan(group, self.columns, min(step, SCANNED_ROWS))

        return Fragment(read, lambda: rows, lambda: rows * row_size(), is_sampled=True)

    def fragments(self, reading: Reading) -> Iterator[Fragment]:
        postprocess = functools.partial(self.conformed, where="the dataset")
        try:
            parts = self.data.get_fragments()
        except ValueError:  # Only the dataset as a whole applies its filter.
            parts = [self.data]
        for part in parts:
            where = getattr(part, "path", "the dataset")
            if not hasattr(part, "split_by_row_group"):
                yield with_file_errors(self.whole(part), where, postprocess)
                continue
            with as_file_errors(where):
                groups = part.split_by_row_group()
            row_size = row_size_estimator(
                self.schema, functools.partial(self.scan, part, rows=SAMPLED_ROWS)
            )
            for group in groups:
                yield with_file_errors(self.row_group(group, row_size, reading), where, postprocess)


def is_path(data: object) -> bool:
    return isinstance(data, str | bytes | os.PathLike)


def is_in_memory(data: object) -> bool:
    is_frame = hasattr(data, "__arrow_c_stream__") and type(data).__name__ == "DataFrame"
    local = is_frame and any(
        c.__module__.split(".")[0] in ("pandas", "polars") for c in type(data).__mro__
    )
    return local or isinstance(data, pa.Table | pa.RecordBatch | _core.Batch | Mapping)


def source_of(
    data: Any,
    columns: Sequence[str] | None = None,
    *,
    filter: Any = None,
    schema: Any = None,
    filesystem: Any = None,
) -> Source:
    if any(each is not None for each in (filter, schema, filesystem)):
        raise InvalidArgument("this source takes no filter, schema or filesystem")
    if is_path(data):
        return FileSource(data, columns)
    if is_in_memory(data):
        return TableSource([data], columns)
    if isinstance(data, list | tuple):
        if data and all(map(is_path, data)):
            return FileSource(list(data), columns)
        if all(map(is_in_memory, data)):
            return TableSource(list(data), columns)
    if (datasets := sys.modules.get("pyarrow.dataset")) is not None:
        if isinstance(data, datasets.Dataset):
            return DatasetSource(data, columns)
        if isinstance(data, datasets.Scanner):
            return StreamSource(data.to_reader(), columns)
    if isinstance(data, Iterable) or is_arrow_stream(data):
        return StreamSource(data, columns)
    if hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_device_array__"):
        return TableSource([data], columns)
    raise TypeError(
        "a source must be files, a PyArrow dataset, Arrow data or an iterable of batches, "
        f"not {type(data).__name__}"
    )
