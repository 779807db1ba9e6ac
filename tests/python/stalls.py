"""Streams that are held up, so that a race shows on every run."""

import pyarrow as pa

import nock.sim


class SimStall:
    def __init__(self):
        self.stream = nock.sim.Stream()
        self.stream.stall()

    def resume(self):
        self.stream.resume()


class CudaStall:
    """A kernel that spins for about 300 ms."""

    def __init__(self):
        import torch

        self.stream = torch.cuda.Stream()
        with torch.cuda.stream(self.stream):
            torch.cuda._sleep(600_000_000)

    def resume(self):
        pass


def stalled_upload(array, device):
    """A column whose copy has not yet run, over a block that holds other bytes, and its stall."""
    source = nock.column(array, device + "_host")
    nock.trim()
    nock.column(pa.array([0] * len(array), array.type), device).synchronize()
    stall = SimStall() if device == "sim" else CudaStall()
    return source.to(device, stream=stall.stream), stall
