"""This module refuses the files of Delta, Iceberg, Hudi and Lance tables.

Only a table's log says which of its files and rows are current.
"""

import contextlib
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nock._errors import FileError
from nock._load.locations import Location


class TableFormat(NamedTuple):
    name: str
    log: str
    """The folder that marks a table."""
    log_file: str | None
    """The pattern of a file in it, if the folder's name is too common to tell."""
    advice: str


DELTA = TableFormat(
    "a Delta", "_delta_log", None, "deltalake.DeltaTable({!r}).to_pyarrow_dataset()"
)
FORMATS = [
    DELTA,
    TableFormat(
        "an Iceberg",
        "metadata",
        r"v?[0-9].*\.metadata\.json(\.gz)?",
        "scan().to_arrow_batch_reader() of its pyiceberg table",
    ),
    TableFormat("a Hudi", ".hoodie", None, "the batches that the hudi package reads from {!r}"),
    TableFormat("a Lance", "_versions", r".*\.manifest", "lance.dataset({!r})"),
]


def formats_at(folder: Location, names: dict[str, bool] | None) -> Iterator[TableFormat]:
    """Yield the formats of a table at `folder`, whose entries are `names` if they are known."""
    for form in FORMATS:
        log, is_table = folder / form.log, False
        with contextlib.suppress(OSError):  # A folder above the data may be closed to the user.
            is_table = (log.is_folder() if names is None else names.get(form.log, False)) and (
                not form.log_file or any(re.fullmatch(form.log_file, it) for it in log.entries())
            )
        if is_table:
            yield form


def tables_around(
    folders: Iterable[Location], listed: dict[Location, dict[str, bool]], seen: set[Location]
) -> Iterator[tuple[Location, TableFormat]]:
    """Yield the tables at or above these folders. Those in `seen` are skipped, and it grows."""
    for start in folders:
        folder = start.resolved()
        while folder not in seen and folder.path and not folder.path.endswith(":"):
            seen.add(folder)
            yield from ((folder, form) for form in formats_at(folder, listed.get(folder)))
            folder = folder.parent


def outdated_in_delta(root: Location, files: Sequence[Location]) -> bool:
    """Return whether a Delta table's commits remove any of these files, or are incomplete."""
    log = root / DELTA.log
    commits = sorted(name for name in log.entries() if re.fullmatch(r"[0-9]+\.json", name))
    if not commits or int(commits[0].removesuffix(".json")):
        return True
    removed: set[str] = set()
    for commit in commits:
        with (log / commit).open() as file:
            lines = (line for line in file.read().splitlines() if b'"remove"' in line)
            paths = (json.loads(line).get("remove", {}).get("path", "") for line in lines)
            removed.update(Location(urllib.parse.unquote(path)).name for path in paths)
    return any(file.name in removed for file in files)


def refusal(root: Location, form: TableFormat) -> FileError:
    return FileError(
        f"{root.path!r} is {form.name} table, so some of its files may be outdated; "
        f"load {form.advice.format(root.path)}"
    )


def refuse_folders(
    folders: Iterable[Location], listed: dict[Location, dict[str, bool]], seen: set[Location]
) -> None:
    for root, form in tables_around(folders, listed, seen):
        raise refusal(root, form)


def refuse_files(files: Sequence[Location]) -> None:
    """Refuse files that were named one by one, as a shell's glob does.

    A Delta table's current files are surely meant, since its library lists them.
    """
    for root, form in tables_around(dict.fromkeys(file.parent for file in files), {}, set()):
        is_outdated = True
        with contextlib.suppress(OSError, ValueError):
            is_outdated = form is not DELTA or outdated_in_delta(root, files)
        if is_outdated:
            raise refusal(root, form)
