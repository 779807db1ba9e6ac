"""This module joins a source, its plan and the C++ pipeline into the passes of one loader."""

import functools
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from typing import Any

from nock import _core
from nock._load import plan
from nock._load.decoding import MIB, host_budget, read_in_order, read_lanes
from nock._load.formats import STREAMED_BYTES
from nock._load.fragments import Chunk, Fragment
from nock._load.sources import Reading, Source

# Without `rows`, a row group of up to this size is one batch.
LARGEST_BATCH_BYTES = 256 * MIB


class Epochs:
    """Gives the chunks of any epoch, and the pipeline that turns them into batches."""

    def __init__(
        self,
        source: Source,
        order: plan.Order,
        window: int | None,
        max_bytes: int | None,
        make_pipeline: Callable[[int | None], _core.Pipeline],
    ) -> None:
        self.source, self.order, self.window = source, order, window
        self.make_pipeline = make_pipeline
        self.pipeline = make_pipeline(window)  # This checks the arguments at once.
        self.budget = host_budget(max_bytes, order.ranks)
        self.has_warned = False
        self.has_lanes = order.shuffle and not order.cache and source.is_countable
        if self.has_lanes:
            # A shuffle has under 34 lanes, each with three pieces.
            piece = min(STREAMED_BYTES, max(MIB, self.budget // 100))
        else:
            largest = LARGEST_BATCH_BYTES if order.rows is None else STREAMED_BYTES
            piece = min(largest, (max_bytes or 2 * largest) // 2)
        self.reading = Reading(piece, order.ranks if order.shuffle else 0)

    @functools.cached_property
    def pipeline(self) -> _core.Pipeline:
        return self.make_pipeline(self.window)

    def drop_pipeline(self) -> None:
        """Free the cache and the dictionaries. The next use makes a new pipeline."""
        vars(self).pop("pipeline", None)

    def chunks(self, epoch: int, stopped: "Future[Any]") -> Generator[Chunk, None, None]:
        """Return the epoch's chunks. Call it before using `pipeline` for them."""
        if not self.order.cache:
            return self.planned_chunks(epoch, stopped)

        def unless_cached() -> Generator[Chunk, None, None]:
            yield from self.planned_chunks(epoch, stopped)

        return unless_cached()

    def planned_chunks(self, epoch: int, stopped: "Future[Any]") -> Generator[Chunk, None, None]:
        found = self.source.fragments(self.reading)
        if not self.has_lanes and self.order.ranks == 1:
            return read_in_order(found, self.budget, stopped)
        fragments = list(found)
        sizes = [fragment.count() for fragment in fragments]
        spans = self.order.spans(sizes, epoch)

        def rows_of(span: plan.Span) -> Fragment:
            return fragments[span.fragment].rows(span.start, span.stop)

        if not self.has_lanes:
            self.warn_unless_mixed(spans, sum(sizes))
            return read_in_order(map(rows_of, spans), self.budget, stopped)
        usual = plan.default_window(row_bytes(fragments))
        if self.window is None:
            self.window = usual
            self.drop_pipeline()
        self.warn_unless_mixed(spans, sum(sizes))
        batch = self.order.rows or 1
        lanes = plan.lanes_of(spans)
        return read_lanes(
            [map(rows_of, lane) for lane in lanes],
            plan.draws(lanes, max(batch, min(usual, self.window) // batch * batch)),
            self.reading.piece_bytes if self.source.needs_decoding else None,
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

    @functools.cached_property
    def cache_estimate(self) -> str:
        """A sentence's end that says how large the whole cache would be, if that can be known."""
        if not self.source.is_countable:
            return ""
        fragments = list(self.source.fragments(self.reading))
        rows = len(self.order.rank_rows(sum(fragment.count() for fragment in fragments)))
        size = rows * row_bytes(fragments) / MIB
        return f"; all {rows:,} rows need about {size:,.0f} MiB, or less once they are encoded"


def row_bytes(fragments: Sequence[Fragment]) -> float:
    """Estimate the bytes of a row, from the first fragment, the middle one and the last."""
    filled = [fragment for fragment in fragments if fragment.count()]
    sample = [filled[index] for index in (0, len(filled) // 2, -1)] if filled else []
    return sum(each.nbytes() for each in sample) / max(1, sum(each.count() for each in sample))
