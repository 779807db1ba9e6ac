"""`schema="cudf"` gives what cuDF's device import needs, and copies nothing else."""

import random
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import nock
import nock.sim

from support.c_structs import Producer
from support.consumer import read_device
from support.random_tables import TEXT, random_array

TYPES = pa.types
MASK = pa.array([False, True, False])
FINE = {
    "numbers": pa.array([1, None, 3]),
    "flags": pa.array([True, None, False]),
    "text": pa.array(["a", "", "c"]),
    "large text": pa.array(["a", "", "c"], pa.large_string()),
    "lists": pa.array([[1, None], [], [3]]),
    "structs": pa.array([{"a": 1}, {"a": None}, {"a": 3}]),
    "codes": pa.array(["x", None, "x"]).dictionary_encode(),
}
FINE_WITH_NULLS = {
    "null text": pa.array(["a", None, "c"]),
    "null large text": pa.array(["a", None, "c"], pa.large_string()),
    "null lists": pa.array([[1, None], None, [3]]),
    "null structs": pa.StructArray.from_arrays([pa.array([None, None, 3])], ["a"], mask=MASK),
}
# Each has the reason of its copy, and what the receipt says.
UNFIT = {
    "pairs": (
        pa.array([[1, 2], None, [5, 6]], pa.list_(pa.int8(), 2)),
        "layout",
        "column 'pairs' from fixed_size_list<item: int8>[2] to list<item: int8>",
    ),
    "filled": (
        pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4], mask=MASK),
        "layout",
        "column 'filled' has nulls that are not empty",
    ),
    "hidden text": (
        pa.Array.from_buffers(
            pa.string(), 3, [pa.py_buffer(b"\5"), *pa.array(["a", "bbb", "c"]).buffers()[1:]]
        ),
        "layout",
        "column 'hidden text' has nulls that are not empty",
    ),
    "exposed": (
        pa.StructArray.from_arrays([pa.array([None, [2], [3]])], ["a"], mask=MASK),
        "layout",
        "column 'exposed.a' gets the nulls of its struct",
    ),
    "unknown": (
        pa.DictionaryArray.from_arrays(pa.array([2, 1, 0], pa.int8()), ["a", None, "c"]),
        "layout",
        "column 'unknown' has a null in its dictionary",
    ),
}


def assert_fits_cudf(array):
    kind = array.type
    assert array.offset == 0
    if TYPES.is_dictionary(kind):
        assert TYPES.is_signed_integer(kind.index_type)
        assert array.dictionary.null_count == 0
        assert_fits_cudf(array.dictionary)
    elif TYPES.is_struct(kind):
        for child in map(array.field, range(kind.num_fields)):
            assert not pc.and_(array.is_null(), child.is_valid()).true_count
            assert_fits_cudf(child)
    elif TYPES.is_list(kind):
        offsets = array.offsets.to_pylist()
        assert offsets[:1] in ([], [0])
        assert all(offsets[i] == offsets[i + 1] for i, row in enumerate(array) if not row.is_valid)
        assert_fits_cudf(array.values)
    elif kind in (pa.string(), pa.large_string()):
        offsets = memoryview(array.buffers()[1]).cast("i" if kind == pa.string() else "q")
        assert offsets[0] == 0
        assert all(offsets[i] == offsets[i + 1] for i, row in enumerate(array) if not row.is_valid)
    else:
        assert TYPES.is_primitive(kind) or TYPES.is_decimal(kind)


def assert_ready(batch, expected):
    with read_device(batch) as read:
        read.validate(full=True)
        assert read.to_pylist() == expected.to_pylist()
        for column in read.columns:
            assert_fits_cudf(column)


def addresses(column):
    def walk(array):
        below = [array.children[i] for i in range(array.n_children)]
        below += [array.dictionary] if array.dictionary else []
        return [array.buffers[: array.n_buffers], *[walk(each.contents) for each in below]]

    exported = Producer(column)
    return walk(exported.array)


def as_foreign(batch):
    return nock.batch(Producer(batch))


def test_a_table_that_needs_nothing_is_shared_without_a_wait(device):
    table = pa.table(FINE)
    source = nock.batch(table, device, copy=True)
    batch = source.to(schema="cudf", copy=False)
    assert (batch.receipt.route, batch.receipt.host_waits) == ("share", 0)
    assert addresses(batch) == addresses(source)
    assert_ready(batch, table)


@pytest.mark.parametrize("is_foreign", [False, True])
def test_data_that_has_to_be_examined_is_still_shared(device, is_foreign):
    table = pa.table({**FINE, **FINE_WITH_NULLS})
    source = nock.batch(table, device, copy=True)
    source.synchronize()
    source = as_foreign(source) if is_foreign else source
    batch = source.to(schema="cudf", copy=False)
    assert addresses(batch) == addresses(source)
    assert device == "vulkan" or batch.receipt.host_waits <= 1 + is_foreign


