"""`nock.load` streams a source's batches to a device.

Python decodes the source with PyArrow, and the C++ pipeline uploads, encodes and shuffles. This
package's other modules import PyArrow, so they are imported only on first use.
"""

import atexit
import contextlib
import operator
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from nock import _core
from nock._encode import as_categories
from nock._errors import InvalidArgument, OutOfMemory, ProducerError, Unsupported
from nock._load.plan import Order

if TYPE_CHECKING:
    from nock._load.epochs import Epochs

REMAINDERS = ["keep", "drop", "pad"]
DEFAULT_ROWS = 65_536
# A thread inside a user's generator cannot be stopped, so nock waits only this long for it.
CLOSE_SECONDS = 0.5
EXIT_SECONDS = 5


class _Pass:
    """One pass over the source. Its Python thread feeds batches to the C++ pipeline."""

    running: ClassVar["weakref.WeakSet[_Pass]"] = weakref.WeakSet()

    def __init__(self) -> None:
        self.stopped: Future[None] = Future()
        self.error: BaseException | None = None
        self.thread: threading.Thread | None = None
        self.batches: Generator[Any, None, None] | None = None
        self.reader: Callable[[], _core.Pass | None] = lambda: None

    def pull(self) -> _core.Batch | None:
        try:
            batch = next(self.batches, None) if self.batches and not self.stopped.done() else None
            if self.stopped.done():
                del batch  # The error's traceback would keep it.
                raise InvalidArgument("the loader has been closed")
            return batch if isinstance(batch, _core.Batch | None) else _core.batch(batch)
        except BaseException as error:
            self.error = error
            raise

    def start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self.batches = None

        self.thread = threading.Thread(target=run, name="nock-read", daemon=True)
        self.running.add(self)
        self.thread.start()

    def stop(self) -> None:
        with contextlib.suppress(InvalidStateError):
            self.stopped.set_result(None)
        if reader := self.reader():
            reader.close()

    def join(self, seconds: float) -> None:
        if self.thread and self.thread is not threading.current_thread():
            self.thread.join(seconds)


@atexit.register
def _stop_passes() -> None:
    passes = list(_Pass.running)
    for each in passes:
        each.stop()
    deadline = time.monotonic() + EXIT_SECONDS
    # The thread of an exported pass may be waiting in C++. Only threads in Python are waited for.
    while time.monotonic() < deadline and any(p.batches and p.batches.gi_running for p in passes):  # type: ignore[attr-defined]
        time.sleep(0.005)


