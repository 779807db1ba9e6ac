"""This module reads a source in the order of its plan, one epoch at a time."""

import functools
import math
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import Any

from nock._load import plan
from nock._load.decoding import MIB, host_budget, read_in_order, read_lanes
from nock._load.fragments import PIECE_BYTES, Chunk, Fragment, Reading
from nock._load.sources import Source

# Without `rows`, a row group of up to this size is one batch.
LARGEST_BATCH_BYTES = 256 * MIB
# A shuffle has up to 33 lanes, and each needs room for three pieces to keep its thread busy.
SHUFFLED_PIECES = 100


class Epochs:
    """Gives the chunks of any epoch, in the order in which they enter the windows."""

    def __init__(
        self, source: Source, order: plan.Order, window: int | None, max_bytes: int | None
    ) -> None:
        self.source, self.order, self.chosen_window = source, order, window
        self.budget = host_budget(max_bytes, order.ranks)
        self.has_warned = False
        self.has_lanes = order.shuffle and not order.cache and source.is_countable
        if self.has_lanes:
            # Larger pieces make the lanes decode in bursts, which is slower.
            most = min(PIECE_BYTES, max(MIB, self.budget // SHUFFLED_PIECES))
        else:
            most = min(LARGEST_BATCH_BYTES, (max_bytes or 2 * LARGEST_BATCH_BYTES) // 2)
        self.reading = Reading(most, order.rows is None, order.ranks if order.shuffle else 0)
        self.listed: list[Fragment] | None = None

    def fragments(self) -> list[Fragment]:
        fragments = self.listed or list(self.source.fragments(self.reading))
        # Those of files remember their counts. Those of a table would keep it imported.
        self.listed = fragments if self.source.needs_decoding else None
        return fragments

    @functools.cached_property
    def row_bytes(self) -> float:
        """An estimate from the first fragment, the middle one and the last."""
        filled = [fragment for fragment in self.fragments() if fragment.count()]
        sample = {0, len(filled) // 2, len(filled) - 1} if filled else ()
        return sum(filled[index].row_bytes() for index in sample) / max(len(sample), 1)

    @property
    def window(self) -> int | None:
        """The rows of a window, or None if the pipeline is to choose as the rows come."""
        if self.chosen_window is None and self.has_lanes:
            return plan.default_window(self.row_bytes)
        return self.chosen_window

    def chunks(self, epoch: int, stopped: "Future[Any]") -> Generator[Chunk, None, None]:
        if not self.order.cache:
            return self.planned_chunks(epoch, stopped)

        # Once its cache is full, the pipeline asks for no chunk, and the source must stay unread.
        def on_demand() -> Generator[Chunk, None, None]:
            yield from self.planned_chunks(epoch, stopped)

        return on_demand()

    def planned_chunks(self, epoch: int, stopped: "Future[Any]") -> Generator[Chunk, None, None]:
        if not self.has_lanes and self.order.ranks == 1:
            return read_in_order(self.source.fragments(self.reading), self.budget, stopped)
        fragments = self.fragments()
        sizes = [fragment.count() for fragment in fragments]
        spans = self.order.spans(sizes, epoch)
        self.warn_unless_mixed(spans, sum(sizes))

        def rows_of(span: plan.Span) -> Fragment:
            return fragments[span.fragment].rows(span.start, span.stop)

        if not self.has_lanes:
            return read_in_order(map(rows_of, spans), self.budget, stopped)
        # A very large window is drawn in several rounds, so that all lanes keep decoding.
        batch, usual = self.order.rows or 1, plan.default_window(self.row_bytes)
        round_rows = max(batch, min(usual, self.window or usual) // batch * batch)
        lanes = plan.lanes_of(spans)
        return read_lanes(
            [map(rows_of, lane) for lane in lanes],
            plan.draws(lanes, round_rows),
            self.budget if self.source.needs_decoding else None,
            stopped,
        )

    def warn_unless_mixed(self, spans: Sequence[plan.Span], total: int) -> None:
        order, fragments = self.order, len({span.fragment for span in spans})
        # Rows that all fit in one batch, or in the one window of a single rank, mix perfectly.
        mixed = max(order.rows or 1, (self.window or 0) * (order.ranks == 1))
        is_poor = order.shuffle and total > mixed and 0 < fragments < plan.MIXED_FRAGMENTS
        if not is_poor or self.has_warned or not self.source.needs_decoding:
            return
        self.has_warned = True
        enough = total // (plan.MIXED_FRAGMENTS * order.ranks) or 1
        others = "" if order.ranks > 1 else f", or pass shuffle={total} or cache=True"
        warnings.warn(
            f"the shuffle has too few row groups or files to mix ({fragments}, where it needs "
            f"{plan.MIXED_FRAGMENTS} for each rank), so sorted data will stay partly sorted; "
            f"write row groups of at most {enough:,} rows{others}",
            stacklevel=6,
        )

    def cache_estimate(self) -> str:
        """Return the end of an error that says how large the whole cache is, if that is known."""
        if not self.order.cache or not self.source.is_countable:
            return ""
        rows = len(self.order.rank_rows(sum(each.count() for each in self.fragments())))
        size = math.ceil(rows * self.row_bytes / MIB)
        return f"; a cache of all {rows:,} rows needs about {size:,} MiB, or less if encoded"