@pytest.mark.parametrize("name", UNFIT)
def test_only_the_column_that_needs_it_is_copied(device, name):
    column, reason, detail = UNFIT[name]
    table = pa.table({**FINE, **FINE_WITH_NULLS, name: column})
    source = nock.batch(table, device)
    with pytest.raises(nock.CopyRequired, match=re.escape(detail)):
        source.to(schema="cudf", copy=False)
    told = source.dry_run(nock.Accepts(), schema="cudf")
    assert (told.route, told.reason, told.detail) == ("copy_on_device", reason, detail)
    batch = source.offer(nock.Accepts(), schema="cudf")
    assert_ready(batch, table)
    assert batch.receipt.detail.startswith(detail)
    assert batch.to(schema="cudf").receipt.zero_copy
    if device == "vulkan":
        assert batch.receipt.reason == "no_kernel"
        return
    assert (batch.receipt.route, batch.receipt.reason) == ("copy_on_device", reason)
    for kept in table.column_names[:-1]:
        assert addresses(batch[kept]) == addresses(source[kept])


@pytest.mark.parametrize("name", UNFIT)
def test_every_way_in_applies_the_preset(device, name):
    table = pa.table({name: UNFIT[name][0]})
    twice = pa.concat_tables([table, table.slice(1)])
    assert_ready(nock.batch(table, device, schema="cudf"), table)
    assert_ready(nock.batch(table.to_batches()[0], device, schema="cudf", borrowed=True), table)
    assert_ready(nock.batch(twice, device, schema="cudf"), twice)
    assert_ready(nock.batch(twice.to_reader(), device, schema="cudf", borrowed=True), twice)
    assert_ready(nock.batch({name: twice[name]}, device, schema="cudf"), twice)
    assert_ready(nock.batch({name: nock.column(twice[name], device, schema="cudf")}), twice)
    assert_ready(nock.batch(table, device).to(schema="cudf", copy=True), table)
    assert_ready(nock.batch(table, device).to("cpu", schema="cudf"), table)


def test_a_slice_loses_its_offsets(device):
    table = pa.table({**FINE, **FINE_WITH_NULLS})
    source = nock.batch(table, device).slice(1, 2)
    with pytest.raises(nock.CopyRequired, match=r"column 'numbers' is a slice; .*; and 3 more"):
        source.to(schema="cudf", copy=False)
    batch = source.to(schema="cudf")
    assert batch.receipt.reason == ("no_kernel" if device == "vulkan" else "misaligned")
    assert_ready(batch, table.slice(1, 2))


def test_a_producers_offsets_are_made_to_start_at_zero(device):
    table = pa.table({"text": ["a", "bc", "d"], "lists": [[1], [2, 3], [4]]})
    for name in table.column_names:
        producer = Producer(nock.column(table[name], device, copy=True))
        producer.array.buffers[1] += 4
        producer.array.length -= 1
        batch = nock.batch({name: nock.column(producer)}).to(schema="cudf")
        assert f"column '{name}' has offsets that do not start at 0" in batch.receipt.detail
        assert_ready(batch, table.select([name]).slice(1))


@pytest.mark.parametrize("buffer", [0, 1])
def test_a_misaligned_buffer_is_copied(buffer):
    buffers = pa.array([1, None, 3]).buffers()
    buffers[buffer] = pa.py_buffer(b"\0" + buffers[buffer].to_pybytes())[1:]
    column = nock.column(pa.Array.from_buffers(pa.int64(), 3, buffers), schema="cudf")
    assert column.receipt.reason == "misaligned"
    assert all(address % 64 == 0 for address in addresses(column)[0])
    assert column.to_arrow().to_pylist() == [1, None, 3]


@pytest.mark.parametrize("size", [0, 1, 3])
def test_a_fixed_size_list_keeps_its_values_in_place(device, size):
    rows = 20_000
    values = pa.array(np.arange(rows * size, dtype=np.float32))
    lists = pa.Array.from_buffers(pa.list_(pa.float32(), size), rows, [None], children=[values])
    source = nock.column(lists, device)
    column = source.to(schema="cudf")
    assert addresses(column)[1] == addresses(source)[1]
    assert column.receipt.bytes_to_host == 0
    assert column.to_arrow() == pa.ListArray.from_arrays(np.arange(rows + 1) * size, values)


def test_a_loaders_unknown_category_becomes_a_null_row(device):
    schema = pa.schema([pa.field("c", pa.int64(), nullable=False)])
    source = pa.table({"c": [0, 7, 99]}, schema)
    (loaded,) = nock.load(source, device, rows=3, categories={"c": [0, 7]})
    batch = loaded.to(schema="cudf")
    assert_ready(batch, pa.table({"c": [0, 7, None]}))
    assert batch.schema.field("c").nullable
    assert batch["c"].to_arrow().dictionary.to_pylist() == [0, 7]


