"""This module decodes fragments ahead of their use, on many threads and in bounded memory."""

import collections
import functools
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa

from nock import _core
from nock._load.fragments import PIECE_BYTES, Batches, Chunk, Fragment
from nock._load.plan import Span

MIB = 2**20
PIECES_AHEAD = 2

Decoded = tuple[list[Chunk], list[Exception]]


def held_bytes(chunk: Chunk) -> int:
    # PyArrow's nbytes takes far longer, since it measures the part of each buffer that is in use.
    return chunk.nbytes if isinstance(chunk, _core.Batch) else int(chunk.get_total_buffer_size())


# An error is returned in a list and popped when it is raised. In a variable, it would form a cycle
# with its traceback, and keep the consumer's batches alive until Python's garbage collector runs.
def decode(batches: Batches, enough: float = math.inf) -> Decoded:
    """Read batches until they have `enough` bytes, and return them with any error."""
    decoded: list[Chunk] = []
    try:
        for batch in batches:
            decoded.append(batch)
            if (enough := enough - held_bytes(batch)) <= 0:
                break
    except Exception as error:
        return decoded, [error]
    return decoded, []


def size_of(decoded: Decoded) -> int:
    return sum(map(held_bytes, decoded[0]))


def handed_over(decoded: Decoded) -> Iterator[Chunk]:
    """Yield the batches without keeping them, and then raise the error."""
    batches, errors = decoded
    batches.reverse()
    while batches:
        yield batches.pop()
    if errors:
        raise errors.pop()


def result_unless(stopped: "Future[Any]", future: "Future[Decoded]") -> Decoded:
    wait([future, stopped], return_when=FIRST_COMPLETED)
    return ([], []) if stopped.done() else future.result()


def with_sizes(fragments: Iterable[Fragment], most: int) -> Iterator[tuple[Fragment, int | None]]:
    """Pair each fragment with its size, or with None if it is to be read only as it is needed.

    A listing error becomes a last fragment that raises it.
    """
    errors = []
    try:
        for fragment in fragments:
            size = fragment.nbytes() if fragment.nbytes else None
            yield fragment, None if size is None or size > most else size
    except Exception as error:
        errors.append(error)

    def fail() -> Batches:
        raise errors.pop()

    if errors:
        yield Fragment(fail, int), None


def read_in_order(
    fragments: Iterable[Fragment], budget: int, stopped: "Future[Any]"
) -> Generator[Chunk, None, None]:
    """Yield the fragments' batches in order, while threads decode about `budget` bytes ahead."""
    threads = pa.cpu_count()
    waiting = with_sizes(fragments, budget // 2)
    started: collections.deque[tuple[Fragment, int, Future[Decoded] | None]] = collections.deque()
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
        while not stopped.done():
            while has_room() and (found := next(waiting, None)):
                fragment, size = found
                future = None if size is None else pool.submit(decode, fragment.read())
                started.append((fragment, size or 0, future))
            if not started:
                return
            fragment, size, future = started.popleft()
            if future is None:
                yield from fragment.read()
                continue
            decoded = result_unless(stopped, future)
            growth = max(growth, size_of(decoded) / max(size, MIB))
            yield from handed_over(decoded)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Lane:
    """Reads fragments one after another, and hands out any number of their rows at a time."""

    def __init__(self, fragments: Iterable[Fragment]) -> None:
        self.batches = (batch for fragment in fragments for batch in fragment.read())
        self.pool: ThreadPoolExecutor | None = None
        self.current: _core.Batch | None = None

    def decode_ahead(self, budget: int, stopped: "Future[Any]") -> None:
        """Start a thread that stays a few pieces ahead, if `budget` has room for them."""
        pool, source = ThreadPoolExecutor(1, "nock-decode"), self.batches
        submit = functools.partial(pool.submit, decode, source, min(PIECE_BYTES, budget // 3))
        ahead = collections.deque([submit()])

        def pieces() -> Generator[Chunk, None, None]:
            while any(decoded := result_unless(stopped, ahead.popleft() if ahead else submit())):
                # A record batch of an IPC file cannot be split, so a piece may be of any size.
                room = min(PIECES_AHEAD, budget // max(size_of(decoded), 1) - 1)
                ahead.extend([submit() for _ in range(room - len(ahead))])
                yield from handed_over(decoded)

        self.pool, self.batches = pool, pieces()

    def take(self, rows: int) -> Iterator[_core.Batch]:
        while rows:
            if self.current is None:
                if (batch := next(self.batches, None)) is None:
                    return
                # nock slices in a few microseconds, and its slices share their dictionaries.
                self.current = batch if isinstance(batch, _core.Batch) else _core.batch(batch)
            taken, self.current = self.current, None
            if len(taken) > rows:
                taken, self.current = taken.slice(0, rows), taken.slice(rows)
            rows -= len(taken)
            yield taken


def read_lanes(
    lanes: Sequence[Iterable[Fragment]],
    draws: Iterable[Span],
    budget: int | None,
    stopped: "Future[Any]",
) -> Generator[Chunk, None, None]:
    """Yield the rows that `draws` asks of each lane.

    With a `budget` of bytes for all of them, each lane decodes ahead on a thread of its own.
    """
    readers = [Lane(fragments) for fragments in lanes]
    try:
        for reader in readers:
            if budget is not None:
                reader.decode_ahead(budget // len(lanes), stopped)
        for lane, start, stop in draws:
            if stopped.done():
                return
            yield from readers[lane].take(stop - start)
    finally:
        for reader in readers:
            if reader.pool:
                reader.pool.shutdown(wait=False, cancel_futures=True)
