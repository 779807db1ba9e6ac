"""A tensor whose write is still queued on the default stream is never read early, by any path."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import CUDA_HOST, VersionedTensor, inside
from support.stalls import spin_gpu, stalled_upload

ROWS = 4096


class Streamless:
    """A producer that claims pinned memory, so it is given no stream, and orders nothing."""

    def __init__(self, source, label=None):
        self.source, self.label = source, label

    def __dlpack_device__(self):
        return CUDA_HOST, 0

    def __dlpack__(self, stream, max_version):
        assert stream is None
        capsule = self.source.__dlpack__(stream=-1, max_version=max_version)
        if self.label:
            inside(capsule, VersionedTensor).device[0] = self.label
        return capsule


class Interface:
    """A producer with only the array interface, which names no stream."""

    def __init__(self, tensor, **changes):
        self.tensor = tensor
        self.__cuda_array_interface__ = (
            tensor.__cuda_array_interface__ | {"version": 3, "stream": None} | changes
        )


# Each of these returns a function that queues a write on the default stream, and gives the tensor.


def on_sim(device, wrap):
    def write(value):
        return wrap(nock.column(np.full(ROWS, value), "sim").to(device, stream=1, copy=True))

    return write


def in_torch(wrap):
    import torch

    tensor = torch.zeros(ROWS, dtype=torch.int64, device="cuda")
    wrapped = wrap(tensor)

    def write(value):
        tensor.fill_(value)
        return wrapped

    return write


def in_numba():
    return in_torch(pytest.importorskip("numba.cuda").as_cuda_array)


def in_pinned_memory():
    import torch

    on_gpu = in_torch(lambda tensor: tensor)
    pinned = torch.zeros(ROWS, dtype=torch.int64, pin_memory=True)
    return lambda value: Streamless(pinned.copy_(on_gpu(value), non_blocking=True), CUDA_HOST)


def in_managed_memory():
    import cupy

    array = cupy.ndarray(ROWS, cupy.int64, cupy.cuda.malloc_managed(8 * ROWS))

    def write(value):
        array.fill(value)
        return array

    return write


PATHS = {
    "column": nock.column,
    "stream_1": lambda tensor: nock.column(tensor, stream=1),
    "dict": lambda tensor: nock.batch({"x": tensor})["x"],
    "take": lambda tensor: nock.column(np.arange(4), nock.column(tensor).device).take(tensor),
    "load": lambda tensor: list(nock.load([{"x": tensor}], "cpu", rows=ROWS)).pop()["x"],
}


def values_of(column):
    return set(column.to_arrow().to_pylist())


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("place", ["sim", "sim_host"])
@pytest.mark.parametrize("wrap", [nock.Column.to_tensor, Streamless], ids=["dlpack", "streamless"])
def test_a_late_write_on_the_simulator(place, wrap, path):
    write = on_sim(place, wrap)
    assert values_of(PATHS[path](write(1))) == {1}
    blocker, stall = stalled_upload(pa.array([0]), "sim")
    blocker.wait(1)
    timer = threading.Timer(0.05, stall.resume)
    timer.start()
    try:
        assert values_of(PATHS[path](write(3))) == {3}
    finally:
        timer.join()


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("producer", "path"),
    [
        *(pytest.param(lambda: in_torch(Interface), path, id=path) for path in PATHS),
        pytest.param(lambda: in_torch(lambda tensor: tensor), "take", id="dlpack-take"),
        pytest.param(lambda: in_torch(lambda tensor: tensor), "load", id="dlpack-load"),
        (in_numba, "column"),
        (in_pinned_memory, "column"),
        (in_managed_memory, "column"),
    ],
)
def test_a_late_kernel(producer, path):
    write = producer()
    # The first use loads kernels and allocates, which may wait for the whole GPU.
    assert values_of(PATHS[path](write(1))) == {1}
    spin_gpu()
    assert values_of(PATHS[path](write(3))) == {3}


@pytest.mark.gpu
def test_late_masks_and_strides_need_no_host_wait():
    import torch

    values = torch.zeros(2 * ROWS, dtype=torch.int64, device="cuda")
    valid = torch.zeros(ROWS, dtype=torch.bool, device="cuda")

    def imported(value, is_valid):
        values.fill_(value)
        valid.fill_(is_valid)
        return [
            nock.column(Interface(values[::2])),
            nock.column(Interface(values[:ROWS], mask=Interface(valid))),
            nock.column((values[:ROWS], Interface(valid))),
        ]

    # These stay alive, so that the late columns do not start from their memory.
    early = imported(1, False)
    assert [values_of(column) for column in early] == [{1}, {None}, {None}]
    spin_gpu()
    waits = nock.stats()["host_waits"]
    late = imported(3, True)
    assert nock.stats()["host_waits"] == waits
    assert [values_of(column) for column in late] == [{3}] * 3
