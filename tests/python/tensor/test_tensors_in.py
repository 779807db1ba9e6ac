"""Other libraries' tensors become columns."""

import weakref

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import VersionedTensor, inside
from support.stalls import stalled_upload
from support.tensors import described, read


class Edited:
    """A producer whose tensor is that of `source`, after `edit`."""

    def __init__(self, source, edit):
        self.source, self.edit = source, edit
        self.__dlpack_device__ = source.__dlpack_device__

    def __dlpack__(self, **options):
        capsule = self.source.__dlpack__(**options)
        self.edit(inside(capsule, VersionedTensor))
        return capsule


def rows_of(data):
    return pa.array(data.to("cpu")).to_pylist()


def test_a_byte_offset_is_followed_and_not_passed_on(device):
    """NVIDIA/cuda-python#2592"""

    def second_half(tensor):
        tensor.byte_offset, tensor.shape[0] = 32, 8

    whole = nock.column(np.arange(16, dtype=np.int32), device).to_tensor()
    column = nock.column(Edited(whole, second_half), copy=False)
    assert rows_of(column) == list(range(8, 16))
    assert (described(column).byte_offset, described(column).data) == (
        0,
        described(whole).data + 32,
    )


@pytest.mark.needs("kernels")
def test_a_contiguous_tensor_is_shared_and_its_transpose_copied(device):
    """rapidsai/cudf#18214"""

    def transpose(tensor):
        tensor.shape[0], tensor.shape[1], tensor.strides[0], tensor.strides[1] = 3, 4, 1, 3

    values = np.arange(12.0).reshape(4, 3)
    tensor = nock.column(values, device).to_tensor()
    batch = nock.batch({"x": tensor})
    assert (batch.schema.types, batch.receipt.zero_copy) == ([pa.list_(pa.float64(), 3)], True)
    assert described(batch["x"]).data == described(tensor).data
    turned = nock.batch({"x": Edited(tensor, transpose)})
    assert (turned.receipt.reason, turned.device) == ("strided", batch.device)
    assert rows_of(turned["x"]) == values.T.tolist()
    with pytest.raises(nock.CopyRequired, match=r"column 'x'.*not contiguous"):
        nock.batch({"x": Edited(tensor, transpose)}, copy=False)


def test_masks_become_validity(device):
    def there(values):
        return nock.column(np.array(values), device).to_tensor()

    pairs, rows, cells = [[1, 2], [3, 4]], [False, True], [[True, False], [True, True]]
    batch = nock.batch(
        {"rows": (there(pairs), there(rows)), "cells": (there(pairs), np.array(cells))}
    )
    assert rows_of(batch["rows"]) == [None, [3, 4]]
    assert rows_of(batch["cells"]) == [[1, None], [3, 4]]


def test_numpys_masked_array_keeps_its_mask():
    assert rows_of(nock.column(np.ma.array([1, 2], mask=[True, False]))) == [None, 2]


@pytest.mark.needs("kernels")
def test_bfloat16_is_widened_exactly(device):
    column = nock.column(nock.column(np.array([1.5, -3e38]), device).to_tensor("bfloat16"))
    assert (column.type, column.receipt.reason) == (pa.float32(), "converted")
    np.testing.assert_allclose(read(column), [1.5, -3e38], rtol=2**-8)


@pytest.mark.needs("streams")
def test_a_tensor_is_read_after_its_producers_work(device):
    source, stall = stalled_upload(pa.array([7] * 4096), device)
    copy = nock.batch({"x": source.to_tensor()}).to(copy=True)
    stall.resume()
    assert set(read(copy["x"])) == {7}


def test_the_producers_memory_lasts_as_long_as_the_batch():
    values = np.arange(5)
    alive = weakref.ref(values)
    column = nock.batch({"x": values, "y": pa.array("abcde")})["x"]
    del values
    assert alive() is not None
    del column
    assert alive() is None


def longer(tensor):
    tensor.shape[0] = 2**20


def newer(tensor):
    tensor.version[0] = 2


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: np.array(1), nock.InvalidArray, "the first of which is its rows"),
        (lambda: np.ones(2, complex), nock.Unsupported, "no type for the tensor's elements"),
        (lambda: np.array(["a"]), BufferError, "DLPack"),
        (lambda: (np.ones(2), np.ones(3, bool)), nock.InvalidArgument, "the tensor's shape"),
        (lambda: (np.ones(2), np.ones(2)), nock.InvalidArgument, "must have booleans"),
        (lambda: Edited(np.ones(2), newer), nock.Unsupported, "DLPack 2"),
        (
            lambda: Edited(nock.column(np.ones(2), "sim").to_tensor(), longer),
            nock.InvalidArray,
            "its allocation ends",
        ),
        (lambda: [1, 2], TypeError, "must be a tensor"),
    ],
)
def test_a_bad_tensor_is_named(make, error, words):
    with pytest.raises(error, match=f"column 'x'.*{words}"):
        nock.batch({"x": make()})
