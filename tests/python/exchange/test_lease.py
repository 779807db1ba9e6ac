"""A lease writes in place only when nobody else can see the memory."""

import numpy as np
import pyarrow as pa
import pytest

import nock
import nock.sim

from support.c_structs import address_of
from support.consumer import assert_device_holds
from support.stalls import spin_gpu

TABLE = pa.table({"x": [1.0, 2.0, 3.0], "s": ["a", "b", "c"]})


def with_x(values):
    return TABLE.set_column(0, "x", pa.array(values, pa.float64()))


def test_numpy_writes_values_and_validity_in_place():
    batch = nock.batch(TABLE, copy=True)
    address = address_of(batch["x"])
    with batch.lease(copy=False) as lease:
        np.from_dlpack(lease["x"])[:] *= 10
        np.from_dlpack(lease.validity(0))[0] = 0b101
    assert (address_of(batch["x"]), batch["x"].null_count) == (address, 1)
    assert_device_holds(batch, with_x([10, None, 30]))


def test_a_producers_memory_is_never_written():
    batch = nock.batch(TABLE)
    with pytest.raises(nock.CopyRequired, match="foreign"):
        batch.lease(copy=False)
    with batch.lease() as lease:
        np.from_dlpack(lease["x"])[:] = 0
    assert lease.receipt.reason == "foreign"
    assert TABLE["x"].to_pylist() == [1, 2, 3]
    assert_device_holds(batch, with_x([0, 0, 0]))


def test_an_open_lease_blocks_exports_and_a_live_tensor_blocks_its_close():
    batch = nock.batch(TABLE, copy=True)
    lease = batch.lease()
    part = lease["x"]
    tensor = np.from_dlpack(part)
    for export in (pa.table, pa.record_batch, nock.batch, lambda b: b["x"]):
        with pytest.raises(nock.Leased):
            export(batch)
    with pytest.raises(nock.Leased, match="1 of its tensors is alive"):
        lease.close()
    del tensor
    lease.close()
    with pytest.raises(ValueError, match="closed"):
        np.from_dlpack(part)
    assert_device_holds(batch, TABLE)


def test_a_lease_that_is_dropped_gives_the_data_back():
    batch = nock.batch(TABLE, copy=True)
    np.from_dlpack(batch.lease()["x"])[0] = 7
    assert_device_holds(batch, with_x([7, 2, 3]))


def test_dropping_a_lease_waits_for_nothing_and_loses_nothing():
    batch = nock.batch(TABLE, "sim")
    stream = nock.sim.Stream()
    stream.stall()
    tensor = batch.lease(stream).validity("x").__dlpack__(stream=1)
    with pytest.raises(nock.Leased, match="tensors is alive"):
        batch.synchronize()
    del tensor
    with nock.hold_collections(), pytest.raises(nock.Leased, match="held back"):
        batch.synchronize()
    stream.resume()
    assert_device_holds(batch, TABLE)


def test_a_timestamp_is_written_as_its_integer():
    batch = nock.batch({"t": pa.array([0], pa.timestamp("s"))}, copy=True)
    with batch.lease() as lease:
        np.from_dlpack(lease["t"])[0] = 60
    assert pa.array(batch["t"]).equals(pa.array([60], pa.timestamp("s")))


def test_only_a_cuda_column_has_the_array_interface():
    assert not hasattr(nock.column(TABLE["x"], "sim"), "__cuda_array_interface__")


@pytest.mark.gpu
def test_pytorch_writes_in_place_on_its_own_stream():
    import torch

    batch = nock.batch(TABLE, "cuda")
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), batch.lease(stream, copy=False) as lease:
        spin_gpu()
        torch.from_dlpack(lease["x"]).mul_(10)
    assert_device_holds(batch, with_x([10, 20, 30]))


@pytest.mark.gpu
def test_memory_seen_through_the_array_interface_is_always_copied():
    import cupy

    batch = nock.batch(TABLE, "cuda")
    seen = cupy.asarray(batch["x"])
    assert (seen.data.ptr, seen.tolist()) == (address_of(batch["x"]), [1, 2, 3])
    del seen
    with batch.lease() as lease:
        cupy.from_dlpack(lease["x"]).fill(0)
    assert lease.receipt.reason == "foreign"
    assert_device_holds(batch, with_x([0, 0, 0]))
