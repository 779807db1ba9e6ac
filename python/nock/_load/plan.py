"""The plan says which rows a rank reads in an epoch, and in what order they enter its windows.

It is a pure function of the fragments' sizes and the loader's arguments, so it needs no data. A
stored state names a place in this order, so a change to the order needs a new version of the state.
"""

import dataclasses
import heapq
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

MIXED_FRAGMENTS = 16
"""Each window draws on at least this many fragments, if its rank has that many."""
WINDOW_BYTES = 256 * 2**20
WINDOW_ROWS = 2**22


class Span(NamedTuple):
    """Some rows of one fragment, or of one lane."""

    fragment: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


def rows_in(spans: Iterable[Span]) -> int:
    return sum(span.rows for span in spans)


def cut(spans: Iterable[Span], start: int, stop: int) -> Iterator[Span]:
    """Lay the spans end to end, and yield their rows from position `start` up to `stop`."""
    at = 0
    for span in spans:
        if at >= stop:
            return
        if (first := max(start - at, 0)) < (end := min(stop - at, span.rows)):
            yield Span(span.fragment, span.start + first, span.start + end)
        at += span.rows


@dataclasses.dataclass(frozen=True)
class Order:
    """The arguments of a loader that decide its order."""

    rows: int | None = None
    shuffle: bool = False
    seed: int = 0
    rank: int = 0
    ranks: int = 1
    remainder: str = "keep"
    cache: bool = False
    worker: int = 0
    workers: int = 1
    """The number of processes that share out a rank's batches."""

    @property
    def is_split(self) -> bool:
        return self.ranks * self.workers > 1

    @property
    def window_seed(self) -> int:
        """All ranks order the fragments alike, but each shuffles its windows with its own seed."""
        return (self.seed + (self.rank + self.ranks * self.worker) * 0x9E3779B97F4A7C15) % 2**64

    def rank_rows(self, total: int) -> range:
        """Return this rank's positions among all rows. Those past the end wrap around."""
        if self.remainder == "keep" or (
            self.ranks == 1 and (self.cache or self.remainder == "pad")
        ):
            return range(total * self.rank // self.ranks, total * (self.rank + 1) // self.ranks)
        # A cache drops or pads in each epoch, so its ranks only need equally many rows.
        unit = 1 if self.cache else self.rows or 1
        step = self.ranks * unit
        each = unit * (total // step if self.remainder == "drop" else -(-total // step))
        return range(self.rank * each, (self.rank + 1) * each)

    def own_rows(self, total: int) -> range:
        """Return this worker's positions, which are whole batches of its rank's."""
        rank, batch = self.rank_rows(total), self.rows or 1
        batches = -(-len(rank) // batch)
        first, end = (batches * at // self.workers for at in (self.worker, self.worker + 1))
        return rank[first * batch : end * batch]

    def given_rows(self, total: int) -> int:
        """Return the rows in all of the batches, once the last is dropped or padded."""
        rows, batch = len(self.own_rows(total)), self.rows or 1
        return rows + {"keep": 0, "drop": -(rows % batch), "pad": -rows % batch}[self.remainder]

    def spans(self, sizes: Sequence[int], epoch: int, wanted: range | None = None) -> list[Span]:
        """Return the rows at the `wanted` positions, or else this worker's.

        `sizes` has the number of rows in each fragment.
        """
        whole = [Span(index, 0, size) for index, size in enumerate(sizes) if size]
        total = sum(sizes)
        wanted = self.own_rows(total) if wanted is None else wanted
        first = wanted.start
        # A cache of all rows is filled in order, which needs no count.
        if self.shuffle and (self.is_split or not self.cache):
            # Python promises a stable sequence across versions for random(), but not for shuffle().
            generator = random.Random(f"{self.seed} {0 if self.cache else epoch}")
            whole.sort(key=lambda _: generator.random())
            if self.ranks > 1 or len(self.rank_rows(total)) < total:
                # Even with one fragment, other rows then go to each rank, and others are dropped.
                first += int(generator.random() * total)
        first %= max(total, 1)
        return list(cut(itertools.cycle(whole), first, first + len(wanted)))


def default_window(row_bytes: float) -> int:
    """Return the rows of a window. A power of two hides small differences between estimates."""
    return min(WINDOW_ROWS, int(2 ** max(0, round(math.log2(WINDOW_BYTES / max(row_bytes, 1))))))


def lanes_of(spans: Sequence[Span]) -> list[list[Span]]:
    """Deal the spans out to lanes of about equal length, which are read side by side."""
    # The first and the last span may be of one fragment, so there is one lane to spare.
    each = max(1, len(spans) // (MIXED_FRAGMENTS + 1))
    lanes: list[list[Span]] = [[] for _ in range(len(spans) // each)]
    shortest = [(0, index) for index in range(len(lanes))]
    for span in spans:
        rows, index = shortest[0]
        lanes[index].append(span)
        heapq.heapreplace(shortest, (rows + span.rows, index))
    return lanes


@dataclasses.dataclass(frozen=True)
class Schedule:
    """The order in which a rank's rows enter its windows. A position counts rows in that order.

    Each round takes `round_rows` rows from the lanes, in proportion, so that they end together.
    """

    lanes: list[list[Span]]
    round_rows: int

    @property
    def rows(self) -> int:
        return sum(map(rows_in, self.lanes))

    def draws(self, start: int = 0) -> Iterator[Span]:
        """Yield the rows to take from one lane after another, from position `start` on."""
        return cut(self.all_draws(), start, self.rows)

    def all_draws(self) -> Iterator[Span]:
        sizes = list(map(rows_in, self.lanes))
        left = list(sizes)
        while rest := sum(left):
            wanted = min(self.round_rows, rest)
            for lane, own in enumerate(left):
                if rows := own and wanted * own // rest:
                    yield Span(lane, sizes[lane] - own, sizes[lane] - own + rows)
                left[lane] -= rows
                wanted -= rows
                rest -= own

    def lanes_from(self, start: int) -> list[list[Span]]:
        """Return what is left of each lane at position `start`."""
        taken = {lane: stop for lane, _, stop in cut(self.all_draws(), 0, start)}
        return [
            list(cut(spans, taken.get(lane, 0), rows_in(spans)))
            for lane, spans in enumerate(self.lanes)
        ]

    def between(self, start: int, stop: int) -> Iterator[Span]:
        """Yield the fragments' rows from position `start` up to `stop`."""
        for lane, first, end in cut(self.all_draws(), start, stop):
            yield from cut(self.lanes[lane], first, end)
