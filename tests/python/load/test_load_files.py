"""`nock.load` over files: formats, folders, datasets and damage."""

import datetime
import gzip
import itertools
import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import nock
from nock._load.formats import detection
from nock._load.formats.parquet import without_overflow

from support.loading import counting, numbers_of
from support.sources import whole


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


@pytest.mark.parametrize("open_file", [str, ds.dataset])
def test_the_size_of_a_row_leaves_out_what_its_sample_shares(tmp_path, open_file):
    words = counting(100_000)["n"].cast(pa.string())
    pq.write_table(pa.table({"word": words}), tmp_path / "data")
    batches = nock.load(open_file(tmp_path / "data"), "cpu", max_bytes=16 * 2**20)
    assert [len(batch) for batch in batches] == [100_000]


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
        b'[{"n": 1}]',
        gzip.compress(b"n,x\n1,2\n", mtime=0),  # The bytes are in the test's id.
    ],
)
def test_text_is_refused_with_one_sentence(tmp_path, content):
    (tmp_path / "it's.parquet").write_bytes(content)
    with pytest.raises(nock.FileError, match=r"it's.parquet.*is text; .* through pyarrow\.dataset"):
        whole(tmp_path / "it's.parquet")


def test_the_advice_for_a_folder_of_text_loads_all_of_it(tmp_path):
    for i in range(3):
        (tmp_path / f"{i}.csv").write_text(f"n,x\n{i},0\n")
    with pytest.raises(nock.FileError, match="is text") as caught:
        whole(tmp_path)
    line = re.search(r"nock\.load\(.*", str(caught.value))[0]
    loader = eval(line, {"nock": nock, "pyarrow": pyarrow, "path": tmp_path})
    assert numbers_of(loader) == [[0], [1], [2]]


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


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("change", [lambda t: sample(300), lambda t: t.select(["s", "n"])])
def test_a_rewritten_file_is_noticed(tmp_path, write, change, shuffle):
    write(sample(200), tmp_path / "data")
    loader = nock.load(tmp_path, "cpu", shuffle=shuffle)
    assert sum(map(len, loader)) == 200
    rewrite(tmp_path / "data", write, change(sample(200)))
    loader.set_epoch(1)
    with pytest.raises(nock.FileError, match=r"data' has changed.*make a new loader"):
        list(loader)
    assert whole(tmp_path).equals(change(sample(200)))


def rewrite(path, write, table):
    """The clock that stamps files may not have ticked since the first write."""
    later = path.stat().st_mtime_ns + 10**9
    write(table, path)
    os.utime(path, ns=(later, later))


@pytest.mark.parametrize("opened", [str, ds.dataset])
@pytest.mark.parametrize("options", [{}, {"filter": ds.field("n") >= 0}, {"shard": (0, 2)}])
def test_a_change_is_noticed_however_a_file_is_read(tmp_path, opened, options):
    parquet(counting(200), tmp_path / "data")
    loader = nock.load(opened(tmp_path), "cpu", **options)
    list(loader)
    rewrite(tmp_path / "data", parquet, counting(200, 5))
    with pytest.raises(nock.FileError, match="has changed"):
        list(loader)


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"shard": (0, 2)}])
@pytest.mark.parametrize(
    ("opened", "write", "rows"),
    [(str, WRITERS["file"], 0), (str, parquet, 5), (ds.dataset, parquet, 5)],
)
def test_a_file_that_gave_no_rows_is_watched_too(tmp_path, opened, write, rows, options):
    write(counting(rows), tmp_path / "data")
    loader = nock.load(opened(tmp_path), "cpu", filter=ds.field("n") > 9, **options)
    assert not list(loader)
    rewrite(tmp_path / "data", write, counting(50))
    loader.set_epoch(1)
    with pytest.raises(nock.FileError, match="has changed"):
        list(loader)


@pytest.mark.parametrize("packed", [lambda write: write, gzipped])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_stream_from_before_arrow_0_15_loads(tmp_path, packed, shuffle):
    old = ipc(pa.ipc.new_stream, use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
    packed(old)(sample(250), tmp_path / "data")
    assert whole(tmp_path, shuffle=shuffle).sort_by("n").equals(sample(250))


@pytest.mark.parametrize("form", ["file", "stream"])
def test_a_date_with_a_time_of_day_loads(tmp_path, form, device):
    dates = pa.array([86_400_001, None]).view(pa.date64())
    table = pa.table({"d": dates, "l": pa.ListArray.from_arrays([0, 2, 2], dates)})
    WRITERS[form](table, tmp_path / "data")
    assert whole(tmp_path, device).equals(table)


def test_an_invalid_column_is_named_and_is_no_obstacle_to_others(tmp_path):
    text = pa.array([b"\xff"]).view(pa.string())
    WRITERS["file"](pa.table({"n": [1], "words": text}), tmp_path / "data")
    with pytest.raises(nock.FileError, match="column 'words' is invalid"):
        whole(tmp_path)
    assert whole(tmp_path, columns=["n"]).to_pydict() == {"n": [1]}


@pytest.mark.parametrize(
    ("start", "words"), [(b"", "neither Parquet"), (b"PAR1", "more than 2,097,152 bytes")]
)
def test_unpacking_is_bounded(tmp_path, monkeypatch, start, words):
    monkeypatch.setattr(detection, "UNPACKED_BYTES", 2**21)
    (tmp_path / "data").write_bytes(pa.compress(start + bytes(2**23), "zstd", asbytes=True))
    with pytest.raises(nock.FileError, match=words):
        whole(tmp_path / "data")


@pytest.mark.exclusive
def test_a_row_group_with_over_2_gib_of_nested_strings_loads(tmp_path):
    words = pa.DictionaryArray.from_arrays([0] * 300 + [1] * 34_000, ["a", "x" * 2**16])
    column = pa.ListArray.from_arrays(range(34_301), words)
    pq.write_table(pa.table({"l": column}), tmp_path / "data", store_schema=False)
    assert pq.read_metadata(tmp_path / "data").num_row_groups == 1
    lengths = [
        pc.binary_length(pa.array(batch["l"]).flatten()).to_numpy()
        for batch in nock.load(tmp_path, "cpu", rows=512)
    ]
    assert np.concatenate(lengths).tolist() == [1] * 300 + [2**16] * 34_000


def test_rows_before_an_overflow_come_once():
    def read(step):
        for batch in counting(1000).to_batches(step):
            if step > 10 and batch["n"][0].as_py() >= 400:
                raise pa.ArrowInvalid("offset overflow while concatenating arrays")
            yield batch

    assert pa.Table.from_batches(without_overflow(read, 400, 1000)).equals(counting(1000))
