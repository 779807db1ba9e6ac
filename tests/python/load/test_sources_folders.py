"""Which files a folder or a glob means, and which of its folders are partition keys."""

import datetime
import json

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pytest

import nock

from support.loading import counting
from support.sources import whole, written


def numbers(source, **options):
    return whole(source, **options)["n"].to_pylist()


@pytest.mark.parametrize("pattern", ["{}", "{}/*", "{}/**"])
@pytest.mark.parametrize("name", ["part-{}.parquet", "part-{}", "part.{}"])
def test_side_files_are_skipped_but_a_damaged_part_is_not(tmp_path, pattern, name):
    for i in (2, 10):
        written(tmp_path / name.format(i), counting(1, i))
    sides = {"README": b"Hello, reader", "README.md": b"", "z.json": b"{}", "a.png": b"\x89PNG\0"}
    for side, content in sides.items():
        (tmp_path / side).write_bytes(content)
    assert numbers(pattern.format(tmp_path)) == [2, 10]
    for content in (b"", b"<html>Not found</html>", bytes(99)):
        (tmp_path / name.format(11)).write_bytes(content)
        with pytest.raises(nock.FileError, match=name.format(11)):
            numbers(pattern.format(tmp_path))
    with pytest.raises(nock.FileError, match="README"):
        numbers([tmp_path / name.format(2), tmp_path / "README"])


def test_a_broken_link_and_a_loop_are_errors(tmp_path):
    written(tmp_path / "a.parquet", counting(1))
    (tmp_path / "b").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match="/b'"):
        numbers(tmp_path)
    (tmp_path / "gone").symlink_to(".")
    for source in (tmp_path, f"{tmp_path}/**/*.parquet"):
        with pytest.raises(nock.FileError, match="symbolic links"):
            numbers(source)


def test_a_name_that_exists_is_no_pattern(tmp_path, monkeypatch):
    written(tmp_path / "trips [2024]/a.parquet", counting(1))
    written(tmp_path / "trips 2/a.parquet", counting(1, 7))
    monkeypatch.chdir(tmp_path)
    assert numbers("trips [2024]/*.parquet") == numbers(f"{tmp_path}/trips [2024]") == [0]
    assert numbers("trips [12]/?.parquet") == [7]
    assert numbers("*/a.parquet") == numbers("**/*.parquet") == numbers(".") == [7, 0]


def test_a_key_has_one_type_whichever_folders_are_loaded(tmp_path):
    for year, months in {2019: [11, 12], 2020: range(1, 13)}.items():
        for month in months:
            written(tmp_path / f"year={year}/month={month:02}/a.parquet", counting(1))
    for part in ("", "year=2019", "year=2020/month=0*", "*/month=1[12]", "year=2019/month=11"):
        schema = nock.load(tmp_path / part, "cpu").schema
        assert schema == pa.schema({"n": pa.int64(), "year": pa.int32(), "month": pa.string()})
    typed = whole(tmp_path / "year=2020", schema={"month": pa.int8()})
    assert typed["month"].equals(pa.chunked_array([range(1, 13)], pa.int8()))


def test_keys_take_their_types_from_the_schema(tmp_path):
    written(tmp_path / "day=2024-02-29/zip=7/a.parquet", counting(1))
    words = pa.dictionary(pa.int32(), pa.string())
    loaded = whole(tmp_path, schema=pa.schema({"zip": words, "day": pa.date32()}))
    assert loaded.to_pylist() == [{"zip": "7", "day": datetime.date(2024, 2, 29)}]
    with pytest.raises(
        nock.InvalidArgument, match=r"key 'day' of .*a.parquet.* cannot become int8"
    ):
        whole(tmp_path, schema={"day": pa.int8()})


def test_one_rule_says_which_folders_are_keys(tmp_path, monkeypatch):
    deep = written(tmp_path / "t/year=2020/batch1/a.parquet", counting(1))
    for source in ("t", "t/*/*/*.parquet", "t/**/a.parquet", "t/year=2020", "t/year=2020/*/*"):
        for given in (tmp_path / source, [tmp_path / source]):
            assert whole(given).to_pylist() == [{"n": 0, "year": 2020}]
    for source in (deep, [deep], deep.parent):
        assert whole(source).column_names == ["n"]
        assert whole(source, columns=["year"]).to_pylist() == [{"year": 2020}]
        assert numbers(source, filter=ds.field("year") == 2020) == [0]
    near = written(tmp_path / "lr=0.1/a.parquet", counting(1))
    assert whole(near).to_pylist() == whole([near]).to_pylist() == [{"n": 0, "lr": "0.1"}]
    monkeypatch.chdir(near.parent)
    assert whole("a.parquet").column_names == whole(["a.parquet"]).column_names == ["n"]


LOGS = {
    "Delta.*to_pyarrow_dataset": "_delta_log/00000000000000000007.json",
    "Iceberg.*pyiceberg": "metadata/00001-3f2a.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
    r"Lance.*lance\.dataset": "_versions/1.manifest",
}


@pytest.mark.parametrize("words", LOGS)
def test_a_table_with_a_log_is_refused_however_it_is_reached(tmp_path, words):
    table = tmp_path / "lake/table"
    files = [written(table / f"data/k=1/{i}.parquet", counting(1, i)) for i in range(2)]
    (log := table / LOGS[words]).parent.mkdir()
    log.write_text("{}")
    (tmp_path / "link").symlink_to(table / "data")
    paths = [table, table.parent, table / "data", table / "data/k=1", tmp_path / "link"]
    others = [f"{table}/**/*.parquet", table.as_uri(), files, ds.dataset(table / "data")]
    for source in paths + others:
        with pytest.raises(nock.FileError, match=f"lake/table' is an? {words}"):
            whole(source)
    assert numbers(files[1]) == [1]


def test_a_folder_called_metadata_makes_no_table(tmp_path):
    written(tmp_path / "a.parquet", counting(1))
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/a.metadata.json").write_text(json.dumps({"rows": 1}))
    assert numbers(tmp_path) == [0]


def test_files_on_a_pyarrow_file_system(tmp_path):
    for i in (2, 10):
        written(tmp_path / f"my data/k={i}/a.parquet", counting(1, i))
    expected = [{"n": 2, "k": 2}, {"n": 10, "k": 10}]
    below = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    for source in ("my data", "my data/", "*/k=*/?.parquet", ["my data/k=2", "my data/k=10"]):
        assert whole(source, filesystem=below).to_pylist() == expected
    for source in ((tmp_path / "my data").as_uri(), f"file://{tmp_path}/my data/*/?.parquet"):
        assert whole(source).to_pylist() == expected
    with pytest.raises(FileNotFoundError, match="'gone'"):
        whole("gone", filesystem=below)
    with pytest.raises(nock.FileError, match="unheard://"):
        whole("unheard://bucket/a.parquet")
