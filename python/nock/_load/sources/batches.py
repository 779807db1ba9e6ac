"""This module reads batches out of Arrow data, data frames and dicts of arrays."""

import sys
import warnings
from collections.abc import Mapping, Sized
from typing import Any, TypeVar

import pyarrow as pa

from nock import _core
from nock._errors import InvalidArgument, InvalidArray
from nock._load.fragments import Batches
from nock._load.schemas import no_such_column
from nock._load.selection import Selection, dotted_splits

Name = TypeVar("Name")
ROWS_ADVICE = "nock loads batches, so gather rows with pyarrow.Table.from_pylist(list(rows))"


def is_a(data: object, module: str, name: str) -> bool:
    """Test for a class of a library without importing it."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(data, kind)


def is_path(data: object) -> bool:
    return isinstance(data, str | bytes) or hasattr(data, "__fspath__")


def is_arrow_stream(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_device_stream__")


def needed(labels: list[Name], selection: Selection, others: list[str] | None = None) -> list[Name]:
    """Return the labels of the columns to convert, since the rest may have no Arrow type."""
    names = [*map(str, labels), *(others or ())]
    present = {*names, *selection.fields}
    for name in selection.columns or ():
        if name not in present and not any(head in present for head, _ in dotted_splits(name)):
            raise no_such_column("the source", name, names)
    # Without any column, the number of rows would be lost.
    return [label for label in labels if selection.needs(str(label))] or labels[: not others]


def require_batch(item: object) -> None:
    """Refuse a dict that can only be one row, before any of its values is taken for a column."""
    if not isinstance(item, Mapping):
        return
    lengths = {}
    for name, values in item.items():
        is_scalar = isinstance(values, str | bytes | int | float | pa.Scalar | None)
        if is_scalar or getattr(values, "ndim", None) == 0:
            raise InvalidArgument(
                f"the source gives rows, since {name!r} is one value; {ROWS_ADVICE}"
            )
        if isinstance(values, Sized) and not isinstance(values, Mapping):
            lengths[len(values)] = name
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {size:,}" for size, name in list(lengths.items())[:2])
        raise InvalidArgument(
            f"the columns of a batch differ in their numbers of rows: {sizes}; {ROWS_ADVICE}"
        )


def hugging_face_method(data: object) -> str | None:
    """Return the name of the Hugging Face function that made a generator, if one did."""
    frame = getattr(data, "gi_frame", None)
    is_theirs = frame and frame.f_globals.get("__package__") == "datasets"
    return str(frame.f_code.co_name) if frame and is_theirs else None


def may_be_row(item: object) -> bool:
    """Return whether a batch looks exactly like one row whose values are lists."""
    values = item.values() if isinstance(item, Mapping) else ()
    return bool(values) and all(isinstance(each, list) for each in values)


def warn_of_rows() -> None:
    warnings.warn(
        "the source gives dicts of lists, and nock takes each for a batch with a row for each "
        "element. If each is one row, load pyarrow.Table.from_pylist(list(rows)). If each is a "
        "batch, give pyarrow.record_batch(each) instead, which silences this warning",
        stacklevel=1,
    )


def column_of(name: str, values: Any) -> Any:
    if _core.is_cudf(values):
        return values
    is_text = getattr(getattr(values, "dtype", None), "kind", "f") in "OUSTMm"
    try:
        return pa.array(values) if isinstance(values, list) or is_text else values
    except pa.ArrowException as error:
        raise InvalidArray(f"column {name!r} has no Arrow type: {error}") from error


def table_of_pandas(frame: Any, selection: Selection) -> pa.Table:
    levels = [
        f"__index_level_{at}__" if name is None or name in frame.columns else str(name)
        for at, name in enumerate(frame.index.names)
    ]
    wanted = set(needed(list(frame.columns), selection, levels))
    chosen = frame.loc[:, [label in wanted for label in frame.columns]]
    has_index = any(map(selection.names, levels)) or not wanted
    try:
        return pa.Table.from_pandas(chosen, preserve_index=has_index)
    except pa.ArrowException as error:
        cause = "; ".join(map(str, reversed(error.args)))
        raise InvalidArray(f"{cause}; pass columns= without it") from error


def reader_of_polars(frame: Any) -> pa.RecordBatchReader:
    try:
        return pa.RecordBatchReader.from_stream(frame)
    except pa.ArrowInvalid as error:
        if frame.width > 1:
            for column in frame:
                reader_of_polars(column.to_frame())
        raise InvalidArray(
            f"column {frame.columns[0]!r} is {frame.dtypes[0]}, which is no Arrow type; "
            "cast it, or pass columns= without it"
        ) from error


def opened(data: Any, selection: Selection, is_lent: bool = False) -> tuple[pa.Schema, Batches]:
    """Return the schema and the batches of Arrow data or a dict, on whichever device they are.

    If the data `is_lent`, its tensors are copied, since their producer may reuse them.
    """
    if is_a(data, "pandas", "DataFrame"):
        data = table_of_pandas(data, selection).to_reader()
    elif is_a(data, "polars", "DataFrame"):
        data = reader_of_polars(data[:, needed(data.columns, selection)])
    if isinstance(data, pa.RecordBatchReader):
        return data.schema, data
    if isinstance(data, pa.RecordBatch) and data.is_cpu:
        return data.schema, [data]
    if isinstance(data, Mapping):
        columns = {name: column_of(name, data[name]) for name in needed(list(data), selection)}
        data = _core.batch(columns, copy=is_lent or None)
        if is_lent:
            data.synchronize()
    if hasattr(data, "__arrow_c_device_array__") or _core.is_cudf(data):
        batch = _core.batch(data)
        return batch.schema, [batch]
    if hasattr(data, "__arrow_c_device_stream__"):
        stream = _core.read_device_stream(data)
        return pa.schema(stream), iter(stream.next, None)
    if hasattr(data, "__arrow_c_stream__"):
        return opened(pa.RecordBatchReader.from_stream(data), selection)
    if hasattr(data, "__arrow_c_array__"):
        return opened(pa.record_batch(data), selection)
    if is_path(data):
        raise TypeError("paths must come in a list, which has an order: pass sorted(paths)")
    raise TypeError(f"a batch must be Arrow data or a dict of arrays, not {type(data).__name__}")
