"""This module gives `numpy.asarray` a column's values."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nock._core import Column
from nock._errors import CopyRequired, InvalidArgument

# A float64 holds every integer up to this size.
EXACT_IN_FLOAT = 2**53


def is_tensor(array: Any) -> bool:
    """Return whether the rows are fixed-size lists of numbers or booleans, without any null."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if not pa.types.is_fixed_size_list(array.type) or array.null_count:
        return False
    values = array.flatten()
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    if any(is_kind(values.type) for is_kind in kinds):
        return not values.null_count
    return is_tensor(values)


def decoded(array: Any) -> Any:
    """Return the plain values of an extension, dictionary or run-end array."""
    if isinstance(array, pa.ExtensionArray):
        return decoded(array.storage)
    if pa.types.is_dictionary(array.type):
        return decoded(array.dictionary_decode())
    if pa.types.is_run_end_encoded(array.type):
        return decoded(pc.run_end_decode(array))
    return array


def levels(array: Any) -> Iterator[Any]:
    """Yield an array, and those in its structs and lists at any depth."""
    yield (array := decoded(array))
    if pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from levels(field)
    elif hasattr(array, "values"):
        yield from levels(array.values)


def has_large_integers(array: Any) -> bool:
    extremes = pc.min_max(array).as_py().values() if pa.types.is_integer(array.type) else ()
    return any(abs(each or 0) > EXACT_IN_FLOAT for each in extremes)


def as_numpy(column: Column, dtype: Any, copy: bool | None) -> Any:
    import numpy as np

    when = False if copy is False else None
    on_host = column.to("cpu", copy=when)
    array = pa.array(on_host)
    if is_tensor(array):
        return np.asarray(np.from_dlpack(on_host.to_tensor(copy=when)), dtype, copy=copy)
    if copy is False:
        try:
            return np.asarray(array.to_numpy(zero_copy_only=True), dtype, copy=False)
        except pa.ArrowInvalid as error:
            refusal = CopyRequired(f"NumPy cannot read column {column.name!r} in place: {error}")
            refusal.reason = "converted"
            raise refusal from None
    array = decoded(array)
    # NumPy would cast NaN to an arbitrary integer, and a missing time to the least one.
    lossy = "biufc" if pa.types.is_temporal(array.type) else "biu"
    if array.null_count and dtype is not None and np.dtype(dtype).kind in lossy:
        raise InvalidArgument(
            f"column {column.name!r} has nulls, which {np.dtype(dtype)} cannot hold; "
            "fill them first, with column.to_arrow().fill_null(value)"
        )
    # With a null at any level, PyArrow gives floats, which would round large integers such as ids.
    parts = list(levels(array))
    if any(part.null_count for part in parts) and any(map(has_large_integers, parts)):
        return np.asarray(np.fromiter(array.to_pylist(), object, len(array)), dtype)
    return np.asarray(array.to_numpy(zero_copy_only=False), dtype, copy=copy)
