"""This module splits Arrow IPC files and streams, and Feather files, into fragments."""

import functools
import itertools
from collections.abc import Iterable, Iterator

import pyarrow as pa

from nock._load import casts, schemas
from nock._load.formats.file import File, SequentialFile, fixed_bytes
from nock._load.fragments import Batches, Fragment, Reading
from nock._load.locations import Location
from nock._load.plan import MIXED_FRAGMENTS

CONTINUATION = b"\xff\xff\xff\xff"
IPC_FRAGMENT_BYTES = 16 * 2**20


def as_integers(kind: pa.DataType) -> pa.DataType:
    is_limited = pa.types.is_date64(kind) or pa.types.is_time(kind)
    return pa.type_for_alias(f"int{kind.bit_width}") if is_limited else kind


def validated(batches: Iterable[pa.RecordBatch]) -> Batches:
    """Validate each batch, because PyArrow's IPC reader trusts the offsets in a file."""
    for batch in batches:
        try:
            batch.validate(full=True)
        except pa.ArrowException:
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                try:
                    column.validate()
                    # A date64 with a time of day breaks Arrow's rules, but does no harm.
                    column.view(casts.with_leaves(column.type, as_integers)).validate(full=True)
                except pa.ArrowException as error:
                    raise OSError(f"column {name!r} is invalid: {error}") from error
            batch.validate()
        yield batch


def read_options(schema: pa.Schema, columns: list[str]) -> "pa.ipc.IpcReadOptions":
    """Return options that read only `columns`, or only the narrowest column if none is wanted."""
    # PyArrow would take an empty list to mean all fields.
    if not (fields := schemas.roots(schema, columns)) and len(schema):
        widths = [fixed_bytes(kind) or 2**31 for kind in schema.types]
        fields = [widths.index(min(widths))]
    return pa.ipc.IpcReadOptions(included_fields=fields)


def batch_runs(batches: int, size: int, reading: Reading) -> Iterator[tuple[range, int]]:
    """Group an IPC file's record batches into fragments, and estimate the bytes of each."""
    each = size // max(batches, 1) + 1
    step = IPC_FRAGMENT_BYTES // each
    if reading.shuffled_ranks:
        step = min(step, batches // (4 * MIXED_FRAGMENTS * reading.shuffled_ranks))
    for first in range(0, batches, step := max(step, 1)):
        indices = range(first, min(first + step, batches))
        yield indices, each * len(indices)


class IpcFile(File):
    def __init__(self, path: Location) -> None:
        self.path = path
        with path.open() as file:
            reader = pa.ipc.open_file(file)
            self.schema, self.batches = reader.schema, reader.num_record_batches
            self.size = file.size()

    def read(
        self, indices: range, columns: list[str], is_counting: bool = False
    ) -> Iterator[pa.RecordBatch]:
        with self.path.open(is_mapped=is_counting) as file:
            reader = pa.ipc.open_file(file, options=read_options(self.schema, columns))
            yield from map(reader.get_batch, indices)

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        def fragment(indices: range, size: int) -> Fragment:
            return Fragment(
                lambda: validated(self.read(indices, columns)),
                lambda: sum(map(len, self.read(indices, [], is_counting=True))),
                lambda: size,
            )

        return itertools.starmap(fragment, batch_runs(self.batches, self.size, reading))


def has_dictionary(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    children = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_dictionary(kind) or any(map(has_dictionary, children))


class IpcStream(SequentialFile):
    def __init__(self, path: Location) -> None:
        self.path = path
        with path.open() as file:
            self.schema, self.size = pa.ipc.open_stream(file).schema, file.size()

    def located(
        self, columns: list[str], start: int = 0, is_counting: bool = False
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yield the batches from the offset `start` on, each after its own offset."""
        with self.path.open(is_mapped=is_counting) as file:
            # Before Arrow 0.15, messages had no continuation marker.
            marker = CONTINUATION * (file.read(4) == CONTINUATION) + bytes(4)
            file.seek(0)
            reader = pa.ipc.open_stream(file, options=read_options(self.schema, columns))
            end = file.seek(start or file.tell())
            for batch in reader:
                yield end, batch
                end = file.tell()
            if file.tell() == end or file.read_at(len(marker), file.tell() - len(marker)) != marker:
                raise OSError("it is truncated, or its writer was not closed: it has no end marker")
            if file.tell() != file.size():
                raise OSError(f"it has {file.size() - file.tell()} more bytes after its stream")

    def read(self, columns: list[str], reading: Reading, start: int = 0) -> Batches:
        return validated(batch for _, batch in self.located(columns, start))

    @functools.cached_property
    def index(self) -> list[tuple[int, int]]:
        """The offset and the rows of each record batch."""
        return [(offset, len(batch)) for offset, batch in self.located([], is_counting=True)]

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        # A batch's dictionaries may be anywhere before it.
        if any(map(has_dictionary, self.schema.types)):
            return super().fragments(columns, reading)

        def count() -> int:
            return sum(rows for _, rows in self.index)

        def read_rows(start: int, stop: int) -> Batches:
            skipped = at = 0
            while at + 1 < len(self.index) and skipped + self.index[at][1] <= start:
                skipped, at = skipped + self.index[at][1], at + 1
            rest = Fragment(lambda: self.read(columns, reading, self.index[at][0]), count)
            return rest.rows(start - skipped, stop - skipped).read()

        if not reading.shuffled_ranks:
            # Without an index, the first batch comes at once, and before an error at the end.
            return iter([Fragment(lambda: self.read(columns, reading), count, read_rows=read_rows)])

        def fragment(indices: range, size: int) -> Fragment:
            start = self.index[indices.start][0]
            return Fragment(
                lambda: itertools.islice(self.read(columns, reading, start), len(indices)),
                lambda: sum(self.index[at][1] for at in indices),
                lambda: size,
            )

        return itertools.starmap(fragment, batch_runs(len(self.index), self.size, reading))


class FeatherV1(SequentialFile):
    def __init__(self, path: Location) -> None:
        self.path = path
        self.schema = self.table().schema

    def table(self) -> pa.Table:
        import pyarrow.feather

        source = self.path.open() if self.path.filesystem else self.path.path
        return pyarrow.feather.read_table(source, memory_map=True)

    def read(self, columns: list[str], reading: Reading) -> Batches:
        return validated(self.table().to_batches())
