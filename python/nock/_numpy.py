"""This module gives `numpy.asarray` a column's values."""

from typing import Any

from nock._core import Column
from nock._errors import CopyRequired, InvalidArgument

# A float64 holds every integer up to this size.
EXACT_IN_FLOAT = 2**53


def is_tensor(array: Any) -> bool:
    """Return whether the rows are fixed-size lists of numbers or booleans, without any null."""
    import pyarrow as pa

    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if not pa.types.is_fixed_size_list(array.type) or array.null_count:
        return False
    values = array.flatten()
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    if any(is_kind(values.type) for is_kind in kinds):
        return not values.null_count
    return is_tensor(values)


def as_numpy(column: Column, dtype: Any, copy: bool | None) -> Any:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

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
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.null_count and dtype is not None and np.dtype(dtype).kind in "biu":
        raise InvalidArgument(
            f"column {column.name!r} has nulls, which {np.dtype(dtype)} cannot hold; "
            "fill them first, with column.to_arrow().fill_null(value)"
        )
    if array.null_count and pa.types.is_integer(array.type):
        # PyArrow gives floats with NaN, which would round large integers such as ids.
        extremes = pc.min_max(array).as_py().values()
        if any(abs(each or 0) > EXACT_IN_FLOAT for each in extremes):
            return np.asarray(np.array(array.to_pylist(), object), dtype)
    return np.asarray(array.to_numpy(zero_copy_only=False), dtype, copy=copy)
