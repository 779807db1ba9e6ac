"""`nock.Vocabulary`, and the conversion of the `categories` that `nock.load` is given."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from nock import _core
from nock._errors import InvalidArgument


def as_column(values: Any, subject: str) -> _core.Column:
    import pyarrow as pa

    if isinstance(values, set | frozenset | str):
        raise TypeError(
            f"{subject} must be in an order, so pass a list and not a {type(values).__name__}"
        )
    is_arrow = _core.is_cudf(values) or any(
        hasattr(values, f"__arrow_c_{kind}__") for kind in ("array", "stream", "device_array")
    )
    if not is_arrow and not isinstance(values, Iterable):
        raise TypeError(f"{subject} must be a sequence, not {type(values).__name__}")
    try:
        column = _core.column(values if is_arrow else pa.array(values))
    except pa.ArrowException as error:
        raise InvalidArgument(f"{subject} must be of one type: {error}") from error
    except OverflowError as error:
        raise InvalidArgument(f"{subject} must fit int64, or be an array of uint64") from error
    # The distinct values of a pandas or Polars categorical are a dictionary column themselves.
    if column.dictionary is None or column.null_count:
        return column
    return column.dictionary.take(column.codes())


class Vocabulary(_core.VocabularyBase):
    """A table that gives strings, binaries or integers their int32 codes.

    Pass it to `Column.encode` or `nock.load`. Make it once, not for each batch. It is copied to
    each device that uses it, and stays there as long as this object lives.
    """

    def __init__(self, values: Any) -> None:
        """Copy `values`, which is a sequence, an Arrow array or a mapping.

        In a sequence or an array, a value's code is its position. A mapping gives each value's
        code. Any other value gets the code `unknown`.

        Raises `InvalidArgument` if the values repeat, have nulls or are of mixed types. Raises
        `TypeError` for a set, which has no order.
        """
        import pyarrow as pa

        ids = None
        if isinstance(values, Mapping):
            self._given = dict(values)
            ids = as_column(list(values.values()), "a vocabulary's ids")
            values = list(values)
        column = as_column(values, "a vocabulary's values")
        super().__init__(column, ids)
        if ids is None:
            self._given = pa.concat_arrays([pa.array(column.to("cpu"))])

    def __reduce__(self) -> tuple[object, ...]:
        return Vocabulary, (self._given,)

    def __repr__(self) -> str:
        return f"<nock.Vocabulary: unknown values get {self.unknown}>"


Encoder = Vocabulary | _core.Hash


def as_categories(name: str, given: Any) -> Encoder | _core.Column:
    """Return an encoder, which gives plain codes, or the values of a dictionary column."""
    if isinstance(given, Encoder):
        return given
    if isinstance(given, Mapping):
        if not all(isinstance(code, numbers.Integral) for code in given.values()):
            given = list(given)  # People use dict.fromkeys as an ordered set.
        elif sorted(given.values()) == list(range(len(given))):
            given = sorted(given, key=given.__getitem__)
        else:
            return Vocabulary(given)
    if isinstance(given, int | type):
        raise TypeError(
            f"the categories of {name!r} must be a sequence, not {type(given).__name__}; "
            "for a number of buckets, pass nock.Hash(buckets)"
        )
    return as_column(given, f"the categories of {name!r}")
