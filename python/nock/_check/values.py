"""This module compares Arrow data by its values, whatever its names and layouts."""

import contextlib
import datetime
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

import nock
from nock._check import abi
from nock._check.arrays import require_readable
from nock._check.case import Journal, Skip, Violation
from nock._check.devices import device_of
from nock._check.tree import Node

BLOCK_ROWS = 1024
EPOCH = datetime.datetime(1970, 1, 1)
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
WRAPPERS = (pa.DictionaryScalar, pa.ExtensionScalar, pa.RunEndEncodedScalar, pa.UnionScalar)


class Difference(NamedTuple):
    row: int
    actual: str
    expected: str


class NotANumber:
    def __repr__(self) -> str:
        return "nan"


NAN = NotANumber()


def plain(scalar: Any) -> object:
    """Return a Python value that equals that of the same data in another layout.

    A struct becomes a tuple, a timestamp is taken in UTC, and a NaN equals a NaN.
    """
    if not scalar.is_valid:
        return None
    if isinstance(scalar, WRAPPERS):
        return plain(scalar.value)
    if isinstance(scalar, pa.StructScalar):
        return tuple(plain(scalar[index]) for index in range(scalar.type.num_fields))
    if isinstance(scalar, pa.ListScalar):
        return [plain(item) for item in scalar.values]
    if unit := getattr(scalar.type, "unit", None):
        count = scalar.value * NANOSECONDS[unit]
        if pa.types.is_timestamp(scalar.type) and count % 1000 == 0:
            with contextlib.suppress(OverflowError):
                return EPOCH + datetime.timedelta(microseconds=count // 1000)
        return f"{count} ns"
    try:
        value = scalar.as_py()
    except OverflowError:  # Python's years are 1 to 9999.
        return f"{scalar.value} in {scalar.type}"
    return NAN if isinstance(value, float) and math.isnan(value) else value


def first_difference(actual: Any, expected: Any) -> Difference | None:
    """Compare two arrays of one length."""
    for start in range(0, len(expected), BLOCK_ROWS):
        left, right = actual.slice(start, BLOCK_ROWS), expected.slice(start, BLOCK_ROWS)
        if left.equals(right):
            continue
        pairs = zip(map(plain, left), map(plain, right), strict=True)
        for row, (got, wanted) in enumerate(pairs, start):
            if got != wanted:
                return Difference(row, f"{got!r:.100}", f"{wanted!r:.100}")
    return None


def download(source: object) -> Any:
    """Return a batch, a column or a stream on any device as one valid PyArrow array."""
    return pa.array(nock.column(source, "cpu", validate="full"))


def has_one_field(data: Any) -> bool:
    return bool(pa.types.is_struct(data.type) and data.type.num_fields == 1)


def without_batch(data: Any, other: Any) -> Any:
    """Return the only column of `data`, if that is a batch and `other` is just a column."""
    return data.flatten()[0] if has_one_field(data) and not has_one_field(other) else data


def paired_columns(actual: Any, expected: Any) -> list[tuple[str, Any, Any]]:
    """Pair the columns by position. Each pair comes with a label, made from the expected name."""
    actual, expected = without_batch(actual, expected), without_batch(expected, actual)
    if not all(pa.types.is_struct(each.type) for each in (actual, expected)):
        return [("the column", actual, expected)]
    if (count := actual.type.num_fields) != expected.type.num_fields:
        raise Violation(f"it exported {count} columns, but should have {expected.type.num_fields}")
    if actual.null_count or expected.null_count:
        return [("the column", actual, expected)]
    labels = [
        f"column '{field.name}'" if field.name else f"column {index}"
        for index, field in enumerate(expected.type)
    ]
    return list(zip(labels, actual.flatten(), expected.flatten(), strict=True))


def read_export(root: Node) -> Any:
    require_readable(root)
    device_of(root.array).wait_for_everything()  # The `event` rule reports late writes.
    for node in root.walk():
        # A misplaced bitmap often has another count. `contents` says so, but cannot name a row.
        if node.has_validity and node.array.null_count > 0:
            node.array.null_count = -1
    try:
        return download(abi.BorrowedArray(root.schema, root.array))
    except nock.InvalidArray as error:
        raise Skip(f"the contents are invalid: {error}") from None


def read_expected(source: Any) -> Any:
    """Return the expected values as a chunked array. PyArrow reads them, and nock does not."""
    if hasattr(source, "__arrow_c_stream__"):
        return pa.ChunkedArray._import_from_c_capsule(source.__arrow_c_stream__())
    return pa.chunked_array([pa.Array._import_from_c_capsule(*source.__arrow_c_array__())])


def compare_export(roots: Iterator[Node], offered: object, journal: Journal) -> None:
    """Report the first wrong row of each column. `roots` is an array, or a stream's chunks."""
    journal.begin_step("reading the expected values")
    expected = read_expected(offered)
    rows, reported = 0, set()
    for root in roots:
        journal.begin_step("comparing the values")
        chunk = read_export(root)
        if rows + len(chunk) > len(expected):
            raise Violation(f"it exported more than the {len(expected)} rows that it should have")
        columns = paired_columns(chunk, expected.slice(rows, len(chunk)))
        for index, (label, actual, wanted) in enumerate(columns):
            if index in reported:
                continue
            if found := first_difference(pa.chunked_array([actual]), wanted):
                reported.add(index)
                journal.violation(
                    f"row {rows + found.row} of {label} is {found.actual}, but should be "
                    f"{found.expected}"
                )
        rows += len(chunk)
    if rows < len(expected):
        raise Violation(f"it exported {rows} rows, but should have {len(expected)}")
