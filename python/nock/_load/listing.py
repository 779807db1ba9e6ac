"""This module expands paths, globs and folders into data files."""

import contextlib
import dataclasses
import errno
import fnmatch
import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from nock._errors import FileError, MissingFile
from nock._load import table_formats
from nock._load.formats.detection import is_data
from nock._load.locations import Location, as_file_errors

DATA_SUFFIXES = {"parquet", "parq", "pq", "pqt", "arrow", "arrows", "ipc", "feather", "orc", "avro"}
PACKED_SUFFIX = re.compile(r"\.(gz|gzip|zst|zstd|lz4|bz2)$")


@dataclasses.dataclass(frozen=True)
class ListedFile:
    location: Location
    root: Location
    """The folder that the user named: the file's own, or the fixed start of a glob."""


def is_hidden(name: str) -> bool:
    """Return whether a name such as _SUCCESS or part.crc holds no data.

    A partition folder may start with an underscore too, but it has an equals sign.
    """
    if name.startswith(".") or name.endswith("_$folder$"):
        return True
    return "=" not in name and (name.startswith("_") or name.endswith(".crc"))


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort names by the numbers in them, so that part-2 comes before part-10."""
    runs = re.split(r"([0-9]+)", name)
    return [int(run) if i % 2 else run for i, run in enumerate(runs)], name


def suffix_of(file: Location) -> str:
    """Return the suffix that a file shares with its fellow parts, such as part.1 and part.2."""
    _, dot, suffix = PACKED_SUFFIX.sub("", file.name.lower()).rpartition(".")
    return re.sub(r"[0-9]+", "0", suffix) if dot else ""


def without_side_files(files: list[Location]) -> list[Location]:
    """Leave out files that hold no data, unless they are named like data and so must be damaged."""

    def may_be_data(file: Location) -> bool:
        try:
            return suffix_of(file) in DATA_SUFFIXES or is_data(file)
        except (OSError, pa.ArrowException):  # The error is raised when the file is read.
            return True

    data = set(filter(may_be_data, files))
    suffixes = set(map(suffix_of, data))
    # A README or a LICENSE has no suffix, and neither have Hive's parts.
    return [
        file
        for file in files
        if file in data or (suffix_of(file) in suffixes and not re.fullmatch("[A-Z]+", file.name))
    ]


class Lister:
    """Lists each folder once."""

    def __init__(self) -> None:
        self.listed: dict[Location, dict[str, bool]] = {}
        self.outside_tables: set[Location] = set()

    def entries(self, folder: Location) -> dict[str, bool]:
        """Return the visible names in natural order, each with whether it is a folder."""
        if folder not in self.listed:
            entries = folder.entries()
            names = sorted(entries, key=natural_key)
            self.listed[folder] = {name: entries[name] for name in names}
        return {name: it for name, it in self.listed[folder].items() if not is_hidden(name)}

    def entered(self, folder: Location, above: Sequence[Location]) -> list[Location]:
        if (real := folder.resolved()) in above:
            raise FileError(f"cannot list {folder.path!r}: {os.strerror(errno.ELOOP)}")
        return [*above, real]

    def saved_dataset(self, folder: Location, names: dict[str, bool]) -> list[Location] | None:
        """Return the files of a folder that Hugging Face's save_to_disk wrote, or else None."""

        def member(name: str, key: str) -> list[dict[str, str]] | None:
            if name not in names:
                return None
            with (
                (folder / name).open() as file,
                contextlib.suppress(ValueError, LookupError, TypeError),
            ):
                return list(json.loads(file.read())[key])
            return None

        if splits := member("dataset_dict.json", "splits"):
            raise FileError(
                f"{folder.path!r} has the splits {splits}; "
                f"load one of them, such as {(folder / str(splits[0])).path!r}"
            )
        files = member("state.json", "_data_files")
        return None if files is None else [folder / each["filename"] for each in files]

    def files_below(self, folder: Location, above: Sequence[Location] = ()) -> Iterator[Location]:
        above = self.entered(folder, above)
        with as_file_errors(folder):
            names = self.entries(folder)
            saved = self.saved_dataset(folder, names)
        if saved is not None:
            yield from saved
            return
        for name, is_folder in names.items():
            yield from self.files_below(folder / name, above) if is_folder else [folder / name]

    def matches(
        self, folder: Location, patterns: Sequence[str], above: Sequence[Location] = ()
    ) -> Iterator[Location]:
        """Yield the files that a glob matches, and those in the folders that it matches."""
        if not patterns or patterns == ["**"]:
            yield from self.files_below(folder)
            return
        try:
            names = self.entries(folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):  # A shell skips these too.
            return
        pattern, *rest = patterns
        if pattern == "**":
            above = self.entered(folder, above)
            yield from self.matches(folder, rest, above)
            for name in filter(names.get, names):
                yield from self.matches(folder / name, patterns, above)
            return
        # A saved dataset's folder also has the cache files of what was made from it.
        is_saved = "state.json" in names and pattern not in names
        saved = set(self.saved_dataset(folder, names) or ()) if is_saved else None
        for name in [pattern] if pattern in names else fnmatch.filter(names, pattern):
            if names[name]:
                yield from self.matches(folder / name, rest)
            elif not rest and (not saved or folder / name in saved):
                yield folder / name

    def split_glob(self, given: Location) -> tuple[Location, list[str]]:
        """Return a glob's fixed start and its patterns. A name that exists is never a pattern."""
        root = given
        patterns: list[str] = []
        while glob.has_magic(root.path) and not root.exists():
            patterns.insert(0, root.name)
            root = root.parent
        return root, patterns

    def expand(self, given: Location) -> list[ListedFile] | None:
        """List the files of a glob or a folder, or return None for a file."""
        with as_file_errors(given):
            root, patterns = self.split_glob(given)
            if not patterns and not given.is_folder():
                return None
            found = list(dict.fromkeys(self.matches(root, patterns)))
        if patterns:
            found.sort(key=lambda file: list(map(natural_key, file.path.split("/"))))
        folders = dict.fromkeys([root, *(file.parent for file in found)])
        table_formats.refuse_folders(folders, self.listed, self.outside_tables)
        if not found:
            raise MissingFile(f"there are no data files in {given.path!r}")
        # If none is data, the first one's error says what it is instead.
        return [ListedFile(file, root) for file in without_side_files(found) or found]

    def files(self, sources: Iterable[Location]) -> list[ListedFile]:
        files, named = [], []
        for given in sources:
            if (found := self.expand(given)) is None:
                named.append(given)
            files += found or [ListedFile(given, given.parent)]
        if len(named) > 1:  # One file is surely meant.
            table_formats.refuse_files(named)
        return files
