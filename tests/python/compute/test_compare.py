"""`nock.compare` lists the values that differ, whatever their layout or device."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.random_tables import tables


def test_mismatches_are_listed_by_column_and_row(device):
    actual = pa.table({"n": [1, 2, None], "s": ["a", "b", "c"], "l": [[1.5], [2.0, 3.0], []]})
    expected = pa.table({"n": [1, 3, 4], "s": ["a", "b", "x\n"], "l": [[1.5], [2.0, None], []]})
    result = nock.compare(nock.batch(actual, device), expected, listed=4)
    assert not result
    assert result.mismatches == [
        ("n", 1, "2", "3"),
        ("n", 2, "null", "4"),
        ("s", 2, "'c'", "'x\\x0a'"),
        ("l", 1, "[2, 3]", "[2, null]"),
    ]
    assert repr(result).splitlines()[:2] == [
        "4 values differ",
        "  column 'n', row 1: 2, expected 3",
    ]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "uint8"])
def test_tolerances_agree_with_numpy(device, dtype):
    random = np.random.default_rng(1)
    expected = random.uniform(10, 100, 500).astype(dtype)
    actual = (expected * random.uniform(0.9, 1.1, 500)).astype(dtype)
    result = nock.compare(
        nock.column(pa.array(actual), device), pa.array(expected), rtol=0.031, atol=0.71, listed=500
    )
    close = np.isclose(actual.astype(float), expected.astype(float), rtol=0.031, atol=0.71)
    assert [row for _, row, _, _ in result.mismatches] == list(np.flatnonzero(~close))


def test_the_layout_does_not_matter():
    words = pa.array(["a", None, "a rather long string"])
    for other in (words.cast(pa.string_view()), words.dictionary_encode()):
        assert nock.compare(other, words)
    assert nock.compare(pa.array([[1], None], pa.large_list(pa.int64())), pa.array([[1], None]))


@pytest.mark.parametrize(
    ("actual", "cause"),
    [
        ({"x": [1]}, "1 rows of 1 columns with the expected 2 of 1"),
        ({"y": [1, 2]}, "called 'y', but 'x' is expected"),
        ({"x": [1.0, 2.0]}, "column 'x' cannot be compared"),
    ],
)
def test_a_different_shape_is_an_error(actual, cause):
    with pytest.raises(nock.InvalidArgument, match=cause):
        nock.compare(pa.table(actual), pa.table({"x": [1, 2]}))


def pyarrow_can_compare(kind):
    # PyArrow tells equal values apart by their codes, and version 25 crashes on runs of UUIDs.
    return "dictionary" not in kind and not ("run_end" in kind and "uuid" in kind)


@settings(max_examples=60)
@given(table=tables(), shift=st.integers(0, 2))
def test_rows_differ_exactly_where_pyarrow_says(device, table, shift):
    rows = max(table.num_rows - shift, 0)
    for column in [each for each in table.columns if pyarrow_can_compare(str(each.type))]:
        left, right = column.slice(0, rows), column.slice(table.num_rows - rows, rows)
        expected = [i for i in range(rows) if not left[i].equals(right[i])]
        found = nock.compare(nock.column(left, device), right, listed=rows).mismatches
        assert [row for _, row, _, _ in found] == expected


def test_long_values_are_shown_from_where_they_part():
    lists = [pa.array([[0.0] * 767 + [last]]) for last in (1.0, 2.0)]
    assert nock.compare(*lists).mismatches == [("", 0, "part 768 on: 1]", "2]")]
    texts = [pa.array(["x" * 200 + last]) for last in "ab"]
    assert nock.compare(*texts).mismatches == [("", 0, "byte 200 on: 'a'", "'b'")]
    with pytest.raises(nock.InvalidArgument, match=r"list<item: double>.*list<item: int64>"):
        nock.compare(lists[0], pa.array([[1]]))
