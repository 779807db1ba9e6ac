"""This module turns a file's key=value folders into columns, as Hive does."""

import contextlib
import functools
import posixpath
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from nock._load.listing import ListedFile, Lister
from nock._load.locations import Location

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Key(NamedTuple):
    value: str | None
    is_shown: bool
    """False if it is far above the named folder. Then it is loaded only by name."""
    tree: tuple[Location, tuple[str, ...]]
    """The folder above this run of key folders, and the keys from there down to this one."""


def parsed(name: str) -> tuple[str, str | None] | None:
    if "=" not in name[1:]:
        return None
    key, value = map(urllib.parse.unquote, name.split("=", 1))
    return key, None if value == HIVE_NULL else value


class Partitions:
    def __init__(self, files: Sequence[ListedFile], lister: Lister) -> None:
        self.lister = lister
        keys_of = functools.cache(keys_above)
        self.keys = [keys_of(file.location.parent, file.root) for file in files]
        """The keys of each file."""
        self.names = list(dict.fromkeys(name for keys in self.keys for name in keys))
        shown = {name for keys in self.keys for name, key in keys.items() if key.is_shown}
        self.hidden = set(self.names) - shown

    def values_below(self, folder: Location, names: Sequence[str]) -> Iterator[list[str | None]]:
        """Yield the values of the last of these keys, one folder's at a time."""
        entries = {}
        with contextlib.suppress(OSError):
            entries = self.lister.entries(folder)
        pairs = {name: parsed(name) for name in filter(entries.get, entries)}
        values = {name: pair[1] for name, pair in pairs.items() if pair and pair[0] == names[0]}
        if len(names) == 1:
            yield list(values.values())
            return
        for name in values:
            yield from self.values_below(folder / name, names[1:])

    def type_of(self, name: str) -> pa.DataType:
        """Return an integer type if every value is written as an integer, so not 007.

        The folders beside those that are loaded count too, so that all subsets get one type.
        """
        keys = [keys[name] for keys in self.keys if name in keys]
        values = {key.value for key in keys if key.value is not None}
        if all(map(INTEGER.fullmatch, values)):
            for tree in dict.fromkeys(key.tree for key in keys):
                for group in self.values_below(*tree):
                    found = [value for value in group if value is not None]
                    values.update(found)
                    # A single digit shows that the writer does not pad, and ends a long walk.
                    if any(len(value) == 1 or not INTEGER.fullmatch(value) for value in found):
                        break
        if not values or not all(map(INTEGER.fullmatch, values)):
            return pa.string()
        return pa.int32() if all(abs(int(value)) < 2**31 for value in values) else pa.int64()


def keys_above(folder: Location, root: Location) -> dict[str, Key]:
    """Return the keys in a folder's path.

    Those below `root` are shown, and so is the unbroken run of keys that ends at `root`.
    """
    parts = (posixpath.normpath(folder.path) if ".." in folder.path else folder.path).split("/")
    pairs = list(map(parsed, parts))
    below = folder.path[len(root.path) :].strip("/")
    first_shown = len(parts) - (below.count("/") + 1 if below else 0)
    while first_shown and pairs[first_shown - 1]:
        first_shown -= 1
    keys = {}
    run: tuple[str, ...] = ()
    for at, pair in enumerate(pairs):
        run = (*run, pair[0]) if pair else ()
        if pair:
            above = parts[: at + 1 - len(run)]
            top = Location("/" if above == [""] else "/".join(above), folder.filesystem)
            keys[pair[0]] = Key(pair[1], at >= first_shown, (top, run))
    return keys
