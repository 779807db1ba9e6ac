"""How the columns of different files and tables are chosen and brought to one schema."""

import decimal

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.feather
import pytest

import nock

from support.loading import counting
from support.sources import whole, written

WORDS = pa.dictionary(pa.int32(), pa.string())
TENSOR = pa.fixed_shape_tensor(pa.int32(), [2])


def struct(**fields):
    return pa.struct(fields)


def column(values, kind):
    if kind == TENSOR:
        return pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))
    return pa.array(values, kind)


PAIRS = {
    "integers": (pa.int32(), [1], pa.int64(), [2**40], pa.int64()),
    "signs": (pa.uint8(), [255], pa.int8(), [-1], pa.int16()),
    "floats": (pa.float32(), [0.5], pa.float64(), [0.1], pa.float64()),
    "numbers": (pa.int32(), [2**31 - 1], pa.float32(), [0.5], pa.float64()),
    "decimals": (
        *(pa.decimal128(3, 0), [decimal.Decimal(999)]),
        *(pa.decimal128(3, 2), [decimal.Decimal("0.01")]),
        pa.decimal128(5, 2),
    ),
    "texts in a struct": (
        *(struct(s=pa.string()), [{"s": "a"}]),
        *(struct(s=pa.large_string()), [{"s": "b"}, None]),
        struct(s=pa.string()),
    ),
    "a dictionary and strings": (WORDS, ["a", None], pa.string(), ["b"], pa.string()),
    "those in a list": (
        *(pa.list_(pa.string()), [["a"]]),
        *(pa.large_list(WORDS), [["b", None]]),
        pa.list_(pa.string()),
    ),
    "lists": (
        *(pa.list_(pa.int32(), 2), [[1, 2]]),
        *(pa.list_(pa.int64()), [[3], None]),
        pa.list_(pa.int64()),
    ),
    "a tensor and its storage": (TENSOR, [[1, 2]], TENSOR.storage_type, [[3, 4]], TENSOR),
    "maps": (
        *(pa.map_(pa.string(), pa.int8()), [[("a", 1)]]),
        *(pa.map_(pa.large_string(), pa.int64()), [[("b", 999)]]),
        pa.map_(pa.string(), pa.int64()),
    ),
}


@pytest.fixture(params=["files", "tables"])
def parts(request, tmp_path):
    """Turns tables into a source."""

    def source(*tables):
        if request.param == "tables":
            return list(map(pa.table, tables))
        return [written(tmp_path / str(i), table) for i, table in enumerate(tables)]

    return source


@pytest.mark.parametrize("pair", PAIRS)
def test_types_that_differ_without_loss_are_unified(parts, pair):
    kind, values, other, others, common = PAIRS[pair]
    first, second = {"x": column(values, kind)}, {"x": column(others, other)}
    loaded = whole(parts(first, second))["x"]
    assert (loaded.type, loaded.to_pylist()) == (common, values + others)
    assert whole(parts(second, first))["x"].to_pylist() == others + values


def test_a_struct_field_is_null_where_it_is_absent(parts, device):
    source = parts({"x": [[{"a": 1}]]}, {"x": [[{"b": "s", "a": 2}, None]]})
    assert whole(source, device, rows=2)["x"].to_pylist() == [
        [{"a": 1, "b": None}],
        [{"a": 2, "b": "s"}, None],
    ]


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (pa.array([1]), pa.array([0.5]), pa.float64()),
        (pa.array([1], pa.uint64()), pa.array([-1]), pa.int64()),
        (pa.array([1]), pa.array(["2"]), pa.int64()),
        (pa.array([{"a": 1}]), pa.array([{"a": 0.5}]), struct(a=pa.float64())),
    ],
)
def test_other_types_need_a_schema(parts, first, second, both):
    source = parts({"x": first, "n": [0]}, {"x": second, "n": [1]})
    with pytest.raises(nock.InvalidArray, match=r"column 'x' is .*; pass schema=\{'x': TYPE\}"):
        whole(source)
    expected = pa.table({"x": pa.concat_arrays([first.cast(both), second.cast(both)]), "n": [0, 1]})
    assert whole(source, schema={"x": both}).equals(expected)
    assert whole(source, columns=["n"]).equals(counting(2))


def test_a_cast_that_would_lose_a_value_is_refused(parts):
    with pytest.raises(nock.InvalidArray, match=r"'x' of .* is int64, and cannot become int8.*300"):
        whole(parts({"x": [300]}), schema={"x": pa.int8()})


