"""What `nock.load` takes for a source, and what it refuses."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.fs
import pytest
from pyarrow.compute import field

import nock
from nock._load.sources import source_of

from support.loading import counting, numbers_of
from support.sources import assert_splits, whole, written


@pytest.mark.parametrize("gathered", [list, iter])
@pytest.mark.parametrize(
    "row",
    [
        {"n": [1, 2, 3], "label": 1},
        {"n": [1, 2, 3], "text": "abc"},
        {"n": np.arange(3), "label": np.float32(1)},
        {"n": [1, 2, 3], "tags": [1]},
    ],
)
def test_rows_are_not_taken_for_batches(gathered, row):
    with pytest.raises(nock.InvalidArgument, match=r"Table\.from_pylist\(list\(rows\)\)"):
        whole(gathered([row, row]), columns=["n"])
    table = pa.Table.from_pylist(list(gathered([row, row])))
    assert whole(table)["n"].to_pylist() == [list(row["n"])] * 2


@pytest.mark.parametrize("gathered", [list, iter])
def test_dicts_of_equally_long_lists_are_batches(gathered):
    dicts = [{"n": [0, 1], "m": [1, 1]}, {"n": [2], "m": [1]}]
    with pytest.warns(UserWarning, match=r"Table\.from_pylist.*pyarrow\.record_batch") as caught:
        assert numbers_of(nock.load(gathered(dicts), "cpu")) == [[0, 1], [2]]
    assert len(caught) == 1


@pytest.mark.filterwarnings("error:the source gives dicts")
@pytest.mark.parametrize("gathered", [list, iter])
def test_rows_and_batches_that_are_told_apart_get_no_warning(gathered):
    dicts = [{"n": [0, 1]}, {"n": [2]}]
    assert whole(pa.Table.from_pylist(list(gathered(dicts)))).to_pylist() == dicts
    assert whole(gathered(map(pa.record_batch, dicts))).equals(counting(3))
    assert whole(gathered([{"n": np.arange(3)}])).equals(whole({"n": [0, 1, 2]}))


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (counting(1), {"filesystem": pyarrow.fs.LocalFileSystem()}, ValueError, "is for paths"),
        ("a", {"filesystem": "s3"}, TypeError, "pyarrow.fs or fsspec"),
        ("a", {"schema": ["n"]}, TypeError, "schema must be"),
        ("a", {"schema": 5}, TypeError, "schema must be"),
        ("a", {"columns": [0]}, TypeError, "list of names"),
    ],
)
def test_an_argument_that_cannot_be_honoured_is_refused_at_once(source, options, error, words):
    with pytest.raises(error, match=words):
        nock.load(source, "cpu", **options)


def test_a_shard_may_be_of_numpys_integers():
    assert whole(counting(4), shard=(np.int64(0), 2)).equals(counting(2))


def test_looking_at_a_streams_first_rows_loses_none():
    source = source_of(counting(9).to_reader(3), filter=field("n") > 3)
    for _ in range(2):
        assert source.first_rows(1)["n"].to_pylist() == [4]
    (fragment,) = source.fragments(None)
    assert pa.Table.from_batches(fragment.read()).equals(counting(5, 4))


@pytest.fixture
def polars():
    return pytest.importorskip("polars")


def test_a_lazy_frame_is_split(tmp_path, polars):
    table = counting(900).append_column("s", pa.array(map(str, range(900))))
    scan = polars.scan_parquet(written(tmp_path / "data", table, row_group_size=100))
    assert whole(scan).to_pydict() == table.to_pydict()
    assert_splits(scan.with_columns(polars.col("n") * 2), range(0, 1800, 2))
    assert_splits(scan.filter(polars.col("n") >= 100), range(100, 900))
    assert whole(scan, columns=["s"], filter=field("n") == 7).to_pydict() == {"s": ["7"]}
    assert not list(nock.load(scan.clear(), "cpu"))


def test_a_lazy_frame_without_a_fixed_order_is_not_sharded(polars):
    groups = polars.LazyFrame({"n": [*range(99)] * 2}).group_by("n").len()
    assert sorted(whole(groups, shuffle=True)["n"].to_pylist()) == list(range(99))
    with pytest.raises(nock.InvalidArgument, match="order may differ between ranks"):
        whole(groups, shard=(0, 2))


def test_a_polars_type_that_arrow_lacks_is_named(polars):
    frame = polars.DataFrame({"n": [0], "wide": polars.Series([1], dtype=polars.Int128)})
    for source in (frame, frame.lazy()):
        with pytest.raises(nock.InvalidArray, match=r"'wide' is Int128.*columns="):
            whole(source)
        assert whole(source, columns=["n"]).equals(counting(1))


def test_a_columns_name_is_not_taken_for_a_step_of_a_lazy_frame(polars):
    frame = polars.LazyFrame({"JOIN_DATE": [1, 2], "PYTHONS": [3, 4]})
    assert nock.load(frame, "cpu", shard=(0, 2)).num_rows == 1


def test_the_rows_that_a_csv_reader_skips_are_not_counted(tmp_path):
    (tmp_path / "a.csv").write_text("n,s\n1,a\n2\n3,b\n")
    options = pyarrow.csv.ParseOptions(invalid_row_handler=lambda row: "skip")
    dataset = ds.dataset(tmp_path, format=ds.CsvFileFormat(options))
    assert nock.load(dataset, "cpu").num_rows == 2
    assert sorted(whole(dataset, shuffle=True)["n"].to_pylist()) == [1, 3]


def test_an_orc_part_is_no_side_file(tmp_path):
    written(tmp_path / "part-0.parquet", counting(5))
    (tmp_path / "part-1.orc").write_bytes(b"ORC" + bytes(99))
    with pytest.raises(nock.FileError, match=r"part-1\.orc"):
        whole(tmp_path)


@pytest.mark.parametrize("columns", [None, ["n"]])
def test_a_misspelt_name_in_a_schema_gets_a_warning(tmp_path, columns):
    for source in (counting(3), written(tmp_path / "data", counting(3))):
        with pytest.warns(UserWarning, match="schema names 'N'"):
            whole(source, columns=columns, schema={"N": pa.float32()})


def csv_of(text):
    def write(folder):
        (folder / "a.csv").write_text(f"n,x\n0,{text}\n")
        return {"format": "csv"}

    return write


def parquet_of(**files):
    def write(folder):
        for path, columns in files.items():
            written(folder / path, {"n": [0], **columns})
        return {"partitioning": "hive"}

    return write


@pytest.mark.parametrize("is_scanner", [False, True])
@pytest.mark.parametrize(
    ("write", "values"),
    [
        (csv_of("12345678901234567890"), ["12345678901234567890"]),
        (csv_of("01234"), ["01234"]),
        (csv_of("NA"), ["NA"]),
        (parquet_of(**{"x=01/a": {}}), ["01"]),
        (parquet_of(a={"x": np.float32([0.5])}, b={"x": [0.1]}), [0.5, 0.1]),
        (parquet_of(a={"x": [np.float32([0.5])]}, b={"x": [[0.1]]}), [[0.5], [0.1]]),
        (parquet_of(a={}, b={"x": [7]}), [None, 7]),
        (
            parquet_of(a={"x": [{"p": 1}]}, b={"x": [{"q": 2}]}),
            [{"p": 1, "q": None}, {"p": None, "q": 2}],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:schema names")
def test_a_schema_cannot_restore_what_a_dataset_loses(tmp_path, write, values, is_scanner):
    options, types = write(tmp_path), {"x": pa.array(values).type}

    def source(schema=None):
        dataset = ds.dataset(tmp_path, schema, **options)
        return dataset.scanner() if is_scanner else dataset

    with pytest.raises(nock.InvalidArgument, match=r"dataset\.dataset\(\.\.\., schema=\)"):
        whole(source(), schema=types)
    assert whole(source(), schema=types, columns=["n"]).num_rows == len(values)
    advised = source(pa.schema({"n": pa.int64(), **types}))
    assert whole(advised, schema=types)["x"].to_pylist() == values


@pytest.mark.parametrize("asked", [{"columns": ["x"]}, {"filter": field("x") > 0}])
def test_a_column_that_a_dataset_lacks_is_left_to_pyarrow(tmp_path, asked):
    parquet_of(a={}, b={"x": [7]})(tmp_path)
    with pytest.raises(nock.NoSuchColumn, match=r"dataset\.dataset\(\.\.\., schema=\)"):
        whole(ds.dataset(tmp_path), **asked)


def test_a_schema_casts_what_a_dataset_keeps(tmp_path):
    table = pa.table({"n": [1], "x": [0.1], "s": ["01"], "l": [[2]]})
    types = {"n": pa.float32(), "x": pa.float32(), "s": pa.int8(), "l": pa.list_(pa.int8(), 1)}
    dataset = ds.dataset(written(tmp_path / "a", table))
    assert whole(dataset, schema=types).equals(table.cast(pa.schema(types)))
