"""A loader's length and state. The oracle is a pass that was never interrupted."""

import itertools
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.loading import counting, numbers_of

pytestmark = pytest.mark.filterwarnings("ignore:the shuffle has too few")

OPTIONS = st.fixed_dictionaries(
    {
        "rows": st.integers(1, 9),
        "shuffle": st.sampled_from([False, True, 10, 25]),
        "remainder": st.sampled_from(["keep", "drop", "pad"]),
        "cache": st.booleans(),
        "seed": st.integers(0, 3),
    }
)


def flat(batches):
    return list(itertools.chain(*batches))


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def first(loader, batches):
    return numbers_of(itertools.islice(loader, batches))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the numbers below 103, in files and row groups of several sizes."""
    path = tmp_path_factory.mktemp("numbers")
    for name, (start, rows, group) in enumerate([(0, 50, 2), (50, 0, 1), (50, 53, 11)]):
        pq.write_table(counting(rows, start), path / f"{name}.parquet", row_group_size=group)
    return path


@settings(max_examples=25)
@given(OPTIONS, st.sampled_from([0, 2, 103, "files"]), st.integers(1, 3), st.data())
def test_the_length_is_right_and_a_resumed_pass_is_the_rest(
    device, folder, options, rows, ranks, data
):
    def loader(rank=ranks - 1):
        source = folder if rows == "files" else counting(rows)
        return nock.load(source, device, shard=(rank, ranks), **options)

    whole = loader()
    length = len(whole), whole.num_rows
    whole.set_epoch(3)
    expected = numbers_of(whole)
    assert length == (len(expected), len(flat(expected)))
    # The state comes from another rank.
    other, resumed = loader(0), loader()
    other.set_epoch(3)
    done = len(first(other, data.draw(st.integers(0, len(expected)))))
    resumed.load_state_dict(saved(other))
    assert numbers_of(resumed) == expected[done:]
    resumed.set_epoch(3)
    assert numbers_of(resumed) == expected


@settings(max_examples=40)
@given(OPTIONS, st.booleans(), st.lists(st.integers(1, 4), min_size=2, max_size=4), st.data())
def test_other_numbers_of_ranks_give_each_unseen_row_once(folder, options, is_file, legs, data):
    source, state, seen = folder if is_file else counting(103), None, []
    for leg, ranks in enumerate(legs, 1):
        steps = data.draw(st.integers(0, 5)) if leg < len(legs) else None
        loaders = [nock.load(source, "cpu", shard=(i, ranks), **options) for i in range(ranks)]
        for loader in loaders if state else ():
            loader.load_state_dict(state)
        taken = [first(loader, steps) for loader in loaders]
        seen += flat(flat(taken))
        assert options["remainder"] == "keep" or len(set(map(len, taken))) == 1
        # Where one rank has a batch more than the others, only it knows of that batch.
        state = saved(loaders[np.argmax(list(map(len, taken)))])
    if options["remainder"] == "pad":
        assert set(seen) == set(range(103))
        assert len(seen) < 103 + sum(legs) * (options["rows"] + 1)
    else:
        assert len(set(seen)) == len(seen)
        lost = (options["rows"] + options["cache"]) * legs[-1]
        assert 103 - len(seen) < (1 if options["remainder"] == "keep" else lost)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("cache", [False, True])
def test_the_rows_that_three_ranks_dropped_are_left_for_one(shuffle, cache):
    options = {"rows": 7, "shuffle": shuffle, "cache": cache, "remainder": "drop"}
    loaders = [nock.load(counting(103), "cpu", shard=(i, 3), **options) for i in range(3)]
    seen = flat(flat(map(numbers_of, loaders)))
    (alone := nock.load(counting(103), "cpu", **options)).load_state_dict(saved(loaders[0]))
    rest = flat(numbers_of(alone))
    assert (len(seen), len(rest), len({*seen, *rest})) == (84, 14, 98)


@pytest.mark.parametrize("cache", [False, True])
def test_an_epoch_on_new_ranks_can_be_resumed_exactly_and_the_next_is_as_usual(
    device, folder, cache
):
    def loader(shard, state=None):
        made = nock.load(folder, device, rows=4, shuffle=12, shard=shard, cache=cache)
        if state:
            made.load_state_dict(state)
        return made

    first(before := loader((0, 3)), 2)
    expected = numbers_of(loader((1, 2), saved(before)))
    first(after := loader((0, 2), saved(before)), 4)
    again, fresh = loader((1, 2), saved(after)), loader((1, 2))
    assert numbers_of(again) == expected[4:]
    for each in (again, fresh):
        each.set_epoch(1)
    assert numbers_of(again) == numbers_of(fresh)


@pytest.mark.parametrize("shuffle", [False, 100])
def test_what_lies_before_the_window_is_not_read(tmp_path, shuffle):
    pq.write_table(counting(2000), tmp_path / "data", row_group_size=10)
    read = []

    def loader():
        spy = lambda batch: read.extend(batch["n"].to_pylist()) or batch  # noqa: E731
        return nock.load(tmp_path / "data", "cpu", rows=10, shuffle=shuffle, transform=spy)

    first(before := loader(), 185)
    state = saved(before)
    before.close()
    resumed = loader()
    resumed.load_state_dict(state)
    assert len(resumed) == 200
    read.clear()
    assert len(list(resumed)) == 15
    assert len(read) == (200 if shuffle else 150)


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"source": counting(50).to_reader(7), "rows": 4, "shuffle": 8},
        lambda: {"source": counting(50).to_batches(7)},
        lambda: {
            "source": counting(50),
            "rows": 4,
            "shuffle": 8,
            "transform": lambda batch: batch.filter(pc.field("n") > 9),
        },
    ],
)
def test_a_pass_of_unknown_length_resumes_by_reading_again(options):
    whole, before, after = (nock.load(device="cpu", **options()) for _ in range(3))
    with pytest.raises(TypeError, match="cannot be known"):
        len(whole)
    assert whole
    first(before, 3)
    after.load_state_dict(saved(before))
    assert numbers_of(after) == numbers_of(whole)[3:]


def test_without_rows_the_ranks_must_stay_as_many():
    first(before := nock.load(counting(50).to_batches(7), "cpu", shard=(0, 2)), 1)
    after = nock.load(counting(50).to_batches(7), "cpu", shard=(0, 3))
    after.load_state_dict(saved(before))
    with pytest.raises(nock.InvalidArgument, match=r"of 2 ranks.*rows=.*set_epoch\(1\)"):
        list(after)
    after.set_epoch(1)
    assert flat(numbers_of(after)) == list(range(16))


def test_without_rows_a_large_row_group_is_cut_as_stored_states_have_counted_it(tmp_path):
    pq.write_table(pa.table({"n": np.zeros(300_000, np.int64)}), tmp_path / "data")
    batches = nock.load(tmp_path, "cpu", max_bytes=4 * 2**20)
    assert [len(batch) for batch in batches] == [2**17, 2**17, 300_000 - 2**18]


def test_without_rows_the_cap_must_stay_the_same():
    state = saved(nock.load(counting(9), "cpu", max_bytes=2**20))
    with pytest.raises(nock.InvalidArgument, match="saved with max_bytes=1048576"):
        nock.load(counting(9), "cpu").load_state_dict(state)


def test_a_state_serves_a_rank_whose_transform_alone_has_left_rows_out():
    def loader(rank):
        keep = lambda batch: batch.filter(~pc.field("n").isin(range(2000, 2030)))  # noqa: E731
        return nock.load(counting(4000), "cpu", rows=10, shard=(rank, 2), transform=keep)

    first(other := loader(0), 5)
    (resumed := loader(1)).load_state_dict(saved(other))
    assert flat(numbers_of(resumed)) == list(range(2080, 4000))


def test_a_state_keeps_a_full_cache():
    loader = nock.load(counting(9).to_reader(), "cpu", rows=3, cache=True)
    first(loader, 1)
    loader.load_state_dict(saved(loader))
    assert flat(numbers_of(loader)) == list(range(3, 9))


def test_another_epoch_starts_at_its_beginning():
    before, after = (nock.load(counting(20), "cpu", rows=5, shuffle=True) for _ in range(2))
    first(before, 3)
    after.load_state_dict(saved(before))
    for each in (before, after):
        each.set_epoch(1)
    assert saved(before) == saved(after)
    assert numbers_of(before) == numbers_of(after) != []


def test_the_end_of_a_shorter_ranks_epoch_is_the_end_for_all():
    shorter, longer = (nock.load(counting(9), "cpu", rows=4, shard=(i, 2)) for i in range(2))
    assert (len(list(shorter)), len(longer)) == (1, 2)
    longer.load_state_dict(saved(shorter))
    assert list(longer) == []


def test_an_exported_stream_resumes_too():
    before, after = (nock.load(counting(20), "cpu", rows=5, shuffle=True) for _ in range(2))
    seen = flat(first(before, 3))
    after.load_state_dict(saved(before))
    assert sorted(seen + pa.table(after)["n"].to_pylist()) == list(range(20))


def test_codes_that_a_checkpoint_cannot_keep_are_refused():
    table = pa.table({"w": pa.array(["a", "b"]).dictionary_encode()})
    before, after = (nock.load(table, "cpu", rows=1) for _ in range(2))
    next(iter(before))["w"].codes()
    after.load_state_dict(saved(before))
    with pytest.raises(nock.InvalidArgument, match="name it in categories"):
        next(iter(after))["w"].codes()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rows": 6}, "saved with rows=5, but this loader has rows=6"),
        ({"seed": 1}, "seed=0"),
        ({"shuffle": 10}, "shuffle=True"),
        ({"remainder": "drop"}, "remainder='keep'"),
        ({"cache": True}, "cache=False"),
        ({"source": counting(21)}, "another source"),
        ({"source": counting(20, 1)}, "another source"),
        ({"source": counting(20).rename_columns(["m"])}, "another source"),
        ({"source": counting(20).to_reader()}, "another source"),
    ],
)
def test_the_state_of_another_loader_is_refused(change, words):
    options = {"source": counting(20), "device": "cpu", "rows": 5, "shuffle": True}
    with pytest.raises(nock.InvalidArgument, match=words):
        nock.load(**options | change).load_state_dict(saved(nock.load(**options)))


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda state: None, TypeError, "a dict from state_dict"),
        (lambda state: {"loader": state}, nock.InvalidArgument, "lacks 'version'"),
        (lambda state: state | {"version": 2}, nock.Unsupported, "version 2"),
        (lambda state: state | {"epoch": -1}, nock.InvalidArgument, "-1 is not a count"),
        (lambda state: state | {"arguments": {}}, nock.InvalidArgument, "lacks 'rows'"),
        (lambda state: state | {"legs": []}, nock.InvalidArgument, "no legs"),
        (lambda state: state | {"legs": [1]}, nock.InvalidArgument, "not what a loader"),
    ],
)
def test_a_damaged_state_is_refused(change, error, words):
    loader = nock.load(counting(9), "cpu")
    with pytest.raises(error, match=words):
        loader.load_state_dict(change(saved(loader)))


def test_a_bad_file_leaves_the_length_unknown(tmp_path):
    loader = nock.load(tmp_path / "absent", "cpu", rows=1)
    with pytest.raises(TypeError, match=r"cannot be known.*absent"):
        len(loader)
    with pytest.raises(FileNotFoundError):
        list(loader)


@pytest.mark.parametrize(
    "case", json.loads(Path(__file__).with_name("states_version_1.json").read_text())
)
def test_a_stored_state_of_version_1_goes_on_with_the_same_rows(folder, case):
    source = folder if case["source"] == "files" else counting(103)
    loader = nock.load(source, "cpu", **case["options"])
    loader.load_state_dict(case["state"])
    assert flat(numbers_of(loader)) == list(map(int, case["rest"].split()))
