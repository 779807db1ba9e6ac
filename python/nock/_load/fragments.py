"""Fragments are the parts of a source that can be read independently, such as row groups.

This module decides which fragments a rank reads, in what order, and how far ahead.
"""

import collections
import dataclasses
import random
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa

Batches = Iterable[pa.RecordBatch]


@dataclasses.dataclass(frozen=True)
class Fragment:
    """A run of rows. Nothing is read, counted or sized until one of its functions is called."""

    read: Callable[[], Batches]
    count: Callable[[], int]
    nbytes: Callable[[], int | None] = lambda: None
    """Estimates the decoded size. None means that the fragment is streamed, not decoded ahead."""

    def rows(self, start: int, stop: int) -> "Fragment":
        """Return a fragment with this one's rows from `start` up to `stop`."""

        def read() -> Iterator[pa.RecordBatch]:
            seen = 0
            for batch in self.read():
                if seen + len(batch) > start:
                    yield batch[max(start - seen, 0) : stop - seen]
                seen += len(batch)
                if seen >= stop:
                    return

        return Fragment(read, lambda: stop - start, self.nbytes)


def shuffled(fragments: Iterable[Fragment], seed: int, epoch: int) -> list[Fragment]:
    # Python promises a stable sequence across versions for random(), but not for shuffle().
    generator = random.Random(f"{seed} {epoch}")
    return sorted(fragments, key=lambda _: generator.random())


def shard_of(
    fragments: Iterable[Fragment], index: int, count: int, remainder: str, rows: int
) -> Iterator[Fragment]:
    """Yield the fragments of one rank's contiguous rows. Padding wraps around to the first row."""
    counted = [(fragment, fragment.count()) for fragment in fragments]
    total = sum(size for _, size in counted)
    if remainder == "keep":
        start, stop = total * index // count, total * (index + 1) // count
    else:
        batches = total // (count * rows) if remainder == "drop" else -(-total // (count * rows))
        start, stop = index * batches * rows, (index + 1) * batches * rows
    at = start - start % max(total, 1)
    while at < stop and start < stop:
        for fragment, size in counted:
            if size and at < stop and at + size > start:
                yield fragment.rows(max(start - at, 0), min(stop - at, size))
            at += size


# An error is returned in a list and popped when it is raised. In a variable, it would form a cycle
# with its traceback, and keep the consumer's batches alive until Python's garbage collector runs.
def read_whole(fragment: Fragment) -> tuple[list[pa.RecordBatch], list[Exception]]:
    batches: list[pa.RecordBatch] = []
    try:
        batches.extend(fragment.read())
    except Exception as error:
        return batches, [error]
    return batches, []


def with_sizes(fragments: Iterable[Fragment]) -> Iterator[tuple[Fragment, int | None]]:
    """Pair each fragment with its size. A listing error becomes a last fragment that raises it."""
    errors = []
    try:
        yield from ((fragment, fragment.nbytes()) for fragment in fragments)
    except Exception as error:
        errors.append(error)

    def fail() -> Batches:
        raise errors.pop()

    if errors:
        yield Fragment(fail, lambda: 0), None


def read_ahead(
    fragments: Iterable[Fragment], budget: int, stopped: "Future[Any]"
) -> Generator[pa.RecordBatch, None, None]:
    """Yield the fragments' batches in order, while threads decode about `budget` bytes ahead."""
    threads = pa.cpu_count()
    waiting = with_sizes(fragments)
    started: collections.deque[tuple[Fragment, int, Future[Any] | None]] = collections.deque()
    # This is the largest ratio so far of a fragment's decoded size to its estimate.
    growth = 1.0
    pool = ThreadPoolExecutor(threads, "nock-decode")

    def has_room() -> bool:
        if not started:
            return True
        sizes = [size for _, size, _ in started]
        # A streamed fragment may be large, so the fragments after it wait until it is read.
        if started[-1][2] is None or len(started) > 2 * threads:
            return False
        return growth * (sum(sizes) + sizes[-1]) <= budget

    try:
        while True:
            while has_room() and (found := next(waiting, None)):
                fragment, size = found
                future = None if size is None else pool.submit(read_whole, fragment)
                started.append((fragment, size or 0, future))
            if not started:
                return
            fragment, size, future = started.popleft()
            if future is None:
                yield from fragment.read()
                continue
            wait([future, stopped], return_when=FIRST_COMPLETED)
            if stopped.done():
                return
            batches, errors = future.result()
            growth = max(
                growth,
                sum(each.get_total_buffer_size() for each in batches) / max(size, 2**20),
            )
            batches.reverse()
            while batches:
                yield batches.pop()
            if errors:
                raise errors.pop()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
