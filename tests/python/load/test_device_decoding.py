"""`decoder="cudf"`, with another device decoder on `sim`. with_cudf/ has the real one."""

import datetime
import decimal
import gzip
import importlib.util
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import nock
from nock._load import device_decoding
from nock._load.row_group_calls import Calls, Columns, Request

from support.decoders import SimDecoders
from support.loading import counting, numbers_of, tables_of
from support.sources import whole, written


@pytest.fixture
def decoders(monkeypatch):
    made = SimDecoders()
    monkeypatch.setattr(device_decoding, "cudf_on", lambda device: lambda: made)
    yield made
    # A pass that ends early does not wait for the row groups that are being decoded.
    for thread in threading.enumerate():
        if thread.name.startswith("nock-decode"):
            thread.join(10)


@pytest.fixture
def files(tmp_path):
    """Four files of five row groups, with the numbers below 2,000."""
    return [
        written(tmp_path / f"{i}.parquet", counting(500, 500 * i), row_group_size=100)
        for i in range(4)
    ]


def loaded(source, **options):
    return list(nock.load(source, "sim", decoder="cudf", **options))


def assert_as_pyarrow(source, why=None, **options):
    batches = loaded(source, **options)
    assert tables_of(batches) == tables_of(nock.load(source, "sim", **options))
    receipt = batches[-1].receipt
    assert (receipt.reason == "no_decoder") == bool(why), receipt
    assert not why or why in receipt.detail, receipt
    return batches


ORDERS = [
    {},
    {"rows": 64},
    {"rows": 64, "shuffle": 256, "seed": 3},
    {"rows": 64, "shuffle": True, "shard": (1, 2), "remainder": "pad"},
    {"rows": 64, "shuffle": True, "cache": True},
    {"rows": 64, "categories": {"n": nock.Hash(7)}},
]


@pytest.mark.filterwarnings("ignore:the shuffle has too few")
@pytest.mark.parametrize("options", ORDERS, ids=str)
def test_the_batches_are_pyarrows_and_no_row_crosses_the_link(decoders, files, options):
    batches = assert_as_pyarrow(files, **options)
    assert decoders.calls
    assert sum(batch.receipt.bytes_to_device for batch in batches) == 0
    assert sum(batch.receipt.bytes_to_host for batch in batches) == 0


def test_names_time_zones_and_layouts_come_back(decoders, tmp_path):
    point = pa.struct({"x": pa.int8(), "tags": pa.large_list(pa.large_string())})
    table = pa.table(
        {
            "when": pa.array([datetime.datetime(2020, 1, 1), None], pa.timestamp("ms", "UTC")),
            "price": [decimal.Decimal("1.25"), None],
            "blob": [b"\xff", None],
            "view": pa.array(["a", None], pa.string_view()),
            "point": pa.array([{"x": 1, "tags": ["a", None]}, None], point),
            "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
            "json": pa.array(["{}", None], pa.json_()),
        }
    )
    path = written(tmp_path / "a.parquet", table)
    assert pa.concat_tables(tables_of(assert_as_pyarrow(path))) == pq.read_table(path)
    assert_as_pyarrow(path, columns=["point.x", "when"])


def test_partition_keys_join_the_decoded_columns(decoders, tmp_path):
    for year in (2020, 2021):
        written(tmp_path / f"year={year}" / "a.parquet", counting(3, year))
    assert_as_pyarrow(tmp_path, rows=4)
    assert decoders.calls


def test_a_large_row_group_is_cut_into_the_same_batches(decoders, tmp_path, monkeypatch):
    monkeypatch.setattr("nock._load.epochs.LARGEST_BATCH_BYTES", 2000)
    assert len(assert_as_pyarrow(written(tmp_path / "a.parquet", counting(1000)))) > 3


def test_a_state_resumes_with_either_decoder(decoders, files):
    options = {"rows": 64, "shuffle": 256}
    first = nock.load(files, "sim", **options)
    batches = iter(first)
    for _ in range(9):
        next(batches)
    second = nock.load(files, "sim", decoder="cudf", **options)
    second.load_state_dict(first.state_dict())
    assert numbers_of(second) == numbers_of(batches)


