"""The engine holds what a loader shares with those mapped from it: its passes, epoch and place."""

import contextlib
import dataclasses
import warnings
import weakref
from collections.abc import Generator, Mapping
from typing import Any

from nock import _core
from nock._errors import Error, InvalidArgument, OutOfMemory, ProducerError
from nock._load import state
from nock._load.arguments import Arguments, int_in_range, shard_of_process
from nock._load.device_decoding import DeviceDecoding
from nock._load.epochs import Epochs
from nock._load.iteration import Retry
from nock._load.passes import Pass
from nock._load.state import Place

# These are the slots of `Engine.counters`: the epoch that was set, or -1; the passes since then;
# whether a DataLoader's workers made the latest pass; and whether one has opened the source.
EPOCH, PASSES, IN_WORKERS, OPENED_BY_WORKER = range(4)


class Engine:
    def __init__(self, arguments: Arguments, counters: Any = None, is_worker: bool = False) -> None:
        self.counters = [-1, 0, 0, 0] if counters is None else counters
        """A DataLoader's workers share these with the main process."""
        self.is_worker = is_worker
        self.source = arguments.open_source()
        self.passes: weakref.WeakSet[Pass] = weakref.WeakSet()
        self.place = Place(self.epoch)
        """The place of the latest pass, or where the next is to resume."""
        self.resumes = self.is_closed = self.has_warned_of_repeat = False
        self.decoding = DeviceDecoding(arguments, self.source)
        self.configure(arguments)

    def configure(self, arguments: Arguments) -> None:
        order = arguments.order
        if order.ranks > 1 and not self.source.is_countable:
            raise InvalidArgument(
                f"this {type(self.source.data).__name__} cannot be sharded, since its order may "
                "differ between ranks; load files or a table, or give each rank its own stream "
                "and no shard"
            )
        self.pipeline: _core.Pipeline | None = arguments.pipeline(self.decoding.share)
        self.arguments, self.has_checked_mixing = arguments, False
        self.epochs = Epochs(
            self.source,
            order,
            arguments.window,
            arguments.max_bytes,
            arguments.transform,
            self.decoding,
        )

    def find_rank(self) -> None:
        """A trainer may start its process group long after the loader was made."""
        order = self.arguments.order
        if self.arguments.finds_rank and (found := shard_of_process()) != (order.rank, order.ranks):
            self.configure(self.arguments.with_order(rank=found[0], ranks=found[1]))

    @property
    def epoch(self) -> int:
        return max(int(self.counters[EPOCH]), 0)

    def set_epoch(self, epoch: int, of_latest_pass: bool = False) -> None:
        epoch = int_in_range("the epoch", epoch, 0)
        self.counters[EPOCH], self.counters[PASSES] = epoch, 0
        if epoch == self.place.epoch:
            return
        if of_latest_pass and not self.place.is_started:
            vars(self.place).update(vars(Place(epoch)))
        else:
            self.place = Place(epoch)
        self.resumes = False

    def num_rows(self) -> int:
        self.find_rank()
        if why := self.epochs.why_uncounted():
            raise TypeError(f"the loader's length cannot be known, since {why}")
        return self.arguments.order.given_rows(sum(self.epochs.sizes))

    def num_batches(self) -> int:
        if (rows := self.arguments.order.rows) is None:
            raise TypeError(
                "the loader's length cannot be known without rows=; pass it, or see num_rows"
            )
        try:
            return -(-self.num_rows() // rows)
        except Error as error:
            # list() asks for the length first, and must still get the rows before a bad file.
            raise TypeError(f"the loader's length cannot be known: {error}") from error

    def state_dict(self) -> dict[str, Any]:
        if not self.is_worker and self.counters[IN_WORKERS]:
            raise InvalidArgument(
                "a DataLoader's workers read this loader, so only they know its place; "
                "use torchdata's StatefulDataLoader, and save its state_dict()"
            )
        self.find_rank()
        place = dataclasses.replace(
            self.place,
            legs=self.place.legs or [state.Leg(self.arguments.order.ranks, 0)],
            default_window=self.epochs.default_window(self.place),
            must_replay=self.place.must_replay or self.epochs.must_replay(),
        )
        source = self.epochs.fingerprint(place.legs[0].ranks)
        return state.stored(place, self.arguments.stored(), source)

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        place, source = state.restored(saved, self.arguments.stored())
        if source != self.epochs.fingerprint(place.legs[0].ranks):
            raise InvalidArgument(
                "the state is of another source: the columns, the rows or how they are split into "
                "files and row groups differ; load the same, or leave the state out and call "
                f"set_epoch({place.epoch}) to start its epoch again"
            )
        # A cache meets all values in one order, wherever its epoch starts.
        if not self.arguments.has_local_codes and not self.arguments.order.cache:
            self.arguments = dataclasses.replace(self.arguments, has_local_codes=True)
            self.pipeline = self.arguments.pipeline(self.decoding.share)
        self.place, self.resumes = place, True
        self.counters[PASSES] = 0
        if self.counters[EPOCH] < 0:
            self.counters[EPOCH] = place.epoch

    def next_place(self) -> Place:
        if not self.resumes:
            self.place = Place(self.epoch)
        self.resumes = False
        return self.place

    def batches(self, place: Place) -> Generator[_core.Batch | Retry, None, None]:
        def next_batch() -> _core.Batch | Retry | None:
            try:
                batch = reader.next()
            except Error as error:
                # The class decides, since a user may raise a limit that was too low and go on.
                if not type(error).retryable:
                    raise
                return Retry([self.with_notes(error)])
            if batch is None:
                return None
            place.advance()
            return self.decoding.explained(batch)

        running = Pass()
        try:
            reader = self.start(running, place)
            # No variable holds the batch here, so the consumer alone decides when it is freed.
            yield from iter(next_batch, None)
            # Another rank may have one batch more, and this state must end its epoch too.
            if self.arguments.order.ranks > 1:
                place.advance()
        except ProducerError:
            if running.error is None:
                raise
            raise running.error from running.error.__cause__
        except OutOfMemory as error:
            self.with_notes(error)
            raise
        finally:
            running.close()
            running.error = None

    def with_notes(self, error: Error) -> Error:
        if isinstance(error, OutOfMemory):
            error.args = (f"{error}{self.epochs.cache_estimate()}{self.decoding.share_note()}",)
        return error

    def exported(self) -> contextlib.closing[_core.Pass]:
        return contextlib.closing(self.start(Pass(), self.next_place()))

    def start(self, running: Pass, place: Place) -> _core.Pass:
        self.require_open()
        self.find_rank()
        place.go_on_with(self.arguments.order.ranks)
        place.is_started, self.counters[IN_WORKERS] = True, self.is_worker
        schema, pipeline = self.epochs.schema, self.require_open()
        if self.arguments.order.cache and len(place.legs) > 1:
            # What other ranks have left of their caches is not what this rank's will hold.
            pipeline = self.arguments.with_order(cache=False).pipeline(self.decoding.share)
        feed = self.epochs.feed(place, running.stopped)
        self.warn(place)
        running.batches = feed.chunks
        reader = pipeline.read(
            schema,
            running.pull,
            place.epoch,
            running.start,
            feed.window,
            feed.first_window,
            always_copy=self.decoding.share > 0,
        )
        running.reader = weakref.ref(reader)
        self.passes.add(running)
        for _ in range(feed.skipped):
            if reader.next() is None:
                break
        return reader

    def warn(self, place: Place) -> None:
        if self.arguments.order.worker > 0:
            return
        if not self.has_checked_mixing and (advice := self.epochs.mixing_advice(place)):
            warnings.warn(advice, stacklevel=5)
        self.has_checked_mixing = True
        self.counters[PASSES] += 1
        is_repeat = self.arguments.order.shuffle and self.counters[PASSES] == 2
        if is_repeat and not self.has_warned_of_repeat:
            self.has_warned_of_repeat = True
            warnings.warn(
                "this pass has the same order as the last; call set_epoch(n) before each epoch",
                stacklevel=5,
            )

    def require_open(self) -> _core.Pipeline:
        if self.is_closed or self.pipeline is None:
            raise InvalidArgument("the loader has been closed")
        return self.pipeline

    def schema_capsule(self) -> object:
        if self.pipeline is None:
            raise InvalidArgument("the loader has been closed")
        reader = self.pipeline.read(self.epochs.schema, lambda: None, 0, lambda work: None)
        with contextlib.closing(reader):
            return reader.__arrow_c_schema__()

    def close(self) -> None:
        self.is_closed = True
        for each in list(self.passes):
            each.close()
        if self.arguments.order.cache:
            self.pipeline = None
