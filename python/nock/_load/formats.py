"""This module recognises Parquet, Arrow IPC and Feather files, and splits them into fragments.

A file's content decides its format, not its name. PyArrow decodes it.
"""

import abc
import collections
import contextlib
import functools
import itertools
import struct
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from nock._load import casts, schemas
from nock._load.fragments import PIECE_BYTES, Batches, Fragment, Reading
from nock._load.locations import Location
from nock._load.plan import MIXED_FRAGMENTS

CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"BZh": "bz2",
}
CONTINUATION = b"\xff\xff\xff\xff"
FORMATS = {
    b"PAR1": "parquet",
    b"PARE": "parquet",
    b"ARROW1": "file",
    CONTINUATION: "stream",
    b"FEA1": "feather",
}
HEAD_BYTES = 4096
IPC_FRAGMENT_BYTES = 16 * 2**20
SAMPLED_ROWS = 256
RECENT_FOOTERS = 8
FOOTER_BYTES = 8 * 2**20
# A packed file may unpack to this many times its size, or to this many bytes if that is more.
UNPACKED_RATIO = 1000
UNPACKED_BYTES = 256 * 2**20
# PyArrow says one of these when the strings in a nested column pass 2 GiB.
OVERFLOWS = ("offset overflow", "chunked array outputs", "index overflow")
TEXT = (
    "it is text; load CSV or JSON lines through pyarrow.dataset, as in "
    "nock.load(pyarrow.dataset.dataset(path, format='csv'))"
)


class File(abc.ABC):
    """A data file. It keeps no descriptor open, since a source may have thousands of files."""

    schema: pa.Schema

    @abc.abstractmethod
    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        """Return the file's fragments, which have at least `columns`.

        Those may be paths into structs. They never change how the file is cut.
        """


def fixed_bytes(kind: pa.DataType) -> int | None:
    """Return the bytes in one value of this type, or None if that varies."""
    if pa.types.is_fixed_size_list(kind):
        each = fixed_bytes(kind.value_type)
        return each and int(kind.list_size) * each
    try:
        return int(kind.bit_width + 7) // 8
    except ValueError:
        return None


