"""Streams that are held up, so that a race shows on every run."""

import ctypes as c
import threading

import pyarrow as pa

import nock.sim

from support.consumer import cuda


def spin_gpu():
    """Keeps PyTorch's current stream busy for about 1.5 s.

    That must outlast the test's next calls, even while other processes take turns on the GPU.
    """
    import torch

    torch.cuda._sleep(3_000_000_000)


class SimStall:
    def __init__(self):
        self.stream = nock.sim.Stream()
        self.stream.stall()

    def resume(self):
        self.stream.resume()


class CudaStall:
    """A stream with a spinning kernel, which ends by itself."""

    def __init__(self):
        import torch

        self.stream = torch.cuda.Stream()
        with torch.cuda.stream(self.stream):
            spin_gpu()

    def resume(self):
        pass


class CudaFlagStall:
    """A stream that waits for a flag, and leaves the GPU to other processes meanwhile."""

    def __init__(self):
        stream, flag = c.c_void_p(), c.c_void_p()
        assert cuda().cuStreamCreate(c.byref(stream), 1) == 0
        assert cuda().cuMemHostAlloc(c.byref(flag), c.c_size_t(4), 3) == 0
        self.stream, self.flag = stream.value, c.c_uint32.from_address(flag.value)
        self.flag.value = 0
        assert cuda().cuStreamWaitValue32_v2(stream, flag, 1, 0) == 0

    def resume(self):
        self.flag.value = 1


def stalled_upload(array, device):
    """Returns a column whose upload is stalled, and the stall. Its memory still holds zeros."""
    source = nock.column(array, device + "_host")
    source.to(device).synchronize()  # A first copy may load kernels, which waits for the device.
    nock.trim()
    nock.column(pa.array([0] * len(array), array.type), device).synchronize()
    stall = SimStall() if device == "sim" else CudaStall()
    return source.to(device, stream=stall.stream), stall


def late_column(values, device):
    """Returns a column of integers in pinned or managed memory, whose copy ends a little later."""
    gpu = device.partition("_")[0]
    source = nock.column(values, gpu)
    # This loads kernels, and leaves other values in the memory that the late copy will reuse.
    nock.column(pa.array([0] * len(values)), gpu).to(device, copy=True).synchronize()
    stall = SimStall() if gpu == "sim" else CudaStall()
    threading.Timer(0.05, stall.resume).start()
    return source.to(device, stream=stall.stream, copy=True)
