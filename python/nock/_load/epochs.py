"""This module reads a source in the order of its plan, from any place in any epoch."""

import dataclasses
import functools
import math
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, NamedTuple

import pyarrow as pa

from nock._errors import InvalidArgument
from nock._load import plan
from nock._load.budget import host_budget
from nock._load.decoding import MIB, read_in_order
from nock._load.device_decoding import DeviceDecoding
from nock._load.fingerprint import fingerprint
from nock._load.fragments import Chunk, Fragment, Reading
from nock._load.shard import Shard
from nock._load.sources import Source
from nock._load.state import Place
from nock._load.transform import Transform

# Without `rows`, a row group of up to this size is one batch.
LARGEST_BATCH_BYTES = 256 * MIB
# A shuffle's budget must hold three pieces for each of up to 33 lanes, to keep their threads busy.
SHUFFLED_PIECES = 100
# With larger pieces than this, a shuffle's lanes decode in bursts, which is slower.
LANE_PIECE_BYTES = 40 * MIB


class Feed(NamedTuple):
    """What a pipeline needs to give an epoch's batches from some place on."""

    chunks: Generator[Chunk, None, None]
    window: int | None = None
    """The rows of a window, or None if the pipeline is to choose as the rows come."""
    first_window: int = 0
    skipped: int = 0
    """So many of the first batches lie before the place."""


