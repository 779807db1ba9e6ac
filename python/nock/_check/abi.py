"""This module declares Arrow's C structs in ctypes, and copies, moves and releases them."""

import ctypes as c
from collections.abc import Callable
from typing import Any, TypeVar

CPU, CUDA, CUDA_HOST, EXT_DEV, CUDA_MANAGED = 1, 2, 3, 12, 13
DEVICE_TYPES = frozenset(range(1, 17)) - {5, 6}
TYPES_WITHOUT_EVENTS = frozenset({CPU, 9, 15, 16})

POISON = 0xA5
POISONED_POINTER = int.from_bytes(bytes([POISON] * 8), "little")


class Schema(c.Structure):
    capsule_name = b"arrow_schema"


class Array(c.Structure):
    capsule_name = b"arrow_array"


Schema._fields_ = [
    ("format", c.c_char_p),
    ("name", c.c_char_p),
    ("metadata", c.c_void_p),
    ("flags", c.c_int64),
    ("n_children", c.c_int64),
    ("children", c.POINTER(c.POINTER(Schema))),
    ("dictionary", c.POINTER(Schema)),
    ("release", c.c_void_p),
    ("private_data", c.c_void_p),
]
Array._fields_ = [
    ("length", c.c_int64),
    ("null_count", c.c_int64),
    ("offset", c.c_int64),
    ("n_buffers", c.c_int64),
    ("n_children", c.c_int64),
    ("buffers", c.POINTER(c.c_void_p)),
    ("children", c.POINTER(c.POINTER(Array))),
    ("dictionary", c.POINTER(Array)),
    ("release", c.c_void_p),
    ("private_data", c.c_void_p),
]


class DeviceArray(Array):
    """An ArrowDeviceArray. It derives from `Array` because the C struct starts with one."""

    capsule_name = b"arrow_device_array"
    _fields_ = (
        ("device_id", c.c_int64),
        ("device_type", c.c_int32),
        ("sync_event", c.c_void_p),
        ("reserved", c.c_int64 * 3),
    )


STREAM_CALLBACKS = ("get_schema", "get_next", "get_last_error")
_STREAM_FIELDS = [(name, c.c_void_p) for name in (*STREAM_CALLBACKS, "release", "private_data")]


class Stream(c.Structure):
    capsule_name = b"arrow_array_stream"
    _fields_ = _STREAM_FIELDS


class DeviceStream(c.Structure):
    capsule_name = b"arrow_device_array_stream"
    _fields_ = (("device_type", c.c_int32), *_STREAM_FIELDS)


Struct = TypeVar("Struct", bound=Schema | Array | Stream | DeviceStream)
Release = c.CFUNCTYPE(None, c.c_void_p)
ReleaseWithGil = c.PYFUNCTYPE(None, c.c_void_p)
Getter = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)
LastError = c.CFUNCTYPE(c.c_char_p, c.c_void_p)

_capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
_kept: list[object] = []


def keep_alive(value: object) -> None:
    """Keep `value` until the case's process ends, since foreign code may hold its address."""
    _kept.append(value)


def from_capsule(capsule: object, kind: type[Struct]) -> Struct:
    """Return the struct in a capsule. Raise ValueError unless the capsule has the right name."""
    struct: Any = kind.from_address(_capsule_pointer(capsule, kind.capsule_name))
    struct.capsule = capsule
    typed: Struct = struct
    return typed


def poisoned(kind: type[Struct]) -> Struct:
    """Return a struct filled with a pattern, so that a field that a producer forgets will show."""
    struct = kind()
    c.memset(c.addressof(struct), POISON, c.sizeof(struct))
    keep_alive(struct)
    return struct


def poison_heap(kind: type[c.Structure]) -> None:
    """Poison free blocks of this struct's size, which a producer's next malloc is likely to get."""
    libc, size = c.CDLL(None), c.sizeof(kind)
    libc.malloc.restype = c.c_void_p
    # These blocks more than fill glibc's thread cache, whose blocks are reused unchanged.
    blocks = [c.c_void_p(libc.malloc(c.c_size_t(size))) for _ in range(16)]
    for block in blocks:
        c.memset(block, POISON, size)
        libc.free(block)


def copy_of(struct: Struct) -> Struct:
    copy = poisoned(type(struct))
    c.memmove(c.addressof(copy), c.addressof(struct), c.sizeof(struct))
    return copy


def move(struct: Struct) -> Struct:
    moved = copy_of(struct)
    struct.release = None
    return moved


def release(struct: Struct) -> None:
    """Release an array or a schema with the GIL, as its capsule would, or a stream without it.

    Some producers, such as pylibcudf, drop a Python object here without taking the GIL.
    """
    prototype = ReleaseWithGil if isinstance(struct, Schema | Array) else Release
    prototype(struct.release)(c.addressof(struct))


def as_device_array(array: Array) -> DeviceArray:
    """Copy `array` into a device array. A plain array gets the CPU's device fields."""
    copy = DeviceArray(device_id=-1, device_type=CPU)
    c.memmove(c.addressof(copy), c.addressof(array), c.sizeof(array))
    keep_alive(copy)
    return copy


def callback(function: Callable[[int], None]) -> int | None:
    """Return the address of a release callback that runs `function`."""
    pointer = Release(function)
    keep_alive(pointer)
    return c.cast(pointer, c.c_void_p).value


def _marks_released(kind: type[Schema | Array]) -> int | None:
    return callback(lambda address: setattr(kind.from_address(address), "release", None))


class BorrowedArray:
    """A producer that lets nock import an array without ever releasing the original."""

    def __init__(self, schema: Schema, array: Array) -> None:
        self.schema = copy_of(schema)
        self.array = as_device_array(array)
        self.schema.release = _marks_released(Schema)
        self.array.release = _marks_released(Array)

    def __arrow_c_device_array__(self, *_: object, **__: object) -> tuple[object, object]:
        return (
            _new_capsule(c.addressof(self.schema), Schema.capsule_name, None),
            _new_capsule(c.addressof(self.array), DeviceArray.capsule_name, None),
        )
