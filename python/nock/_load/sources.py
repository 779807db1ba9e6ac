"""Whatever `nock.load` takes, as a schema and pieces."""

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
    Footers,
    naming,
    open_file,
    row_bytes,
    streamed_rows,
    unless_above,
)
from nock._load.listing import Listed, expand, key_fields
from nock._load.pieces import Batches, Piece

# What a shuffle moves as one, of a table in memory.
BLOCK_ROWS = 16_384


class Source(abc.ABC):
    is_countable = True
    """Its rows can be counted first, and come in one order on every rank."""

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        self.data = data
        self.columns = columns

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return schemas.with_wide_codes(self.find_schema())

    @abc.abstractmethod
    def find_schema(self) -> pa.Schema: ...

    @abc.abstractmethod
    def pieces(self, largest: int, for_shuffle: bool) -> Iterable[Piece]:
        """Those of one pass. One above `largest` bytes is not decoded whole."""

    def conformed(self, batches: Batches, where: str) -> Batches:
        for batch in batches:
            yield schemas.conform(batch, self.schema, self.columns is None, where)


def column_of(values: Any) -> Any:
    is_text = getattr(getattr(values, "dtype", None), "kind", "f") in "OUSTMm"
    return pa.array(values) if isinstance(values, list) or is_text else values


