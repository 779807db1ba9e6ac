"""A consumer of device arrays that uses none of nock's code except the simulator's stream.

It sizes each buffer by the specification, fetches it with the driver, and has PyArrow read that.
"""

import contextlib
import ctypes as c
import functools

import pyarrow as pa

import nock.sim

from support import c_structs
from support.c_structs import Array, Producer

FIXED_WIDTHS = {
    **dict.fromkeys(["c", "C"], 1),
    **dict.fromkeys(["s", "S", "e"], 2),
    **dict.fromkeys(["i", "I", "f", "tdD", "tts", "ttm", "tiM"], 4),
    "tin": 16,
}


@functools.cache
def cuda():
    """The driver, with the primary context of the first GPU current."""
    driver = c.CDLL("libcuda.so.1")
    context = c.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    return driver


def fetcher(device_array):
    """Waits for the array's event, and returns a function that reads its memory."""
    # On lavapipe, a device address is the host's.
    if device_array.device_type in (c_structs.CPU, c_structs.VULKAN):
        return c.string_at
    if device_array.device_type == c_structs.EXT_DEV:
        stream = nock.sim.Stream(f"sim:{device_array.device_id % 128}")
        stream.wait_event(device_array.sync_event or 0)
        return stream.read
    if device_array.sync_event:
        assert cuda().cuEventSynchronize(c.c_void_p.from_address(device_array.sync_event)) == 0

    def fetch(address, size):
        out = c.create_string_buffer(size)
        assert cuda().cuMemcpy(out, c.c_uint64(address), c.c_size_t(size)) == 0
        assert cuda().cuStreamSynchronize(None) == 0
        return out.raw

    return fetch


def value_width(form):
    if form.startswith("w:"):
        return int(form[2:])
    if form.startswith("d:"):
        return int([*form.split(","), "128"][2]) // 8
    return FIXED_WIDTHS.get(form, 8)


def buffer_sizes(form, array, fetch):
    rows = array.offset + array.length
    bits = (rows + 7) // 8
    width = 8 if form[-1] in "ZUL" else 4
    if form in ("z", "Z", "u", "U"):
        end = int.from_bytes(fetch(array.buffers[1] + rows * width, width), "little")
        return [bits, (rows + 1) * width, end]
    if form in ("vz", "vu"):
        count = array.n_buffers - 3
        sizes = fetch(array.buffers[count + 2], 8 * count) if count else b""
        return [bits, 16 * rows, *memoryview(sizes).cast("q"), 8 * count]
    if form.startswith("+u"):
        return [rows, 4 * rows] if form[2] == "d" else [rows]
    if form.startswith("+w:"):
        return [bits]
    sizes = {
        **dict.fromkeys(["n", "+r"], ()),
        **dict.fromkeys(["+l", "+L", "+m"], (bits, (rows + 1) * width)),
        **dict.fromkeys(["+vl", "+vL"], (bits, rows * width, rows * width)),
        "+s": (bits,),
        "b": (bits, bits),
    }
    return sizes[form] if form in sizes else [bits, rows * value_width(form)]


@c_structs.ReleaseArray
def mark_released(array):
    array.contents.release = c_structs.ReleaseArray()


def mirror(schema, array, fetch, kept):
    sizes = buffer_sizes(schema.format.decode(), array, fetch)
    assert array.n_buffers == len(sizes)
    assert array.null_count >= 0
    copies = [
        pa.py_buffer(fetch(array.buffers[i], size)) if size and array.buffers[i] else None
        for i, size in enumerate(sizes)
    ]
    children = [
        c.pointer(mirror(schema.children[i].contents, array.children[i].contents, fetch, kept))
        for i in range(array.n_children)
    ]
    out = Array(array.length, array.null_count, array.offset, len(sizes), len(children))
    out.buffers = (c.c_void_p * len(sizes))(*[copy and copy.address for copy in copies])
    out.children = (c.POINTER(Array) * len(children))(*children)
    if array.dictionary:
        values = mirror(schema.dictionary.contents, array.dictionary.contents, fetch, kept)
        out.dictionary = c.pointer(values)
    out.release = mark_released
    kept.append((out, copies))
    return out


@contextlib.contextmanager
def read_device(batch):
    """Reads `batch` where it is, as a record batch with the same offsets and bitmaps."""
    if batch.device.type == c_structs.VULKAN and "llvmpipe" not in batch.device.properties["model"]:
        batch = batch.to("cpu")  # The C++ tests have a consumer for other drivers.
    exported = Producer(batch, sync=False)
    kept = []
    root = mirror(exported.schema, exported.array, fetcher(exported.device_array), kept)
    yield pa.RecordBatch._import_from_c(c.addressof(root), c.addressof(exported.schema))


def assert_device_holds(batch, expected):
    """Reads `batch` where it is, and compares it with a PyArrow table."""
    with read_device(batch) as read:
        assert_same(pa.table(read), expected)


def assert_same(actual, expected):
    """Equal in schema, metadata and values. Dictionaries may have been unified."""
    actual.validate(full=True)
    assert actual.schema.equals(expected.schema, check_metadata=True)
    assert actual.num_rows == expected.num_rows
    if not actual.equals(expected):
        for got, wanted in zip(actual.columns, expected.columns, strict=True):
            assert got.to_pylist() == wanted.to_pylist()
