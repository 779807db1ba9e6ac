"""`nock.load` over files: formats, folders, datasets and damage."""

import datetime
import gzip
import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.json
import pyarrow.parquet as pq
import pytest

import nock

from support.loading import counting, numbers_of, tables_of


def ipc(opener, **options):
    def write(table, path):
        with opener(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, 100)

    return write


def gzipped(write):
    def write_packed(table, path):
        write(table, path)
        path.write_bytes(gzip.compress(path.read_bytes()))

    return write_packed


def parquet(table, path):
    pq.write_table(table, path, row_group_size=100, write_page_checksum=True)


WRITERS = {
    "parquet": parquet,
    "file": ipc(pa.ipc.new_file),
    "lz4 file": ipc(pa.ipc.new_file, compression="lz4"),
    "stream": ipc(pa.ipc.new_stream),
    "zstd stream": ipc(pa.ipc.new_stream, compression="zstd"),
    "gzipped stream": gzipped(ipc(pa.ipc.new_stream)),
    "gzipped parquet": gzipped(parquet),
}


def sample(rows, first=0):
    return counting(rows, first).append_column(
        "s", pa.array([f"s{i}" if i % 5 else None for i in range(rows)], pa.string())
    )


def whole(source, device="cpu", **options):
    return pa.concat_tables(tables_of(nock.load(source, device, **options)))


@pytest.fixture(params=WRITERS)
def write(request):
    return WRITERS[request.param]


def test_a_file_is_told_by_its_content(tmp_path, write, device):
    write(sample(250), tmp_path / "data.csv")
    assert whole(tmp_path / "data.csv", device, rows=64).equals(sample(250))
    assert whole(tmp_path / "data.csv", columns=["s", "n"], max_bytes=1000).equals(
        sample(250).select(["s", "n"])
    )


@pytest.mark.filterwarnings("ignore:the shuffle has too few")
def test_shards_of_shuffled_files_have_each_row_once(tmp_path, write):
    for i, rows in enumerate([250, 0, 130]):
        write(sample(rows, 250 * bool(i)), tmp_path / f"{i}.bin")
    ranks = [
        whole(tmp_path, rows=32, shuffle=True, shard=(i, 3))["n"].to_pylist() for i in range(3)
    ]
    assert list(map(len, ranks)) == [126, 127, 127]
    assert sorted(itertools.chain(*ranks)) == list(range(380))


@pytest.mark.filterwarnings("ignore:Feather V1")
def test_feather_1(tmp_path):
    feather = pytest.importorskip("pyarrow.feather")
    feather.write_feather(sample(9), tmp_path / "old", version=1)
    assert whole(tmp_path / "old").equals(sample(9))


