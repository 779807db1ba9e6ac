"""Producers for `nock check`: sound ones, and ones that each break one rule."""

import ctypes as c
import errno
import mmap
import os
import time

import pyarrow as pa

import nock
from nock._check.consumer import late_upload
from nock._check.layouts import samples

from support import c_structs
from support.c_structs import DeviceArray, ReleaseArray

KEPT = []


def device():
    return os.environ["CHECKED_DEVICE"]


def pyarrow_batch():
    return pa.record_batch(samples())


def pyarrow_table():
    return pa.Table.from_batches([pyarrow_batch(), pyarrow_batch().slice(3, 9)])


def nanoarrow_array():
    import nanoarrow.device

    return nanoarrow.device.c_device_array(nanoarrow.c_array([1, None, 3], nanoarrow.int32()))


def nanoarrow_stream():
    import nanoarrow

    return nanoarrow.c_array_stream(pyarrow_table())


def nock_batch():
    return nock.batch(pyarrow_batch(), device(), copy=True), pyarrow_batch()


def small():
    return pa.record_batch({"n": [1, None, 3], "s": ["a", "bc", "def"]})


class Edited(c_structs.Producer):
    """A sound export, by nock, that is then spoiled."""

    def __init__(self, data=None, place="cpu"):
        super().__init__(nock.column(small() if data is None else data, place, copy=True))

    def child(self, index):
        return self.array.children[index].contents

    def on_release(self, replacement):
        """Calls `replacement(array, release)` instead of the callback."""
        original = ReleaseArray(c.cast(self.array.release, c.c_void_p).value)
        self.array.release = callback = ReleaseArray(lambda array: replacement(array, original))
        KEPT.append(callback)


def spoiled(edit):
    def producer():
        export = Edited()
        edit(export)
        return export

    return producer


@spoiled
def short_child(export):
    export.child(0).length = 2


@spoiled
def undefined_flags(export):
    export.schema.flags = 64


@spoiled
def hostile_name(export):
    export.schema.children[0].contents.name = b"\x1b[31mred\n"
    export.child(0).null_count = -1


@spoiled
def uncounted_nulls(export):
    export.child(0).null_count = -1


@spoiled
def uncounted_without_bitmap(export):
    export.child(1).null_count = -1


@spoiled
def misaligned(export):
    export.child(0).buffers[1] += 1


@spoiled
def root_with_offset(export):
    export.array.offset, export.array.length = 1, 2


@spoiled
def falling_offsets(export):
    (c.c_int32 * 4).from_address(export.child(1).buffers[1])[1] = 5


@spoiled
def wrong_null_count(export):
    export.child(0).null_count = 2


@spoiled
def unknown_device(export):
    export.device_array.device_type = 99


@spoiled
def event_on_cpu(export):
    export.device_array.sync_event = c.addressof(export.array)


@spoiled
def cpu_with_id(export):
    export.device_array.device_id = 0


@spoiled
def host_memory_called_device(export):
    place = nock.Device(device())
    export.device_array.device_type, export.device_array.device_id = place.type, place.id


@spoiled
def filled_reserved(export):
    export.device_array.reserved[2] = 1


@spoiled
def stays_live(export):
    def release(array, original):
        original(array)
        array.contents.release = original

    export.on_release(release)


@spoiled
def remembers_address(export):
    def release(array, original):
        original(array)
        export.array.length = 0

    export.on_release(release)


@spoiled
def forgets_children(export):
    export.on_release(lambda array, _: setattr(array.contents, "release", ReleaseArray()))


@spoiled
def child_stays_live(export):
    child = export.child(0)
    original = ReleaseArray(c.cast(child.release, c.c_void_p).value)
    child.release = ReleaseArray(
        lambda array: original(c.byref(type(child).from_buffer_copy(array.contents)))
    )
    KEPT.append(child)


@spoiled
def parent_owns_buffers(export):
    values = export.child(0).buffers[1]

    def release(array, original):
        c.memset(values, 0xDD, 24)
        original(array)

    export.on_release(release)


@spoiled
def crashes_in_release(export):
    export.on_release(lambda *_: c.string_at(8, 1))


@spoiled
def hangs_in_release(export):
    export.on_release(lambda *_: time.sleep(60))


@spoiled
def needs_the_gil(export):
    library = c.CDLL(os.environ["CHECKED_LIBRARY"])
    library.demand_gil(c.byref(export.array), c.pythonapi.PyGILState_Check)


def erase_names(schema):
    schema.name = b""
    for index in range(schema.n_children):
        erase_names(schema.children[index].contents)


def right_slice(length=14):
    """Rows from 11 on, without names. In 14 rows, the nulls are as many at any offset."""
    whole = pyarrow_batch().select(["int64", "string", "list", "struct"])
    whole = whole.append_column("id", pa.array(range(len(whole))))
    export = c_structs.Producer(nock.batch(whole, device(), copy=True).slice(11, length))
    erase_names(export.schema)
    return export, whole.slice(11, length)


def slice_like_cudf(length=14):
    """The offset goes into the pointers to numbers, and is lost for all other buffers."""
    export, expected = right_slice(length)
    for index, column in enumerate(expected.columns):
        child = export.array.children[index].contents
        if column.type == pa.int64():
            child.buffers[1] += 8 * child.offset
        child.offset, child.null_count = 0, column.null_count
    return export, expected


def miscounted_slice_like_cudf():
    return slice_like_cudf(19)