class Loader:
    """Batches on a device, read ahead of their use. `nock.load` makes one."""

    def __init__(self, pipeline: _core.Pipeline, epochs: "Epochs") -> None:
        self._pipeline: _core.Pipeline | None = pipeline
        self._epochs = epochs
        self._epoch = 0
        self._passes: weakref.WeakSet[_Pass] = weakref.WeakSet()
        self._is_closed = False

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle of the passes that start from now on."""
        self._epoch = _int_in_range("the epoch", epoch, 0)

    def close(self) -> None:
        """Stop every pass, and free what they and the cache hold."""
        self._is_closed = True
        for each in list(self._passes):
            each.stop()
            each.join(CLOSE_SECONDS)
        if self._epochs.order.cache:
            self._pipeline = None

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[_core.Batch]:
        return self._batches(self._epoch)

    def _batches(self, epoch: int) -> Iterator[_core.Batch]:
        state = _Pass()
        reader = self._start(state, epoch)
        try:
            # No variable holds the batch here, so the consumer alone decides when it is freed.
            yield from iter(reader.next, None)
        except ProducerError:
            if state.error is None:
                raise
            raise state.error from state.error.__cause__
        except OutOfMemory as error:
            error.args = (f"{error}{self._epochs.cache_estimate()}",)
            raise
        finally:
            state.stop()
            state.join(CLOSE_SECONDS)
            reader.close()
            state.error = None

    @property
    def schema(self) -> Any:
        """The PyArrow schema of the batches. Finding it may open the source."""
        import pyarrow as pa

        return pa.schema(self)

    def __arrow_c_schema__(self) -> object:
        if self._pipeline is None:
            raise InvalidArgument("the loader has been closed")
        reader = self._pipeline.read(self._epochs.source.schema, lambda: None, 0, lambda work: None)
        with contextlib.closing(reader):
            return reader.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        with contextlib.closing(self._start(_Pass(), self._epoch)) as reader:
            return reader.export_stream()

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, *, sync: bool | None = None, **kwargs: object
    ) -> object:
        if unknown := [name for name, value in kwargs.items() if value is not None]:
            raise Unsupported(f"unknown keyword {unknown[0]!r}")
        with contextlib.closing(self._start(_Pass(), self._epoch)) as reader:
            return reader.export_device_stream(sync is not False)

    def _start(self, state: _Pass, epoch: int) -> _core.Pass:
        if self._is_closed or self._pipeline is None:
            raise InvalidArgument("the loader has been closed")
        schema = self._epochs.source.schema
        state.batches = self._epochs.chunks(epoch, state.stopped)
        reader = self._pipeline.read(schema, state.pull, epoch, state.start, self._epochs.window)
        state.reader = weakref.ref(reader)
        self._passes.add(state)
        return reader


def _int_in_range(name: str, value: int, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number < 2**63:
        raise InvalidArgument(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def load(
    source: object,
    device: "_core._Destination" = "auto",
    *,
    rows: int | None = None,
    columns: Sequence[str] | None = None,
    prefetch: int = 2,
    max_bytes: int | None = None,
    shard: tuple[int, int] | None = None,
    remainder: Literal["keep", "drop", "pad"] = "keep",
    shuffle: bool | int = False,
    seed: int = 0,
    categories: Mapping[str, object] | None = None,
    cache: bool = False,
    filter: object = None,
    schema: object = None,
    filesystem: object = None,
) -> Loader:
    """Stream files, a dataset, a table or batches to a device. Nothing is read until it is used.

    `rows` re-batches. `shuffle` is True, or the rows of its window. `shard` is (index, count), and
    `remainder` evens the ranks' batches. `categories` encodes some columns, each by its values, a
    `Vocabulary` or a `Hash`. `cache` keeps the rank's rows on the device. `max_bytes` caps the
    memory that is held ahead of the consumer.
    """
    from nock._load.epochs import Epochs
    from nock._load.sources import source_of

    if isinstance(columns, str):
        raise TypeError(f"columns must be a list of names, such as [{columns!r}]")
    if cache not in (True, False):
        raise TypeError(f"cache must be True or False, not {cache!r}")
    if categories is not None and not hasattr(categories, "items"):
        raise TypeError(f"categories must be a dict by column, not {type(categories).__name__}")
    if remainder not in REMAINDERS:
        raise InvalidArgument(f"remainder must be 'keep', 'drop' or 'pad', not {remainder!r}")
    if shard is not None and (not isinstance(shard, tuple | list) or len(shard) != 2):
        raise TypeError(f"shard must be (index, count), not {shard!r}")
    index, count = shard or (0, 1)
    if _int_in_range("a shard's index", index, 0) >= _int_in_range(
        "the number of shards", count, 1
    ):
        raise InvalidArgument(f"a shard's index must be below their number, but shard is {shard}")
    if rows is None and (shuffle or cache or remainder != "keep"):
        rows = DEFAULT_ROWS
    given = {"filter": filter, "schema": schema, "filesystem": filesystem}
    given = {name: value for name, value in given.items() if value is not None}
    data = source_of(source, None if columns is None else list(columns), **given)
    if shard and count > 1 and not data.is_countable:
        raise InvalidArgument(
            f"a {type(source).__name__} cannot be sharded, since its order may differ between "
            "ranks; load files or a table, or give each rank its own stream and no shard"
        )
    order = Order(
        None if rows is None else _int_in_range("rows", rows, 1),
        bool(shuffle),
        _int_in_range("the seed", seed, 0),
        operator.index(index),
        operator.index(count),
        remainder,
        bool(cache),
    )
    cap = None if max_bytes is None else _int_in_range("max_bytes", max_bytes, 1)
    coded = {name: as_categories(name, given) for name, given in (categories or {}).items()}

    is_default = isinstance(shuffle, bool) or not shuffle
    window = None if is_default else _int_in_range("shuffle", shuffle, 1)
    if window == 1:
        warnings.warn("shuffle=1 is a window of one batch; did you mean True?", stacklevel=2)
    pipeline = _core.Pipeline(
        device,
        order.rows,
        min(_int_in_range("prefetch", prefetch, 0), 2**31 - 1),
        cap,
        REMAINDERS.index(remainder),
        order.shuffle,
        window,
        # All ranks order the fragments alike, but each shuffles its window with its own seed.
        (order.seed + order.rank * 0x9E3779B97F4A7C15) % 2**64,
        {name: it for name, it in coded.items() if isinstance(it, _core.Column)},
        shard is not None,
        {name: it for name, it in coded.items() if not isinstance(it, _core.Column)},
        order.cache,
    )
    return Loader(pipeline, Epochs(data, order, window, cap))
