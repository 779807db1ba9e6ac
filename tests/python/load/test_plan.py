"""The plan of an epoch, and the budget for decoding. Neither needs any data."""

import collections
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nock._load import budget, plan


def rows_of(spans):
    return [(span.fragment, row) for span in spans for row in range(span.start, span.stop)]


def windows_of(spans, window):
    lanes = plan.lanes_of(spans)
    readers = [iter(rows_of(lane)) for lane in lanes]
    schedule = plan.Schedule(lanes, window)
    drawn = [r for i, a, b in schedule.draws() for r in itertools.islice(readers[i], b - a)]
    assert drawn[7:90] == rows_of(schedule.between(7, 90))
    return [drawn[at : at + window] for at in range(0, len(drawn), window)]


@given(
    sizes=st.lists(st.integers(0, 30), max_size=60),
    ranks=st.integers(2, 5),
    remainder=st.sampled_from(["keep", "drop", "pad"]),
    shuffle=st.booleans(),
    epoch=st.integers(0, 9),
)
def test_the_ranks_split_the_rows(sizes, ranks, remainder, shuffle, epoch):
    orders = [plan.Order(4, shuffle, 0, rank, ranks, remainder) for rank in range(ranks)]
    shares = [list(itertools.chain(*windows_of(it.spans(sizes, epoch), 24))) for it in orders]
    seen, total, step = list(itertools.chain(*shares)), sum(sizes), 4 * ranks
    expected = {"keep": total, "drop": total // step * step, "pad": -(-total // step) * step}
    assert len(seen) == expected[remainder]
    assert len(set(seen)) == min(total, len(seen))
    assert all(row < sizes[fragment] for fragment, row in seen)
    assert max(map(len, shares)) - min(map(len, shares)) <= (remainder == "keep")


@pytest.mark.parametrize("fragments", [16, 17, 33, 34, 100])
@pytest.mark.parametrize("remainder", ["keep", "drop"])
def test_every_window_draws_on_16_fragments(fragments, remainder):
    sizes = [500 + 37 * (i % 9) for i in range(fragments)]
    for epoch in range(5):
        spans = plan.Order(10, True, remainder=remainder).spans(sizes, epoch)
        *full, _ = windows_of(spans, 400)
        assert min(len({fragment for fragment, _ in window}) for window in full) >= 16


def test_each_row_of_one_fragment_is_as_likely_to_be_dropped_or_to_reach_a_rank():
    counts = collections.Counter()
    for epoch in range(2000):
        counts.update(rows_of(plan.Order(4, True, 0, 1, 3, "drop").spans([20], epoch)))
    assert len(counts) == 20
    assert all(330 < count < 470 for count in counts.values())


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:cpu,memory:/job", "memory/memory.limit_in_bytes")],
)
def test_the_tightest_cgroup_bounds_the_memory(tmp_path, membership, file):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "memory").mkdir()
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / file).write_text("4096\n")
    (tmp_path / "cgroup").write_text(f"1:pids:/\n{membership}\n")
    assert budget.memory_limit(tmp_path / "cgroup", tmp_path) == 4096


def test_the_ranks_of_a_host_share_a_quarter_of_its_memory(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda *_: 2**28)
    monkeypatch.delenv("LOCAL_WORLD_SIZE", raising=False)
    assert [budget.host_budget(None, ranks) for ranks in (1, 4, 64)] == [2**26, 2**24, 2**23]
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert [budget.host_budget(cap, 64) for cap in (None, 99)] == [2**25, 99]
