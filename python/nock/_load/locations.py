"""This module gives files and folders one interface, whether they are local or not."""

import contextlib
import dataclasses
import importlib
import io
import os
import stat
import sys
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from nock._errors import Error, FileError, MissingFile

PYARROW_SCHEMES = {"file", "s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss"}
STAMPED_BYTES = 2**16


@contextlib.contextmanager
def as_file_errors(path: object) -> Iterator[None]:
    """Turn errors from the system and from PyArrow into a `FileError` that names `path`."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFile(f"cannot read {str(path)!r}: there is no such file") from error
    except (OSError, pa.ArrowException, UnicodeError) as error:
        raise FileError(f"cannot read {str(path)!r}: {error}") from error


class RangeReader(io.RawIOBase):
    """Reads a file of fsspec by ranges.

    Its own file objects read far ahead, and those in memory share one position between threads.
    """

    def __init__(self, filesystem: Any, path: str) -> None:
        self.filesystem, self.path = filesystem, path
        self.size, self.position = int(filesystem.size(path)), 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        start, stop = self.position, self.size if size < 0 else min(self.size, self.position + size)
        if start >= stop:
            return b""
        data: bytes = self.filesystem.cat_file(self.path, start=start, end=stop)
        self.position += len(data)
        return data


def fsspec_of(filesystem: Any) -> Any:
    """Return the fsspec file system that one of PyArrow's wraps, or None."""
    return filesystem.handler.fs if filesystem.type_name.startswith("py::fsspec") else None


@dataclasses.dataclass(frozen=True)
class Location:
    path: str
    filesystem: Any = dataclasses.field(default=None, hash=False)
    """A `pyarrow.fs.FileSystem`, or None for the local one.

    Local folders are listed by Python, since PyArrow leaves out a broken link without an error.
    """

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "Location":
        separator = "/" if self.path and not self.path.endswith("/") else ""
        return Location(self.path + separator + name, self.filesystem)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        above, separator, _ = self.path.rpartition("/")
        return Location(above or separator, self.filesystem)

    def resolved(self) -> "Location":
        return self if self.filesystem else Location(os.path.realpath(self.path))

    def exists(self) -> bool:
        if self.filesystem is None:
            return os.path.lexists(self.path)
        return bool(self.filesystem.get_file_info(self.path).type != pa.fs.FileType.NotFound)

    def is_folder(self) -> bool:
        if self.filesystem is None:
            return Path(self.path).is_dir()
        return bool(self.filesystem.get_file_info(self.path).type == pa.fs.FileType.Directory)

    def entries(self) -> dict[str, bool]:
        """Return the names in a folder, each with whether it is a folder too."""
        if self.filesystem is None:
            with os.scandir(self.path or ".") as found:
                return {entry.name: entry.is_dir() for entry in found}
        found = self.filesystem.get_file_info(pa.fs.FileSelector(self.path))
        return {info.base_name: info.type == pa.fs.FileType.Directory for info in found}

    def open(self, is_mapped: bool = False) -> pa.NativeFile:
        """Open the file. If it `is_mapped` and local, only the parts that are used are read."""
        if self.filesystem is None:
            # Opening a pipe would wait for its writer.
            if not stat.S_ISREG(Path(self.path).stat().st_mode):
                raise OSError("it is not a regular file")
            return pa.memory_map(self.path) if is_mapped else pa.OSFile(self.path)
        if (wrapped := fsspec_of(self.filesystem)) is not None:
            return pa.PythonFile(RangeReader(wrapped, self.path), "r")
        return self.filesystem.open_input_file(self.path)

    def stamp(self) -> object:
        """Return a value that changes when the file does."""
        if self.filesystem is None:
            status = os.stat(self.path)  # noqa: PTH116
            return status.st_size, status.st_mtime_ns
        info = self.filesystem.get_file_info(self.path)
        if info.type == pa.fs.FileType.NotFound:
            raise FileNotFoundError
        if info.mtime_ns is not None:
            return info.size, info.mtime_ns
        # Many fsspec file systems give PyArrow no time, so the file's end stands in for it.
        with self.open() as file:
            file.seek(max(0, file.size() - STAMPED_BYTES))
            return info.size, hash(file.read())


class Watch:
    """Notices that a file is no longer the one whose footer and counts were read."""

    def __init__(self, location: Location) -> None:
        self.location, self.stamp = location, location.stamp()

    def check(self) -> None:
        if self.location.stamp() != self.stamp:
            raise FileError(
                f"{self.location.path!r} has changed since the loader first read it; "
                "to read the new rows, open the source again and make a new loader"
            )

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Name the file in errors, and blame a change first, since it explains any other error."""
        with as_file_errors(self.location):
            try:
                yield
            except Exception:
                self.check()
                raise


def filesystem_of(given: Any) -> Any:
    """Return the `filesystem` argument as PyArrow's."""
    import pyarrow.fs

    if isinstance(given, pyarrow.fs.FileSystem):
        return given
    if (fsspec := sys.modules.get("fsspec")) and isinstance(given, fsspec.AbstractFileSystem):
        return pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(given))
    raise TypeError(
        f"filesystem must be a pyarrow.fs or fsspec file system, not {type(given).__name__}"
    )


def location_in(filesystem: Any, path: str) -> Location:
    if filesystem is None or filesystem.type_name == "local":
        return Location(str(Path(path).expanduser()))
    return Location(path.rstrip("/") or path, filesystem)


class Locator:
    """Turns paths and URIs into locations. URIs of one bucket share a file system."""

    def __init__(self, filesystem: Any) -> None:
        self.filesystem = None if filesystem is None else filesystem_of(filesystem)
        self.roots: dict[str, tuple[Any, str]] = {}

    def __call__(self, given: str) -> Location:
        if not given:
            raise MissingFile("cannot read '': there is no such file")
        if self.filesystem and (wrapped := fsspec_of(self.filesystem)) is not None:
            return location_in(self.filesystem, wrapped._strip_protocol(given))
        scheme, separator, rest = given.partition("://")
        if self.filesystem or not separator:
            return location_in(self.filesystem, rest if separator else given)
        if scheme not in PYARROW_SCHEMES:
            return fsspec_location(given)
        import pyarrow.fs

        uri = urllib.parse.urlsplit(given, allow_fragments=False)
        # A question mark starts options, unless it is a glob's.
        query = f"?{uri.query}" if "=" in uri.query else ""
        path = urllib.parse.unquote(rest.removeprefix(uri.netloc).removesuffix(query))
        if (root := f"{scheme}://{uri.netloc}/{query}") not in self.roots:
            with as_file_errors(f"{scheme}://{uri.hostname or ''}{path}"):
                self.roots[root] = pyarrow.fs.FileSystem.from_uri(root)
        filesystem, top = self.roots[root]
        return location_in(filesystem, (Location(top) / path.lstrip("/")).path)


def fsspec_location(uri: str) -> Location:
    try:
        filesystem, path = importlib.import_module("fsspec").url_to_fs(uri)
    except (ImportError, ValueError) as error:
        scheme = uri.partition("://")[0]
        raise FileError(f"neither PyArrow nor fsspec can open {scheme}:// URIs: {error}") from error
    return location_in(filesystem_of(filesystem), path)
