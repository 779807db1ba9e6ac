"""A consumer reads only after an upload that is still running, by its event or by its stream."""

import ctypes as c
import threading

import pyarrow as pa
import pytest

import nock
import nock.sim

from support import c_structs
from support.c_structs import Producer, VersionedTensor, inside
from support.consumer import cuda, fetcher
from support.stalls import stalled_upload

SEVENS = pa.array([7] * 4096, pa.int8())


@pytest.mark.needs("streams")
def test_a_consumer_that_waits_on_the_event_sees_only_sevens(device):
    """rapidsai/cudf#16058"""
    column, stall = stalled_upload(SEVENS, device)
    exported = Producer(column, sync=False)
    moved = c_structs.DeviceArray.from_buffer_copy(exported.device_array)
    exported.array.release = c_structs.ReleaseArray()
    with pytest.raises(nock.Timeout):
        column.synchronize(0)
    del column, exported
    threading.Timer(0.05, stall.resume).start()
    assert set(fetcher(moved)(moved.array.buffers[1], 4096)) == {7}
    moved.array.release(moved.array)


def read_on_cuda_stream(stream, address):
    out = c.create_string_buffer(4096)
    handle = c.c_void_p(stream)
    assert cuda().cuMemcpyDtoHAsync_v2(out, c.c_uint64(address), c.c_size_t(4096), handle) == 0
    assert cuda().cuStreamSynchronize(handle) == 0
    return set(out.raw)


@pytest.mark.gpu
@pytest.mark.parametrize("stream", [None, 1, 2, "handle", -1])
def test_dlpack_orders_the_consumers_cuda_stream(stream):
    """pytorch/pytorch#101318"""
    import torch

    own = torch.cuda.Stream()
    argument = own.cuda_stream if stream == "handle" else stream
    column, _ = stalled_upload(SEVENS, "cuda")
    waits = nock.stats()["host_waits"]
    tensor = inside(column.__dlpack__(stream=argument, max_version=(1, 0)), VersionedTensor)
    assert nock.stats()["host_waits"] == waits
    if stream == -1:
        assert read_on_cuda_stream(1, tensor.data) != {7}  # The race, as asked for.
    else:
        assert read_on_cuda_stream(argument or 1, tensor.data) == {7}


def test_dlpack_orders_the_consumers_simulated_stream():
    ordered, unordered = nock.sim.Stream(), nock.sim.Stream()
    column, stall = stalled_upload(SEVENS, "sim")
    tensor = inside(column.__dlpack__(stream=-1, max_version=(1, 0)), VersionedTensor)
    column.__dlpack__(stream=ordered.handle)
    assert set(unordered.read(tensor.data, 4096)) != {7}
    assert not ordered.done()
    stall.resume()
    assert set(ordered.read(tensor.data, 4096)) == {7}