def test_a_schema_makes_missing_columns_null(parts):
    source = parts({"n": [0], "a": [5]}, {"n": [1], "b": ["x"]})
    with pytest.raises(nock.InvalidArray, match=r"adds \['b'\] and lacks \['a'\].*schema="):
        whole(source)
    with pytest.raises(KeyError, match=r"schema=\{'b': TYPE\}"):
        whole(source, columns=["b"])
    types = {"a": pa.int8(), "b": pa.string()}
    assert whole(source, schema=types).to_pydict() == {
        "n": [0, 1],
        "a": [5, None],
        "b": [None, "x"],
    }
    assert whole(source, schema=pa.schema(types)).schema == pa.schema(types)
    assert whole(source, schema=types, columns=["b", "n"]).column_names == ["b", "n"]


def test_a_streams_first_batch_decides_unless_a_schema_does():
    narrow, wide = (pa.table({"n": pa.array([1], kind)}) for kind in (pa.int8(), pa.int64()))
    assert whole(iter([wide, narrow])).schema == wide.schema
    with pytest.raises(nock.InvalidArray, match="schema="):
        whole(iter([narrow, wide]))
    assert whole(iter([narrow, wide]), schema=wide.schema)["n"].to_pylist() == [1, 1]
    words = [pa.table({"w": pa.array([w], kind)}) for w, kind in (("a", WORDS), ("b", pa.string()))]
    assert whole(iter(words))["w"].to_pylist() == ["a", "b"]


NESTED = pa.table(
    {
        "f": [{"values": [1], "in": {"x": 1}, "y": 5}, None, {"values": [], "in": None, "y": 6}],
        "f.y": [7, 8, 9],
    }
)


@pytest.mark.parametrize("kind", ["table", "reader", "parquet", "ipc", "dataset", "batch"])
def test_a_struct_field_is_loaded_by_its_path(tmp_path, kind, device):
    pyarrow.feather.write_feather(NESTED, tmp_path / "ipc")
    source = {
        "table": lambda: NESTED,
        "reader": NESTED.to_reader,
        "parquet": lambda: written(tmp_path / "parquet", NESTED),
        "ipc": lambda: tmp_path / "ipc",
        "dataset": lambda: ds.dataset(written(tmp_path / "parquet", NESTED)),
        "batch": lambda: nock.batch(NESTED, device),
    }[kind]
    assert whole(source(), device, columns=["f.in.x", "f.values", "f.y"]).to_pydict() == {
        "f.in.x": [1, None, None],
        "f.values": [[1], None, []],
        "f.y": [7, 8, 9],
    }
    with pytest.raises(KeyError, match=r"no column called 'f.value'.*'f.values'"):
        whole(source(), columns=["f.value"])


def test_a_path_ignores_its_siblings_and_may_be_absent_from_a_part(parts):
    source = parts({"f": [{"x": 1}]}, {"f": [{"x": "s", "y": 2}]}, {"f": [None]})
    assert whole(source, columns=["f.y"]).to_pydict() == {"f.y": [None, 2, None]}


def test_columns_that_share_a_name_load_unless_one_is_asked_for(tmp_path):
    table = pa.table([[1], ["a"]], names=["x", "x"])
    for source in (table, [written(tmp_path / "a", table)] * 2):
        assert whole(source).slice(0, 1).equals(table)
        with pytest.raises(nock.InvalidArgument, match="2 columns called 'x'"):
            whole(source, columns=["x"])


@pytest.mark.parametrize("name", [None, "id"])
def test_a_pandas_index_is_loaded_only_by_name(tmp_path, name):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [0.0, 0.5, 1.0, 1.5]}).rename_axis(name).iloc[[3, 0, 1]]
    frame.to_parquet(tmp_path / "0")
    frame.reset_index(drop=True).to_parquet(tmp_path / "1")
    index = name or "__index_level_0__"
    for source in (frame, pa.table(frame), tmp_path / "0", ds.dataset(tmp_path / "0")):
        (batch,) = nock.load(source, "cpu")
        assert np.from_dlpack(batch.to_matrix()).tolist() == [[1.5], [0.0], [0.5]]
        assert whole(source, columns=[index, "x"])[index].to_pylist() == [3, 0, 1]
        assert whole(source, filter=ds.field(index) == 3).to_pydict() == {"x": [1.5]}
    for source in (tmp_path, [tmp_path / "1", tmp_path / "0"], iter([frame, frame])):
        assert whole(source).to_pydict() == {"x": [1.5, 0.0, 0.5] * 2}


