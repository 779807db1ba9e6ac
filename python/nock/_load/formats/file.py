"""This module has what the readers of all formats share."""

import abc
import functools
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from nock._load import casts
from nock._load.fragments import Batches, Fragment, Reading

SAMPLED_ROWS = 256


class File(abc.ABC):
    """A data file. It keeps no descriptor open, since a source may have thousands of files."""

    schema: pa.Schema

    @abc.abstractmethod
    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        """Return the file's fragments, which have at least `columns`.

        Those may be paths into structs. They never change how the file is cut.
        """


class SequentialFile(File):
    """A file that can only be read from its start."""

    @abc.abstractmethod
    def read(self, columns: list[str], reading: Reading) -> Batches: ...

    def fragments(self, columns: list[str], reading: Reading) -> Iterator[Fragment]:
        yield Fragment(
            lambda: self.read(columns, reading),
            lambda: sum(map(len, self.read([], reading))),
        )


def fixed_bytes(kind: pa.DataType) -> int | None:
    """Return the bytes in one value of this type, or None if that varies."""
    if pa.types.is_fixed_size_list(kind):
        each = fixed_bytes(kind.value_type)
        return each and int(kind.list_size) * each
    try:
        return int(kind.bit_width + 7) // 8
    except ValueError:
        return None


def own_bytes(rows: pa.Array) -> int:
    """Return the size of some rows, without the dictionary or the text that they share."""
    if pa.types.is_dictionary(rows.type):
        return int(rows.indices.nbytes)
    return int(casts.recast(rows, casts.without_views(rows.type)).nbytes)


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
        return fixed + (0 if first is None else sum(map(own_bytes, first.columns)) // len(first))

    return measured
