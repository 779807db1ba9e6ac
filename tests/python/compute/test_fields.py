"""Fields of structs by path, and the names of columns and types."""

import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.c_structs import address_of
from support.consumer import assert_device_holds
from support.random_tables import random_array, types
from support.stalls import stalled_upload

USERS = pa.array([{"age": 30, "home": {"zip": "a"}}, {"age": None, "home": None}, None])


def values(column):
    array = column.to_arrow()
    array.validate(full=True)
    return array.to_pylist()


def has_validity(kind):
    return not pa.types.is_union(kind) and not pa.types.is_run_end_encoded(kind)


@settings(max_examples=60)
@given(
    kind=types.filter(has_validity),
    skipped=st.sampled_from([0, 3, 8, 515]),
    rows=st.integers(0, 40),
    seed=st.integers(0, 99),
)
def test_a_field_of_any_slice_is_null_where_a_parent_is(device, kind, skipped, rows, seed):
    nested = pa.struct({"other": pa.int8(), "b": pa.struct({"c": kind})})
    array = random_array(nested, skipped + rows, random.Random(seed))
    expected = [((row or {}).get("b") or {}).get("c") for row in array[skipped:].to_pylist()]
    batch = nock.batch({"a": array}, device).slice(skipped)
    for column in batch["a.b.c"], batch["a"]["b.c"], batch["a"]["b"]["c"]:
        assert (column.type, column.device) == (kind, batch.device)
        assert values(column) == expected
        assert column.null_count == column.to_arrow().null_count


def test_a_long_field_reaches_any_consumer(device):
    rng = np.random.default_rng(0)
    ages = pa.array(np.arange(70_000), mask=rng.random(70_000) < 0.3)
    users = pa.StructArray.from_arrays([ages], ["age"], mask=pa.array(rng.random(70_000) < 0.3))
    chosen = nock.batch({"user": users}, device).slice(1027).select(["user.age"])
    assert_device_holds(chosen, pa.table({"user.age": users.flatten()[0][1027:]}))


@pytest.mark.needs("kernels")
def test_a_field_is_a_view_unless_a_parent_has_nulls(device):
    batch = nock.batch({"user": USERS}, device)
    view = batch.slice(0, 2)["user.age"]
    assert (view.name, view.receipt.zero_copy, values(view)) == ("user.age", True, [30, None])
    masked = batch["user.age"]
    assert (masked.receipt.zero_copy, masked.receipt.reason) == (False, "converted")
    assert masked.receipt.detail == "column 'user.age' gets the nulls of its parents"
    assert masked.receipt.bytes_to_host == masked.receipt.host_waits == 0
    assert address_of(masked) == address_of(view)
    assert batch.select(["user", "user.age"]).receipt.reason == "converted"
    assert batch["user"]["age"].name == "age"


@pytest.mark.needs("streams")
def test_a_field_follows_pending_work(device):
    _, stall = stalled_upload(pa.array([1, 2, 3]), device)
    valid = pa.StructArray.from_arrays(
        [pa.array([1, 2, 3])], ["n"], mask=pa.array([0, 1, 0]).cast("bool")
    )
    users = nock.column(valid, device + "_host").to(device, stream=stall.stream)
    numbers = users["n"]
    stall.resume()
    assert values(numbers) == [1, None, 3]


def test_a_required_field_of_a_nullable_struct_is_nullable():
    kind = pa.struct([pa.field("n", pa.int8(), nullable=False)])
    chosen = nock.batch({"s": pa.array([{"n": 1}, None], kind)}).select(["s.n"])
    assert chosen.to_arrow() == pa.record_batch({"s.n": pa.array([1, None], pa.int8())})


def test_a_name_with_a_dot_wins_at_each_level():
    inner = pa.array([{"b": {"c": 1, "d": 2, "e": 3}, "b.c": 4}])
    batch = nock.batch({"a": inner, "a.b": pa.array([{"d": 5}]), "a.b.f": pa.array([6])})
    found = batch.select(["a.b.c", "a.b.d", "a.b.e", "a.b.f"]).to_arrow()
    assert found.to_pylist() == [{"a.b.c": 4, "a.b.d": 5, "a.b.e": 3, "a.b.f": 6}]
    assert ["a.b.e" in batch, "a.b.g" in batch, 0 in batch] == [True, False, False]


