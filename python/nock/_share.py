"""This module passes batches between processes, in place if the device allows, or else by copy."""

import copyreg
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any, NoReturn

from nock import _core, _senders, _serialization
from nock._core import Batch, Column, Receipt
from nock._display import counted
from nock._errors import CopyRequired, Error, InvalidArgument, Unsupported

if TYPE_CHECKING:
    from typing_extensions import Self

_Reduced = tuple[Callable[..., Any], tuple[Any, ...]]


class Share:
    """A batch that other processes of the same user on this machine can open.

    Send them its `descriptor`, for `open_shared`. The memory stays alive until this object is
    closed or dropped, and then until each of those processes has released the batch or ended. If
    the device cannot share memory, the descriptor holds a copy of the data instead.
    """

    def __init__(
        self,
        batch: Batch,
        device: "_core._Destination" = None,
        *,
        stream: "_core._Stream | None" = None,
        copy: bool | None = None,
    ) -> None:
        """Share `batch`, on `device` if you give one.

        nock first copies the batch to an allocation of its own, on `stream`, unless it is already
        in one. With `copy=False` it raises `CopyRequired` instead. The other errors are those of
        `nock.batch`.
        """
        if not isinstance(batch, Batch):
            raise TypeError(f"only a nock.Batch can be shared, not {type(batch).__name__}")
        self._memory: _core.SharedMemory | None = None
        self._open: tuple[Batch, bytes] | None
        try:
            self._memory = _core.SharedMemory(batch, device, stream, copy)
            self._open = self._memory.batch, self._memory.descriptor
        except Unsupported as error:
            why = _serialization.message_of(error)
            if copy is False:
                refusal = CopyRequired(f"{why}, and copying was ruled out")
                refusal.reason = "serialized"
                raise refusal from None
            self._open = _serialized_copy(batch.to(device, stream=stream), why)
        self._receipt = self._open[0].receipt

    @property
    def descriptor(self) -> bytes:
        """The bytes to pass to `open_shared`. Raises `InvalidArgument` once the share is closed."""
        return self._require_open()[1]

    @property
    def batch(self) -> Batch:
        """The batch as the other processes see it. Sharing it again needs no copy."""
        return self._require_open()[0]

    @property
    def receipt(self) -> Receipt:
        """A receipt that says what was copied to make the share, and why."""
        return self._receipt

    def close(self) -> None:
        """Stop offering the batch. A process that has already opened it can go on using it."""
        self._memory = self._open = None

    def __repr__(self) -> str:
        if not self._open:
            return "<nock.Share: closed>"
        return f"<nock.Share: {counted(len(self.batch), 'row')} on {self.batch.device}>"

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> _Reduced:
        raise TypeError("a Share stays with its owner; send its descriptor")

    def _require_open(self) -> tuple[Batch, bytes]:
        if not self._open:
            raise InvalidArgument("the share is closed")
        return self._open


def open_shared(
    descriptor: bytes | bytearray | memoryview, *, timeout: float | None = None
) -> Batch:
    """Return the batch of a `Share`, given its descriptor. This waits until the data is ready.

    On a GPU the batch is the owner's memory, so do not write to it. Drop the batch to release it.

    Raises `Timeout` after `timeout` seconds, and `InvalidArgument` for a damaged descriptor. Raises
    `ProducerError` if the share was closed or its owner has ended, and `DeviceUnavailable` if this
    process cannot reach its GPU.
    """
    view = memoryview(descriptor).cast("B")
    if view[: len(_serialization.MAGIC)] == _serialization.MAGIC:
        return _serialization.deserialize(view)
    return _core.open_shared(bytes(view), timeout)


# Pickles record this function under its public name.
open_shared.__module__ = "nock"


def _serialized_copy(batch: Batch, why: str) -> tuple[Batch, bytes]:
    on_host = batch.to("cpu")
    serialized = _serialization.serialize(on_host, str(batch.device), why)
    return _core.as_serialized(on_host, why, len(serialized)), serialized


def _pickle_batch(batch: Batch) -> _Reduced:
    return open_shared, (_serialized_copy(batch, "it was pickled")[1],)


def _only_column(batch: Batch) -> Column:
    """Unpickle a column. Stored pickles name this function, so it must never move."""
    return _core.only_column(batch)


def _pickle_column(column: Column) -> _Reduced:
    return _only_column, (_core.batch({column.name: column}),)


def _send_batch(batch: Batch) -> _Reduced:
    """Reduce a batch for `multiprocessing`, which shares its memory instead of copying it."""
    may_be_stopped = _senders.is_data_loader_worker()
    share = Share(batch)
    if share._memory:
        share._memory.keep_until_opened()
        if may_be_stopped:
            return _receive_copy, (share.descriptor,)
        _senders.wait_for_receivers_at_exit()
    return _receive_batch, (share.descriptor,)


class _Unreceived:
    """A placeholder for a batch that could not be opened. Any use of it raises the reason."""

    def __init__(self, error: Error) -> None:
        self._error = error

    def __repr__(self) -> str:
        return f"<a nock.Batch that could not be received: {self._error}>"

    def __reduce__(self) -> _Reduced:
        return _Unreceived, (self._error,)

    def _fail(self, *arguments: object, **keywords: object) -> NoReturn:
        raise self._error.with_traceback(None)

    __getattr__ = __getitem__ = __len__ = __contains__ = __iter__ = _fail
    __arrow_c_schema__ = __arrow_c_array__ = __arrow_c_device_array__ = _fail
    __arrow_c_stream__ = __arrow_c_device_stream__ = _fail


def _receive_batch(descriptor: bytes) -> Batch | _Unreceived:
    """Open a batch that `multiprocessing` sent.

    This never raises, since a pool would lose the task or result and wait for it forever.
    """
    try:
        return open_shared(descriptor)
    except Error as error:
        return _Unreceived(error.with_traceback(None))


def _receive_copy(descriptor: bytes) -> Batch | _Unreceived:
    """Copy a batch out of the memory of a sender that may end while the batch is still needed."""
    try:
        shared = open_shared(descriptor)
        own = shared.to(copy=True)
        own.synchronize()
        shared.synchronize()  # This raises if the sender ended during the copy.
    except Error as error:
        return _Unreceived(error.with_traceback(None))
    return own


copyreg.pickle(Batch, _pickle_batch)
copyreg.pickle(Column, _pickle_column)
ForkingPickler.register(Batch, _send_batch)