@pytest.fixture
def hive(tmp_path):
    for folder, table in {
        "year=2/city=a%2Fb": pa.table({"n": [0], "x": pa.nulls(1), "l": [[None]]}),
        "year=10/city=__HIVE_DEFAULT_PARTITION__": pa.table({"l": [[1]], "x": [1.5], "n": [1]}),
        "_temporary": counting(5),
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        parquet(table, tmp_path / folder / "part.parquet")
        (tmp_path / folder / ".part.parquet.crc").write_text("x")
    (tmp_path / "_SUCCESS").touch()
    return tmp_path


@pytest.mark.parametrize(
    "source",
    [
        str,
        "{}/**".format,
        "{}/*/*/*.parquet".format,
        lambda root: [root / "year=2", *root.glob("year=10/*/part*")],
    ],
)
def test_hive_keys_become_columns_and_null_types_are_promoted(hive, source):
    assert whole(source(hive)).to_pylist() == [
        {"n": 0, "x": None, "l": [None], "year": 2, "city": "a/b"},
        {"n": 1, "x": 1.5, "l": [1], "year": 10, "city": None},
    ]
    assert whole(source(hive), columns=["year"]).equals(
        pa.table({"year": pa.array([2, 10], pa.int32())})
    )


@pytest.mark.parametrize("form", ["parquet", "ipc", "csv"])
def test_a_dataset_is_read_as_pyarrow_reads_it(tmp_path, form):
    table = counting(300).append_column("k", pa.array(np.arange(300) % 3))
    ds.write_dataset(
        table,
        tmp_path,
        format=form,
        partitioning=["k"],
        partitioning_flavor="hive",
        max_rows_per_group=40,
    )
    dataset = ds.dataset(tmp_path, format=form, partitioning="hive")
    for source in (dataset, dataset.filter(ds.field("n") > 50), ds.dataset(table)):
        assert whole(source, rows=64).equals(source.to_table())
        ranks = [whole(source, columns=["n"], shard=(i, 2), shuffle=True) for i in range(2)]
        assert pa.concat_tables(ranks).sort_by("n").equals(source.to_table(["n"]).sort_by("n"))
    assert whole(dataset.scanner(columns=["k"])).equals(dataset.to_table(["k"]))


def rewritten(change):
    def damage(path, write):
        write(sample(250), path)
        path.write_bytes(change(path.read_bytes()))

    return damage


@pytest.mark.parametrize(
    ("damage", "error", "words"),
    [
        (lambda path, write: None, FileNotFoundError, "no such file"),
        (rewritten(lambda data: b""), nock.FileError, "it is empty"),
        (rewritten(lambda data: data[: len(data) // 8]), nock.FileError, ""),
        (rewritten(lambda data: data[:-8]), nock.FileError, ""),
        (rewritten(lambda data: bytes(99)), nock.FileError, "neither Parquet"),
        (lambda path, write: write(counting(1), path), nock.InvalidArray, "different schema"),
        (
            lambda path, write: write(pa.table({"n": [1.0], "s": ["x"]}), path),
            nock.InvalidArray,
            "'n' is double, but was int64",
        ),
    ],
)
def test_a_bad_file_is_named_after_the_good_rows(tmp_path, write, damage, error, words):
    write(sample(150), tmp_path / "good")
    damage(tmp_path / "bad", write)
    batches = []
    with pytest.raises(
        error, match=f"{tmp_path}/bad.*{words}", check=lambda e: isinstance(e, nock.Error)
    ):
        batches.extend(nock.load([tmp_path / "good", tmp_path / "bad"], "sim", rows=64))
    assert list(itertools.chain(*numbers_of(batches)))[:150] == list(range(150))


def test_a_corrupt_page_is_found_after_the_row_groups_before_it(tmp_path):
    parquet(counting(300), tmp_path / "data")
    data = bytearray((tmp_path / "data").read_bytes())
    data[
        pq.read_metadata(tmp_path / "data").row_group(2).column(0).dictionary_page_offset + 99
    ] ^= 1
    (tmp_path / "data").write_bytes(data)
    batches = []
    with pytest.raises(nock.FileError, match=r"data.*CRC"):
        batches.extend(map(len, nock.load(tmp_path / "data", "cpu")))
    assert batches == [100, 100]


def test_corrupt_offsets_never_reach_a_device(device, tmp_path):
    WRITERS["file"](pa.table({"s": ["abc", "defgh"]}), tmp_path / "data")
    good, bad = (np.array([0, middle, 8], np.int32).tobytes() for middle in (3, 2**30))
    (tmp_path / "data").write_bytes((tmp_path / "data").read_bytes().replace(good, bad))
    with pytest.raises(nock.FileError, match=r"data.*[Oo]ffset"):
        whole(tmp_path / "data", device)


def test_an_unknown_column_and_an_empty_folder_are_named(tmp_path, write):
    with pytest.raises(FileNotFoundError, match="no data files"):
        whole(tmp_path)
    write(sample(1), tmp_path / "data")
    with pytest.raises(KeyError, match="/data' has no column called 'x'"):
        whole(tmp_path, columns=["x"])


@pytest.mark.parametrize(
    "content",
    [
        b"n,PAR1\n1,2\n",
        b"PAR1,n\r\n2,1\r\n",
        b"\xef\xbb\xbfn\tx\n1\t2\n",
        "n;x\n1;2\n".encode("utf-16"),
        b'{"n": 1}\n',
        gzip.compress(b"n,x\n1,2\n", mtime=0),  # The bytes are in the test's id.
    ],
)
def test_text_is_refused_with_a_line_that_loads_it(tmp_path, content):
    (tmp_path / "it's.parquet").write_bytes(content)
    with pytest.raises(nock.FileError, match="is text") as caught:
        whole(tmp_path / "it's.parquet")
    line = re.search(r"nock\.load\(.*", str(caught.value))[0]
    assert numbers_of(eval(line, {"nock": nock, "pyarrow": pyarrow})) == [[1]]


@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
def test_the_shards_of_a_dataset_are_even(tmp_path, remainder):
    parquet(counting(1000), tmp_path / "data")
    options = {"rows": 64, "remainder": remainder}
    sizes = [len(whole(ds.dataset(tmp_path), shard=(i, 3), **options)) for i in range(3)]
    assert sizes == {"keep": [333, 333, 334], "drop": [320] * 3, "pad": [384] * 3}[remainder]


@pytest.mark.parametrize("opened", [str, ds.dataset])
def test_a_small_file_of_much_data_is_decoded_bit_by_bit(tmp_path, opened):
    pq.write_table(pa.table({"s": ["x" * 2000] * 20_000}), tmp_path / "data")
    sizes = [batch.nbytes for batch in nock.load(opened(tmp_path), "cpu", max_bytes=2**22)]
    assert sum(sizes) > 40e6
    assert max(sizes) < 2**22


def test_writers_may_differ_in_layouts(tmp_path):
    few, many = (pa.array(map(str, range(n))).dictionary_encode() for n in (2, 200))
    parquet(
        pa.table({"c": few.cast(pa.dictionary(pa.int8(), pa.string())), "s": ["a", "b"]}),
        tmp_path / "0",
    )
    parquet(pa.table({"c": many, "s": pa.array("c" * 200, pa.large_string())}), tmp_path / "1")
    loaded = whole(tmp_path).to_pydict()
    assert loaded == {"c": few.to_pylist() + many.to_pylist(), "s": list("ab" + "c" * 200)}


def test_a_key_with_leading_zeros_stays_text(tmp_path):
    for name in ("k=007", "k=7", "k=a.crc"):
        (tmp_path / name).mkdir()
        parquet(counting(1), tmp_path / name / "part")
    assert whole(tmp_path)["k"].to_pylist() == ["007", "7", "a.crc"]
    assert whole([tmp_path / "k=007/part"])["k"].to_pylist() == ["007"]


def test_sparks_far_timestamps_do_not_wrap(tmp_path):
    table = pa.table({"t": pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pq.write_table(
        table, tmp_path / "data", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert whole(tmp_path).equals(table)


def test_a_folder_with_a_log_of_changes_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(nock.FileError, match="may be outdated"):
        whole(tmp_path)
