"""What PyTorch and others ask of a column, and what they get in each kind of memory."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import CPU, CUDA, VersionedTensor, address_of, inside
from support.stalls import late_column, stalled_upload

SEVENS = pa.array([7] * 4096)
VERSION = {"max_version": (1, 0)}


@pytest.mark.parametrize(
    ("place", "plain"),
    [
        ("sim_host", CPU),
        pytest.param("cuda_host", CPU, marks=pytest.mark.gpu),
        pytest.param("cuda_managed", CUDA, marks=pytest.mark.gpu),
    ],
)
def test_only_a_request_like_pytorchs_gets_a_plain_device(place, plain):
    batch = nock.batch({"x": SEVENS}).to(place, copy=True)
    with batch.lease() as lease:
        assert inside(lease["x"].__dlpack__(**VERSION), VersionedTensor).device[0] == plain
    for source in (batch["x"], batch["x"].to_tensor()):
        tensor = inside(source.__dlpack__(**VERSION), VersionedTensor)
        assert (tuple(tensor.device), tensor.data) == ((plain, 0), address_of(batch["x"]))
        true = source.__dlpack_device__()
        for more in ({"stream": None}, {"stream": 1}, {"dl_device": None}, {"dl_device": true}):
            assert (
                tuple(inside(source.__dlpack__(**VERSION, **more), VersionedTensor).device) == true
            )
    assert nock.column(batch["x"].to_tensor()).device == batch.device


def test_pinned_memory_that_passes_for_the_cpus_is_ready():
    class AsPyTorchAsks:
        def __dlpack__(self, **_):
            return late_column(SEVENS, "sim_host").__dlpack__(**VERSION)

    assert set(np.from_dlpack(AsPyTorchAsks())) == {7}


@pytest.mark.gpu
def test_cupy_takes_a_managed_column_in_place():
    import cupy

    column = nock.column(SEVENS, "cuda_managed")
    array = cupy.from_dlpack(column)
    assert (array.data.ptr, array.get().tolist()) == (address_of(column), SEVENS.to_pylist())


@pytest.mark.gpu
def test_as_tensor_shares_a_late_column_and_keeps_it_alive():
    import torch

    column, _ = stalled_upload(SEVENS, "cuda")
    tensor = torch.as_tensor(column, device="cuda")
    assert tensor.tolist() == SEVENS.to_pylist()
    assert tensor.data_ptr() == address_of(column)
    assert torch.as_tensor(column.to_tensor(), device="cuda").data_ptr() == tensor.data_ptr()
    assert torch.as_tensor(column.to_tensor("float32"), device="cuda").tolist() == tensor.tolist()
    del column
    nock.trim()
    nock.column(pa.array([0] * len(SEVENS)), "cuda").synchronize()
    assert tensor.tolist() == SEVENS.to_pylist()


@pytest.mark.needs("streams")
def test_a_consumer_with_a_stream_gets_a_finished_host_copy(device):
    column, stall = stalled_upload(SEVENS, device)

    class ToTheHost:
        def __dlpack__(self, **_):
            return column.__dlpack__(stream=1, dl_device=(CPU, 0), **VERSION)

    threading.Timer(0.05, stall.resume).start()
    assert set(np.from_dlpack(ToTheHost())) == {7}
    with pytest.raises(nock.InvalidArgument, match="forbids stream 0"):
        column.__dlpack__(stream=0, dl_device=(CPU, 0))


def test_bad_requests_are_named():
    column = nock.column(SEVENS)
    with pytest.raises(nock.InvalidArgument, match="on the CPU takes no stream"):
        column.__dlpack__(stream=1, dl_device=(CPU, 0))
    with pytest.raises(TypeError, match="dl_device must be a pair"):
        column.__dlpack__(dl_device="cpu")
