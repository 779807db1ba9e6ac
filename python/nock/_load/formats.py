"""This module recognises Parquet, Arrow IPC and Feather files, and splits them into fragments.

A file's content decides its format, not its name. PyArrow decodes it.
"""

import abc
import collections
import contextlib
import functools
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from nock._errors import Error, FileError, MissingFile
from nock._load.fragments import Batches, Fragment, Reading

CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"BZh": "bz2",
}
CONTINUATION = b"\xff\xff\xff\xff"
IPC_FRAGMENT_BYTES = 16 * 2**20
SAMPLED_ROWS = 256
RECENT_FOOTERS = 8


@contextlib.contextmanager
def as_file_errors(path: Path | str) -> Iterator[None]:
    """Turn errors from the system and from PyArrow into a `FileError` that names `path`."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFile(f"cannot read {str(path)!r}: there is no such file") from error
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        raise FileError(f"cannot read {str(path)!r}: {error}") from error


class File(abc.ABC):
    """A data file. It keeps no descriptor open, since a source may have thousands of files."""

    schema: pa.Schema

    @abc.abstractmethod
    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        """Return the file's fragments, which have at least `columns`."""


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
        self.stored_bytes = 0
        self.footers: collections.OrderedDict[Path, Any] = collections.OrderedDict()
        self.held_bytes = 0
        self.lock = threading.Lock()

    def of(self, path: Path) -> "pa.parquet.FileMetaData":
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

    def read(self, path: Path, group: int, columns: list[str] | None, rows: int | None) -> Batches:
        with open_parquet(path, metadata=self.of(path), buffer_size=2**16 if rows else 0) as file:
            if rows is None:
                yield from file.read_row_group(group, columns).to_batches()
            else:
                yield from file.iter_batches(rows, [group], columns)


def open_parquet(path: Path, **options: object) -> "pa.parquet.ParquetFile":
    import pyarrow.parquet

    # In nanoseconds, Spark's timestamps outside the years 1677 to 2262 would wrap around.
    return pyarrow.parquet.ParquetFile(
        path,
        page_checksum_verification=True,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        **options,
    )


class Parquet(File):
    def __init__(self, path: Path, footers: FooterCache) -> None:
        self.path, self.footers = path, footers
        with open_parquet(path, metadata=footers.of(path)) as file:
            self.schema = file.schema_arrow

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        read = functools.partial(self.footers.read, self.path)
        wanted = set(columns)
        chosen = [field for field in self.schema if field.name in wanted]
        row_size = row_size_estimator(chosen, lambda names: read(0, names, SAMPLED_ROWS))
        names = None if len(chosen) == len(self.schema) else columns
        share = len(chosen) / max(len(self.schema), 1)

        def fragment(index: int, rows: int, stored: int) -> Fragment:
            def size() -> int:
                return max(int(stored * share), rows * row_size()) if rows else 0

            def batches() -> Batches:
                return read(index, names, reading.piece_rows(rows, size(), len(chosen)))

            return Fragment(batches, lambda: rows, size, is_sampled=True)

        footer = self.footers.of(self.path)
        for index in range(footer.num_row_groups):
            group = footer.row_group(index)
            yield fragment(index, group.num_rows, group.total_byte_size)