def reader_of(data: Any, copy: bool | None = None) -> pa.RecordBatchReader:
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, Mapping):
        data = _core.batch({name: column_of(values) for name, values in data.items()}, copy=copy)
    if hasattr(data, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(data)
    if hasattr(data, "__arrow_c_array__"):
        return pa.table(pa.record_batch(data)).to_reader()
    if is_path(data):
        raise TypeError("paths must come in a list, which has an order: pass sorted(paths)")
    raise TypeError(f"a batch must be Arrow data or a dict of arrays, not {type(data).__name__}")


def batches_of(data: Any) -> Batches:
    """Tensors are copied, since their producer may fill them again for its next batch."""
    return [data] if isinstance(data, pa.RecordBatch) else reader_of(data, copy=True)


def with_types_filled_in(schema: pa.Schema, others: Iterable[pa.Schema]) -> pa.Schema:
    """It looks no further than it must."""
    rest = iter(others)
    while any(map(schemas.lacks_type, schema.types)) and (other := next(rest, None)) is not None:
        schema = schemas.fill_in_types(schema, other)
    return schema


class Tables(Source):
    """A list of tables, batches or data frames in memory."""

    @functools.cached_property
    def tables(self) -> list[pa.Table]:
        return [
            each if isinstance(each, pa.Table) else reader_of(each).read_all() for each in self.data
        ]

    def find_schema(self) -> pa.Schema:
        if not self.tables:
            return pa.schema([])
        first = schemas.select(self.tables[0].schema, self.columns, "the table")
        return with_types_filled_in(first, (table.schema for table in self.tables))

    def pieces(self, largest: int, for_shuffle: bool) -> Iterator[Piece]:
        for index, table in enumerate(self.tables):
            for batch in table.to_batches(BLOCK_ROWS if for_shuffle else None):
                yield Piece(
                    functools.partial(self.conformed, [batch], f"table {index}"), batch.__len__
                )


class Stream(Source):
    """An Arrow stream, or an iterable of batches."""

    is_countable = False

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        super().__init__(data, columns)
        self.is_arrow = hasattr(data, "__arrow_c_stream__")
        # Such as a DuckDB relation, which runs its query again, or a class with an __iter__.
        is_collection = isinstance(data, Sized | Iterable)
        self.can_repeat = is_collection and not isinstance(data, Iterator | pa.RecordBatchReader)
        self.opened: Batches | None = None
        self.passes = 0
        self.had_rows = False

    def open(self) -> tuple[pa.Schema, Batches]:
        if self.is_arrow:
            reader = reader_of(self.data)
            return reader.schema, reader
        batches = (batch for item in self.data for batch in batches_of(item))
        if (first := next(batches, None)) is None:
            return pa.schema([(name, pa.null()) for name in self.columns or ()]), []
        return first.schema, itertools.chain(iter([first]), batches)

    def find_schema(self) -> pa.Schema:
        schema, self.opened = self.open()
        return schemas.select(schema, self.columns, "the source")

    def used_up(self) -> InvalidArgument:
        return InvalidArgument(
            f"the source, a {type(self.data).__name__}, can be read only once; "
            "for more passes, load a table, files or a list of batches"
        )

    def pieces(self, largest: int, for_shuffle: bool) -> list[Piece]:
        if self.passes and not self.can_repeat:
            raise self.used_up()
        self.passes += 1
        opened, self.opened = self.opened, None

        def read() -> Batches:
            had_rows, has_rows = self.had_rows, False
            for batch in self.conformed(self.open()[1] if opened is None else opened, "a batch"):
                has_rows = has_rows or len(batch) > 0
                self.had_rows = had_rows or has_rows
                yield batch
            if had_rows and not has_rows:
                raise self.used_up()

        return [Piece(read, lambda: 0)]


def named(piece: Piece, where: str, finish: Callable[[Batches], Batches] = iter) -> Piece:
    """Its errors name the file, and it is counted only once."""

    def read() -> Batches:
        with naming(where):
            yield from finish(piece.read())

    @functools.cache
    def count() -> int:
        with naming(where):
            return piece.count()

    def nbytes() -> int | None:
        with naming(where):
            return piece.nbytes()

    return Piece(read, count, nbytes)


class Files(Source):
    """A path, a glob or a folder, or a list of them."""

    def __init__(self, data: Any, columns: Sequence[str] | None) -> None:
        super().__init__(data, columns)
        self.footers = Footers()
        self.known: dict[int, list[Piece]] = {}

    @functools.cached_property
    def files(self) -> list[Listed]:
        if is_path(self.data):
            return expand(os.fsdecode(self.data), is_alone=True)
        return [file for each in self.data for file in expand(os.fsdecode(each), is_alone=False)]

    @functools.cached_property
    def keys(self) -> list[pa.Field]:
        return key_fields(self.files)

    def open(self, listed: Listed) -> tuple[File, pa.Schema]:
        """The schema has the keys too, unless the file has columns of their names."""
        with naming(listed.path):
            file = open_file(listed.path, self.footers)
            keys = [key for key in self.keys if key.name not in file.schema.names]
            return file, pa.schema([*file.schema, *keys], file.schema.metadata)

    def later_schemas(self) -> Iterator[pa.Schema]:
        for listed in self.files[1:]:
            with contextlib.suppress(Error):  # It is raised in its turn.
                yield self.open(listed)[1]

    def find_schema(self) -> pa.Schema:
        first = self.files[0]
        schema = schemas.select(self.open(first)[1], self.columns, repr(str(first.path)))
        if len(self.files) > 1:
            schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
        return with_types_filled_in(schema, self.later_schemas())

    def listed_rows(self) -> int | None:
        """None unless every file is Parquet, whose footer has that number."""
        try:
            return sum(self.footers.of(listed.path).num_rows for listed in self.files)
        except (OSError, pa.ArrowException):
            return None

    def finish(self, listed: Listed, batches: Batches) -> Batches:
        where = repr(str(listed.path))
        for batch in batches:
            for key in self.keys:
                if key.name in self.schema.names and key.name not in batch.schema.names:
                    value = pa.scalar(listed.keys.get(key.name), pa.string()).cast(key.type)
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
            yield schemas.conform(batch, self.schema, False, where)

    def pieces_of(self, listed: Listed, largest: int) -> list[Piece]:
        file, schema = self.open(listed)
        schemas.check(schema, self.schema, self.columns is None, repr(str(listed.path)))
        present = set(file.schema.names)
        stored = [name for name in dict.fromkeys(self.schema.names) if name in present]
        finish = functools.partial(self.finish, listed)
        with naming(listed.path):
            return [named(each, str(listed.path), finish) for each in file.pieces(stored, largest)]

    def pieces(self, largest: int, for_shuffle: bool) -> Iterator[Piece]:
        for index, listed in enumerate(self.files):
            if index not in self.known:
                self.known[index] = self.pieces_of(listed, largest)
            yield from self.known[index]


class Dataset(Source):
    """A PyArrow dataset, whose own scanner would read far ahead."""

    def find_schema(self) -> pa.Schema:
        return schemas.select(self.data.schema, self.columns, "the dataset")

    def scan(self, part: Any, columns: Sequence[str] | None, rows: int = 2**17) -> Batches:
        schema = {} if part is self.data else {"schema": self.data.schema}
        batches: Batches = part.to_batches(
            columns=columns, batch_size=rows, batch_readahead=1, fragment_readahead=1, **schema
        )
        return batches

    def whole(self, part: Any) -> Piece:
        return Piece(lambda: self.scan(part, self.columns), part.count_rows)

    def row_group(self, group: Any, each_row: Callable[[], int], largest: int) -> Piece:
        # Its count_rows() would be that of the whole file.
        rows = group.row_groups[0].num_rows

        def read() -> Batches:
            step = min(2**17, streamed_rows(rows, rows * each_row(), largest))
            return self.scan(group, self.columns, step)

        return Piece(read, lambda: rows, lambda: unless_above(rows * each_row(), largest))

    def pieces(self, largest: int, for_shuffle: bool) -> Iterator[Piece]:
        finish = functools.partial(self.conformed, where="the dataset")
        try:
            fragments = self.data.get_fragments()
        except ValueError:  # Only the dataset as a whole applies its filter.
            fragments = [self.data]
        for fragment in fragments:
            where = getattr(fragment, "path", "the dataset")
            if not hasattr(fragment, "split_by_row_group"):
                yield named(self.whole(fragment), where, finish)
                continue
            with naming(where):
                groups = fragment.split_by_row_group()
            each_row = row_bytes(
                self.schema, functools.partial(self.scan, fragment, rows=SAMPLED_ROWS)
            )
            for group in groups:
                yield named(self.row_group(group, each_row, largest), where, finish)


def is_path(data: object) -> bool:
    return isinstance(data, str | bytes | os.PathLike)


def is_in_memory(data: object) -> bool:
    is_frame = hasattr(data, "__arrow_c_stream__") and type(data).__name__ == "DataFrame"
    local = is_frame and any(
        c.__module__.split(".")[0] in ("pandas", "polars") for c in type(data).__mro__
    )
    return local or isinstance(data, pa.Table | pa.RecordBatch | _core.Batch | Mapping)


def source_of(data: Any, columns: Sequence[str] | None) -> Source:
    if is_path(data):
        return Files(data, columns)
    if is_in_memory(data):
        return Tables([data], columns)
    if isinstance(data, list | tuple):
        if data and all(map(is_path, data)):
            return Files(list(data), columns)
        if all(map(is_in_memory, data)):
            return Tables(list(data), columns)
    if (datasets := sys.modules.get("pyarrow.dataset")) is not None:
        if isinstance(data, datasets.Dataset):
            return Dataset(data, columns)
        if isinstance(data, datasets.Scanner):
            return Stream(data.to_reader(), columns)
    if isinstance(data, Iterable) or hasattr(data, "__arrow_c_stream__"):
        return Stream(data, columns)
    if hasattr(data, "__arrow_c_array__"):
        return Tables([data], columns)
    raise TypeError(
        "a source must be files, a PyArrow dataset, Arrow data or an iterable of batches, "
        f"not {type(data).__name__}"
    )
