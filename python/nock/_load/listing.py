"""This module expands paths, globs and folders into files, with their Hive partition keys."""

import dataclasses
import errno
import glob
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from nock._errors import FileError, MissingFile

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
TABLE_LOGS = ["_delta_log", ".hoodie"]


@dataclasses.dataclass(frozen=True)
class ListedFile:
    path: Path
    keys: dict[str, str | None]


def is_metadata_file(name: str) -> bool:
    """Return whether a name such as _SUCCESS or part.crc holds no data.

    A partition folder may start with an underscore too, but it has an equals sign.
    """
    if name.startswith(".") or name.endswith("_$folder$"):
        return True
    return "=" not in name and (name.startswith("_") or name.endswith(".crc"))


def partition_keys_in(folders: Iterable[str]) -> dict[str, str | None]:
    pairs = (map(urllib.parse.unquote, name.split("=", 1)) for name in folders if "=" in name[1:])
    return {key: None if value == HIVE_NULL else value for key, value in pairs}


def partition_keys_above(path: Path) -> dict[str, str | None]:
    """Return the keys of the consecutive key=value folders directly above the file."""
    folders = path.absolute().parts[:-1]
    first = max(i for i, name in enumerate(folders) if "=" not in name[1:]) + 1
    return partition_keys_in(folders[first:])


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort paths by the numbers in them, so that part-2 comes before part-10."""

    def key(path: Path) -> list[tuple[list[str | int], str]]:
        runs = (re.split(r"([0-9]+)", name) for name in path.parts)
        return [
            ([int(r) if i % 2 else r for i, r in enumerate(each)], "".join(each)) for each in runs
        ]

    return sorted(paths, key=key)


def files_below(folder: Path, above: Sequence[Path] = ()) -> Iterator[Path]:
    try:
        if (real := folder.resolve()) in above:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        entries = [each for each in folder.iterdir() if not is_metadata_file(each.name)]
    except OSError as error:
        raise FileError(f"cannot list {str(folder)!r}: {error.strerror}") from error
    if logs := [name for name in TABLE_LOGS if (folder / name).is_dir()]:
        raise FileError(
            f"{str(folder)!r} has a {logs[0]}, so some of its files may be outdated; "
            "pass the PyArrow dataset that the table's own library gives"
        )
    for entry in in_natural_order(entries):
        yield from files_below(entry, (*above, real)) if entry.is_dir() else [entry]


def expand(given: str, is_only_path: bool) -> list[ListedFile]:
    """List the files that one path, glob or folder means.

    A source that is a single file or folder takes no keys from the folders above it.
    """
    path = Path(given).expanduser()
    if "://" in given:
        raise FileError(f"{given!r} is not a local path; pass pyarrow.dataset.dataset({given!r})")
    if given and path.is_dir():
        own = {} if is_only_path else partition_keys_above(path / "file")
        found = [
            ListedFile(f, own | partition_keys_in(f.relative_to(path).parts[:-1]))
            for f in files_below(path)
        ]
    elif not glob.has_magic(given) or path.exists():
        return [ListedFile(path, {} if is_only_path else partition_keys_above(path))]
    else:
        fixed = next(i for i, name in enumerate(path.parts) if glob.has_magic(name))
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        kept = [each for each in matches if not any(map(is_metadata_file, each.parts[fixed:]))]
        # With **, a file is matched both by itself and through its folders.
        files = {f for each in kept for f in (files_below(each) if each.is_dir() else [each])}
        found = [ListedFile(each, partition_keys_above(each)) for each in in_natural_order(files)]
    if not found:
        raise MissingFile(f"there are no data files in {given!r}")
    return found


def partition_fields(files: Sequence[ListedFile]) -> list[pa.Field]:
    """Return a field for each partition key.

    It is an integer if every value is written as one, and otherwise a string. 007 is a string.
    """
    fields = []
    for key in dict.fromkeys(key for file in files for key in file.keys):
        values = {value for file in files if (value := file.keys.get(key)) is not None}
        kind = pa.string()
        if values and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values):
            kind = pa.int32() if all(abs(int(value)) < 2**31 for value in values) else pa.int64()
        fields.append(pa.field(key, kind))
    return fields
