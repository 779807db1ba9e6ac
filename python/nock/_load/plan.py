"""The plan says which rows a rank reads in an epoch, and in what order they enter its windows.

It is a pure function of the fragments' sizes and the loader's arguments, so it needs no data.
"""

import dataclasses
import heapq
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MIXED_FRAGMENTS = 16
"""Each window draws on at least this many fragments, if its rank has that many."""
WINDOW_BYTES = 256 * 2**20
WINDOW_ROWS = 2**22


class Span(NamedTuple):
    """Some rows of one fragment."""

    fragment: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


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

    def spans(self, sizes: Sequence[int], epoch: int) -> list[Span]:
        """Return this rank's rows, given the number of rows in each fragment."""
        fragments = [index for index, size in enumerate(sizes) if size]
        total = sum(sizes)
        wanted = self.rank_rows(total)
        first = wanted.start
        if self.shuffle:
            # Python promises a stable sequence across versions for random(), but not for shuffle().
            generator = random.Random(f"{self.seed} {0 if self.cache else epoch}")
            fragments.sort(key=lambda _: generator.random())
            if self.ranks > 1 or len(wanted) < total:
                # Even with one fragment, other rows then go to each rank, and others are dropped.
                first += int(generator.random() * total)
        spans, left = [], len(wanted)
        skip = first % max(total, 1)
        while left:
            for fragment in fragments:
                if rows := min(left, max(sizes[fragment] - skip, 0)):
                    spans.append(Span(fragment, skip, skip + rows))
                left -= rows
                skip = max(skip - sizes[fragment], 0)
        return spans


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


def draws(lanes: Sequence[Sequence[Span]], round_rows: int) -> Iterator[tuple[int, int]]:
    """Yield a lane and the number of rows to take from it, until all are taken.

    Each round takes `round_rows` rows, from the lanes in proportion, so that they end together.
    """
    left = [sum(span.rows for span in lane) for lane in lanes]
    while rest := sum(left):
        wanted = min(round_rows, rest)
        for index, own in enumerate(left):
            if rows := own and wanted * own // rest:
                yield index, rows
            left[index] -= rows
            wanted -= rows
            rest -= own
