"""This module recognises a file's format by its content, not by its name, and opens it."""

import contextlib
import struct
import tempfile
from collections.abc import Callable, Iterator

import pyarrow as pa

from nock._load.formats.file import File, SequentialFile
from nock._load.formats.ipc import CONTINUATION, FeatherV1, IpcFile, IpcStream
from nock._load.formats.parquet import FooterCache, Parquet
from nock._load.fragments import Batches, Reading
from nock._load.locations import Location

CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"BZh": "bz2",
}
FORMATS = {
    b"PAR1": "parquet",
    b"PARE": "parquet",
    b"ARROW1": "file",
    CONTINUATION: "stream",
    b"FEA1": "feather",
}
HEAD_BYTES = 4096
# A packed file may unpack to this many times its size, or to this many bytes if that is more.
UNPACKED_RATIO = 1000
UNPACKED_BYTES = 256 * 2**20
TEXT = (
    "it is text; load CSV or JSON lines through pyarrow.dataset, as in "
    "nock.load(pyarrow.dataset.dataset(path, format='csv'))"
)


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
