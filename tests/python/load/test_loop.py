"""What a training loop asks of a loader: `transform`, `map`, epochs and `shard="auto"`."""

import itertools
import threading
import warnings

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import nock

from support.loading import counting, numbers_of, tables_of


def with_text(batch):
    return batch.append_column("s", batch["n"].cast(pa.string()))


def odd(batch):
    return batch.filter(pc.equal(pc.bit_wise_and(batch["n"], 1), 1))


@pytest.mark.parametrize("shuffle", [False, 100])
@pytest.mark.parametrize("kind", ["file", "table", "stream"])
def test_a_transform_keeps_the_order_and_comes_before_the_codes(tmp_path, device, kind, shuffle):
    pq.write_table(counting(500), tmp_path / "data", row_group_size=10)

    def load(**options):
        sources = {"file": tmp_path / "data", "table": counting(500)}
        source = sources.get(kind, counting(500).to_reader(30))
        return nock.load(source, device, rows=32, shuffle=shuffle, **options)

    vocabulary = nock.Vocabulary([str(n) for n in range(500)])
    loader = load(transform=with_text, categories={"s": vocabulary})
    assert loader.schema.types == [pa.int64(), pa.int32()]
    assert kind == "stream" or len(loader) == 16
    tables = tables_of(loader)
    assert [table["s"].to_pylist() for table in tables] == numbers_of(load())


def test_a_transform_runs_on_other_threads_and_map_on_the_consumers():
    threads = {"transform": set(), "map": set()}

    def spy(name):
        return lambda batch: threads[name].add(threading.current_thread()) or batch

    loader = nock.load(counting(9), "cpu", rows=3, transform=spy("transform")).map(spy("map"))
    assert len(loader) == 3
    threads["transform"].clear()
    assert len(list(loader)) == 3
    assert threads["map"] == {threading.current_thread()}
    assert threads["transform"] - threads["map"] == threads["transform"] != set()


def test_a_transform_that_changes_the_rows_gives_up_the_length():
    late = lambda batch: batch.filter(pc.field("n") < 2000)  # noqa: E731
    loader = nock.load(counting(3000), "cpu", rows=1000, transform=late)
    assert list(map(len, loader)) == [1000, 1000]
    for each in (loader, nock.load(counting(9), "cpu", rows=2, transform=odd)):
        with pytest.raises(TypeError, match="transform changes the number of rows"):
            len(each)


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_rows_that_are_dropped_are_a_transforms_results(shuffle):
    tripled = lambda batch: pa.Table.from_batches([batch] * 3)  # noqa: E731
    options = {"rows": 8, "remainder": "drop", "shuffle": shuffle, "transform": tripled}
    assert list(map(len, nock.load(counting(7), "cpu", **options))) == [8, 8]


@pytest.mark.parametrize("remainder", ["drop", "pad"])
def test_ranks_that_step_together_refuse_such_a_transform(remainder):
    options = {"source": counting(20), "device": "cpu", "rows": 5, "shard": (1, 2)}
    with pytest.raises(nock.InvalidArgument, match=r"equally many steps.*filter=.*'keep'"):
        list(nock.load(**options, transform=odd, remainder=remainder))
    assert numbers_of(nock.load(**options, transform=odd)) == [[11, 13, 15, 17, 19]]


