"""Shuffles and caches: their order, their batches, and where the work is done."""

import itertools
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
from nock._load.formats import parquet

from support.loading import counting, numbers_of, tables_of

MIB = 2**20
# A cache is read in windows of at most this many rows.
WINDOW_ROWS = 2**22


def order_of(loader, epoch=0):
    loader.set_epoch(epoch)
    return list(itertools.chain(*numbers_of(loader)))


def write_groups(path, groups, rows, first=0):
    pq.write_table(counting(groups * rows, first), path, row_group_size=rows)


def test_the_order_of_files_depends_on_neither_device_nor_threads_nor_memory(tmp_path, device):
    for i in range(3):
        write_groups(tmp_path / str(i), 7, 300, 2100 * i)
    options = {"rows": 100, "shuffle": 1000, "seed": 3}
    expected = order_of(nock.load(tmp_path, "cpu", **options))
    assert sorted(expected) == list(range(6300))
    assert order_of(nock.load(tmp_path, device, prefetch=9, **options)) == expected
    threads = pa.cpu_count()
    pa.set_cpu_count(1)
    try:
        assert order_of(nock.load(tmp_path, device, max_bytes=2000, **options)) == expected
    finally:
        pa.set_cpu_count(threads)


def test_a_ranks_rows_and_the_dropped_rows_change_with_the_epoch(tmp_path):
    write_groups(tmp_path / "data", 1, 1000)
    options = {"rows": 65, "shuffle": True, "remainder": "drop"}
    loaders = [nock.load(tmp_path / "data", "cpu", shard=(i, 8), **options) for i in range(8)]
    with pytest.warns(UserWarning, match="too few row groups") as caught:
        epochs = [[set(order_of(it, epoch)) for it in loaders] for epoch in range(8)]
    assert len(caught) == len(loaders)
    assert len({frozenset(ranks[0]) for ranks in epochs}) == 8
    assert set().union(*itertools.chain(*epochs)) == set(range(1000))


