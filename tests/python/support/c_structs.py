"""Arrow's and DLPack's structs through ctypes, written from their specifications."""

import ctypes as c

CPU, CUDA, CUDA_HOST, VULKAN, EXT_DEV, CUDA_MANAGED = 1, 2, 3, 7, 12, 13


class Schema(c.Structure):
    pass


class Array(c.Structure):
    pass


Schema._fields_ = [
    ("format", c.c_char_p),
    ("name", c.c_char_p),
    ("metadata", c.c_void_p),
    ("flags", c.c_int64),
    ("n_children", c.c_int64),
    ("children", c.POINTER(c.POINTER(Schema))),
    ("dictionary", c.POINTER(Schema)),
    ("release", c.CFUNCTYPE(None, c.POINTER(Schema))),
    ("private_data", c.c_void_p),
]
ReleaseArray = c.CFUNCTYPE(None, c.POINTER(Array))
Array._fields_ = [
    ("length", c.c_int64),
    ("null_count", c.c_int64),
    ("offset", c.c_int64),
    ("n_buffers", c.c_int64),
    ("n_children", c.c_int64),
    ("buffers", c.POINTER(c.c_void_p)),
    ("children", c.POINTER(c.POINTER(Array))),
    ("dictionary", c.POINTER(Array)),
    ("release", ReleaseArray),
    ("private_data", c.c_void_p),
]


class DeviceArray(c.Structure):
    _fields_ = (
        ("array", Array),
        ("device_id", c.c_int64),
        ("device_type", c.c_int32),
        ("sync_event", c.c_void_p),
        ("reserved", c.c_int64 * 3),
    )


class VersionedTensor(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("manager_ctx", c.c_void_p),
        ("deleter", c.c_void_p),
        ("flags", c.c_uint64),
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("dtype", c.c_uint8 * 4),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


CAPSULE_NAMES = {
    Schema: b"arrow_schema",
    Array: b"arrow_array",
    DeviceArray: b"arrow_device_array",
    VersionedTensor: b"dltensor_versioned",
}
_get_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def inside(capsule, kind):
    """The struct in a capsule, which it keeps alive."""
    struct = kind.from_address(_get_pointer(capsule, CAPSULE_NAMES[kind]))
    struct.capsule = capsule
    return struct


class Producer:
    """Hands out the capsules of `source` once, after a test has had the chance to edit them."""

    def __init__(self, source, **options):
        self.capsules = source.__arrow_c_device_array__(**options)
        self.schema = inside(self.capsules[0], Schema)
        self.device_array = inside(self.capsules[1], DeviceArray)
        self.array = self.device_array.array

    def __arrow_c_device_array__(self, requested_schema=None, **kwargs):
        return self.capsules


def address_of(column, buffer=1):
    return Producer(column).array.buffers[buffer]
