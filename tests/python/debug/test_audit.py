"""`nock.audit` sees every runtime's copies and waits, and agrees with the receipts."""

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.scripts import run

gpu = pytest.mark.gpu
TABLE = pa.table({f"c{i}": np.arange(1000) for i in range(9)} | {"s": ["word"] * 1000})


def test_without_a_gpu_it_says_so():
    script = """
        try:
            with nock.audit():
                print("clean")
        except nock.DeviceUnavailable as error:
            print(error)
    """
    assert "CUDA is unavailable" in run(script, CUDA_VISIBLE_DEVICES="")


def test_an_audit_that_has_not_run_is_never_clean():
    with pytest.raises(nock.InvalidArgument, match="only once its block has ended"):
        nock.audit().assert_zero_copy()


@gpu
def test_sharing_is_clean_and_a_planted_copy_is_caught():
    import torch

    batch = nock.batch(TABLE, "cuda")
    with nock.audit() as shared:
        total = torch.from_dlpack(batch["c0"]).sum()
    shared.assert_zero_copy()
    assert shared.waits == []
    with nock.audit() as planted:
        torch.from_dlpack(batch["c0"]).cpu()
        torch.cuda.synchronize()
    assert [copy[:3] for copy in planted.copies] == [("device", "pageable", 8000)]
    assert [name.split("_")[0] for name in planted.waits] == [
        "cudaStreamSynchronize",
        "cudaDeviceSynchronize",
    ]
    with pytest.raises(AssertionError, match=r"8000 bytes.*from device to pageable"):
        planted.assert_zero_copy()
    assert total.item() == 499_500


@gpu
@pytest.mark.unchecked
@pytest.mark.parametrize("rows", [1000, 3_000_001])
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("cpu", "cuda"),
        ("cuda_host", "cuda"),
        ("cuda", "cuda"),
        ("cuda", "cpu"),
        ("cuda", "cuda_host"),
    ],
)
def test_it_agrees_with_the_receipt(source, target, rows):
    batch = nock.batch({f"c{i}": np.arange(rows) for i in range(5)}, source).slice(1)
    with nock.audit() as seen:
        receipt = batch.to(target, copy=True).receipt
    for name in ("bytes_to_device", "bytes_to_host", "bytes_on_device"):
        assert getattr(seen, name) == getattr(receipt, name), seen
    assert len(seen.waits) == receipt.host_waits


@gpu
def test_other_runtimes_are_seen_too():
    import cupy
    import jax

    with nock.audit() as seen:
        cupy.asarray(np.zeros(1001, np.int8)).get()
        jax.device_put(np.zeros(2002, np.int8)).block_until_ready()
    assert sorted(copy.nbytes for copy in seen.copies if copy.nbytes > 1000) == [1001, 1001, 2002]


@gpu
def test_there_is_one_at_a_time():
    with (
        nock.audit() as outer,
        pytest.raises(nock.Unsupported, match="one at a time"),
        nock.audit(),
    ):
        pass
    outer.assert_zero_copy()


@gpu
@pytest.mark.parametrize(
    "blocks", ["profiler, nock.audit() as seen", "nock.audit() as seen, profiler"]
)
def test_beside_another_profiler_it_is_right_or_refuses(blocks):
    script = f"""
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The profiler is talkative.
        import torch
        values = torch.ones(999, device="cuda")
        profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        try:
            with {blocks}:
                values.cpu()
            print(seen.bytes_to_host)
        except nock.Unsupported as error:
            print(error)
    """
    said = run(script)
    assert said == "3996\n" or "another profiler" in said


@gpu
def test_it_runs_before_a_pytorch_profile_and_afterwards_runs_or_says_what_to_do():
    script = """
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The profiler is talkative.
        import torch
        values = torch.ones(999, device="cuda")
        def audit():
            try:
                with nock.audit() as seen:
                    values.cpu()
                print(seen.bytes_to_host)
            except nock.Unsupported as error:
                print(error)
        audit()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
            values.cpu()
        audit()
    """
    before, after = run(script).splitlines()
    assert before == "3996"
    assert after == "3996" or "audit before the first profile" in after