class Epochs:
    """Gives one rank the chunks of any epoch, in the order in which they enter its windows."""

    def __init__(
        self,
        source: Source,
        order: plan.Order,
        window: int | None,
        max_bytes: int | None,
        transform: Callable[[Any], object] | None,
        decoding: DeviceDecoding,
    ) -> None:
        self.source, self.order, self.chosen_window = source, order, window
        self.transform = Transform(transform, source, order) if transform else None
        # A transform holds its results within a budget of its own.
        self.budget = host_budget(max_bytes, order.ranks, order.workers) // (2 if transform else 1)
        if self.has_lanes(order):
            most = min(LANE_PIECE_BYTES, max(MIB, self.budget // SHUFFLED_PIECES))
        else:
            # A piece may be a batch, which must fit in the third that a device's decoder leaves.
            most = min(LARGEST_BATCH_BYTES, (max_bytes or 4 * LARGEST_BATCH_BYTES) // 4)
        shuffled_ranks, on_device = (
            order.ranks * order.shuffle,
            decoding if decoding.is_on else None,
        )
        self.reading = Reading(most, order.rows is None, shuffled_ranks, on_device)
        self.fingerprints: dict[int, str] = {}

    def has_lanes(self, order: plan.Order) -> bool:
        return order.shuffle and not order.cache and self.source.is_countable

    @property
    def schema(self) -> pa.Schema:
        return self.transform.sample.schema if self.transform else self.source.schema

    def fragments(self, ranks: int) -> list[Fragment]:
        """Return the fragments as so many ranks have them, since a table is cut to suit those."""
        reading = dataclasses.replace(self.reading, shuffled_ranks=ranks * self.order.shuffle)
        return list(self.source.fragments(reading))

    @functools.cached_property
    def sizes(self) -> list[int]:
        return [fragment.count() for fragment in self.fragments(self.order.ranks)]

    def fingerprint(self, ranks: int) -> str | None:
        if self.source.is_countable and ranks not in self.fingerprints:
            sizes = [fragment.count() for fragment in self.fragments(ranks)]
            self.fingerprints[ranks] = fingerprint(self.source, sizes)
        return self.fingerprints.get(ranks)

    @functools.cached_property
    def row_bytes(self) -> float:
        """An estimate from the first fragment, the middle one and the last."""
        filled = [fragment for fragment in self.fragments(self.order.ranks) if fragment.count()]
        sample = {0, len(filled) // 2, len(filled) - 1} if filled else ()
        read = sum(filled[index].row_bytes() for index in sample) / max(len(sample), 1)
        return max(read, self.transform.sample.row_bytes) if self.transform else read

    def default_window(self, place: Place) -> int | None:
        if not self.order.shuffle or not self.source.is_countable:
            return None
        return place.default_window or plan.default_window(self.row_bytes)

    def why_uncounted(self) -> str | None:
        """Return why the number of rows cannot be known in advance, if it cannot."""
        if not self.source.is_countable:
            return "the source is a stream"
        if self.transform and not self.transform.keeps_rows:
            return "transform changes the number of rows"
        return None

    def must_replay(self) -> bool:
        return self.order.rows is None or self.why_uncounted() is not None

    def shard(self, place: Place) -> Shard:
        """Return this rank's rows in the last leg of an epoch."""
        fragments, order = self.fragments(place.legs[0].ranks), self.order
        if self.transform and not self.transform.sample.keeps_rows:
            # The rows to drop are among the transform's results, which only the pipeline counts.
            order = dataclasses.replace(order, remainder="keep")
        # A cache has no use for a window, unless its epoch goes on among other ranks.
        usual = None if order.cache and len(place.legs) == 1 else self.default_window(place)

        def shard_of(ranks: int) -> Shard:
            window = (self.chosen_window or usual) if self.has_lanes(order) else None
            among = dataclasses.replace(order, ranks=ranks)
            return Shard(fragments, among, place.epoch, window, usual)

        for ranks, batches in place.legs[:-1]:
            fragments = shard_of(ranks).unseen(batches)
            order = dataclasses.replace(order, cache=False)
        return shard_of(order.ranks)

    def require_reachable(self, place: Place) -> None:
        """Raise unless this rank can start at that place."""
        if len(place.legs) > 1 and (place.must_replay or self.order.workers > 1):
            needs = "files or a table, rows=, and a transform that keeps the number of rows"
            raise InvalidArgument(
                f"the state is of {place.legs[-2].ranks} ranks, and cannot go on among "
                f"{self.order.ranks}: that needs {needs if place.must_replay else 'no workers'}; "
                f"use as many ranks, or call set_epoch({place.epoch + 1}) for the next epoch"
            )

    def ahead(self, lanes: int | None) -> int:
        """Return how many bytes a pass may decode ahead, in so many lanes or else in order."""
        if (decoding := self.reading.on_device) is None:
            return self.budget
        # The host's pieces are small enough for its own budget, however many the lanes are.
        return decoding.divide(lanes) if lanes else min(self.budget, decoding.divide(2))

    def feed(self, place: Place, stopped: "Future[Any]") -> Feed:
        self.require_reachable(place)
        order, seen = self.order, place.legs[-1].batches
        is_cached = order.cache and len(place.legs) == 1
        # The state may be of another rank, whose transform kept all rows while this one's did not.
        may_differ = self.transform and order.ranks > 1 and order.remainder == "keep"
        seeks = len(place.legs) > 1 or (seen and not (place.must_replay or is_cached or may_differ))

        def in_order() -> Generator[Chunk, None, None]:
            return read_in_order(self.source.fragments(self.reading), self.ahead(None), stopped)

        def planned(shard: Shard, start: int) -> Generator[Chunk, None, None]:
            budget = self.ahead(shard.window and len(shard.schedule.lanes))
            return shard.chunks(start, budget, self.source.needs_decoding, stopped)

        # Once its cache is full, the pipeline asks for no chunk, and the source must stay unread.
        def on_demand() -> Generator[Chunk, None, None]:
            yield from planned(self.shard(place), 0) if order.is_split else in_order()

        if is_cached:
            feed = Feed(on_demand(), skipped=seen)
        elif not (seeks or order.is_split or self.has_lanes(order)):
            feed = Feed(in_order(), self.chosen_window, skipped=seen)
        else:
            shard, batch = self.shard(place), order.rows or 1
            first = seen * batch // shard.window_rows if seeks else 0
            start = first * shard.window_rows
            feed = Feed(planned(shard, start), shard.window, first, seen - start // batch)
        if not self.transform:
            return feed
        return feed._replace(chunks=self.transform.apply(feed.chunks, self.budget, stopped))

    def mixing_advice(self, place: Place) -> str | None:
        """Return a warning if this rank has too few fragments for a good shuffle."""
        order = self.order
        is_planned = self.has_lanes(order) or (order.shuffle and order.ranks > 1)
        if not is_planned or not self.source.needs_decoding:
            return None
        total = sum(self.sizes)
        fragments = len({span.fragment for span in order.spans(self.sizes, place.epoch)})
        # Rows that all fit in one batch, or in the one window of a single rank, mix perfectly.
        window = 0 if order.is_split else self.chosen_window or self.default_window(place) or 0
        if total <= max(order.rows or 1, window) or not 0 < fragments < plan.MIXED_FRAGMENTS:
            return None
        enough = total // (plan.MIXED_FRAGMENTS * order.ranks * order.workers) or 1
        others = "" if order.is_split else f", or pass shuffle={total} or cache=True"
        return (
            f"the shuffle has too few row groups or files to mix ({fragments}, where it needs "
            f"{plan.MIXED_FRAGMENTS} for each rank), so sorted data will stay partly sorted; "
            f"write row groups of at most {enough:,} rows{others}"
        )

    def cache_estimate(self) -> str:
        """Return the end of an error that says how large the whole cache is, if that is known."""
        if not self.order.cache or self.why_uncounted():
            return ""
        rows = len(self.order.own_rows(sum(self.sizes)))
        size = math.ceil(rows * self.row_bytes / MIB)
        return f"; a cache of all {rows:,} rows needs about {size:,} MiB, or less if encoded"
