"""Consumers for `nock check --consumer`: sound ones, and ones that each make one mistake."""

import ctypes as c

import pyarrow as pa

import nock
import nock.sim

from broken_producers import erase_names
from support import c_structs


def refuses_nulls(source):
    batch = pa.record_batch(source)
    if batch.column(0).null_count:
        raise NotImplementedError("no nulls here")
    return batch


def drops_names(source):
    export = c_structs.Producer(nock.batch(source))
    erase_names(export.schema)
    return export


class CannotExport:
    def __init__(self, source):
        self.batch = pa.record_batch(source)

    def __arrow_c_device_array__(self, requested_schema=None, **kwargs):
        raise RuntimeError("no such type")


def leaks(source):
    export = c_structs.Producer(source)
    export.array.release = c_structs.ReleaseArray()


def leaks_when_refusing(source):
    leaks(source)
    raise NotImplementedError("not this layout")


def releases_twice(source):
    """It copies the struct, and leaves the capsule's live too."""
    export = c_structs.Producer(source)
    copy = c_structs.Array.from_buffer_copy(export.array)
    copy.release(copy)


def ignores_offset(source):
    export = c_structs.Producer(source)
    column = export.array.children[0].contents
    column.offset, column.null_count = 0, -1
    return pa.record_batch(export)


def ignores_event(source):
    export = c_structs.Producer(source)
    export.device_array.sync_event = None
    return nock.batch(export, "cpu")


def validates_before_event(source):
    ignores_event(source).to(validate="full")


def crashes_when_empty(source):
    batch = pa.record_batch(source)
    if batch.num_rows == 0:
        c.string_at(8, 1)
    return batch


def returns_released_memory(source):
    column = pa.record_batch(source).column(0)
    borrowed = [pa.foreign_buffer(each.address, each.size) for each in column.buffers()]
    return pa.Array.from_buffers(column.type, len(column), borrowed, offset=column.offset)


def reads_out_of_bounds(source):
    column = c_structs.Producer(source).array.children[0].contents
    nock.sim.Stream().read(column.buffers[1] + (1 << 40), 8)
