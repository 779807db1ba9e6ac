"""This module spells one Arrow value for a table's cell, and reads only the start of a long one."""

import itertools
from collections.abc import Iterable

import pyarrow as pa

SHOWN_ITEMS = 4
SHOWN_BYTES = 128
WRAPPERS = pa.ExtensionScalar, pa.DictionaryScalar, pa.UnionScalar, pa.RunEndEncodedScalar


def value_text(value: pa.Scalar | None) -> str:
    """Text is put in quotes, which tells it from a null or a number."""
    if value is None or not value.is_valid:
        return "null"
    if isinstance(value, WRAPPERS):
        return value_text(value.value)
    if isinstance(value, pa.MapScalar):
        keys, items = value.values.slice(0, SHOWN_ITEMS + 1).flatten()
        return joined("{}", map("{}: {}".format, map(value_text, keys), map(value_text, items)))
    if isinstance(value, pa.ListScalar):
        return joined("[]", map(value_text, value.values))
    if isinstance(value, pa.StructScalar):
        fields = enumerate(value.type)
        return joined("{}", (f"{field.name}: {value_text(value[at])}" for at, field in fields))
    if isinstance(value, pa.BinaryScalar):
        start = bytes(memoryview(value.as_buffer())[:SHOWN_BYTES])
        return repr(start.decode(errors="ignore") if isinstance(value, pa.StringScalar) else start)
    if pa.types.is_duration(value.type):
        return f"{value.value} {value.type.unit}"
    if pa.types.is_interval(value.type):
        return "{} months, {} days, {} ns".format(*value.as_py())
    if pa.types.is_float16(value.type):
        return f"{float(value.as_py()):.4g}"
    # Python's own types would lose nanoseconds, and show false digits of a float32.
    return str(value.cast(pa.string()))


def joined(brackets: str, items: Iterable[str]) -> str:
    shown = list(itertools.islice(items, SHOWN_ITEMS + 1))
    if len(shown) > SHOWN_ITEMS:
        shown[-1] = "..."
    return brackets[0] + ", ".join(shown) + brackets[1]
