"""Random types and columns for the tensors' property tests."""

import random

import pyarrow as pa
from hypothesis import settings
from hypothesis import strategies as st

import nock

from support.c_structs import Producer

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda kind: pa.list_(kind, 2)]

leaves = st.sampled_from([pa.bool_(), pa.null(), *map(pa.type_for_alias, INTEGERS + FLOATS[1:])])
numbers = st.recursive(
    leaves, lambda inner: st.builds(pa.list_, inner, st.sampled_from([1, 2, 7])), max_leaves=3
)
randoms = st.integers(0, 2**32).map(random.Random)
quick = settings(max_examples=40)


def dense(value, kind, fill):
    if not pa.types.is_fixed_size_list(kind):
        return fill if value is None else value
    return [dense(each, kind.value_type, fill) for each in value or [None] * kind.list_size]


def placed(data, device, rng):
    """A slice of it on the device, as nock laid it out or as a foreign array."""
    skipped = rng.randint(0, min(len(data), 9))
    there = (nock.batch if isinstance(data, pa.RecordBatch) else nock.column)(data, device)
    there = there.slice(skipped)
    if isinstance(data, pa.Array) and rng.random() < 0.3:
        there = nock.column(Producer(there))
    return there, data.slice(skipped)
