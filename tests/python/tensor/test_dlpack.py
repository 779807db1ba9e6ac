"""Columns pass to NumPy and the GPU runtimes through DLPack."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import address_of
from support.consumer import cuda
from support.stalls import stalled_upload

NUMERIC = ["int8", "uint8", "int16", "int32", "uint32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize("dtype", NUMERIC)
def test_numpy_reads_a_slice_in_place_and_read_only(dtype):
    values = np.arange(10, dtype=dtype)
    seen = np.from_dlpack(nock.column(pa.array(values)).slice(3, 4))
    assert (seen.dtype, seen.tolist()) == (values.dtype, [3, 4, 5, 6])
    assert seen.ctypes.data == values[3:].ctypes.data
    assert not seen.flags.writeable


@pytest.mark.needs("device_memory")
def test_a_tensor_on_the_cpu_is_a_copy_on_request(device):
    column = nock.column(pa.array([1.5, 2.5]), device)
    assert np.from_dlpack(column, device="cpu").tolist() == [1.5, 2.5]
    with pytest.raises(BufferError, match="copying was ruled out"):
        np.from_dlpack(column, device="cpu", copy=False)


def test_an_empty_column_is_an_empty_tensor():
    assert np.from_dlpack(nock.column(pa.array([], pa.int32()))).shape == (0,)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (pa.array([1, None]), "it has 1 null"),
        (pa.array(["a"]), "not numeric"),
        (pa.array([1], pa.decimal128(5)), "would be rounded"),
        (pa.array([5]).dictionary_encode(), "dictionary-encoded"),
    ],
)
def test_what_dlpack_cannot_express_is_a_buffer_error(device, array, words):
    with pytest.raises(BufferError, match=f"column 'x' .*{words}"):
        nock.batch({"x": array}, device)["x"].__dlpack__()


def test_stream_zero_is_forbidden(device):
    with pytest.raises(ValueError, match="forbids stream 0"):
        nock.column(pa.array([1]), device).__dlpack__(stream=0)


def with_torch(column):
    import torch

    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(column)
        return tensor.data_ptr(), int(tensor.sum())


def with_cupy(column):
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.from_dlpack(column)
        return array.data.ptr, int(array.sum())


def with_jax(column):
    import jax

    array = jax.dlpack.from_dlpack(column, copy=False)
    return array.unsafe_buffer_pointer(), int(array.sum())


@pytest.mark.gpu
@pytest.mark.parametrize("read", [with_torch, with_cupy, with_jax])
def test_a_runtime_reads_a_late_column_at_nocks_own_address(read):
    values = pa.array(np.arange(1001, dtype=np.int32))
    read(nock.column(values, "cuda"))  # Starting up would outlast the stall.
    column, _ = stalled_upload(values, "cuda")
    assert read(column) == (address_of(column), 500_500)


@pytest.mark.needs("numpy")
def test_numpy_reads_host_visible_memory_in_place(device):
    column = nock.column(pa.array([1, 2, 3]), device.partition("_")[0]).to(device)
    seen = np.from_dlpack(column)
    assert (seen.ctypes.data, seen.tolist()) == (address_of(column), [1, 2, 3])


@pytest.mark.gpu
def test_the_callers_context_is_left_as_it_was():
    def context_after_upload(driver):
        nock.column(pa.array([1]), "cuda").synchronize()
        current = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0
        return current.value

    with ThreadPoolExecutor(1) as fresh_thread:
        assert fresh_thread.submit(context_after_upload, cuda()).result() is None
