"""A source as pieces that can be read apart: which a rank reads, in what order, and how early."""

import collections
import dataclasses
import random
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa

Batches = Iterable[pa.RecordBatch]


@dataclasses.dataclass(frozen=True)
class Piece:
    read: Callable[[], Batches]
    count: Callable[[], int]
    nbytes: Callable[[], int | None] = lambda: None
    """About what it decodes to. None: it is read bit by bit, when its turn comes."""

    def rows(self, start: int, stop: int) -> "Piece":
        def read() -> Iterator[pa.RecordBatch]:
            seen = 0
            for batch in self.read():
                if seen + len(batch) > start:
                    yield batch[max(start - seen, 0) : stop - seen]
                seen += len(batch)
                if seen >= stop:
                    return

        return Piece(read, lambda: stop - start, self.nbytes)


def shuffled(pieces: Iterable[Piece], seed: int, epoch: int) -> list[Piece]:
    # Of the module's functions, only random() is promised to stay the same between versions.
    generator = random.Random(f"{seed} {epoch}")
    return sorted(pieces, key=lambda _: generator.random())


def share_of(
    pieces: Iterable[Piece], index: int, count: int, remainder: str, rows: int
) -> Iterator[Piece]:
    """One rank's run of the rows. Padding goes on past the last row to the first."""
    counted = [(piece, piece.count()) for piece in pieces]
    total = sum(size for _, size in counted)
    if remainder == "keep":
        start, stop = total * index // count, total * (index + 1) // count
    else:
        batches = total // (count * rows) if remainder == "drop" else -(-total // (count * rows))
        start, stop = index * batches * rows, (index + 1) * batches * rows
    at = start - start % max(total, 1)
    while at < stop and start < stop:
        for piece, size in counted:
            if size and at < stop and at + size > start:
                yield piece.rows(max(start - at, 0), min(stop - at, size))
            at += size


# An error is passed on in a list and popped. Left in a variable, it would make a cycle with its own
# traceback, which would keep the consumer's frames, and their batches, until a collection.
def read_whole(piece: Piece) -> tuple[list[pa.RecordBatch], list[Exception]]:
    batches: list[pa.RecordBatch] = []
    try:
        batches.extend(piece.read())
    except Exception as error:
        return batches, [error]
    return batches, []


def sized(pieces: Iterable[Piece]) -> Iterator[tuple[Piece, int | None]]:
    """An error in finding a piece waits for its turn, behind the pieces before it."""
    errors = []
    try:
        yield from ((piece, piece.nbytes()) for piece in pieces)
    except Exception as error:
        errors.append(error)

    def fail() -> Batches:
        raise errors.pop()

    if errors:
        yield Piece(fail, lambda: 0), None


def read_ahead(
    pieces: Iterable[Piece], budget: int, stopped: "Future[Any]"
) -> Generator[pa.RecordBatch, None, None]:
    """The pieces' batches in order, with about `budget` bytes being decoded by other threads."""
    threads = pa.cpu_count()
    waiting = sized(pieces)
    started: collections.deque[tuple[Piece, int, Future[Any] | None]] = collections.deque()
    # How far the sizes of the pieces so far fell short.
    growth = 1.0
    pool = ThreadPoolExecutor(threads, "nock-decode")

    def has_room() -> bool:
        if not started:
            return True
        sizes = [size for _, size, _ in started]
        # One that is read bit by bit may be large, and then nothing need be ready behind it.
        if started[-1][2] is None or len(started) > 2 * threads:
            return False
        return growth * (sum(sizes) + sizes[-1]) <= budget

    try:
        while True:
            while has_room() and (found := next(waiting, None)):
                piece, size = found
                future = None if size is None else pool.submit(read_whole, piece)
                started.append((piece, size or 0, future))
            if not started:
                return
            piece, size, future = started.popleft()
            if future is None:
                yield from piece.read()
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