def test_row_groups_that_wait_share_a_call(decoders, files):
    decoders.before = lambda row_groups: time.sleep(0.2)
    assert_as_pyarrow(files, rows=64, shuffle=256)
    assert sum(len(groups) for call in decoders.calls for groups in call.values()) == 20
    assert len(decoders.calls) < 20


def test_only_a_few_calls_run_at_once(decoders, files):
    places = threading.Semaphore(device_decoding.STREAMS)

    def take_a_place(row_groups):
        assert places.acquire(blocking=False)
        time.sleep(0.05)
        places.release()

    decoders.before = take_a_place
    assert_as_pyarrow(files, rows=64, shuffle=256)


@pytest.mark.parametrize(
    ("column", "why"),
    [
        (pa.array(["a", "b"]).dictionary_encode(), "reads column 'c' as string, not as dictionary"),
        (pa.array([[1], [2]], pa.list_(pa.int8(), 1)), "not as fixed_size_list"),
    ],
)
def test_a_type_that_the_decoder_lacks_is_tried_once(decoders, tmp_path, column, why):
    path = written(tmp_path / "a.parquet", {"c": column})
    loader = nock.load(path, "sim", decoder="cudf")
    for _ in range(2):
        (batch,) = loader
        assert batch.to_arrow()["c"].to_pylist() == column.to_pylist()
        assert why in batch.receipt.detail
    assert len(decoders.calls) == 1


def test_arguments_and_sources_that_need_the_host_say_so(decoders, files):
    assert_as_pyarrow(files, "filter runs on the host", filter=pc.field("n") > 5)
    assert_as_pyarrow(files, "transform runs on the host", transform=lambda batch: batch)
    assert_as_pyarrow(files, "cannot make column 'n' double", schema={"n": pa.float64()})
    assert_as_pyarrow(ds.dataset(files), "given by their paths")
    assert_as_pyarrow(counting(5), "given by their paths")
    remote = pa.fs.SubTreeFileSystem(str(files[0].parent), pa.fs.LocalFileSystem())
    assert_as_pyarrow("0.parquet", "only local files", filesystem=remote)
    packed = files[0].with_suffix(".gz")
    packed.write_bytes(gzip.compress(files[0].read_bytes()))
    assert_as_pyarrow(packed, "reads only Parquet")
    assert not decoders.calls


def test_a_required_field_of_a_nullable_struct_gets_no_nulls(decoders, tmp_path):
    kind = pa.struct([pa.field("x", pa.int8(), nullable=False)])
    path = written(tmp_path / "a.parquet", {"s": pa.array([{"x": 1}, None], kind)})
    assert_as_pyarrow(path, "required fields of column 's'")


def test_a_path_through_a_link_names_the_same_file(decoders, tmp_path):
    written(tmp_path / "a.parquet", counting(1))
    written(tmp_path / "inner" / "a.parquet", counting(1, 5))
    (tmp_path / "inner" / "deep").mkdir()
    (tmp_path / "link").symlink_to("inner/deep")
    assert numbers_of(assert_as_pyarrow(f"{tmp_path}/link/../a.parquet")) == [[5]]


def test_a_passing_failure_is_not_told_of_later_passes(decoders, files):
    loader = nock.load(files, "sim", decoder="cudf")
    decoders.before = lambda row_groups: 1 / 0
    assert list(loader)[-1].receipt.reason == "no_decoder"
    decoders.before = lambda row_groups: None
    assert list(loader)[-1].receipt.reason != "no_decoder"


def test_one_odd_file_goes_to_pyarrow_alone(decoders, files):
    written(files[2], {"n": np.arange(1000, 1500, dtype=np.int32)}, row_group_size=100)
    assert_as_pyarrow(files, f"{str(files[2])!r}, since cuDF cannot make", rows=64, shuffle=256)
    assert {path for call in decoders.calls for path in call} == set(map(str, files)) - {
        str(files[2])
    }


def test_a_failure_is_blamed_on_its_own_file(decoders, files):
    def fail(row_groups):
        time.sleep(0.05)
        if str(files[3]) in row_groups:
            raise RuntimeError("unsupported encoding")

    decoders.before = fail
    why = f"{str(files[3])!r}, since cuDF failed: unsupported encoding"
    assert_as_pyarrow(files, why, rows=64, shuffle=256)