def test_a_batch_mixes_16_row_groups_that_each_fill_half_a_window(tmp_path):
    write_groups(tmp_path / "data", 40, 1000)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        batches = numbers_of(nock.load(tmp_path / "data", "cpu", rows=500, shuffle=2000))
    assert min(len({n // 1000 for n in batch}) for batch in batches) >= 16


def test_too_few_row_groups_get_one_warning_whose_advice_works(tmp_path):
    write_groups(tmp_path / "data", 2, 800)
    loader = nock.load(tmp_path / "data", "cpu", rows=10, shuffle=100)
    with pytest.warns(UserWarning, match="at most 100 rows, or pass shuffle=1600") as caught:
        list(loader), loader.set_epoch(1), list(loader)
    assert [each.filename for each in caught] == [__file__]
    write_groups(tmp_path / "small", 16, 100)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        list(nock.load(tmp_path / "small", "cpu", rows=10, shuffle=100))
        list(nock.load(tmp_path / "data", "cpu", rows=10, shuffle=1600))


def test_a_shuffle_of_1_is_probably_a_mistake():
    with pytest.warns(UserWarning, match="did you mean True"):
        nock.load(counting(9), "cpu", shuffle=1)


def test_a_shuffle_parses_each_footer_once(tmp_path, monkeypatch):
    for i in range(16):
        write_groups(tmp_path / str(i), 30, 2, 60 * i)
    parsed, open_parquet = [], parquet.open_parquet

    def counted(path, **options):
        parsed.extend([path] * ("metadata" not in options))
        return open_parquet(path, **options)

    monkeypatch.setattr(parquet, "open_parquet", counted)
    assert sorted(order_of(nock.load(tmp_path, "cpu", shuffle=True))) == list(range(960))
    assert len(parsed) == 16


def test_a_row_group_is_decoded_in_pieces_that_suit_pyarrows_buffers(tmp_path, monkeypatch):
    pq.write_table(counting(250_000), tmp_path / "data")
    pieces, read = [], parquet.FooterCache.read

    def measured(*arguments):
        for piece in read(*arguments):
            pieces.append(len(piece))
            yield piece

    monkeypatch.setattr(parquet.FooterCache, "read", measured)
    # This cap allows pieces of 1 MiB, which is nearly 2**17 rows.
    loader = nock.load(tmp_path, "cpu", shuffle=250_000, max_bytes=64 * MIB)
    assert sorted(order_of(loader)) == list(range(250_000))
    assert pieces[-3:] == [3 * 2**15, 3 * 2**15, 250_000 - 6 * 2**15]


@pytest.mark.needs("device_memory", "kernels")
def test_a_window_is_uploaded_once_and_its_batches_are_exact(device):
    words = pa.array([None if i % 3 == 0 else f"{i}" for i in range(9000)])
    table = counting(9000).append_column("s", words)
    before = nock.stats()["bytes_to_host"]
    batches = list(nock.load(table, device, rows=1000, shuffle=3000))
    nulls = [batch["s"].null_count for batch in batches]
    for batch in batches:
        batch.offer(nock.Accepts(alignment=64, offsets=False), copy=False)
    assert nock.stats()["bytes_to_host"] == before
    assert [batch.receipt.bytes_to_device > 0 for batch in batches] == [True, False, False] * 3
    assert nulls == [sum(n % 3 == 0 for n in batch) for batch in numbers_of(batches)]


@pytest.mark.unchecked
@pytest.mark.needs("device_memory", "kernels")
def test_a_kept_batch_does_not_hold_its_window(device):
    table = pa.table({"n": pa.FixedSizeListArray.from_arrays(np.zeros(12 * MIB), 1024)})
    batch = next(iter(nock.load(table, device, rows=16, shuffle=True)))
    nock.trim()
    assert nock.stats()["live_bytes"] <= batch.nbytes + 64 * MIB < table.nbytes


@pytest.mark.needs("device_memory", "kernels")
def test_the_host_shuffles_and_encodes_where_the_cap_has_no_room_for_windows(device):
    options = {"rows": 100, "shuffle": True, "categories": {"n": nock.Vocabulary(range(900))}}
    roomy, tight = (
        list(nock.load(counting(1000), device, max_bytes=cap, **options)) for cap in (None, MIB)
    )
    assert numbers_of(tight) == numbers_of(roomy)
    assert {batch.receipt.reason for batch in roomy} == {"different_device"}
    assert {batch.receipt.reason for batch in tight} == {"no_room"}
    assert "raise max_bytes" in tight[-1].receipt.detail


@pytest.mark.unchecked
@pytest.mark.filterwarnings("ignore:this pass has the same order")
def test_the_next_window_gives_way_on_a_device_that_has_room_for_only_one():
    nock.trim()
    nock.set_pool_limits("sim", cap=MIB + 2**15)
    try:
        loader = nock.load(counting(2**19), "sim", rows=2**13, shuffle=2**17)
        assert [sum(map(len, loader)) for _ in range(5)] == [2**19] * 5
    finally:
        nock.set_pool_limits("sim")


def test_the_default_window_follows_the_decoded_rows_without_their_dictionaries(tmp_path):
    wide = pa.table({"s": [bytes(2**14)] * 8})
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(tmp_path / "data", wide.schema, options=options) as writer:
        writer.write_table(wide)
    words = pa.table({"c": pa.array(map(str, range(9000))).dictionary_encode()})
    sources = [wide, tmp_path / "data", words.to_batches(9)]
    windows = [nock.load(it, "cpu", shuffle=True).state_dict()["default_window"] for it in sources]
    assert windows == [2**14, 2**14, 2**22]


def test_lanes_of_large_record_batches_hold_one_each(tmp_path):
    table = counting(MIB // 8)
    for i in range(17):
        with pa.ipc.new_file(tmp_path / str(i), table.schema) as writer:
            for _ in range(3):
                writer.write_table(table)
    before = pa.total_allocated_bytes()
    loader = nock.load(tmp_path, "cpu", rows=1024, shuffle=1024, max_bytes=4 * MIB)
    assert max(pa.total_allocated_bytes() for _ in itertools.islice(loader, 99)) < before + 20 * MIB


@pytest.mark.needs("device_memory", "kernels")
def test_a_shard_of_a_batch_on_the_device_has_no_offset(device):
    (batch,) = nock.load(nock.batch(counting(100), device), device, shard=(1, 3))
    assert batch.dry_run(nock.Accepts(offsets=False)).zero_copy


@pytest.mark.lacks("kernels")
def test_the_host_shuffles_for_a_device_without_kernels(device):
    (batch,) = nock.load(counting(9), device, shuffle=True)
    assert batch.receipt.reason == "no_kernel"


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_padded_batch_that_can_never_fit_is_refused_at_once(device, shuffle):
    options = {"remainder": "pad", "shuffle": shuffle}
    with pytest.raises(nock.OutOfMemory, match="max_bytes is 67108864"):
        list(nock.load(counting(3), device, rows=2**40, max_bytes=64 * MIB, **options))
    with pytest.raises(nock.OutOfMemory, match="retrying cannot help"):
        list(nock.load(counting(3), device, rows=2**40, **options))
    assert sorted(order_of(nock.load(counting(3), device, rows=6, **options))) == [0, 0, 1, 1, 2, 2]


class DeviceStream:
    def __init__(self, batch):
        self.__arrow_c_device_stream__ = batch.__arrow_c_device_stream__


@pytest.mark.needs("device_memory", "kernels")
@pytest.mark.parametrize("shuffle", [False, 300])
@pytest.mark.parametrize("kind", ["batch", "list", "generator", "stream", "tensors"])
def test_a_source_on_the_device_never_touches_the_host(device, kind, shuffle):
    table = counting(1000).append_column("x", pa.array([None, 1, 2] * 333 + [3]))

    def source(there):
        parts = [there.slice(at, 301) for at in range(0, 1000, 301)]
        tensors = {"n": there["n"].to_tensor(), "x": there["x"]}
        sources = {"list": parts, "generator": iter(parts), "stream": DeviceStream(there)}
        return (sources | {"batch": there, "tensors": tensors})[kind]

    options = {"rows": 70, "shuffle": shuffle, "categories": {"x": nock.Hash(9)}}
    loader = nock.load(source(nock.batch(table, device)), device, **options)
    before = nock.stats()
    batches = list(loader)
    assert sum(batch["x"].null_count for batch in batches) == 333
    for name in ("bytes_to_host", "bytes_to_device"):
        assert nock.stats()[name] == before[name]
    assert tables_of(batches) == tables_of(nock.load(source(nock.batch(table)), "cpu", **options))


def test_a_cache_is_read_once_and_each_epoch_mixes_all_of_it(device):
    parts = (counting(500, at) for at in range(0, 5000, 500))
    loader = nock.load(parts, device, rows=100, shuffle=100, cache=True)
    first = order_of(loader)
    before = nock.stats()["bytes_to_device"]
    second = order_of(loader, 1)
    assert nock.stats()["bytes_to_device"] == before or device.startswith("vulkan")
    assert sorted(first) == sorted(second) == list(range(5000))
    assert np.mean(np.equal(first, second)) < 0.01
    assert len({n // 500 for n in second[:100]}) == 10
    assert second == order_of(
        nock.load(counting(5000), "cpu", rows=100, shuffle=True, cache=True), 1
    )
    loader.close()
    assert nock.stats()["live_imports"] == 0


@pytest.mark.parametrize("rows", [4096, 9001])
def test_a_cache_of_many_columns_gives_pyarrows_rows(device, rows):
    """A device keeps such a cache row by row. The sizes cross the kernels' tiles and bands."""
    rng = np.random.default_rng(0)
    table = counting(20_000)
    for i, kind in enumerate(["int8", "uint16", "float32", "int64", "string", "bool"] * 4):
        values = pa.array(rng.integers(0, 100, len(table)), mask=rng.random(len(table)) < i / 23)
        table = table.append_column(f"{kind} {i}", values.cast(kind))
    table, hashed = table.slice(3), {"string 4": nock.Hash(9)}
    options = {"rows": rows, "shuffle": True, "cache": True, "categories": hashed}
    loader = nock.load(table, device, **options)
    encoded = pa.concat_tables(tables_of(nock.load(table, "cpu", categories=hashed)))
    for epoch in range(2):
        loader.set_epoch(epoch)
        batches = list(loader)
        assert sum(batch.num_rows for batch in batches) == len(table)
        for batch, loaded in zip(batches, tables_of(batches), strict=True):
            expected = encoded.take(loaded["n"].to_numpy() - 3)
            assert loaded.equals(expected)
            counts = [batch[name].null_count for name in table.column_names]
            assert counts == [column.null_count for column in expected.columns]
            assert loaded["n"].chunk(0).buffers()[0] is None


@pytest.mark.parametrize("is_rest_there", [False, True])
def test_a_cache_of_many_columns_mixes_several_windows(device, is_rest_there):
    """The first window decides how the cache is laid out, and later ones may be on the device."""
    numbers = np.arange(WINDOW_ROWS + 50_000, dtype=np.int32)
    columns = {str(i): pa.array(numbers * i, mask=numbers % (i + 3) == 0) for i in range(7)}
    table = pa.table(columns | {"n": numbers})
    rest = nock.batch(table.slice(WINDOW_ROWS - 3), device if is_rest_there else "cpu").slice(3)
    parts = iter([table.slice(0, WINDOW_ROWS), rest])
    with nock.load(parts, device, rows=2**14, shuffle=True, cache=True) as loader:
        (loaded,) = tables_of(itertools.islice(loader, 1))
    assert loaded["n"].to_numpy().max() >= WINDOW_ROWS
    assert loaded.equals(table.take(loaded["n"]))


@pytest.mark.unchecked
def test_a_cache_that_outgrows_the_device_gives_advice_that_works():
    table = pa.table({str(i): np.zeros(2 * WINDOW_ROWS, np.int8) for i in range(8)})
    options = {"rows": 512, "shuffle": True, "cache": True}
    nock.trim()
    # There is room to interleave the first window, even beside the second, but not the second.
    nock.set_pool_limits("sim", cap=table.nbytes * 8 // 5)
    try:
        with pytest.raises(nock.OutOfMemory, match="with max_bytes set, it would need less"):
            list(nock.load(table, "sim", **options))
        with nock.load(table, "sim", max_bytes=2 * table.nbytes, **options) as loader:
            assert next(iter(loader)).num_rows == 512
    finally:
        nock.set_pool_limits("sim")


@pytest.mark.unchecked
@pytest.mark.parametrize("limit", ["max_bytes", "pool"])
def test_a_cache_with_little_room_keeps_its_columns(limit):
    table = pa.table({str(i): np.arange(2**16) for i in range(7)} | {"n": np.arange(2**16)})
    room = table.nbytes * 11 // 10
    options = {"max_bytes": room} if limit == "max_bytes" else {}
    nock.trim()
    nock.set_pool_limits("sim", cap=None if options else room)
    try:
        with nock.load(table, "sim", rows=512, shuffle=True, cache=True, **options) as loader:
            orders = (pa.table(batch.to("cpu"))["n"].to_numpy() for batch in loader)
            assert sorted(itertools.chain.from_iterable(orders)) == list(range(2**16))
    finally:
        nock.set_pool_limits("sim")


@pytest.mark.parametrize(("remainder", "steps"), [("drop", 3), ("pad", 4)])
def test_cached_ranks_take_equal_steps_and_keep_their_rows(remainder, steps):
    options = {"rows": 10, "shuffle": True, "cache": True, "remainder": remainder}
    loaders = [nock.load(counting(119), "sim", shard=(i, 3), **options) for i in range(3)]
    epochs = [[order_of(it, epoch) for epoch in range(9)] for it in loaders]
    assert {len(order) for rank in epochs for order in rank} == {10 * steps}
    ranks = [set(itertools.chain(*rank)) for rank in epochs]
    assert (len(set().union(*ranks)), sum(map(len, ranks))) == {3: (117, 117), 4: (119, 120)}[steps]


def test_a_cache_in_order_keeps_the_order(device):
    loader = nock.load(counting(10), device, rows=4, cache=True)
    assert numbers_of(loader) == numbers_of(loader) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]


def test_a_cache_that_does_not_fit_says_how_much_it_needs(device):
    loader = nock.load(counting(MIB // 2), device, cache=True, max_bytes=MIB)
    with pytest.raises(
        nock.OutOfMemory, match=r"max_bytes is 1048576.*524,288 rows needs about 4 MiB"
    ):
        list(loader)


def test_a_source_that_fails_fills_no_cache():
    class Flaky:
        failures = 1

        def __iter__(self):
            yield counting(3)
            self.failures -= 1
            if self.failures == 0:
                raise OSError("flaky")
            yield counting(3, 3)

    loader = nock.load(Flaky(), "sim", cache=True)
    with pytest.raises(OSError, match="flaky"):
        list(loader)
    assert order_of(loader) == list(range(6))