def test_a_wrong_path_names_what_is_there():
    twice = pa.StructArray.from_arrays([[1] * 3, [2] * 3], ["n", "n"])
    batch = nock.batch({"user": USERS, "twice": twice, "all": pa.array([[{"n": 1}]] * 3)})
    for look_up, words in [
        (lambda: batch["user.height"], "no column called 'user.height'; 'user' is struct<age: "),
        (lambda: batch["user."], "no column called 'user.'"),
        (lambda: batch.select(["all.n"]), "'all' is list<item: struct<n: int64>>"),
        (lambda: batch["twice.n"], "several columns are called 'twice.n'"),
        (lambda: batch["user.age"]["x"], "column 'user.age' is int64, which has no field 'x'"),
    ]:
        with pytest.raises(KeyError, match=words):
            look_up()


def test_a_field_without_validity_cannot_take_its_parents_nulls():
    runs = pa.RunEndEncodedArray.from_arrays([2], [7])
    column = nock.column(pa.StructArray.from_arrays([runs], ["r"], mask=pa.array([False, True])))
    assert values(column.slice(0, 1)["r"]) == [7]
    with pytest.raises(nock.Unsupported, match="column 'r' lies in a struct that has nulls"):
        column["r"]


def test_a_column_is_no_sequence():
    column = nock.column(USERS)
    for misuse in iter, reversed, lambda it: it[0], lambda it: it[:1], lambda it: "age" in it:
        with pytest.raises(TypeError):
            misuse(column)


def test_names_are_found_in_a_wide_batch():
    names = [f"c{i}" for i in range(300)]
    batch = nock.batch(pa.table([[i] for i in range(302)], names=[*names, "twin", "twin"]))
    chosen = batch.select(names[::-1])
    assert [values(chosen[name]) for name in names] == [[i] for i in range(300)]
    assert ["twin" in batch, "twin" in chosen] == [True, False]
    with pytest.raises(KeyError, match="several columns are called 'twin'"):
        batch["twin"]


def spelled(kind):
    """nock's name for a type, as an error gives it."""
    schema = pa.schema({"x": kind})
    other = pa.array([], pa.int8() if kind == pa.null() else pa.null())
    with pytest.raises(nock.Unsupported) as refusal:
        nock.batch({"x": other}, schema=schema)
    return str(refusal.value).partition(" cannot become ")[2].rpartition(": a schema")[0]


@settings(max_examples=200)
@given(kind=types)
def test_random_types_are_spelled_as_pyarrow_does(kind):
    assert spelled(kind) == (str(kind) if len(str(kind)) <= 400 else str(kind)[:400] + "...")


def test_rare_types_are_spelled_as_pyarrow_does():
    required = pa.field("a b", pa.int16(), nullable=False)
    for kind in [
        *[pa.float16(), pa.int64(), pa.uint32(), pa.date64(), pa.month_day_nano_interval()],
        *[pa.time32("s"), pa.time32("ms"), pa.time64("ns"), pa.json_(), pa.bool8()],
        *[make(unit) for make in (pa.timestamp, pa.duration) for unit in ("s", "ms", "us", "ns")],
        *[pa.decimal32(5, -2), pa.decimal64(12, 2), pa.struct([]), pa.struct([required])],
        *[pa.list_(required), pa.list_(required, 2), pa.dense_union([required])],
        pa.map_(required, pa.field("v", pa.string()), keys_sorted=True),
        pa.dictionary(pa.int16(), pa.string(), ordered=True),
        pa.fixed_shape_tensor(pa.float32(), [2, 3]),
        pa.fixed_shape_tensor(pa.int8(), [2, 3], dim_names=["h", 'é"'], permutation=[1, 0]),
        pa.opaque(pa.binary(), "geometry", "postgis"),
    ]:
        assert spelled(kind) == str(kind)
    assert repr(nock.column(USERS)) == f"<nock.Column '': 3 rows of {USERS.type} on cpu>"


def test_a_types_names_are_harmless_and_short():
    assert spelled(pa.struct({"\x1b[2J{}%s": pa.int8()})) == r"struct<\x1b[2J{}%s: int8>"
    assert spelled(pa.struct({"é" * 999: pa.int8()})) == "struct<" + "é" * 196 + "..."
    assert len(spelled(pa.struct({f"f{i}": pa.int8() for i in range(999)}))) == 403
