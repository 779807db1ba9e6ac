"""The Python side of one pass: a thread that feeds a source's chunks to the C++ pipeline."""

import atexit
import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from typing import Any, ClassVar

from nock import _core
from nock._errors import InvalidArgument

# A thread inside a user's generator cannot be stopped, so nock waits only this long for it.
CLOSE_SECONDS = 0.5
EXIT_SECONDS = 5


class Pass:
    """One pass over the source. Its Python thread feeds batches to the C++ pipeline."""

    running: ClassVar["weakref.WeakSet[Pass]"] = weakref.WeakSet()

    def __init__(self) -> None:
        self.stopped: Future[None] = Future()
        self.error: BaseException | None = None
        self.thread: threading.Thread | None = None
        self.batches: Generator[Any, None, None] | None = None
        # This is held while the source's code runs, which includes its clean-up.
        self.in_source = threading.Lock()
        self.reader: Callable[[], _core.Pass | None] = lambda: None

    def pull(self) -> _core.Batch | None:
        try:
            with self.in_source:
                batch = None if self.stopped.done() else next(self.batches or iter(()), None)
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
                self.drop_source()

        self.thread = threading.Thread(target=run, name="nock-read", daemon=True)
        self.running.add(self)
        self.thread.start()

    def drop_source(self, timeout: float = -1) -> None:
        if self.in_source.acquire(timeout=timeout):
            self.batches = None
            self.in_source.release()

    def stop(self) -> None:
        with contextlib.suppress(InvalidStateError):
            self.stopped.set_result(None)
        if reader := self.reader():
            reader.close()

    def close(self) -> None:
        self.stop()
        if self.thread and self.thread is not threading.current_thread():
            self.thread.join(CLOSE_SECONDS)


@atexit.register
def _stop_passes() -> None:
    passes = list(Pass.running)
    for each in passes:
        each.stop()
    deadline = time.monotonic() + EXIT_SECONDS
    # A thread that is still in PyArrow when Python ends would abort the process, so each source is
    # dropped now. Joining would not do, since the thread of an exported pass may wait in C++.
    # In a forked child the threads are dead, and the sources are still the parent's.
    for each in passes:
        if each.thread and each.thread.is_alive():
            each.drop_source(max(0, deadline - time.monotonic()))