def test_a_dictionary_of_nulls_becomes_empty(device):
    codes = pa.DictionaryArray.from_arrays(pa.array([0, 0], pa.uint8()), pa.nulls(1, pa.string()))
    batch = nock.batch({"c": codes}, device, schema="cudf")
    assert_ready(batch, pa.table({"c": [None, None]}))
    assert batch["c"].type == pa.dictionary(pa.int16(), pa.string())


def test_a_structs_nulls_reach_every_depth_and_make_fields_nullable(device):
    inner = pa.struct([pa.field("n", pa.int8(), nullable=False), ("s", pa.string())])
    fields = [pa.field("inner", inner, nullable=False)]
    rows = pa.array([{"n": i, "s": "text"} for i in range(3)], inner)
    table = pa.table({"outer": pa.StructArray.from_arrays([rows], fields=fields, mask=MASK)})
    batch = nock.batch(table, device).to(schema="cudf")
    assert_ready(batch, table)
    result = batch["outer"].to_arrow().field("inner")
    assert result.type == pa.struct({"n": pa.int8(), "s": pa.string()})
    assert result.field("s").buffers()[2].to_pybytes() == b"texttext"


@pytest.mark.parametrize("row", [0, 32_767, 32_768, 70_000])
def test_one_exposed_row_of_a_long_struct_is_found(device, row):
    mask = np.arange(70_001) == row
    for own_nulls, is_fit in (mask, True), (np.roll(mask, 1), False):
        field = pa.array(np.arange(len(mask)), mask=own_nulls)
        table = pa.table({"s": pa.StructArray.from_arrays([field], ["a"], mask=pa.array(mask))})
        batch = nock.batch(table, device).to(schema="cudf")
        assert batch.receipt.zero_copy == is_fit
        assert_ready(batch, table)


@pytest.mark.needs("device_memory", "kernels")
@pytest.mark.parametrize("first", [0, 13])
def test_values_that_are_on_the_device_stay_off_the_link(device, first):
    picks = np.arange(30_000) % 3
    mask = pa.array(picks == 1)
    numbers = pa.array(picks)
    table = pa.table(
        {
            "pairs": UNFIT["pairs"][0].take(picks),
            "filled": pa.ListArray.from_arrays(np.arange(len(picks) + 1), numbers, mask=mask),
            "exposed": pa.StructArray.from_arrays([numbers], ["a"], mask=mask),
            "unknown": UNFIT["unknown"][0].take(picks),
        }
    )
    batch = nock.batch(table, device).slice(first).to(schema="cudf")
    assert batch.receipt.bytes_to_host + batch.receipt.bytes_to_device < 1000
    assert_ready(batch, table.slice(first))


@pytest.mark.parametrize("name", UNFIT)
def test_a_stream_promise_is_kept(name):
    table = pa.table({name: UNFIT[name][0]})
    stream = nock.sim.Stream()
    collections = nock.stats()["collections"]
    for _ in range(3):
        source = nock.batch(table, "sim", stream=stream, release="stream")
        assert_ready(source.to(schema="cudf", stream=stream, release="stream"), table)
    assert nock.stats()["collections"] == collections


def cast_to(kind):
    return lambda array: array.cast(kind)


PAIR = pa.struct([pa.field("key", pa.string(), nullable=False), ("value", pa.int64())])
# Each has some of the advice, and a function that follows it.
LACKING = [
    *[
        (pa.array([b"ab"], kind), "to string", cast_to(pa.string()))
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))
    ],
    (pa.nulls(1), "int8", cast_to(pa.int8())),
    (pa.array(np.ones(1, np.float16)), "float32", cast_to(pa.float32())),
    (pa.array([0], pa.date64()), "date32", cast_to(pa.date32())),
    (pa.array([1], pa.time32("s")), "int32", cast_to(pa.int32())),
    (pa.array([1], pa.time64("ns")), "int64", cast_to(pa.int64())),
    (pa.array([1], pa.decimal256(50)), "decimal128", cast_to(pa.decimal128(38))),
    (pa.array([{"a": 1}], pa.map_(pa.string(), pa.int64())), "structs", cast_to(pa.list_(PAIR))),
    (pc.run_end_encode(pa.array([1])), "run_end_decode", pc.run_end_decode),
    (pa.DictionaryArray.from_arrays([0], [[1]]), "decode", pa.DictionaryArray.dictionary_decode),
    (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "select", None),
    (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "select", None),
    (pa.array([bytes(16)], pa.uuid()), "select", None),
]


