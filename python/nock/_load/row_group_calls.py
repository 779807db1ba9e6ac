"""This module reads row groups through a device's decoder, in few calls on a few streams."""

import dataclasses
import queue
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import pyarrow as pa

from nock import _core
from nock._labels import OtherValuesError, Retyped, labelled_field

# cuDF is slow unless each call has this much to decode, so a call takes row groups until it has.
CALL_BYTES = 450 * 2**20


class Decoder(Protocol):
    """Decodes Parquet on one stream of a device. Only one thread uses it at a time."""

    def free_bytes(self) -> int: ...

    def decode(self, row_groups: Mapping[str, Sequence[int]], columns: Sequence[int]) -> object:
        """Return these row groups of each path, as one table with `__arrow_c_device_array__`.

        The columns are chosen by position. Their names need not survive, nor their time zones.
        """


@dataclasses.dataclass(eq=False)
class Columns:
    """What is read from the files that have one schema."""

    positions: list[int]
    schema: pa.Schema
    """The chosen columns, as PyArrow reads them."""
    why_not: str = ""
    """Once the decoder has given another type for one of them, this says so."""


@dataclasses.dataclass(eq=False)
class Request:
    path: str
    row_group: int
    rows: int
    nbytes: int
    columns: Columns
    batch: _core.Batch | None = None
    why_not: str = ""
    done: threading.Event = dataclasses.field(default_factory=threading.Event)


class Calls:
    """Any number of threads ask for row groups. One that gets a stream reads for others too."""

    def __init__(self, decoders: Iterable[Decoder]) -> None:
        self.idle: queue.SimpleQueue[Decoder] = queue.SimpleQueue()
        for decoder in decoders:
            self.idle.put(decoder)
        self.waiting: list[Request] = []
        self.lock = threading.Lock()

    def serve(self, own: Request) -> None:
        """Return once the request has its batch, or says why it has none."""
        with self.lock:
            self.waiting.append(own)
        decoder = self.idle.get()
        requests = self.gathered(own)
        try:
            # An error of several row groups does not say whose it is.
            if not self.fulfil(decoder, requests) and len(requests) > 1:
                for request in () if own.columns.why_not else requests:
                    self.fulfil(self.idle.get(), [request])
        finally:
            for request in requests:
                request.done.set()
        own.done.wait()

    def fulfil(self, decoder: Decoder, requests: list[Request]) -> bool:
        """Read the requests in one call, give the decoder back, and return whether that worked."""
        row_groups: dict[str, list[int]] = {}
        for request in requests:
            row_groups.setdefault(request.path, []).append(request.row_group)
        try:
            try:
                table = requests and decoder.decode(row_groups, requests[0].columns.positions)
            finally:
                # cuDF's export may wait for the user's work, and the stream can go on meanwhile.
                self.idle.put(decoder)
            if requests:
                share_out(imported(table, requests[0].columns), requests)
        except Exception as error:
            for request in requests:
                request.batch, request.why_not = None, request.columns.why_not or f"failed: {error}"
            return False
        return True

    def gathered(self, own: Request) -> list[Request]:
        """Take the request and those that suit its call, unless another thread has taken it."""
        with self.lock:
            if own not in self.waiting:
                return []
            taken, room = [own], CALL_BYTES - own.nbytes
            for other in self.waiting:
                if other is not own and other.columns is own.columns and room > 0:
                    taken.append(other)
                    room -= other.nbytes
            self.waiting = [each for each in self.waiting if each not in taken]
        return sorted(taken, key=lambda each: (each.path, each.row_group))


def imported(table: object, columns: Columns) -> _core.Batch:
    """Import a decoder's table in place, with PyArrow's types but for their layouts."""
    producer, fields = Retyped(table), []
    for given, meant in zip(producer.field.type, columns.schema, strict=True):
        try:
            fields.append(labelled_field(given, meant))
        except OtherValuesError:
            columns.why_not = f"reads column {meant.name!r} as {given.type}, not as {meant.type}"
            raise
    producer.field = pa.field("", pa.struct(fields), nullable=False)
    return _core.batch(producer)


def share_out(whole: _core.Batch, requests: list[Request]) -> None:
    if len(whole) != (rows := sum(request.rows for request in requests)):
        raise ValueError(f"it read {len(whole):,} rows, where the footer has {rows:,}")
    # Each part gets memory of its own, since one that is read late would hold all the others.
    copy, first = len(requests) > 1 or None, 0
    for request in requests:
        part = whole.slice(first, request.rows)
        request.batch = part.to(schema=request.columns.schema, copy=copy)
        first += request.rows
