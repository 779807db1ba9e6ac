"""`nock.load` over data in memory: batching, shuffling, sharding and codes."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.consumer import assert_same
from support.loading import counting, numbers_of, tables_of
from support.random_tables import tables
from support.tensors import read


@settings(max_examples=40)
@given(table=tables(), rows=st.integers(1, 12), shuffle=st.booleans())
def test_any_table_returns_in_batches(device, table, rows, shuffle):
    table = table.append_column("n", pa.array(range(len(table)), pa.int64()))
    batches = tables_of(nock.load(table, device, rows=rows, shuffle=shuffle))
    assert [len(each) for each in batches] == [
        min(rows, len(table) - at) for at in range(0, len(table), rows)
    ]
    for batch in batches:
        batch.validate(full=True)
    loaded = [row for batch in batches for row in batch.to_pylist()]
    assert (sorted(loaded, key=lambda row: row["n"]) if shuffle else loaded) == table.to_pylist()


def test_without_rows_the_sources_batches_stay(device):
    chunks = [
        pa.record_batch({"n": pa.array(n, pa.int64())}, metadata={"k": "v"})
        for n in ([1, 2, 3], [], [4, 5])
    ]
    batches = tables_of(nock.load(chunks, device))
    assert [len(each) for each in batches] == [3, 2]
    assert_same(pa.concat_tables(batches), pa.Table.from_batches(chunks))


SOURCES = {
    "reader": lambda table: table.to_reader(3),
    "generator": lambda table: (table.slice(at, 4) for at in range(0, 10, 4)),
    "dicts": lambda table: iter([{"n": np.arange(10), "other": np.ones((10, 2))}]),
    "batch": nock.batch,
    "loader": lambda table: nock.load(table, "cpu", rows=3),
    "polars": lambda table: pytest.importorskip("polars").from_arrow(table),
    "pandas": lambda table: pytest.importorskip("pandas").DataFrame(table.to_pydict()),
    "duckdb": lambda table: pytest.importorskip("duckdb").sql("select range n from range(10)"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_second_pass_is_whole_or_an_error(device, kind):
    loader = nock.load(SOURCES[kind](counting(10)), device, rows=4, columns=["n"])
    assert loader.schema.names == ["n"]
    assert numbers_of(loader) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    if kind in ("reader", "generator", "dicts"):
        with pytest.raises(nock.InvalidArgument, match="can be read only once"):
            list(loader)
    else:
        assert len(list(loader)) == 3


def test_a_shuffle_depends_on_the_seed_and_the_epoch_alone(device):
    def order(seed, epoch, **options):
        loader = nock.load(counting(40_000), rows=1000, shuffle=5000, seed=seed, **options)
        loader.set_epoch(epoch)
        return np.concatenate(numbers_of(loader))

    first = order(1, 0, device=device)
    assert np.array_equal(np.sort(first), np.arange(40_000))
    assert np.array_equal(first, order(1, 0, device="cpu", prefetch=0, max_bytes=10_000))
    assert 0.45 < np.mean(np.diff(first) > 0) < 0.55
    assert np.mean(first == order(1, 1, device="cpu")) < 0.01
    assert np.mean(first == order(2, 0, device="cpu")) < 0.01


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
@pytest.mark.parametrize(("total", "count"), [(0, 2), (2, 3), (24, 3), (25, 3), (37, 4), (9, 1)])
def test_shards_split_the_rows(total, count, remainder, shuffle):
    table = pa.Table.from_batches(counting(total).to_batches(7), counting(0).schema)
    options = {"rows": 4, "remainder": remainder, "shuffle": shuffle}
    ranks = [numbers_of(nock.load(table, "cpu", shard=(i, count), **options)) for i in range(count)]
    batches = [batch for rank in ranks for batch in rank]
    seen = [n for batch in batches for n in batch]
    if remainder == "keep":
        assert sorted(seen) == list(range(total))
        assert np.ptp([sum(map(len, rank)) for rank in ranks]) <= 1
        return
    each = total // (4 * count) if remainder == "drop" else -(-total // (4 * count))
    assert [len(rank) for rank in ranks] == [each] * count
    assert all(len(batch) == 4 for batch in batches)
    assert len(set(seen)) == (len(seen) if remainder == "drop" else total)


@pytest.mark.parametrize("kind", ["reader", "generator", "duckdb"])
def test_a_stream_is_not_sharded(kind):
    with pytest.raises(nock.InvalidArgument, match="its order may differ between ranks"):
        nock.load(SOURCES[kind](counting(10)), "cpu", shard=(0, 2))


def encoded(*words):
    return pa.record_batch(
        {"w": pa.array(words).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string()))}
    )


def test_codes_keep_their_meaning_across_batches_and_epochs(device):
    chunks = [encoded(*(f"w{i}" for i in range(at, at + 100)), None) for at in range(0, 300, 50)]
    loader = nock.load(chunks, device, rows=64, shuffle=64)
    pairs = set()
    for epoch in range(2):
        loader.set_epoch(epoch)
        for batch in loader:
            words = pa.array(batch["w"].to("cpu")).to_pylist()
            pairs |= set(zip(read(batch["w"].codes(fill=-1)).tolist(), words, strict=True))
    assert sorted(code for code, _ in pairs) == list(range(-1, 350))


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
)
def test_categories_fix_the_codes(device, kind):
    words = pa.array(["b", "new", None, "a", "other", "b"]).cast(kind)
    table = pa.table({"w": words, "id": pa.array([7, 9, 7, 8, 7, 9], pa.uint8())})
    categories = {"w": ["a", "b"], "id": np.array([9, 7])}
    batches = [
        b for i in range(2) for b in nock.load(table, device, shard=(i, 2), categories=categories)
    ]
    assert [read(b["w"].codes(fill=-1)).tolist() for b in batches] == [[1, 2, -1], [0, 2, 1]]
    assert [read(b["id"].codes()).tolist() for b in batches] == [[1, 0, 1], [2, 1, 0]]
    assert pa.array(batches[0]["w"].to("cpu")).to_pylist() == ["b", None, None]


@pytest.mark.needs("device_memory")
def test_a_dictionary_that_does_not_change_travels_once(device):
    table = pa.table({"w": ["a"] * 64})
    loader = nock.load(table, device, rows=16, categories={"w": [f"{i:0100}" for i in range(99)]})
    assert [batch.receipt.bytes_to_device > 9900 for batch in loader] == [True, False, False, False]


def test_a_shards_own_codes_are_refused(device):
    (batch,) = nock.load(encoded("a", "b"), device, shard=(1, 2))
    with pytest.raises(nock.InvalidArgument, match="would differ between shards"):
        batch.slice(0).to("cpu")["w"].codes()


def test_a_sources_own_error_comes_after_its_rows(device):
    def batches():
        yield counting(5)
        raise ZeroDivisionError("mine")

    rest = iter(nock.load(batches(), device, rows=3))
    assert numbers_of(itertools.islice(rest, 2)) == [[0, 1, 2], [3, 4]]
    with pytest.raises(ZeroDivisionError, match="mine"):
        next(rest)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"source": 5}, TypeError, "a source must be"),
        ({"source": [1]}, TypeError, "a batch must be"),
        (
            {"source": iter([counting(1), pa.table({"n": ["x"]})])},
            nock.InvalidArray,
            "'n' is string",
        ),
        ({"device": "gpu"}, ValueError, "gpu"),
        ({"rows": 0}, ValueError, "rows must be from 1"),
        ({"rows": 1e3}, TypeError, "rows must be an integer"),
        ({"columns": "n"}, TypeError, "a list of names"),
        ({"columns": ["x"]}, KeyError, "no column called 'x'"),
        ({"shard": (2, 2)}, ValueError, "below their number"),
        ({"remainder": "all"}, ValueError, "'keep', 'drop' or 'pad'"),
        ({"max_bytes": 100}, nock.OutOfMemory, "max_bytes is 100 bytes"),
        ({"categories": {"x": [1]}}, ValueError, "not one of the loaded columns"),
        ({"categories": {"n": ["a"]}}, ValueError, "its categories are string"),
        ({"categories": {"n": [1, 1]}}, ValueError, "positions 0 and 1"),
        ({"categories": {"n": [1, None]}}, ValueError, "cannot have a null"),
        ({"categories": ["n"]}, TypeError, "a dict by column, not list"),
        ({"categories": {"n": 9}}, TypeError, "of 'n' must be a sequence, not int"),
        ({"cache": "no"}, TypeError, "True or False"),
        ({"categories": {"n": {1, 2}}}, TypeError, "in an order"),
    ],
)
def test_a_mistake_is_named(options, error, words):
    with pytest.raises(error, match=words):
        list(nock.load(**{"source": counting(9), "device": "sim", **options}))


@pytest.mark.needs("device_memory")
def test_a_loader_is_an_arrow_stream(device):
    table = counting(10)
    assert pa.table(nock.batch(nock.load(table, device, rows=3)).to("cpu")).equals(table)
    assert pa.table(nock.load(table, "cpu", rows=3)).equals(table)
    with pytest.raises(nock.CopyRequired, match="cpu"):
        pa.table(nock.load(table, device))


def test_a_generator_may_fill_one_buffer_again():
    def batches(buffer):
        for i in range(3):
            buffer[:] = i
            yield {"n": buffer, "words": np.array(["a", "b"]), "more": [1, None]}

    assert numbers_of(nock.load(batches(np.zeros(2, int)), "cpu", rows=6)) == [[0, 0, 1, 1, 2, 2]]


def test_categories_enter_a_matrix_of_integers(device):
    table = pa.table({"w": ["b", "new", None], "n": [7, 8, 9]})
    (batch,) = nock.load(table, device, categories={"w": ["a", "b"]})
    assert read(batch.to_matrix(dtype="int64", fill=-1)).tolist() == [[1, 7], [2, 8], [-1, 9]]
    with pytest.raises(nock.Unsupported, match=r"codes\(\)"):
        batch.to_matrix(fill=0)
