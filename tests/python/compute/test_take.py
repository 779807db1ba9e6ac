"""`take`, against PyArrow's values."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.random_tables import tables


@settings(max_examples=60)
@given(table=tables(), skipped=st.integers(0, 5), seed=st.integers(0, 99))
def test_any_rows_of_any_slice_are_pyarrows(device, table, skipped, seed):
    batch = nock.batch(table, device).slice(skipped)
    rows = np.random.default_rng(seed).integers(len(batch) or 1, size=seed * bool(batch))
    taken = pa.table(batch.take(rows).to("cpu"))
    taken.validate(full=True)
    assert taken.schema.equals(batch.schema, check_metadata=True)
    # PyArrow's own take lacks some layouts, so its values are picked one by one.
    values = table.slice(skipped).to_pylist()
    assert taken.to_pylist() == [values[row] for row in rows]


@pytest.mark.parametrize(
    "indices",
    [
        [2, 0, 2],
        (2, 0, 2),
        np.array([2, 9, 0, 9, 2], np.uint8)[::2],
        pa.array([9, 2, 0, 2], pa.int16())[1:],
        pa.chunked_array([[2], [0, 2]]),
    ],
)
def test_indices_are_integers_of_any_kind(device, indices):
    column = nock.column(pa.array(["a", None, "c"]), device)
    for given_indices in (indices, nock.column(pa.array([2, 0, 2]), device)):
        assert pa.array(column.take(given_indices).to("cpu")).to_pylist() == ["c", "a", "c"]
    assert len(column.take([])) == len(column.take(range(0))) == 0


@pytest.mark.parametrize(
    ("indices", "error", "words"),
    [
        ([0, 3], ValueError, "the index 3, at position 1, is out of range for 3 rows"),
        ([-1], ValueError, "the index -1,"),
        ([0, None], ValueError, "cannot be null"),
        ([0.0], ValueError, "must be integers"),
        ([True], ValueError, "must be integers"),
        (np.zeros((2, 2), int), ValueError, "in one dimension"),
        (1, TypeError, "a sequence or a tensor of integers, not int"),
    ],
)
def test_a_bad_index_is_named(device, indices, error, words):
    with pytest.raises(error, match=words):
        nock.batch({"n": np.arange(3)}, device).take(indices)


@pytest.mark.needs("device_memory", "kernels")
def test_the_rows_stay_on_their_device_and_the_result_is_exact(device):
    batch = nock.batch({"s": pa.array(["a", None, "ccc"] * 100)}, device)
    rows = nock.column(np.arange(299, 0, -2), device)
    before = nock.stats()["bytes_to_host"]
    taken = batch.take(rows)
    assert taken["s"].null_count == 50
    assert (taken.receipt.bytes_to_device, nock.stats()["bytes_to_host"]) == (0, before)


def test_a_result_of_views_holds_only_its_own_bytes(device):
    column = nock.column(pa.array([f"{i:0100}" for i in range(1000)], pa.string_view()), device)
    assert column.take([7]).nbytes == 116


def test_offsets_that_would_overflow_are_refused(device):
    column = nock.column(pa.array(["x" * 2**20]), device)
    with pytest.raises(nock.Unsupported, match="offsets would reach 2147483648"):
        column.take(np.zeros(2**11, int))


@pytest.mark.needs("large", "numpy")
@pytest.mark.unchecked
def test_views_of_more_than_one_buffer_can_hold(device):
    values = ["x" * 2**20, "y" * (2**20 + 1)]
    taken = nock.column(pa.array(values, pa.string_view()), device).take(np.arange(2100) % 2)
    assert pa.array(taken.slice(2098).to("cpu")).to_pylist() == values


@pytest.mark.gpu
def test_indices_that_torch_is_still_computing_are_waited_for():
    import torch

    batch = nock.batch({"n": np.arange(10**6)}, "cuda")
    torch.cuda._sleep(10**8)
    rows = torch.randperm(10**6, device="cuda")
    assert torch.equal(torch.from_dlpack(batch.take(rows)["n"]), rows)