@pytest.mark.parametrize(
    ("array", "advice", "follow"), LACKING, ids=[str(row[0].type) for row in LACKING]
)
def test_a_type_that_cudf_lacks_is_refused_with_advice_that_works(array, advice, follow):
    batch = nock.batch({"n": pa.array([1]), "x": array})
    message = re.escape(f"column 'x' is {array.type}, which cuDF lacks; ") + f".*{advice}"
    with pytest.raises(nock.Unsupported, match=message):
        batch.to(schema="cudf")
    with pytest.raises(nock.Unsupported, match=r"column 'x\.item' is "):
        nock.batch({"x": pa.ListArray.from_arrays([0, 1], array)}, schema="cudf")
    assert batch.select(["n"]).to(schema="cudf").receipt.zero_copy
    if follow:
        nock.column(follow(array), schema="cudf")


def test_a_dictionarys_values_must_have_a_type_of_cudfs():
    with pytest.raises(nock.Unsupported, match=r"column 'x\.<dictionary>' is binary"):
        nock.batch({"x": pa.array([b"a"]).dictionary_encode()}, schema="cudf")


def test_more_rows_than_cudf_counts_are_refused():
    rows = nock.column(pa.Array.from_buffers(pa.struct([]), 2**31, [None], children=[]))
    with pytest.raises(nock.Unsupported, match="cuDF's limit; pass fewer at a time"):
        rows.to(schema="cudf")
    assert rows.slice(0, 2**31 - 2).to(schema="cudf").receipt.zero_copy


def random_type(rng, depth):
    leaves = [pa.bool_(), pa.int8(), pa.uint64(), pa.float32(), pa.date32(), *TEXT]
    leaves += [pa.timestamp("ms", "UTC"), pa.duration("s"), pa.decimal128(20), pa.decimal32(5)]
    choice = rng.randrange(7) if depth else 0
    if choice == 0:
        return rng.choice(leaves)
    if choice == 1:
        return pa.dictionary(rng.choice([pa.int8(), pa.int32(), pa.uint64()]), rng.choice(leaves))
    inner = random_type(rng, depth - 1)
    if choice == 2:
        return pa.list_(inner, rng.randint(1, 3))
    if choice <= 4:
        return rng.choice([pa.list_, pa.list_, pa.large_list, pa.list_view])(inner)
    return pa.struct({"a": inner, "b": random_type(rng, depth - 1)})


def test_any_nested_and_sliced_data_comes_out_fit(device):
    for seed in range(50):
        rng = random.Random(seed)
        rows = rng.choice([0, 1, 9, 70])
        table = pa.table({name: random_array(random_type(rng, 3), rows, rng) for name in "xy"})
        twice = pa.concat_tables([table, table])
        assert_ready(nock.batch(twice, device, schema="cudf"), twice)
        there = nock.batch(table, device)
        first, count = rng.choice([0, rng.randint(0, rows)]), rng.randint(0, rows)
        for source, expected in [
            (there, table),
            (there.slice(first, count), table.slice(first, count)),
            (as_foreign(there.slice(first, count)), table.slice(first, count)),
        ]:
            batch = source.to(schema="cudf")
            assert_ready(batch, expected)
            assert batch.to(schema="cudf").receipt.zero_copy, seed


@pytest.mark.parametrize("where", ["while uploading", "on the device"])
@pytest.mark.parametrize("peer", ["polars", "duckdb", "pyarrow"])
@pytest.mark.needs("device_memory", "kernels")
def test_the_preset_leaves_no_layout_of_a_peers_that_cudf_rejects(device, where, peer):
    table = pa.table(
        {
            "n": [1, None, 3],
            "s": ["a", "longer than twelve bytes", None],
            "l": [[1.5], [], None],
            "d": pa.array(["x", "y", "x"]).dictionary_encode(),
        }
    )
    if peer == "polars":
        source = pytest.importorskip("polars").DataFrame(table)
    elif peer == "duckdb":
        connection = pytest.importorskip("duckdb").connect()
        connection.execute("SET arrow_large_buffer_size = true")
        source = connection.sql(
            "SELECT i, 'row ' || i AS s, [i, i] AS l, 'b'::ENUM('a', 'b') AS e FROM range(3) t(i)"
        )
    else:
        codes = pa.dictionary(pa.uint8(), pa.large_string())
        kinds = [pa.int64(), pa.string_view(), pa.large_list(pa.float64()), codes]
        source = table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
    plain = nock.batch(source)
    if where == "while uploading":
        batch = plain.to(device, schema="cudf")
    else:
        batch = plain.to(device).to(schema="cudf")
        assert (batch.receipt.route, batch.receipt.reason) == ("copy_on_device", "layout")
    assert batch.schema != plain.schema
    assert_ready(batch, pa.table(plain))


def test_a_refusal_names_a_chunked_column_of_a_dict(device):
    with pytest.raises(nock.Unsupported, match="column 'blob' is binary"):
        nock.batch({"blob": pa.chunked_array([[b"a"], [b"b"]])}, device, schema="cudf")