@pytest.mark.parametrize("name", [None, "id"])
def test_a_pandas_index_enters_a_matrix_only_by_name(name):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [0.0, 0.5, 1.0, 1.5]}).rename_axis(name).iloc[[3, 0, 1]]
    index = name or "__index_level_0__"
    batch = nock.batch(frame, "cpu")
    assert np.from_dlpack(batch.to_matrix()).tolist() == [[1.5], [0.0], [0.5]]
    (loaded,) = nock.load(frame, "cpu", columns=[index, "x"])
    expected = [[3, 1.5], [0, 0.0], [1, 0.5]]
    assert np.from_dlpack(batch.to_matrix([index, "x"])).tolist() == expected
    for chosen in (loaded, batch.select([index, "x"])):
        for same in (chosen, nock.batch(chosen.to_arrow()), *nock.load(chosen, "cpu")):
            assert np.from_dlpack(same.to_matrix()).tolist() == expected
        assert chosen.to_arrow().to_pandas().equals(frame)


@pytest.mark.parametrize("kind", ["dict", "pandas", "polars"])
@pytest.mark.filterwarnings("ignore:the source gives dicts")
def test_a_column_without_an_arrow_type_is_no_obstacle(kind):
    source = {"n": [0, 1], "junk": [object(), object()]}
    if kind != "dict":
        source = pytest.importorskip(kind).DataFrame(source)
    for given in (source, iter([source])):
        assert whole(given, columns=["n"]).equals(counting(2))
    with pytest.raises(KeyError, match=r"\['n', 'junk'"):
        whole(source, columns=["x"])
    if kind != "polars":
        with pytest.raises(nock.InvalidArray, match="junk"):
            whole(source)


@pytest.mark.parametrize("kind", [set, frozenset])
def test_a_set_of_columns_is_sorted(kind):
    table = pa.table({name: [ord(name)] for name in "jihgfedcba"})
    assert whole(table, columns=kind("bcdefghij")).equals(table.select(list("bcdefghij")))
    assert whole(table, columns=dict.fromkeys("cab").keys()).column_names == list("cab")


@pytest.mark.parametrize("name", [None, "id"])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_range_index_has_its_values(tmp_path, name, order, device):
    pandas = pytest.importorskip("pandas")
    indices = {"a": pandas.RangeIndex(30, 9, -3), "b": pandas.Index([20, 25, 27])}
    for part, values in indices.items():
        frame = pandas.DataFrame({"x": np.array(values) / 2}, values).rename_axis(name)
        frame.to_parquet(tmp_path / part, row_group_size=3)
    paths, index = [tmp_path / part for part in order], name or "__index_level_0__"
    frame = pandas.concat(map(pandas.read_parquet, paths))
    expected = pa.table({index: frame.index.to_numpy(), "x": frame["x"].to_numpy()})
    for options in ({}, {"schema": {index: pa.int64()}}):
        assert whole(paths, device, columns=[index, "x"], **options).equals(expected)
    assert whole(paths, columns=[index]).equals(expected.select([index]))
    assert whole(paths).column_names == ["x"]
    test = ds.field(index) < 21
    assert whole(paths, filter=test).equals(expected.filter(test).select(["x"]))
    ranks = [whole(paths, columns=[index, "x"], shuffle=True, shard=(i, 3)) for i in range(3)]
    assert pa.concat_tables(ranks).sort_by(index).equals(expected.sort_by(index))


@pytest.mark.parametrize("schema", [None, {"id": pa.int64()}])
@pytest.mark.parametrize("kind", ["table", "stream", "feather", "part", "dataset", "later file"])
@pytest.mark.filterwarnings("ignore:schema names")
def test_a_range_index_without_its_values_is_refused(tmp_path, kind, schema):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [0.0, 0.5, 1.0]}, pandas.RangeIndex(10, 13, name="id"))

    def ids(preserve_index):
        table = pa.Table.from_pandas(frame, preserve_index=preserve_index)
        pyarrow.feather.write_feather(table, tmp_path / "feather")
        whole_file = written(tmp_path / "whole", table)
        frame.iloc[:0].to_parquet(tmp_path / "first", index=True)
        source = {
            "table": table,
            "stream": table.to_reader(),
            "feather": tmp_path / "feather",
            "part": [written(tmp_path / "0", table[:1]), written(tmp_path / "1", table[1:])],
            "dataset": ds.dataset(whole_file),
            "later file": ds.dataset([tmp_path / "first", whole_file]),
        }[kind]
        return whole(source, columns=["id"], schema=schema)["id"].to_pylist()

    with pytest.raises(nock.NoSuchColumn, match="preserve_index=True"):
        ids(None)
    assert ids(True) == [10, 11, 12]
