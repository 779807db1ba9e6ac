"""This module exports cuDF's tables, columns, frames and series, with their names and values."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pylibcudf as plc
from cuda.bindings.runtime import cudaStream_t

from nock._errors import CopyRequired
from nock._labels import OtherValuesError, Retyped, labelled


class Part(NamedTuple):
    """One column, with what cuDF knows about it but does not export."""

    name: str
    column: plc.Column
    dtype: Any = None
    field_names: Mapping[str, Any] = {}


class Export(NamedTuple):
    capsules: tuple[object, object]
    why_copied: str
    copied_bytes: int


class OwningTable(plc.Table):  # type: ignore[misc]
    """Unlike its base, this class takes attributes, which live as long as its export."""


class OwningColumn(plc.Column):  # type: ignore[misc]
    """This does the same for a column."""


def is_sliced(column: plc.Column) -> bool:
    return bool(column.offset()) or any(map(is_sliced, column.children()))


def part_of(series: Any, name: object) -> Part:
    return Part("" if name is None else str(name), series.to_pylibcudf()[0], series.dtype)


def parts_of_frame(frame: Any) -> tuple[list[Part], Mapping[bytes, bytes] | None]:
    """Return the columns and then any index that is not a range, as `to_arrow` has them."""
    import cudf
    import pandas as pd

    parts = [part_of(frame[name], name) for name in frame.columns]
    if isinstance(index := frame.index, cudf.RangeIndex):
        return parts, None
    if is_nested := isinstance(index, cudf.MultiIndex):
        index = index.set_names(list(range(index.nlevels)))
    own = len(parts)
    for level, name in enumerate(frame.index.names):
        name = str((level if is_nested else "index") if name is None else name)
        if any(part.name == name for part in parts):
            name = f"__index_level_{level}__"
        parts.append(part_of(index.get_level_values(level) if is_nested else index, name))
    names = [part.name for part in parts[own:]]
    # This metadata keeps the index out of `to_matrix`, as for a pandas frame.
    return parts, pa.Schema.from_pandas(pd.DataFrame(columns=names).set_index(names)).metadata


def parts_of_table(table: Any) -> tuple[list[Part], Mapping[bytes, bytes] | None]:
    if isinstance(table, plc.Table):
        return [Part(str(at), column) for at, column in enumerate(table.columns())], None
    if isinstance(table, plc.io.TableWithMetadata):
        below, named = table.child_names, zip(table.column_names(), table.columns, strict=True)
        return [Part(name, column, None, below[name]) for name, column in named], None
    return parts_of_frame(table)


def with_categories(codes: plc.Column, dtype: Any) -> plc.Column:
    """Return a categorical series' codes as a dictionary column, and any other column as it is."""
    if (categories := getattr(dtype, "categories", None)) is None:
        return codes
    values = categories.to_pylibcudf()[0]
    # cuDF exports an empty dictionary column with int64 values, whatever its own are.
    if not codes.size():
        return plc.copying.empty_like(values)
    children = [codes.with_mask(None, 0), values.copy() if is_sliced(values) else values]
    kind = plc.DataType(plc.TypeId.DICTIONARY32)
    return plc.Column(kind, codes.size(), None, codes.null_mask(), codes.null_count(), 0, children)


def with_names(kind: pa.DataType, names: Mapping[str, Any]) -> pa.DataType:
    """Return the type with nullable fields, which are named by position unless `names` has them."""
    if pa.types.is_list(kind):
        # The names of a list are those of its offsets and its values.
        return pa.list_(with_names(kind.value_type, [{}, *names.values()][-1]))
    if not pa.types.is_struct(kind):
        return kind
    if len(names) != len(kind):
        names = {str(at): {} for at in range(len(kind))}
    named = zip(kind, names.items(), strict=True)
    return pa.struct({name: with_names(field.type, below) for field, (name, below) in named})


def with_dtype(kind: pa.DataType, dtype: Any) -> pa.DataType:
    """Return the type with the field names, time zones and precisions of a series' `dtype`."""
    if (categories := getattr(dtype, "categories", None)) is not None:
        if not pa.types.is_dictionary(kind):
            return with_dtype(kind, categories.dtype)
        values = with_dtype(kind.value_type, categories.dtype)
        return pa.dictionary(kind.index_type, values, bool(dtype.ordered))
    if getattr(dtype, "tz", None) is not None:
        return pa.timestamp(kind.unit, pa.lib.tzinfo_to_string(dtype.tz))
    meant = (
        dtype.to_arrow() if hasattr(dtype, "to_arrow") else getattr(dtype, "pyarrow_dtype", kind)
    )
    # cuDF stores a few of pandas' types as others, such as nulls as strings.
    with contextlib.suppress(OtherValuesError):
        return labelled(kind, meant)
    return kind


def fields_of(parts: Iterable[Part], exported: Iterable[pa.Field]) -> list[pa.Field]:
    return [
        pa.field(part.name, with_dtype(with_names(field.type, part.field_names), part.dtype))
        for part, field in zip(parts, exported, strict=True)
    ]


def exported(source: Any, stream: int | None, may_copy: bool) -> Export:
    """Export any of cuDF's objects. It is ready after the work on `stream` and on cuDF's own."""
    if stream is not None:
        plc.experimental.join_streams([cudaStream_t(stream)], plc.utils.CUDF_DEFAULT_STREAM)
    is_column = isinstance(source, plc.Column) or hasattr(type(source), "dtype")
    if hasattr(source, "to_pylibcudf"):
        # While this copy lives, cuDF copies the memory before it writes to the source.
        source = source.copy(deep=False)
    if is_column:
        part = Part("", source) if isinstance(source, plc.Column) else part_of(source, source.name)
        parts, metadata = [part], None
    else:
        parts, metadata = parts_of_table(source)

    sliced = [at for at, part in enumerate(parts) if is_sliced(part.column)]
    why = ""
    if sliced:
        others = f" and {len(sliced) - 1} more" if len(sliced) > 1 else ""
        why = f"cuDF exports a slice wrongly, so it copies column {parts[sliced[0]].name!r}{others}"
        if not may_copy:
            refusal = CopyRequired(f"a copy is needed (misaligned: {why}), but it was ruled out")
            refusal.reason = "misaligned"
            raise refusal
    for at in sliced:
        parts[at] = parts[at]._replace(column=parts[at].column.copy())

    columns = [with_categories(part.column, part.dtype) for part in parts]
    if is_column:
        it = columns[0]
        owner = OwningColumn(
            it.type(), it.size(), it.data(), it.null_mask(), it.null_count(), 0, it.children()
        )
    else:
        owner = OwningTable(columns)
    owner.source = source if len(sliced) < len(parts) else None
    producer = Retyped(owner)
    if is_column:
        producer.field = fields_of(parts, [producer.field])[0]
    else:
        kind = pa.struct(fields_of(parts, producer.field.type))
        producer.field = pa.field("", kind, nullable=False, metadata=metadata)
    copied = sum(parts[at].column.device_buffer_size() for at in sliced)
    return Export(producer.__arrow_c_device_array__(), why, copied)
