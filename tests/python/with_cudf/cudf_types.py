"""A column with nulls for each type that cuDF has."""

import decimal

import pyarrow as pa

ROWS = 600


def column(kind, value_of=int):
    return pa.array([None if row % 7 == 3 else value_of(row) for row in range(ROWS)], kind)


def price(row):
    return decimal.Decimal(row) / 4


def point(row):
    return {"x": row if row % 2 else None, "tags": [f"t{row}"] * (row % 3)}


POINT = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})
NUMBERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
UNITS = ["s", "ms", "us", "ns"]
COLUMNS = {
    **{name: column(name, lambda row: row % 100) for name in [*NUMBERS, "float32", "float64"]},
    **{f"timestamp_{unit}": column(pa.timestamp(unit)) for unit in UNITS},
    **{f"duration_{unit}": column(pa.duration(unit)) for unit in UNITS},
    "bool": column(pa.bool_(), lambda row: row % 3 == 0),
    "date32": column(pa.date32()),
    "decimal32": column(pa.decimal32(9, 2), price),
    "decimal64": column(pa.decimal64(18, 2), price),
    "decimal128": column(pa.decimal128(38, 2), price),
    "string": column(pa.string(), lambda row: "é" * (row % 5) + str(row)),
    "large_string": column(pa.large_string(), str),
    "list": column(pa.list_(pa.int64()), lambda row: [row, None][: row % 3]),
    "list_of_bool": column(pa.list_(pa.bool_()), lambda row: [row % 2 == 0] * (row % 4)),
    "list_of_list": column(pa.list_(pa.list_(pa.int16())), lambda row: [[row], None, []]),
    "struct": column(POINT, point),
    "list_of_struct": column(pa.list_(POINT), lambda row: [point(row)] * (row % 3)),
    "dictionary": column(pa.string(), lambda row: f"k{row * 7 % 11}").dictionary_encode(),
}
CUTS = {"whole": (0, ROWS), "sliced": (13, 513), "start": (0, 100), "empty": (40, 40)}


def values(array):
    """Return the values without the names of fields, which pylibcudf does not keep."""

    def bare(value):
        if isinstance(value, dict | list):
            return list(map(bare, value.values() if isinstance(value, dict) else value))
        return value

    return bare(array.to_pylist())
