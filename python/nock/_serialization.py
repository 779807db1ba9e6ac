"""This module turns a batch into bytes and back, for pickles and for memory without IPC.

The bytes are a header, the device's name, the reason for the copy, and then an Arrow IPC stream of
one batch.
"""

import re
import struct

from nock import _core
from nock._core import Batch
from nock._errors import DeviceUnavailable, InvalidArgument, InvalidArray, Unsupported

MAGIC = b"nock-cpy"
VERSION = 1
# The header holds the magic, the version, and the sizes of the three parts.
HEADER = struct.Struct("<8sIIIQ")


def serialize(on_host: Batch, device: str, why: str) -> bytes:
    import pyarrow as pa

    stream = pa.BufferOutputStream()
    batch = pa.record_batch(on_host.to(validate="full"))
    try:
        with pa.ipc.new_stream(stream, batch.schema) as writer:
            writer.write_batch(batch)
        parts = [device.encode(), why.encode(), stream.getvalue()]
        # PyArrow writes some types that it cannot read. Fail now, while the data still exists.
        pa.ipc.open_stream(parts[-1]).read_next_batch()
    except (pa.ArrowException, OSError) as error:
        raise Unsupported(f"Arrow IPC cannot carry this batch: {error}") from error
    return b"".join([HEADER.pack(MAGIC, VERSION, *map(len, parts)), *parts])


def copy_to_device_or_cpu(batch: object, device: str) -> tuple[Batch, list[str]]:
    """Copy the batch to `device`, or else to any device of its kind, or else to the CPU.

    The list holds the reason why `device` could not be used, if it could not.
    """
    errors: list[str] = []
    for name in dict.fromkeys([device, device.partition(":")[0]]):
        try:
            # The caller owns the bytes and may change them, so they are always copied.
            return _core.batch(batch, name, copy=True, validate="full"), errors[:1]
        except (DeviceUnavailable, InvalidArgument) as error:
            errors.append(message_of(error))
    return _core.batch(batch, "cpu", copy=True, validate="full"), errors[:1]


def message_of(error: Exception) -> str:
    """Return the error's message without the source location that nock appends."""
    return re.sub(r" \[\S+:\d+\]$", "", str(error))


def deserialize(serialized: memoryview) -> Batch:
    import pyarrow as pa

    if len(serialized) < HEADER.size:
        raise InvalidArgument("the copy of a batch is cut short")
    _, version, *sizes = HEADER.unpack_from(serialized)
    if version != VERSION:
        raise Unsupported(f"the copy is of version {version}, and this nock knows only {VERSION}")
    if len(serialized) != (size := HEADER.size + sum(sizes)):
        raise InvalidArgument(f"the copy of a batch needs {size} bytes, but has {len(serialized)}")
    why_at = HEADER.size + sizes[0]
    stream_at = why_at + sizes[1]
    device = str(serialized[HEADER.size : why_at], "ascii", "replace")
    why = str(serialized[why_at:stream_at], "ascii", "replace")
    try:
        batch = pa.ipc.open_stream(pa.py_buffer(serialized[stream_at:])).read_next_batch()
        batch.validate()
    except (pa.ArrowException, OSError, StopIteration, UnicodeError) as error:
        raise InvalidArray(f"the copy of a batch is damaged: {error}") from error
    placed, errors = copy_to_device_or_cpu(batch, device)
    return _core.as_serialized(placed, "; ".join([why, *errors]), 0)