def row_size_estimator(
    fields: Iterable[pa.Field], sample: Callable[[list[str]], Iterable[pa.RecordBatch]]
) -> Callable[[], int]:
    """Return a function that estimates the decoded bytes of one row.

    A file records only encoded sizes, so columns of varying width are measured on the few rows that
    `sample` reads.
    """
    widths = {field.name: fixed_bytes(field.type) for field in fields}
    fixed = sum(filter(None, widths.values()))
    others = [name for name, width in widths.items() if width is None]

    @functools.cache
    def measured() -> int:
        first = next(filter(len, sample(others)), None) if others else None
        return fixed + (0 if first is None else int(first.get_total_buffer_size()) // len(first))

    return measured


class FooterCache:
    """The most recently used Parquet footers: a few, or as many as have `stored_bytes` in all."""

    def __init__(self) -> None:
        self.stored_bytes = FOOTER_BYTES
        self.footers: collections.OrderedDict[Location, Any] = collections.OrderedDict()
        self.held_bytes = 0
        self.lock = threading.Lock()

    def of(self, path: Location) -> "pa.parquet.FileMetaData":
        with self.lock:
            if path in self.footers:
                self.footers.move_to_end(path)
                return self.footers[path]
        footer = open_parquet(path).metadata
        with self.lock:
            if self.footers.setdefault(path, footer) is footer:
                self.held_bytes += footer.serialized_size
            while len(self.footers) > RECENT_FOOTERS and self.held_bytes > self.stored_bytes:
                self.held_bytes -= self.footers.popitem(last=False)[1].serialized_size
        return footer

    def read(
        self, path: Location, group: int, columns: list[str] | None, rows: int | None
    ) -> Batches:
        with open_parquet(path, metadata=self.of(path), buffer_size=2**16 if rows else 0) as file:
            if rows is None:
                yield from file.read_row_group(group, columns).to_batches()
            else:
                yield from file.iter_batches(rows, [group], columns)


def without_overflow(read: Callable[[int | None], Batches], step: int | None, rows: int) -> Batches:
    """Decode a row group in pieces of `step` rows, and in smaller ones if a piece overflows.

    The step comes from a sample of the first rows, and later ones may be far larger.
    """
    given = 0
    while True:
        try:
            seen = 0
            for batch in read(step):
                first, seen = given - seen, seen + len(batch)
                if seen > given:
                    given = seen
                    yield batch.slice(first) if first else batch
            return
        except (OSError, pa.ArrowException) as error:
            if step == 1 or not any(words in str(error) for words in OVERFLOWS):
                raise
        step = max(1, min(step or rows, rows) * PIECE_BYTES // 2**31)


def open_parquet(path: Location, **options: object) -> "pa.parquet.ParquetFile":
    import pyarrow.parquet

    # In nanoseconds, Spark's timestamps outside the years 1677 to 2262 would wrap around.
    return pyarrow.parquet.ParquetFile(
        path.open() if path.filesystem else Path(path.path),
        page_checksum_verification=True,
        pre_buffer=path.filesystem is not None,
        coerce_int96_timestamp_unit="us",
        **options,
    )


class Parquet(File):
    def __init__(self, path: Location, footers: FooterCache) -> None:
        self.path, self.footers = path, footers
        with open_parquet(path, metadata=footers.of(path)) as file:
            self.schema, self.rows = file.schema_arrow, file.metadata.num_rows

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        read = functools.partial(self.footers.read, self.path)
        wanted, own = set(columns), self.schema.names
        chosen = [field for field in self.schema if field.name in wanted]
        names = None if len(chosen) == len(own) else columns
        paths = sorted(wanted.difference(own))
        chosen += [schemas.find(self.schema, path, "it").field for path in paths]
        row_size = row_size_estimator(chosen, lambda names: read(0, names, SAMPLED_ROWS))
        share = (len(chosen) - len(paths)) / max(len(own), 1)

        def fragment(index: int, rows: int, stored: int) -> Fragment:
            def size() -> int:
                return max(int(stored * share), rows * row_size()) if rows else 0

            def batches() -> Batches:
                step = reading.piece_rows(rows, size(), len(chosen))
                return without_overflow(functools.partial(read, index, names), step, rows)

            return Fragment(batches, lambda: rows, size, is_sampled=True)

        footer = self.footers.of(self.path)
        for index in range(footer.num_row_groups):
            group = footer.row_group(index)
            yield fragment(index, group.num_rows, group.total_byte_size)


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


class SequentialFile(File):
    """A file that can only be read from its start."""

    @abc.abstractmethod
    def read(self, columns: list[str], reading: Reading) -> Batches: ...

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        yield Fragment(
            lambda: self.read(columns, reading),
            lambda: sum(map(len, self.read([], reading))),
        )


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


class CompressedFile(SequentialFile):
    """A file that was compressed as a whole.

    The formats need to seek, so each read unpacks it to a temporary file.
    """

    def __init__(self, path: Location, codec: str, form: str) -> None:
        self.path, self.codec, self.form = path, codec, form
        if form == "stream":
            with pa.input_stream(path.open(), codec) as packed:
                self.schema = pa.ipc.open_stream(packed).schema
        else:
            with self.unpacked() as file:
                self.schema = file.schema

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[File]:
        with tempfile.NamedTemporaryFile(prefix="nock-") as plain:
            with self.path.open() as file, pa.input_stream(file, self.codec) as packed:
                most = max(UNPACKED_BYTES, UNPACKED_RATIO * file.size())
                while piece := packed.read(2**20):
                    if plain.tell() + len(piece) > most:
                        raise OSError(
                            f"it unpacks to more than {most:,} bytes, which is the limit for its "
                            f"size; unpack it with {self.codec} first"
                        )
                    plain.write(piece)
            plain.flush()
            yield open_plain(self.form, Location(plain.name), FooterCache())

    def read(self, columns: list[str], reading: Reading) -> Batches:
        with self.unpacked() as file:
            for fragment in file.fragments(columns, reading):
                yield from fragment.read()


def is_text(head: bytes) -> bool:
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    start = head.decode("utf-16" if is_utf16 else "utf-8-sig", "ignore").lstrip()
    if len(head) <= 6 and b"\n" not in head:
        return False
    return bool(start) and not any(each < " " and each not in "\t\r\n" for each in start)


def format_of(head: bytes) -> str | None:
    # A CSV header such as PAR1,PAR2 starts with Parquet's magic, so text is tested first.
    if is_text(head):
        return "text"
    if name := next((name for magic, name in FORMATS.items() if head.startswith(magic)), None):
        return name
    if len(head) >= 8:
        # An old stream starts with its schema's padded length, and then that flatbuffer's root.
        length, root = struct.unpack_from("<II", head)
        if length % 8 == 4 and root % 4 == 0 and 8 <= root <= min(length, 64):
            return "stream"
    return None


def sniff(path: Location) -> tuple[str | None, str | None]:
    """Return a file's format, and the codec that it is packed with, from its first bytes."""
    with path.open() as file:
        if not (head := file.read(HEAD_BYTES)):
            return "empty", None
        codec = next((name for magic, name in CODECS.items() if head.startswith(magic)), None)
        if codec is None or is_text(head):
            return format_of(head), None
        file.seek(0)
        with pa.input_stream(file, codec) as packed:
            return format_of(packed.read(HEAD_BYTES)), codec


def is_data(path: Location) -> bool:
    return sniff(path)[0] in FORMATS.values()


def open_plain(form: str, path: Location, footers: FooterCache) -> File:
    if form == "parquet":
        return Parquet(path, footers)
    readers: dict[str, Callable[[Location], File]]
    readers = {"file": IpcFile, "stream": IpcStream, "feather": FeatherV1}
    return readers[form](path)


def open_file(path: Location, footers: FooterCache) -> File:
    form, codec = sniff(path)
    if form is None:
        raise OSError("it is neither Parquet, Arrow IPC nor Feather")
    if form in ("text", "empty"):
        raise OSError(TEXT if form == "text" else "it is empty")
    return CompressedFile(path, codec, form) if codec else open_plain(form, path, footers)
