"""These are targets for `nock check`, which test pylibcudf as a producer and as a consumer.

nock check examples.check_cudf:whole
nock check examples.check_cudf:sliced
nock check --consumer --device cuda examples.check_cudf:consume
"""

import decimal
from collections.abc import Callable

import pyarrow as pa
import pylibcudf as plc

ROWS, START, STOP = 1000, 13, 513


def host_table() -> pa.Table:
    """Nulls come every fifth row, so that 500 rows have the same null count at any offset."""

    def with_nulls(value_of: Callable[[int], object]) -> pa.Array:
        return pa.array([None if row % 5 == 4 else value_of(row) for row in range(ROWS)])

    return pa.table(
        {
            "id": pa.array(range(ROWS)),
            "time": pa.array(range(ROWS), pa.timestamp("ms", "Europe/Paris")),
            "number": with_nulls(int),
            "flag": with_nulls(lambda row: row % 3 == 0),
            "price": with_nulls(lambda row: decimal.Decimal(row) / 4),
            "word": with_nulls(lambda row: f"w{row}"),
            "list": with_nulls(lambda row: [row] * (row % 4)),
            "point": pa.array([{"x": row, "y": -row} for row in range(ROWS)]),
        }
    )


def whole() -> tuple[plc.Table, pa.Table]:
    """A producer returns its data, and then the values that the data should hold."""
    expected = host_table()
    return plc.Table.from_arrow(expected), expected


def sliced() -> tuple[plc.Table, pa.Table]:
    table, expected = whole()
    return plc.copying.slice(table, [START, STOP])[0], expected[START:STOP]


def consume(batch: object) -> plc.Table:
    return plc.Table.from_arrow(batch)
