"""This module builds one sample column of each Arrow layout, as input for a consumer."""

import datetime
import decimal
import functools
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

ROWS = 40
COLUMN = "column"


def repeated(values: Sequence[object], kind: Any) -> Any:
    """Repeat the values and a null. The period does not divide 8, so an ignored offset shows."""
    cycle = [*values, None]
    return pa.array([cycle[row % len(cycle)] for row in range(ROWS)], kind)


@functools.cache
def samples() -> dict[str, Any]:
    numbers = [1, 2, 3, 50, 70, 110]
    words = ["a", "", "größer", "longer than a view holds inline", "bc", "and a second long one"]
    blobs = [word.encode() for word in words]
    lists = [[1], [], [2, None, 3], [4, 5], [6], [7, 8, 9, 10]]
    days = [datetime.datetime(2020, 1, 1) + datetime.timedelta(number) for number in numbers]
    amounts = [decimal.Decimal(number) / 4 for number in numbers]
    integers, strings = repeated(numbers, pa.int32()), repeated(words, pa.string())
    type_ids = pa.array([row % 2 for row in range(ROWS)], pa.int8())
    halves = pa.array([row // 2 for row in range(ROWS)], pa.int32())
    fields = pa.struct([("a", pa.int32()), ("b", pa.string())])
    records = [{"a": number, "b": word} for number, word in zip(numbers, words, strict=True)]
    return {
        "null": pa.nulls(ROWS),
        "boolean": repeated([True, False, False, True, True, True], pa.bool_()),
        "int8": repeated(numbers, pa.int8()),
        "uint16": repeated(numbers, pa.uint16()),
        "int32": integers,
        "int64": repeated(numbers, pa.int64()),
        "float64": repeated(numbers, pa.float64()),
        "timestamp": repeated(days, pa.timestamp("us")),
        "interval": repeated([(n, n, 1000 * n) for n in numbers], pa.month_day_nano_interval()),
        "decimal128": repeated(amounts, pa.decimal128(10, 2)),
        "decimal256": repeated(amounts, pa.decimal256(40, 2)),
        "fixed_binary": repeated([bytes([number] * 3) for number in numbers], pa.binary(3)),
        "binary": repeated(blobs, pa.binary()),
        "large_binary": repeated(blobs, pa.large_binary()),
        "binary_view": repeated(blobs, pa.binary_view()),
        "string": strings,
        "large_string": repeated(words, pa.large_string()),
        "string_view": repeated(words, pa.string_view()),
        "list": repeated(lists, pa.list_(pa.int32())),
        "large_list": repeated(lists, pa.large_list(pa.int32())),
        "list_view": repeated(lists, pa.list_view(pa.int32())),
        "large_list_view": repeated(lists, pa.large_list_view(pa.int32())),
        "fixed_list": repeated([[n, -n] for n in numbers], pa.list_(pa.int32(), 2)),
        "struct": repeated(records, fields),
        "map": repeated([[("k", n), ("l", None)] for n in numbers], pa.map_(pa.utf8(), pa.int32())),
        "sparse_union": pa.UnionArray.from_sparse(type_ids, [integers, strings]),
        "dense_union": pa.UnionArray.from_dense(type_ids, halves, [integers, strings]),
        "dictionary": strings.dictionary_encode(),
        "run_end": pa.RunEndEncodedArray.from_arrays(
            pa.array(range(4, ROWS + 1, 4), pa.int32()), integers.slice(0, ROWS // 4)
        ),
    }
