"""PyTorch, CuPy, JAX and Numba, in both directions."""

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import address_of
from support.stalls import spin_gpu
from support.tensors import described

pytestmark = pytest.mark.gpu
VALUES = np.arange(12, dtype=np.float32).reshape(4, 3)


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.take = self.module.from_dlpack
        self.make = lambda values: self.module.tensor(values, device="cuda")
        self.fetch = lambda tensor: tensor.cpu().numpy()
        self.address = lambda tensor: tensor.data_ptr()


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.take, self.make, self.fetch = (
            self.module.from_dlpack,
            self.module.array,
            self.module.asnumpy,
        )
        self.address = lambda array: array.data.ptr


class Jax:
    def __init__(self):
        self.module = pytest.importorskip("jax")
        self.take, self.make = self.module.dlpack.from_dlpack, self.module.numpy.array
        self.fetch = lambda array: np.asarray(array * 1).astype(array.dtype)
        self.address = lambda array: array.unsafe_buffer_pointer()


class Numba:
    def __init__(self):
        self.module = pytest.importorskip("numba.cuda")
        self.take, self.make = self.module.as_cuda_array, self.module.to_device
        self.fetch = lambda array: array.copy_to_host()
        self.address = lambda array: array.__cuda_array_interface__["data"][0]


class InterfaceOnly:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


@pytest.fixture(params=[Torch, CuPy, Jax, Numba])
def runtime(request):
    return request.param()


def test_a_runtime_reads_every_kind_of_tensor_in_place(runtime):
    table = {
        "pairs": pa.FixedSizeListArray.from_arrays(VALUES.ravel(), 3),
        "gaps": pa.array([1, None, 3, 4], pa.int32()),
        "words": ["ab", None, "", "c"],
    }
    batch = nock.batch(pa.table(table), "cuda")
    for tensor, expected in [
        (batch["pairs"], VALUES),
        (batch.to_matrix(["gaps", "pairs"], fill=0), np.c_[[1, 0, 3, 4], VALUES].astype("f4")),
        (batch["gaps"].mask(), np.array([True, False, True, True])),
        (batch["gaps"].to_tensor("float16", -1), np.array([1, -1, 3, 4], "f2")),
        (batch["words"].ragged()[0], np.frombuffer(b"abc", "u1")),
    ]:
        theirs = runtime.take(tensor)
        assert runtime.address(theirs) == described(tensor).data
        np.testing.assert_array_equal(runtime.fetch(theirs), expected, strict=True)


def test_a_runtimes_tensors_become_a_batch(runtime):
    values, mask = runtime.make(VALUES), runtime.make(np.array([True, False, True, True]))
    batch = nock.batch({"x": values, "masked": (values, mask), "flag": mask})
    assert (batch.device, described(batch["x"]).data) == ("cuda:0", runtime.address(values))
    table = pa.table(batch.to("cpu"))
    assert table["x"].to_pylist() == VALUES.tolist()
    assert table["masked"].is_valid().to_pylist() == table["flag"].to_pylist() == [1, 0, 1, 1]


@pytest.mark.parametrize("kind", [Torch, CuPy])
def test_a_transpose_is_copied_with_its_reason(kind):
    turned = kind().make(VALUES).T
    for source in (turned, InterfaceOnly(turned)):
        column = nock.column(source)
        assert column.receipt.reason == "strided"
        assert pa.array(column.to("cpu")).to_pylist() == VALUES.T.tolist()


def test_a_late_tensor_is_read_after_its_stream_without_a_host_wait():
    torch = Torch().module
    stream = torch.cuda.Stream()
    late = torch.zeros(4096, device="cuda").fill_(0)
    # This may be the worker's first use of the GPU, and starting up could outlast the spin.
    nock.batch({"a": late, "b": InterfaceOnly(late)}).to("cpu")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        spin_gpu()
        late.fill_(7)
        batch = nock.batch({"a": late, "b": InterfaceOnly(late, stream=stream.cuda_stream)})
        by_interface = nock.column(InterfaceOnly(late, stream=stream.cuda_stream))
    assert not stream.query()
    assert set(pa.array(by_interface.to("cpu")).to_pylist()) == {7}
    assert set(pa.array(batch["a"].to("cpu")).to_pylist()) == {7}


def test_the_array_interfaces_own_mask_is_kept():
    make = CuPy().make
    masked = InterfaceOnly(make([1, 2]), mask=InterfaceOnly(make([False, True])))
    assert pa.array(nock.column(masked).to("cpu")).to_pylist() == [None, 2]


def test_bfloat16_is_pytorchs_both_ways():
    torch = Torch().module
    values = torch.randn(10_000, device="cuda", generator=torch.Generator("cuda").manual_seed(0))
    assert torch.equal(
        torch.from_dlpack(nock.column(values).to_tensor(torch.bfloat16)), values.bfloat16()
    )
    assert torch.equal(torch.from_dlpack(nock.column(values.bfloat16())), values.bfloat16().float())


def test_jax_shares_odd_columns_and_computes_on_a_slice():
    """jax-ml/jax#29810"""
    jax = Jax()
    values = {
        dtype: (np.arange(1001) % 100).astype(dtype) for dtype in ("int8", "int16", "float32")
    }
    batch = nock.batch(values, "cuda")
    for name, expected in values.items():
        assert jax.address(jax.take(batch[name], copy=False)) == address_of(batch[name])
        np.testing.assert_array_equal(jax.fetch(jax.take(batch[name].slice(1))), expected[1:])
    assert nock.stats()["fallbacks_misaligned"] >= 3
