"""`nock.load(filter=...)`, with PyArrow's filter of the whole table as the oracle."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from pyarrow.compute import field, scalar

import nock
from nock._load.formats.parquet import FooterCache

from support.loading import counting, tables_of
from support.sources import assert_splits, whole, written

ROWS = 600
TABLE = pa.table(
    {
        "n": np.arange(ROWS),
        "x": [math.nan if i % 50 == 7 else None if i % 9 == 0 else i // 100 for i in range(ROWS)],
        "s": [None if i % 100 < 10 else f"s{i // 60}" for i in range(ROWS)],
        "user": [None if i % 7 == 0 else {"age": i // 10} for i in range(ROWS)],
    }
)
FILTERS = [
    field("n") >= 250,
    (field("x") > 2) & (field("n") < 500),
    field("x") != 1,
    ~(field("x") < 3),
    field("x").is_nan(),
    field("s").is_null() | field("s").isin(["s2", "s7"]),
    field("user", "age") < 20,
    field("n") < 0,
    scalar(True),
]


@pytest.fixture(params=["parquet", "ipc", "stream", "dataset", "ipc dataset", "table"])
def source(request, tmp_path):
    path = tmp_path / "data"
    if request.param in ("parquet", "dataset"):
        written(path, TABLE, row_group_size=10)
        return path if request.param == "parquet" else ds.dataset(path)
    if request.param == "table":
        return TABLE
    opener = pa.ipc.new_stream if request.param == "stream" else pa.ipc.new_file
    with opener(path, TABLE.schema) as writer:
        writer.write_table(TABLE, 10)
    return ds.dataset(path, format="ipc") if request.param == "ipc dataset" else path


def numbers(source, **options):
    tables = tables_of(nock.load(source, "cpu", columns=["n"], **options))
    return [n for table in tables for n in table["n"].to_pylist()]


def test_a_filter_gives_pyarrows_rows(source):
    for each in FILTERS:
        assert numbers(source, filter=each) == TABLE.filter(each)["n"].to_pylist(), each


@pytest.mark.parametrize("keep", [None, field("x") > 1])
def test_a_source_is_split_with_or_without_a_filter(source, keep):
    expected = TABLE if keep is None else TABLE.filter(keep)
    assert_splits(source, expected["n"].to_pylist(), filter=keep)


@pytest.mark.parametrize("form", ["parquet", "ipc", "memory"])
def test_a_filtered_dataset_is_split(tmp_path, form):
    table = counting(3000).append_column("k", pa.array(np.arange(3000) // 1000))
    dataset = ds.dataset(table)
    if form != "memory":
        options = {"partitioning": ["k"], "partitioning_flavor": "hive", "max_rows_per_group": 50}
        ds.write_dataset(table, tmp_path, format=form, use_threads=False, **options)
        dataset = ds.dataset(tmp_path, format=form, partitioning="hive")
    dataset = dataset.filter((field("k") < 2) & (field("n") > 99))
    assert_splits(dataset, range(100, 2000))
    assert numbers(dataset, filter=field("n") < 103) == [100, 101, 102]


def test_a_filter_may_name_a_struct_field_by_its_path(source):
    assert numbers(source, filter=field("user.age") < 1) == [1, 2, 3, 4, 5, 6, 8, 9]


def test_a_stream_is_filtered(device):
    loader = nock.load(TABLE.to_reader(10), device, columns=["n"], filter=field("n") > 596)
    assert pa.concat_tables(tables_of(loader)).equals(counting(3, 597))
    assert not list(nock.load(iter([]), device, filter=field("n") > 596))


def test_what_is_ruled_out_is_not_read_and_counts_read_only_the_filters_columns(
    tmp_path, monkeypatch
):
    written(tmp_path / "k=1/a.parquet", TABLE, row_group_size=100)
    (tmp_path / "k=2").mkdir()
    (tmp_path / "k=2/a.parquet").write_text("damaged")
    reads, read = [], FooterCache.read

    def recorded(self, path, group, columns, rows):
        reads.append((group, columns))
        return read(self, path, group, columns, rows)

    monkeypatch.setattr(FooterCache, "read", recorded)
    keep = (field("k") == 1) & (field("x") >= 4)
    loader = nock.load(tmp_path, "cpu", columns=["n"], filter=keep, shard=(0, 2))
    expected = len(TABLE.filter(field("x") >= 4)) // 2
    assert [sum(map(len, loader)) for _ in range(2)] == [expected] * 2
    assert [each for each in reads if each[1] == ["x"]] == [(4, ["x"]), (5, ["x"])]
    assert {group for group, _ in reads} == {4, 5}


@pytest.mark.filterwarnings("ignore:schema names")
def test_a_filter_sees_the_types_that_are_loaded(tmp_path):
    written(tmp_path / "0", {"n": [0], "x": pa.nulls(1)})
    written(tmp_path / "1", {"n": [1, 2], "x": pa.array([9, 10], pa.int8())})
    written(tmp_path / "2", {"n": [3], "x": [2**40]})
    assert numbers(tmp_path, filter=field("x") > 999) == [3]
    assert numbers(tmp_path, filter=field("x") < "2", schema={"x": pa.string()}) == [2, 3]
    assert numbers(tmp_path, filter=field("y").is_null(), schema={"y": pa.int8()}) == [0, 1, 2, 3]


def test_views_and_dictionaries_are_filtered():
    views = pa.array(["a", "b" * 20, None], pa.string_view())
    codes = pa.DictionaryArray.from_arrays([1, 0, 1], views.slice(0, 2))
    table = pa.table({"v": views, "d": codes})
    assert whole(table, filter=field("v").isin(["a"]))["d"].to_pylist() == ["b" * 20]
    assert whole(table, filter=field("d") == "a")["v"].to_pylist() == ["b" * 20]


@pytest.mark.parametrize(
    ("keep", "error", "words"),
    [
        ("n > 1", TypeError, "must be a PyArrow expression"),
        (field(0) > 1, nock.InvalidArgument, "by name"),
        (field("gone") > 1, KeyError, "no column called 'gone'"),
        (field("s") > 1, nock.InvalidArgument, r"cannot apply the filter \(s > 1\)"),
        (field("n") + 1, nock.InvalidArgument, "gives int64, not true or false"),
    ],
)
def test_a_wrong_filter_is_named(keep, error, words):
    with pytest.raises(error, match=words):
        _ = nock.load(TABLE, "cpu", filter=keep).schema


@pytest.mark.needs("device_memory")
def test_rows_on_a_device_are_neither_filtered_nor_cast(device):
    batch = nock.batch(counting(3), device)
    for options in ({"filter": field("n") > 0}, {"schema": {"n": pa.int8()}}):
        for source in (batch, iter([batch])):
            with pytest.raises(nock.Unsupported, match=r"to\('cpu'\)"):
                whole(source, device, **options)
        assert whole(batch.to("cpu"), device, **options)["n"][-1].as_py() == 2


@pytest.mark.parametrize("opened", [str, ds.dataset])
def test_a_row_group_of_zeros_is_found_in_a_set(tmp_path, opened):
    table = {"n": range(8), "label": [0.0] * 5 + [1.0, 0.0, 2.0]}
    path = written(tmp_path / "data", table, row_group_size=4)
    assert numbers(opened(path), filter=field("label").isin([0.0, 1.0])) == list(range(7))


def test_a_time_without_a_zone_is_blamed_on_the_filter(tmp_path):
    path = written(tmp_path / "data", {"at": pa.array([1], pa.timestamp("us", "UTC"))})
    with pytest.raises(nock.InvalidArgument, match=r"cannot apply the filter.*timezone"):
        whole(path, filter=field("at") > pa.scalar(0, pa.timestamp("us")))


def test_the_advice_for_a_key_of_dates_works(tmp_path):
    for day in (1, 2):
        written(tmp_path / f"day=1970-01-0{day}/data", {"n": [day]})
    keep = field("day") > pa.scalar(0, pa.date32())
    with pytest.raises(nock.InvalidArgument, match="pass schema="):
        whole(tmp_path, filter=keep)
    assert numbers(tmp_path, filter=keep, schema={"day": pa.date32()}) == [2]


@pytest.mark.parametrize(
    "test",
    [
        field("user_id") > 1,
        field("kind") == "an id",
        field("kind").isin(["an id"]),
        (field("user", "id") == 2) & (field("user_id") > 0),
        field("long" * 50) == 2,
    ],
)
def test_a_column_that_the_filter_only_seems_to_name_is_no_obstacle(test):
    pandas = pytest.importorskip("pandas")
    good = {"user_id": [1, 2], "kind": ["", "an id"], "user": [{"id": 1}, {"id": 2}]}
    good["long" * 50] = [1, 2]
    data = good | {name: [1, "a"] for name in ("id", "1", "is_in")}
    expected = pa.table(good).filter(test).select(["user_id"])
    for source in (data, pandas.DataFrame(data), iter([pandas.DataFrame(data)])):
        assert whole(source, columns=["user_id"], filter=test).equals(expected)
