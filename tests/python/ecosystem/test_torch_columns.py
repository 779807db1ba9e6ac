"""PyTorch takes columns in host, pinned and managed memory in place."""

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import address_of
from support.optional import library
from support.stalls import late_column

torch = library("torch")
SEVENS = pa.array([7] * 4096)


@pytest.mark.parametrize(
    ("place", "kind"),
    [
        ("sim_host", "cpu"),
        pytest.param("cuda_host", "cpu", marks=pytest.mark.gpu),
        pytest.param("cuda_managed", "cuda", marks=pytest.mark.gpu),
    ],
)
def test_pytorch_takes_late_pinned_and_managed_columns_in_place(place, kind):
    torch.ones(1, dtype=torch.int64, device=kind).sum().item()  # Starting would outlast the stall.
    column = late_column(SEVENS, place)
    tensor = torch.from_dlpack(column)
    assert tensor.sum().item() == 7 * len(SEVENS)
    assert (tensor.device.type, tensor.data_ptr()) == (kind, address_of(column))

    batch = nock.batch({"x": SEVENS}).to(place, copy=True)
    with batch.lease() as lease:
        torch.from_dlpack(lease["x"]).add_(1)
    assert set(batch["x"].to_arrow().to_pylist()) == {8}


def test_pytorch_takes_a_column_in_place():
    source = np.arange(3)
    for convert in torch.from_dlpack, torch.as_tensor:
        assert convert(nock.column(source)).data_ptr() == source.ctypes.data
