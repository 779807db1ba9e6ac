"""One file of Parquet, Arrow IPC or Feather, told by its content. PyArrow decodes it."""

import abc
import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from nock._errors import Error, FileError, MissingFile
from nock._load.pieces import Batches, Piece

CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"BZh": "bz2",
}
CONTINUATION = b"\xff\xff\xff\xff"
IPC_PIECE_BYTES = 16 * 2**20
STREAMED_BYTES = 16 * 2**20
SAMPLED_ROWS = 256


@contextlib.contextmanager
def naming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (Error, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFile(f"cannot read {str(path)!r}: there is no such file") from error
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        raise FileError(f"cannot read {str(path)!r}: {error}") from error


class File(abc.ABC):
    """It keeps no descriptor open, since a source may have thousands of files."""

    schema: pa.Schema

    @abc.abstractmethod
    def pieces(self, columns: list[str], largest: int) -> Iterator[Piece]:
        """They have at least those columns. One above `largest` bytes is read bit by bit."""


def fixed_bytes(kind: pa.DataType) -> int | None:
    if pa.types.is_fixed_size_list(kind):
        each = fixed_bytes(kind.value_type)
        return each and int(kind.list_size) * each
    try:
        return int(kind.bit_width + 7) // 8
    except ValueError:
        return None


def row_bytes(
    fields: Iterable[pa.Field], sample: Callable[[list[str]], Batches]
) -> Callable[[], int]:
    """What a row decodes to, which a file's own sizes do not tell. `sample` reads a few rows."""
    widths = {field.name: fixed_bytes(field.type) for field in fields}
    fixed = sum(filter(None, widths.values()))
    others = [name for name, width in widths.items() if width is None]

    @functools.cache
    def measured() -> int:
        first = next(filter(len, sample(others)), None) if others else None
        return fixed + (0 if first is None else int(first.get_total_buffer_size()) // len(first))

    return measured


def unless_above(size: int, largest: int) -> int | None:
    return size if size <= largest else None


def streamed_rows(rows: int, size: int, largest: int) -> int:
    return max(1, rows * min(STREAMED_BYTES, largest) // max(size, 1))


class Footers:
    """The latest Parquet footers. A shuffle has the pieces of every file, and a footer is large."""

    def __init__(self) -> None:
        self.of = functools.lru_cache(8)(lambda path: open_parquet(path).metadata)

    def read(self, path: Path, group: int, columns: list[str] | None, rows: int | None) -> Batches:
        with open_parquet(path, metadata=self.of(path), buffer_size=2**20 if rows else 0) as file:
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
    def __init__(self, path: Path, footers: Footers) -> None:
        self.path, self.footers = path, footers
        with open_parquet(path, metadata=footers.of(path)) as file:
            self.schema = file.schema_arrow

    def pieces(self, columns: list[str], largest: int) -> Iterator[Piece]:
        read = functools.partial(self.footers.read, self.path)
        wanted = set(columns)
        chosen = [field for field in self.schema if field.name in wanted]
        each_row = row_bytes(chosen, lambda names: read(0, names, SAMPLED_ROWS))
        names = None if len(chosen) == len(self.schema) else columns
        share = len(chosen) / max(len(self.schema), 1)

        def piece(index: int, rows: int, stored: int) -> Piece:
            def size() -> int:
                return max(int(stored * share), rows * each_row()) if rows else 0

            def batches() -> Batches:
                step = None if size() <= largest else streamed_rows(rows, size(), largest)
                return read(index, names, step)

            return Piece(batches, lambda: rows, lambda: unless_above(size(), largest))

        footer = self.footers.of(self.path)
        for index in range(footer.num_row_groups):
            group = footer.row_group(index)
            yield piece(index, group.num_rows, group.total_byte_size)


def checked(batches: Batches) -> Batches:
    """Unlike Parquet's, this format's reader trusts the offsets in a file."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


def only(schema: pa.Schema, columns: list[str]) -> "pa.ipc.IpcReadOptions":
    # To PyArrow, no fields means all of them.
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
            reader = pa.ipc.open_file(file, options=only(self.schema, columns))
            yield from checked(map(reader.get_batch, indices))

    def count(self, indices: range) -> int:
        return sum(map(len, self.read(indices, [])))

    def pieces(self, columns: list[str], largest: int) -> Iterator[Piece]:
        each = self.size // max(self.batches, 1) + 1
        step = max(1, min(IPC_PIECE_BYTES, largest) // each)
        for first in range(0, self.batches, step):
            indices = range(first, min(first + step, self.batches))
            size = each * len(indices)
            yield Piece(
                functools.partial(self.read, indices, columns),
                functools.partial(self.count, indices),
                functools.partial(unless_above, size, largest),
            )


class Sequential(File):
    """A file that can only be read from its start."""

    @abc.abstractmethod
    def read(self, columns: list[str], largest: int) -> Batches: ...

    def pieces(self, columns: list[str], largest: int) -> Iterator[Piece]:
        yield Piece(
            lambda: self.read(columns, largest), lambda: sum(map(len, self.read([], largest)))
        )


class IpcStream(Sequential):
    def __init__(self, path: Path) -> None:
        self.path = path
        with pa.OSFile(str(path)) as file:
            self.schema = pa.ipc.open_stream(file).schema

    def read(self, columns: list[str], largest: int) -> Batches:
        with pa.OSFile(str(self.path)) as file:
            end = 0
            for batch in checked(pa.ipc.open_stream(file, options=only(self.schema, columns))):
                end = file.tell()
                yield batch
            if file.tell() == end or file.read_at(8, file.tell() - 8) != CONTINUATION + bytes(4):
                raise OSError("it is truncated, or its writer was not closed: it has no end marker")
            if file.tell() != file.size():
                raise OSError(f"it has {file.size() - file.tell()} more bytes after its stream")


class FeatherV1(Sequential):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.schema = self.table().schema

    def table(self) -> pa.Table:
        import pyarrow.feather

        return pyarrow.feather.read_table(str(self.path), memory_map=True)

    def read(self, columns: list[str], largest: int) -> Batches:
        return checked(self.table().to_batches())


class Compressed(Sequential):
    """These formats need to seek, so each reading unpacks the file to a temporary one."""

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
            yield open_plain(self.head, Path(plain.name), Footers())

    def read(self, columns: list[str], largest: int) -> Batches:
        with self.unpacked() as file:
            for piece in file.pieces(columns, largest):
                yield from piece.read()


def line_for_text(head: bytes, path: Path, codec: str | None) -> str | None:
    """The Python that loads it, if it is text."""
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
    if line := line_for_text(head, path, codec):
        raise FileError(f"{str(path)!r} is text, which PyArrow can load: {line}")


def open_plain(head: bytes, path: Path, footers: Footers) -> File:
    if head.startswith((b"PAR1", b"PARE")):
        return Parquet(path, footers)
    if head.startswith(b"ARROW1"):
        return IpcFile(path)
    if head.startswith(CONTINUATION):
        return IpcStream(path)
    if head.startswith(b"FEA1"):
        return FeatherV1(path)
    raise OSError("it is neither Parquet, Arrow IPC nor Feather" if head else "it is empty")


def open_file(path: Path, footers: Footers) -> File:
    if path.exists() and not path.is_file():
        raise OSError("it is not a regular file")
    with path.open("rb") as file:
        head = file.read(4096)
    # A header such as PAR1,PAR2 starts as Parquet does, so text comes first.
    refuse_text(head, path, None)
    codec = next((name for magic, name in CODECS.items() if head.startswith(magic)), None)
    return Compressed(path, codec) if codec else open_plain(head, path, footers)
