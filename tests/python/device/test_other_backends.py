"""Vulkan and ROCm from Python. Their contract is tested in C++."""

import os
import subprocess

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.backends import devices, python, with_forwarder

ROCM = 10
TABLE = pa.table({"n": [1, None, 3], "flag": [True, False, True], "xs": [[1], None, [2, 3]]})


def test_tensors_on_vulkan_are_made_by_the_host_with_a_reason(vulkan):
    batch = nock.batch(TABLE, vulkan).slice(1)
    values, offsets = batch["xs"].ragged()
    for tensor, expected in [
        (batch.to_matrix(["n", "flag"], fill={"n": -1}), [[-1, 0], [3, 1]]),
        (batch["n"].to_tensor("float64", fill=0), [0, 3]),
        (batch["n"].mask(), [False, True]),
        (values, [2, 3]),
        (offsets, [0, 0, 2]),
    ]:
        assert (tensor.device, tensor.receipt.reason) == (vulkan, "no_kernel")
        assert np.from_dlpack(tensor, device="cpu").tolist() == expected


def test_a_tensor_on_vulkan_becomes_a_column(vulkan):
    batch = nock.batch(TABLE, vulkan)
    assert nock.column(batch.to_matrix(["n"], fill=0)).receipt.zero_copy
    flags = nock.column(batch["flag"].to_tensor())
    assert (flags.device, flags.receipt.reason) == (vulkan, "no_kernel")
    assert pa.array(flags.to("cpu")).to_pylist() == [True, False, True]


@pytest.mark.parametrize(
    "work",
    [
        lambda batch: batch.take([2, 0]),
        lambda batch: batch["n"].encode(nock.Hash(8)),
        lambda batch: batch["s.x"],
        lambda batch: batch["n"].mask(),
        lambda batch: nock.column(batch["flag"].to_tensor()),
    ],
)
def test_work_that_the_host_does_for_vulkan_has_that_route(vulkan, work):
    table = TABLE.append_column("s", pa.array([{"x": 1}, None, {"x": 3}]))
    receipt = work(nock.batch(table, vulkan)).receipt
    assert min(receipt.bytes_to_host, receipt.bytes_to_device) > 0
    assert (receipt.route, receipt.reason) == ("copy_through_host", "no_kernel")


def test_auto_never_picks_vulkan(vulkan):
    assert nock.Device("auto").type != nock.Device(vulkan).type
    assert vulkan in [each["name"] for each in devices()["devices"]]


def test_vulkan_without_a_driver_says_so(vulkan):
    report = devices(VK_ICD_FILENAMES="/nonexistent", VK_DRIVER_FILES="/nonexistent")
    assert "the loader found no driver" in report["unavailable"]["vulkan"]


def test_the_real_hip_runtime_without_an_amd_gpu_gives_a_reason(rocm_reason):
    if "no HIP runtime" in rocm_reason and "hip" not in os.environ.get("NOCK_REQUIRE", ""):
        pytest.skip(rocm_reason)
    assert "the HIP runtime sees no AMD GPU" in rocm_reason
    assert "has not run on AMD hardware" in rocm_reason


def test_a_hip_runtime_of_another_major_version_is_refused(rocm_reason, tmp_path):
    (tmp_path / "hip.c").write_text(
        "int hipRuntimeGetVersion(int* v) { return *v = 990100000, 0; }"
    )
    subprocess.run(["cc", "-shared", "hip.c", "-o", "hip.so"], cwd=tmp_path, check=True)
    for major in range(5, 10):
        (tmp_path / f"libamdhip64.so.{major}").symlink_to("hip.so")
    reason = devices(LD_LIBRARY_PATH=str(tmp_path))["unavailable"]["rocm"]
    assert "the runtime is HIP 99.1, and this build of nock needs HIP" in reason


@pytest.mark.parametrize("stream", [1, 2])
def test_dlpack_on_rocm_has_no_streams_1_and_2(stream):
    with pytest.raises(nock.InvalidArgument, match="no streams 1 and 2 on ROCm"):
        nock.column(np.arange(3)).__dlpack__(stream=stream, dl_device=(ROCM, 0))


def use_rocm():
    column = nock.column(np.arange(3), "rocm")
    assert column.__dlpack_device__() == (ROCM, 0)
    for stream in (None, -1, 0):
        assert "dltensor" in repr(column.__dlpack__(stream=stream))
    again = nock.column(column.to_tensor("float32"))
    assert (again.device, again.receipt.zero_copy) == ("rocm:0", True)
    assert np.from_dlpack(again, device="cpu").tolist() == [0, 1, 2]
    assert np.from_dlpack(column.to("rocm_host").to("cpu")).tolist() == [0, 1, 2]


@pytest.mark.gpu
def test_rocm_through_cuda_follows_dlpacks_rules(rocm_reason):
    python(__file__, **with_forwarder())
    (listed,) = [
        each for each in devices(**with_forwarder())["devices"] if each["name"] == "rocm:0"
    ]
    assert "has not run on AMD hardware" in listed["note"]


if __name__ == "__main__":
    use_rocm()