def test_too_few_rows_are_a_failure(decoders, files, monkeypatch):
    decode = decoders.decode
    monkeypatch.setattr(decoders, "decode", lambda *arguments: decode(*arguments).slice(1))
    assert_as_pyarrow(files[0], "read 99 rows, where the footer has 100")


def test_a_file_that_neither_can_read_is_named(decoders, files):
    content = files[1].read_bytes()
    files[1].write_bytes(content[:4] + bytes(200) + content[204:])
    with pytest.raises(nock.FileError, match=r"1\.parquet"):
        loaded(files)


def test_row_groups_that_do_not_fit_say_what_would(decoders, files):
    decoders.free = 2**14
    batches = assert_as_pyarrow(files, "has no room for 20 row groups", rows=64, shuffle=256)
    assert not decoders.calls
    advised = batches[-1].receipt.detail.partition("max_bytes=")[2].partition(" * 2**20")[0]
    assert_as_pyarrow(files, rows=64, shuffle=256, max_bytes=int(advised) * 2**20)


def test_the_decoders_tables_count_towards_max_bytes(decoders, tmp_path):
    path = written(tmp_path / "a.parquet", counting(2**17), compression="none")
    cap, peak, before = 200 * 2**20, 0, nock.stats()["live_bytes"]
    for _ in nock.load([path] * 400, "sim", decoder="cudf", shuffle=2**18, max_bytes=cap):
        peak = max(peak, nock.stats()["live_bytes"] - before)
    assert decoders.calls
    assert 16 * 2**20 < peak <= cap


def test_dropped_batches_never_hold_the_decoders_tables_under_a_cap(decoders, tmp_path):
    path = written(tmp_path / "a.parquet", counting(1000))
    (uncapped,) = nock.load(path, "sim", decoder="cudf")
    (capped,) = nock.load(path, "sim", decoder="cudf", max_bytes=2**27)
    assert (uncapped.receipt.route, capped.receipt.route) == ("share", "copy_on_device")
    assert pa.table(capped.to("cpu")) == pa.table(counting(1000))


@pytest.mark.parametrize("mib", [8, 16, 20])
def test_a_row_group_that_pyarrow_must_read_fits_the_batches_share(decoders, tmp_path, mib):
    path = written(tmp_path / "a.parquet", counting(2**20))
    assert_as_pyarrow([path], "has no room", max_bytes=mib * 2**20)


def test_a_range_index_joins_the_decoders_columns(decoders, tmp_path):
    frame = pytest.importorskip("pandas").DataFrame({"x": [5, 6, 7]}, range(10, 13))
    frame.rename_axis("id").to_parquet(path := tmp_path / "a.parquet")
    loaded = whole(path, columns=["id", "x"], decoder="cudf")
    assert loaded.to_pydict() == {"id": [10, 11, 12], "x": [5, 6, 7]}
    assert decoders.calls


def test_the_cpu_needs_no_cudf(files):
    (batch, *_) = nock.load(files, "cpu", decoder="cudf")
    assert batch.receipt.reason == "no_decoder"
    assert "cannot decode on cpu" in batch.receipt.detail
    assert whole(files, decoder="cudf") == counting(2000)


@pytest.mark.gpu
@pytest.mark.skipif(importlib.util.find_spec("pylibcudf") is not None, reason="cuDF is installed")
def test_a_missing_cudf_names_the_extra(files):
    with pytest.raises(nock.Unsupported, match=r"nock\[cudf\]"):
        nock.load(files, "cuda", decoder="cudf")


def test_an_unknown_decoder_is_refused(files):
    with pytest.raises(nock.InvalidArgument, match="'pyarrow' or 'cudf'"):
        nock.load(files, decoder="gpu")


@pytest.mark.parametrize("mib", [240, 252, 344])
def test_row_groups_of_the_usual_size_are_read_in_pairs(mib):
    calls, columns = Calls([]), Columns([0], pa.schema({"n": pa.int64()}))
    calls.waiting = [Request(f"{at}.parquet", 0, 1, mib * 2**20, columns) for at in range(5)]
    assert [len(calls.gathered(each)) for each in list(calls.waiting)] == [2, 0, 2, 0, 1]