def validated(batches: Iterable[pa.RecordBatch]) -> Batches:
    """Validate each batch, because PyArrow's IPC reader trusts the offsets in a file."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


def read_options(schema: pa.Schema, columns: list[str]) -> "pa.ipc.IpcReadOptions":
    """Return options that read only `columns`, or only the first column if none is wanted."""
    # PyArrow would take an empty list to mean all fields.
    fields = [i for i, name in enumerate(schema.names) if name in columns] or [0][: len(schema)]
    return pa.ipc.IpcReadOptions(included_fields=fields)


class IpcFile(File):
    def __init__(self, path: Path) -> None:
        self.path = path
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file)
            self.schema, self.batches, self.size = (
                reader.schema,
                reader.num_record_batches,
                file.size(),
            )

    def read(self, indices: range, columns: list[str]) -> Batches:
        with pa.OSFile(str(self.path)) as file:
            reader = pa.ipc.open_file(file, options=read_options(self.schema, columns))
            yield from validated(map(reader.get_batch, indices))

    def count(self, indices: range) -> int:
        return sum(map(len, self.read(indices, [])))

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        each = self.size // max(self.batches, 1) + 1
        step = max(1, IPC_FRAGMENT_BYTES // each)
        for first in range(0, self.batches, step):
            indices = range(first, min(first + step, self.batches))
            yield Fragment(
                functools.partial(self.read, indices, columns),
                functools.partial(self.count, indices),
                functools.partial(int, each * len(indices)),
            )


class SequentialFile(File):
    """A file that can only be read from its start."""

    @abc.abstractmethod
    def read(self, columns: list[str], reading: Reading) -> Batches: ...

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        yield Fragment(
            lambda: self.read(columns, reading),
            lambda: sum(map(len, self.read([], reading))),
        )


class IpcStream(SequentialFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with pa.OSFile(str(path)) as file:
            self.schema = pa.ipc.open_stream(file).schema

    def read(self, columns: list[str], reading: Reading) -> Batches:
        with pa.OSFile(str(self.path)) as file:
            end = 0
            for batch in validated(
                pa.ipc.open_stream(file, options=read_options(self.schema, columns))
            ):
                end = file.tell()
                yield batch
            if file.tell() == end or file.read_at(8, file.tell() - 8) != CONTINUATION + bytes(4):
                raise OSError("it is truncated, or its writer was not closed: it has no end marker")
            if file.tell() != file.size():
                raise OSError(f"it has {file.size() - file.tell()} more bytes after its stream")


class FeatherV1(SequentialFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.schema = self.table().schema

    def table(self) -> pa.Table:
        import pyarrow.feather

        return pyarrow.feather.read_table(str(self.path), memory_map=True)

    def read(self, columns: list[str], reading: Reading) -> Batches:
        return validated(self.table().to_batches())


class CompressedFile(SequentialFile):
    """A file that was compressed as a whole.

    The formats need to seek, so each read unpacks it to a temporary file.
    """

    def __init__(self, path: Path, codec: str) -> None:
        self.path, self.codec = path, codec
        with pa.input_stream(str(path), codec) as packed:
            self.head = packed.read(4096)
        refuse_text(self.head, path, codec)
        with self.unpacked() as file:
            self.schema = file.schema

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[File]:
        with tempfile.NamedTemporaryFile(prefix="nock-") as plain:
            with pa.input_stream(str(self.path), self.codec) as packed:
                shutil.copyfileobj(packed, plain, 2**20)
            plain.flush()
            yield open_plain(self.head, Path(plain.name), FooterCache())

    def read(self, columns: list[str], reading: Reading) -> Batches:
        with self.unpacked() as file:
            for fragment in file.fragments(columns, reading):
                yield from fragment.read()


def load_hint_for_text(head: bytes, path: Path, codec: str | None) -> str | None:
    """Return a line of Python that loads the file if it is CSV or JSON, or else None."""
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    start = head.decode("utf-16" if is_utf16 else "utf-8-sig", "ignore").lstrip()
    if len(head) <= 6 and b"\n" not in head:
        return None
    if not start or any(each < " " and each not in "\t\r\n" for each in start):
        return None
    source = f"pyarrow.input_stream({str(path)!r}, {codec!r})" if codec else repr(str(path))
    if start.startswith("{"):
        return f"nock.load(pyarrow.json.read_json({source}))"
    if is_utf16:
        source += ", read_options=pyarrow.csv.ReadOptions(encoding='utf-16')"
    if (delimiter := max(",\t;|", key=start.splitlines()[0].count)) != ",":
        source += f", parse_options=pyarrow.csv.ParseOptions(delimiter={delimiter!r})"
    return f"nock.load(pyarrow.csv.open_csv({source}))"


def refuse_text(head: bytes, path: Path, codec: str | None) -> None:
    if line := load_hint_for_text(head, path, codec):
        raise FileError(f"{str(path)!r} is text, which PyArrow can load: {line}")


def open_plain(head: bytes, path: Path, footers: FooterCache) -> File:
    if head.startswith((b"PAR1", b"PARE")):
        return Parquet(path, footers)
    if head.startswith(b"ARROW1"):
        return IpcFile(path)
    if head.startswith(CONTINUATION):
        return IpcStream(path)
    if head.startswith(b"FEA1"):
        return FeatherV1(path)
    raise OSError("it is neither Parquet, Arrow IPC nor Feather" if head else "it is empty")


def open_file(path: Path, footers: FooterCache) -> File:
    if path.exists() and not path.is_file():
        raise OSError("it is not a regular file")
    with path.open("rb") as file:
        head = file.read(4096)
    # A CSV header such as PAR1,PAR2 starts with Parquet's magic, so text is tested first.
    refuse_text(head, path, None)
    codec = next((name for magic, name in CODECS.items() if head.startswith(magic)), None)
    return CompressedFile(path, codec) if codec else open_plain(head, path, footers)
