"""Random nested PyArrow data, sliced at every level."""

import itertools
import random

import pyarrow as pa
from hypothesis import strategies as st

TEXT = [pa.string(), pa.large_string(), pa.string_view()]
BINARY = [pa.binary(), pa.large_binary(), pa.binary_view()]
FIXED = [
    pa.int8(),
    pa.uint16(),
    pa.int32(),
    pa.uint64(),
    pa.float32(),
    pa.float64(),
    pa.date32(),
    pa.time64("us"),
    pa.timestamp("ms", "UTC"),
    pa.duration("s"),
    pa.decimal128(20, 3),
    pa.decimal256(50, 0),
]
LEAVES = [pa.null(), pa.bool_(), pa.binary(3), pa.uuid(), *TEXT, *BINARY, *FIXED]
LISTS = {
    pa.ListType: pa.ListArray,
    pa.LargeListType: pa.LargeListArray,
    pa.ListViewType: pa.ListViewArray,
    pa.LargeListViewType: pa.LargeListViewArray,
}


def _fields(children):
    return [pa.field(f"f{i}", child) for i, child in enumerate(children)]


def _nest(inner):
    several = st.lists(inner, min_size=1, max_size=3).map(_fields)
    codes = st.sampled_from([pa.int8(), pa.uint8(), pa.int32(), pa.uint64()])
    plain = inner.filter(lambda t: not pa.types.is_run_end_encoded(t))
    return st.one_of(
        *[inner.map(kind) for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)],
        st.builds(pa.list_, inner, st.integers(1, 3)),
        st.builds(pa.map_, st.just(pa.string()), inner),
        several.map(pa.struct),
        several.map(lambda fields: pa.sparse_union(fields, [9, 2, 127][: len(fields)])),
        several.map(lambda fields: pa.dense_union(fields, [0, 7, 3][: len(fields)])),
        st.builds(pa.run_end_encoded, st.sampled_from([pa.int16(), pa.int64()]), plain),
        st.builds(pa.dictionary, codes, inner.filter(_can_be_dictionary_values)),
    )


def _can_be_dictionary_values(kind):
    return not pa.types.is_dictionary(kind) and not isinstance(kind, pa.BaseExtensionType)


types = st.recursive(st.sampled_from(LEAVES), _nest, max_leaves=5)


def random_array(kind, length, rng):
    skipped = rng.choice([0, rng.randrange(11)])
    return _build(kind, skipped + length + rng.randrange(3), rng).slice(skipped, length)


def _leaf_value(kind, rng):
    if kind in TEXT or kind in BINARY:
        return "".join(rng.choices("ab\u00e9\u20ac", k=rng.choice([0, 2, 5, 20])))
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    return rng.random() < 0.5 if kind == pa.bool_() else rng.randrange(100)


def _rising(count, least_step, rng):
    return list(itertools.accumulate(rng.randint(least_step, 3) for _ in range(count)))


def _union(kind, length, rng):
    chosen = [rng.randrange(kind.num_fields) for _ in range(length)]
    ids = pa.array([kind.type_codes[child] for child in chosen], pa.int8()).buffers()[1]
    buffers = [None, ids]
    if kind.mode == "dense":
        offsets = [chosen[:row].count(child) for row, child in enumerate(chosen)]
        buffers.append(pa.array(offsets, pa.int32()).buffers()[1])
    children = [random_array(field.type, length, rng) for field in kind]
    return pa.Array.from_buffers(kind, length, buffers, children=children)


def _build(kind, length, rng):
    null_share = rng.choice([0, 0.3])
    nulls = [rng.random() < null_share for _ in range(length)]
    mask = pa.array(nulls, pa.bool_())
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(_build(kind.storage_type, length, rng))
    if kind == pa.null():
        return pa.nulls(length)
    if pa.types.is_union(kind):
        return _union(kind, length, rng)
    if pa.types.is_dictionary(kind):
        codes = pa.array([None if null else rng.randrange(4) for null in nulls], kind.index_type)
        return pa.DictionaryArray.from_arrays(codes, random_array(kind.value_type, 4, rng))
    if pa.types.is_run_end_encoded(kind):
        ends = pa.array(_rising(length, 1, rng), kind.run_end_type)
        values = random_array(kind.value_type, length, rng)
        return pa.RunEndEncodedArray.from_arrays(ends, values).slice(0, length)
    if pa.types.is_struct(kind):
        children = [random_array(field.type, length, rng) for field in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=mask)
    if pa.types.is_fixed_size_list(kind):
        values = random_array(kind.value_type, length * kind.list_size, rng)
        return pa.FixedSizeListArray.from_arrays(values, type=kind, mask=mask)
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        values = random_array(kind.value_type, 8, rng)
        offsets, sizes = ([rng.randrange(5) for _ in nulls] for _ in range(2))
        return LISTS[type(kind)].from_arrays(offsets, sizes, values, type=kind, mask=mask)
    offsets = _rising(length + 1, 0, rng)
    if pa.types.is_map(kind):
        keys = pa.array([f"k{i}" for i in range(offsets[-1])], pa.string())
        items = random_array(kind.item_type, offsets[-1], rng)
        return pa.MapArray.from_arrays(offsets, keys, items, type=kind, mask=mask)
    if type(kind) in LISTS:
        values = random_array(kind.value_type, offsets[-1], rng)
        return LISTS[type(kind)].from_arrays(offsets, values, type=kind, mask=mask)
    return pa.array([None if null else _leaf_value(kind, rng) for null in nulls], kind)


@st.composite
def tables(draw):
    """Columns whose chunks end at different rows."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    rows = draw(st.integers(0, 30))
    columns = []
    for kind in draw(st.lists(types, min_size=1, max_size=3)):
        cuts = sorted(rng.choices(range(rows + 1), k=rng.randrange(3)))
        bounds = itertools.pairwise([0, *cuts, rows])
        columns.append(pa.chunked_array([random_array(kind, b - a, rng) for a, b in bounds], kind))
    return pa.table(columns, names=[f"c{i}" for i in range(len(columns))], metadata={"by": "seed"})
