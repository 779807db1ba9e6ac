"""This module reads a rank's rows from any place on, and finds those that the ranks have left."""

import dataclasses
import functools
import itertools
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from typing import Any

import pyarrow as pa

from nock import _core
from nock._load import plan
from nock._load.decoding import read_in_order, read_lanes
from nock._load.fragments import Chunk, Fragment


@dataclasses.dataclass(frozen=True)
class Shard:
    """One rank's part of some fragments in an epoch."""

    fragments: list[Fragment]
    order: plan.Order
    epoch: int
    window: int | None
    """The rows of a window. Without one, the rows are read in order."""
    default_window: int | None

    @functools.cached_property
    def sizes(self) -> list[int]:
        return [fragment.count() for fragment in self.fragments]

    @functools.cached_property
    def schedule(self) -> plan.Schedule:
        spans = self.order.spans(self.sizes, self.epoch)
        if self.window is None:
            return plan.Schedule([spans], plan.rows_in(spans))
        # A very large window is drawn in several rounds, so that all lanes keep decoding.
        round_rows = self.in_whole_batches(min(self.window, self.default_window or self.window))
        return plan.Schedule(plan.lanes_of(spans), round_rows)

    def in_whole_batches(self, rows: int) -> int:
        batch = self.order.rows or 1
        return max(batch, rows // batch * batch)

    @property
    def window_rows(self) -> int:
        """The number of rows that the pipeline shuffles together."""
        is_whole = self.order.shuffle and self.order.cache
        return max(self.schedule.rows, 1) if is_whole else self.in_whole_batches(self.window or 1)

    def rows_of(self, span: plan.Span) -> Fragment:
        return self.fragments[span.fragment].rows(span.start, span.stop)

    def padding(self) -> Iterator[plan.Span]:
        """Return the rows with which the pipeline fills up its last window."""
        rows, batch = self.schedule.rows, self.order.rows or 1
        pads = self.order.remainder == "pad" and not self.order.cache and rows > batch
        return self.schedule.between(0, -rows % batch if pads else 0)

    def chunks(
        self, start: int, budget: int, decodes: bool, stopped: "Future[Any]"
    ) -> Generator[Chunk, None, None]:
        """Yield the rows from position `start` on, reading about `budget` bytes ahead."""
        lanes = [map(self.rows_of, lane) for lane in self.schedule.lanes_from(start)]
        if self.window is None:
            yield from read_in_order(lanes[0], budget, stopped)
        else:
            draws = self.schedule.draws(start)
            yield from read_lanes(lanes, draws, budget if decodes else None, stopped)
        # The pipeline would pad with the first rows that it has seen, which are not the epoch's.
        if 0 < start < self.schedule.rows:
            yield from read_in_order(map(self.rows_of, self.padding()), budget, stopped)

    def unseen(self, batches: int) -> list[Fragment]:
        """Return the rows that none of the ranks has handed out in its first `batches`."""
        left: list[Fragment] = []
        for rank in range(self.order.ranks):
            shard = dataclasses.replace(self, order=dataclasses.replace(self.order, rank=rank))
            left += shard.own_unseen(batches * (self.order.rows or 1))
        total = sum(self.sizes)
        dropped = range(shard.order.rank_rows(total).stop, total)
        return [*left, *map(self.rows_of, self.order.spans(self.sizes, self.epoch, dropped))]

    def own_unseen(self, seen: int) -> Iterator[Fragment]:
        # A state counts one batch more at an epoch's end, and a cache holds the rows that it drops.
        seen = min(seen, self.order.given_rows(sum(self.sizes)))
        if seen >= self.schedule.rows:
            return
        if not self.order.shuffle:
            yield from map(self.rows_of, self.schedule.between(seen, self.schedule.rows))
            return
        index, taken = divmod(seen, self.window_rows)
        if taken:
            yield self.rest_of_window(index, taken)
        later = self.schedule.lanes_from((index + bool(taken)) * self.window_rows)
        yield from map(self.rows_of, itertools.chain(*later))

    def rest_of_window(self, index: int, taken: int) -> Fragment:
        """Return the rows of a window that come after the first `taken` of its shuffle."""
        start, stop = index * self.window_rows, (index + 1) * self.window_rows
        spans = list(self.schedule.between(start, stop))
        spans += self.padding() if stop > self.schedule.rows else ()
        rows = plan.rows_in(spans)

        def read() -> Iterator[Chunk]:
            import pyarrow.compute as pc

            bitmap = _core.rows_left(self.order.window_seed, self.epoch, index, rows, taken)
            is_left = pa.Array.from_buffers(pa.bool_(), rows, [None, pa.py_buffer(bitmap)])
            for span in spans:
                for chunk in self.rows_of(span).read():
                    yield _core.batch(chunk).take(pc.indices_nonzero(is_left[: len(chunk)]))
                    is_left = is_left[len(chunk) :]

        return Fragment(read, lambda: rows - taken)