def other_layouts():
    pairs = [
        ([True, None], pa.int8(), pa.bool_()),
        ([1, None], pa.decimal128(38, 3), pa.decimal128(20, 1)),
        ([1, 2**62], pa.timestamp("ns"), pa.timestamp("ns", "Asia/Tokyo")),
        ([1, 2**62], pa.timestamp("s"), pa.timestamp("s", "Asia/Tokyo")),
        ([float("nan"), 0.5], pa.float32(), pa.float64()),
        (["a", None], pa.dictionary(pa.int8(), pa.string()), pa.large_string()),
    ]
    data = [pa.array(values).cast(kind) for values, kind, _ in pairs]
    expected = [pa.array(values).cast(kind) for values, _, kind in pairs]
    return pa.record_batch(data, names=[""] * 6), pa.table(expected, names=list("abcdef"))


def column_for_a_table():
    return pa.array([1, 2]), pa.table({"n": [1, 3]})


def null_struct_for_null_fields():
    kind = pa.struct({"a": pa.int8(), "b": pa.int8()})
    return pa.array([None], kind), pa.array([{}], kind)


def lacks_a_row():
    return small().slice(0, 2), small()


def lacks_a_column():
    return small(), small().append_column("x", small()["n"])


def empty_stream():
    return pa.RecordBatchReader.from_batches(small().schema, []), small()


def endless_stream():
    return pa.RecordBatchReader.from_batches(small().schema, iter(small, None)), small()


def wrong_in_late_chunks():
    chunks = [range(start, start + 100) for start in range(0, 2000, 100)]
    expected = [*range(1850), *range(150)]
    return pa.chunked_array(chunks), pa.chunked_array([expected[:7], expected[7:]])


def expects_a_list():
    return small(), [1, None, 3]


def falling_union_offsets():
    ids, offsets = pa.array([0, 0], pa.int8()), pa.array([1, 0], pa.int32())
    return Edited(pa.UnionArray.from_dense(ids, offsets, [pa.array([1, 2])]))


def device_memory_called_host():
    export = Edited(place=device())
    export.device_array.device_type, export.device_array.device_id = c_structs.CPU, -1
    export.device_array.sync_event = None
    return export


def unmapped_buffer():
    export, page = Edited(), mmap.mmap(-1, 4096)
    export.child(0).buffers[1] = address = c.addressof(c.c_char.from_buffer(page))
    c.CDLL(None).mprotect(c.c_void_p(address), c.c_size_t(4096), 0)
    KEPT.append(page)
    return export


def late_with_event():
    return c_structs.Producer(late_upload(small(), device()), sync=False)


def late_without_event():
    export = late_with_event()
    export.device_array.sync_event = None
    return export


def late_with_early_event():
    earlier = nock.batch(small(), device())
    KEPT.append(c_structs.Producer(earlier, sync=False))
    earlier.synchronize()
    export = late_with_event()
    export.device_array.sync_event = KEPT[-1].device_array.sync_event
    return export


def swapped_capsules():
    export = Edited()
    export.capsules = export.capsules[::-1]
    return export


class NoKeywords:
    def __arrow_c_device_array__(self, requested_schema=None):
        return small().__arrow_c_device_array__()


def raises():
    raise KeyError("no such table")


def exits():
    os.write(2, b"giving up\n")
    os._exit(7)


GetNext = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(DeviceArray))
LastError = c.CFUNCTYPE(c.c_void_p, c.c_void_p)


class DeviceStream(c.Structure):
    _fields_ = (
        ("device_type", c.c_int32),
        ("get_schema", c.c_void_p),
        ("get_next", GetNext),
        ("get_last_error", LastError),
    )


c_structs.CAPSULE_NAMES[DeviceStream] = b"arrow_device_array_stream"


class Scripted:
    """A stream of nock's, whose `get_next` takes these steps after one good chunk."""

    def __init__(self, *steps, text=b"the disk is gone"):
        self.capsule = nock.batch(small()).__arrow_c_device_stream__()
        self.stream = c_structs.inside(self.capsule, DeviceStream)
        first = GetNext(c.cast(self.stream.get_next, c.c_void_p).value)
        script = [first, *steps]
        message = text and c.create_string_buffer(text)
        get_next = GetNext(lambda *call: (script.pop(0) if script[1:] else script[0])(*call))
        last_error = LastError(lambda _: message and c.addressof(message))
        self.stream.get_next, self.stream.get_last_error = get_next, last_error
        KEPT.append((get_next, last_error))

    def __arrow_c_device_stream__(self, requested_schema=None, **kwargs):
        return self.capsule


def ends(stream, out):
    out.contents.array.release = ReleaseArray()
    return 0


def gives(stream, out, data=None):
    export = Edited(data)
    out[0] = export.device_array
    export.array.release = ReleaseArray()
    return 0


def reuses_its_buffer():
    values = bytearray(8)
    column = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(values)])

    def batches():
        for values[0] in range(3):
            yield pa.record_batch({"n": column})

    return pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())


def fails_at_once():
    return pa.RecordBatchReader.from_batches(small().schema, (raises() for _ in range(1)))


def fails_cleanly():
    return Scripted(lambda *_: errno.EIO)


def fails_without_errno():
    return Scripted(lambda *_: -1)


def fails_without_text():
    return Scripted(lambda *_: errno.EIO, text=None)


def fails_in_latin1():
    return Scripted(lambda *_: errno.EIO, text="größer".encode("latin-1"))


def ends_without_marking():
    return Scripted(lambda *_: 0)


def resumes_after_end():
    return Scripted(ends, gives)


def second_chunk_of_another_type():
    return Scripted(lambda *call: gives(*call, pa.array([1.5])), ends)


def stream_on_another_device():
    source = Scripted(ends)
    source.stream.device_type = c_structs.CUDA
    return source