def test_a_transforms_own_error_comes_after_the_rows_before_it():
    def failing(batch):
        return batch if batch["n"][0].as_py() < 4 else 1 / 0

    batches = iter(nock.load(counting(9).to_batches(2), "cpu", transform=failing))
    assert numbers_of(itertools.islice(batches, 2)) == [[0, 1], [2, 3]]
    with pytest.raises(ZeroDivisionError):
        next(batches)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"transform": 1}, TypeError, "must be a function"),
        ({"transform": pa.RecordBatch.to_pydict}, TypeError, "record batch, not dict"),
        ({"transform": lambda _: next(iter(()))}, RuntimeError, "StopIteration"),
        (
            {"transform": lambda it: pa.record_batch({"x": ["a" if len(it) > 2 else 1] * len(it)})},
            nock.InvalidArray,
            "a result of transform.*'x'",
        ),
        ({"columns": {"n": pc.field("n") * 10}}, TypeError, "with transform="),
        ({"columns": {"n": pa.float32()}}, TypeError, "with schema="),
        ({"columns": {"n": abs}}, TypeError, "with transform="),
        ({"columns": ["made"], "transform": with_text}, KeyError, "that transform makes"),
        ({"transform": lambda it: it.append_column("n", it["n"])}, ValueError, "second column"),
        ({"categories": {"n": nock.Hash}}, TypeError, r"nock.Hash\(buckets\)"),
        ({"columns": {"n": "m"}}, TypeError, "with transform="),
        ({"shard": "all"}, TypeError, "or 'auto'"),
    ],
)
def test_a_mistake_is_named(options, error, words):
    with pytest.raises(error, match=words):
        list(nock.load(counting(5).to_batches(3), "cpu", **options))


def test_a_source_on_a_device_takes_map_rather_than_transform():
    there = nock.batch(counting(3), "sim")
    with pytest.raises(nock.InvalidArgument, match=r"map\(\) instead"):
        list(nock.load(there, "sim", transform=with_text))
    assert list(nock.load(there, "sim").map(len)) == [3]


def test_an_empty_source_has_the_transforms_schema():
    loader = nock.load(counting(0), "cpu", rows=1, transform=with_text)
    assert (loader.schema.names, len(loader), list(loader)) == (["n", "s"], 0, [])
    assert loader


def test_a_mapped_loader_shares_the_length_the_epoch_and_the_state():
    plain, source = (nock.load(counting(20), "cpu", rows=5, shuffle=True) for _ in range(2))
    with source.map(lambda batch: batch.to_arrow()).map(lambda it: it["n"].to_pylist()) as mapped:
        for each in (plain, mapped):
            each.set_epoch(2)
        expected = numbers_of(plain)
        assert (len(mapped), mapped.num_rows, next(iter(mapped))) == (4, 20, expected[0])
        mapped.load_state_dict(source.state_dict())
        assert list(mapped) == expected[1:]
    with pytest.raises(nock.InvalidArgument, match="closed"):
        list(source)


def test_a_function_cannot_end_an_epoch_in_silence():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(nock.load(counting(3), "cpu").map(lambda _: next(iter(()))))


def test_only_the_sampler_changes_the_epoch_of_an_iterator_that_waits():
    loader = nock.load(counting(50), "cpu", shuffle=True)
    orders = []
    for set_epoch in (loader.set_epoch, loader.sampler.set_epoch):
        loader.set_epoch(0)
        waiting = iter(loader)
        set_epoch(1)
        orders.append(numbers_of(waiting))
    loader.set_epoch(1)
    assert orders[0] != orders[1] == numbers_of(loader)


def test_a_second_shuffled_pass_without_set_epoch_warns_once():
    loader = nock.load(counting(50), "cpu", shuffle=True)
    with pytest.warns(UserWarning, match="call set_epoch") as caught:
        passes = [numbers_of(list(loader)) for _ in range(3)]
    assert passes[0] == passes[1] == passes[2]
    assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        shuffled, in_order = (nock.load(counting(9), "cpu", shuffle=it) for it in (True, False))
        for _ in range(3):
            shuffled.set_epoch(0)
            list(shuffled), list(in_order)


def test_the_shard_is_found_when_it_is_needed(monkeypatch):
    for name in ("RANK", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
    loader = nock.load(counting(9), "cpu", rows=9, shard="auto")
    assert loader.num_rows == 9
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(nock.InvalidArgument, match="RANK='' is not a rank of WORLD_SIZE='3'"):
        list(loader)
    monkeypatch.setenv("RANK", "1")
    assert numbers_of(loader) == [[3, 4, 5]]
    with pytest.raises(nock.InvalidArgument, match="cannot be sharded"):
        list(nock.load(counting(9).to_reader(), "cpu", shard="auto"))
