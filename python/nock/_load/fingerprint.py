"""A fingerprint tells whether a stored state is of this source. It is part of the stored format.

It leaves out paths and times, so that data may move to another folder or machine.
"""

import hashlib
import json
from collections.abc import Sequence

import pyarrow as pa

from nock import _core
from nock._load.sources import Source


def is_plain(kind: pa.DataType) -> bool:
    """Return whether the values are the same in Python whichever libraries are installed."""
    types = pa.types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return is_plain(kind.value_type)
    texts = (pa.string(), pa.large_string(), pa.string_view())
    return types.is_integer(kind) or kind in (pa.bool_(), pa.float32(), pa.float64(), *texts)


def fingerprint(source: Source, sizes: Sequence[int]) -> str:
    """Return a digest of the columns' names, the fragments' sizes and the first row."""
    values = []
    if (first := source.first_rows(1)) is not None:
        batch = pa.record_batch(_core.batch(first, "cpu"))
        values = [column[0].as_py() for column in batch.columns if is_plain(column.type)]
    described = json.dumps([source.schema.names, list(sizes), values])
    return hashlib.sha256(described.encode()).hexdigest()[:32]
