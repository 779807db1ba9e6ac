"""Older CUDA drivers, and GPUs that cannot be used. Each test runs in a process of its own.

That process loads tests/cpp/drivers/forwarding_driver.cpp as its driver, which hides functions of
the mock beside it, or of the real driver. mock_driver.cpp lists the mock's settings.
"""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nock
from nock import _core

DRIVERS = Path(_core.__file__).parents[2] / "tests/cpp/drivers"
CUDA_12 = {"hidden": "cuCtxRecordEvent", "version": 12020}
BOTH_DRIVERS = pytest.mark.parametrize("driver", [{}, CUDA_12], ids=["newest", "cuda_12"])
UNUSABLE = {
    "old": ({"old": 0}, "no kernels for cuda:0, whose compute capability is 6.1"),
    "busy": ({"exclusive": "01", "busy": 0}, "cuda:0 is busy: it is in exclusive mode"),
    "prohibited": ({"prohibited": 0}, "cuda:0 is in the compute mode 'prohibited'"),
    "refuses": ({"version": 11080, "bad_image": 0}, "the driver is for CUDA 11.8 and nock was"),
}
EACH_UNUSABLE = pytest.mark.parametrize(("gpu", "reason"), UNUSABLE.values(), ids=UNUSABLE)

PRELUDE = """
import ctypes as c, os, time, warnings
import numpy as np
import nock
warnings.simplefilter("error")
# The two libraries have one name, so the one that nock must find is loaded first.
c.CDLL("libcuda.so.1")
driver = c.CDLL(os.environ["NOCK_TEST_DRIVER"])
for name in os.environ["NOCK_TEST_HIDDEN"].split():
    assert not c.CDLL(None).dlsym(c.c_void_p(c.CDLL("libcuda.so.1")._handle), name.encode())
VALUES = np.arange(2**17)

def arrived(column):
    return np.array_equal(np.from_dlpack(column.to("cpu")), VALUES)

def error_of(action, kind):
    try:
        action()
    except kind as error:
        return str(error)
    raise AssertionError("nothing was raised")

def gpus():
    return [str(each) for each in nock.devices() if str(each).startswith("cuda")]
"""
# Another stream is left waiting for a flag, as if a consumer's kernel were running on it.
STALL = """
context, stream, pinned = c.c_void_p(), c.c_void_p(), c.c_void_p()
nock.column(VALUES, "cuda").synchronize()
assert driver.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0
assert driver.cuStreamCreate(c.byref(stream), 1) == 0
assert driver.cuMemHostAlloc(c.byref(pinned), c.c_size_t(4), 3) == 0
flag = c.c_uint32.from_address(pinned.value)

def stall():
    flag.value = 0
    assert driver.cuStreamWaitValue32_v2(stream, pinned, 1, 0) == 0
"""


def run(
    command: list[str], hidden: str = "", driver: Path | None = None, **settings: object
) -> subprocess.CompletedProcess[str]:
    if not DRIVERS.exists():
        pytest.skip("this build has no CUDA backend")
    folders = [str(DRIVERS), os.environ.get("LD_LIBRARY_PATH")]
    environment = os.environ | {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders)),
        "NOCK_TEST_DRIVER": str(driver or DRIVERS / "libmock_driver.so"),
        "NOCK_TEST_HIDDEN": hidden,
        # Several of these tests are about the pools, which checked mode changes.
        "NOCK_MEMCHECK": "",
        # Starting NumPy's threads, or another vendor's devices, would take most of a test's time.
        "OPENBLAS_NUM_THREADS": "1",
        "HIP_VISIBLE_DEVICES": "-1",
        "VK_DRIVER_FILES": "/nonexistent",
        "VK_ICD_FILENAMES": "/nonexistent",
        **{f"MOCK_CUDA_{name.upper()}": str(value) for name, value in settings.items()},
    }
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def python(script: str, setup: str = "", **settings: object) -> str:
    done = run([sys.executable, "-c", PRELUDE + setup + textwrap.dedent(script)], **settings)
    assert done.stderr == ""
    return done.stdout


def probe(function: str, **settings: object) -> subprocess.CompletedProcess[str]:
    return run([str(DRIVERS / "driver_probe"), function], **settings)


@pytest.mark.parametrize("version", [12020, 12040])
def test_auto_takes_the_gpu_under_a_cuda_12_driver(version: int) -> None:
    script = """
        assert gpus() == ["cuda:0", "cuda_host:0", "cuda_managed:0"]
        column = nock.column(VALUES, "auto")
        assert (column.device, column.receipt.reason) == ("cuda:0", "different_device")
        assert arrived(column)
        print(column.device.properties["driver_cuda"])
    """
    assert python(script, **CUDA_12 | {"version": version}) == f"12.{version % 100 // 10}\n"


@EACH_UNUSABLE
def test_auto_and_lists_go_on_to_the_next_gpu(gpu: dict[str, object], reason: str) -> None:
    script = """
        assert gpus() == ["cuda:1", "cuda_host:1", "cuda_managed:1"]
        for device in ("auto", ["cuda", "cpu"], ["cuda:0", "cuda:1"]):
            column = nock.column(VALUES, device)
            assert (column.device, column.receipt.reason) == ("cuda:1", "device_unavailable")
            assert arrived(column)
            print(column.receipt.detail)
        print(error_of(lambda: nock.column(VALUES, "cuda"), nock.DeviceUnavailable))
        assert driver.mock_context_references(0) == 0
    """
    lines = python(script, gpus=2, **gpu).splitlines()
    assert [reason in line for line in lines] == [True] * 4, lines


@pytest.mark.parametrize(
    ("gpu", "reason"),
    [
        *UNUSABLE.values(),
        ({"hidden": "cuStreamGetId", "version": 11080}, "for CUDA 11.8, is too old"),
        ({"init": 803}, "the driver did not start"),
    ],
    ids=[*UNUSABLE, "cuda_11", "broken"],
)
def test_leaving_a_gpu_for_the_cpu_warns_once(gpu: dict[str, object], reason: str) -> None:
    script = """
        assert nock.column(VALUES, ["cpu", "cuda"]).device == "cpu"
        for _ in range(2):  # As an error, the warning stops every call.
            error_of(lambda: nock.column(VALUES, "auto"), RuntimeWarning)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for device in (["cuda:0", "cpu"], "auto"):
                column = nock.column(VALUES, device)
                assert (column.device, column.receipt.reason) == ("cpu", "device_unavailable")
        (warning,) = caught
        assert (warning.filename, gpus()) == ("<string>", [])
        print(warning.message)
    """
    assert reason in python(script, **gpu)


@pytest.mark.parametrize("machine", [{"gpus": 0}, {"init": 100}, {"init": 34}], ids=str)
def test_a_machine_without_a_gpu_gets_no_warning(machine: dict[str, object]) -> None:
    done = probe("choose_twice", **machine)
    assert (done.stdout, done.stderr) == ("cpu cpu\n", "")


def test_cpp_warns_its_log_callback_or_else_stderr() -> None:
    (warning,) = probe("choose_twice", old=0).stderr.splitlines()
    assert warning.startswith("nock: using the CPU, although this machine has a GPU")
    logged = probe("choose_with_a_log", old=0)
    assert (logged.stdout, logged.stderr) == (warning.removeprefix("nock: ") + "\ncpu cpu\n", "")


def test_the_command_says_why_a_gpu_is_not_listed() -> None:
    report = run([sys.executable, "-m", "nock", "devices"], exclusive=0, busy=0).stdout
    assert "cuda:0 is busy" in report


def test_listing_starts_a_context_only_where_attributes_cannot_tell() -> None:
    script = """
        assert gpus()[:3] == ["cuda:1", "cuda:2", "cuda:3"]
        assert [driver.mock_context_starts(gpu) for gpu in range(4)] == [0, 0, 1, 0]
        assert not any(driver.mock_context_references(gpu) for gpu in range(4))
    """
    python(script, gpus=4, old=0, exclusive=2)


def test_auto_stays_off_a_gpu_that_was_busy_until_a_call_names_it() -> None:
    script = """
        assert nock.Device("auto") == "cuda:1"
        del os.environ["MOCK_CUDA_BUSY"]
        assert nock.Device("auto") == "cuda:1"
        assert arrived(nock.column(VALUES, "cuda:0"))
        assert nock.Device("auto") == "cuda:0"
    """
    python(script, gpus=2, exclusive="01", busy=0)


def check_release(**settings: object) -> None:
    script = """
        def address(column):
            return column.__cuda_array_interface__["data"][0]

        nock.trim()
        # Allocating from the driver might wait for the stalled stream, so the pool gets blocks now.
        first, *spares = [nock.column(VALUES, "cuda") for _ in range(4)]
        for each in (first, *spares):
            each.synchronize()
        del each, spares
        seen = address(first)
        stall()
        try:
            del first
            second = nock.column(VALUES, "cuda")
            time.sleep(0.05)
            third = nock.column(VALUES, "cuda")
            assert seen not in (address(second), address(third))
            assert nock.stats()["quarantined_bytes"] >= VALUES.nbytes
        finally:
            flag.value = 1
        nock.trim(timeout=20)
        assert nock.stats()["quarantined_bytes"] == 0
        assert arrived(second)
    """
    python(script, STALL, **settings)


@BOTH_DRIVERS
def test_released_memory_waits_for_every_stream(driver: dict[str, object]) -> None:
    check_release(**driver)


@pytest.mark.gpu
def test_released_memory_waits_on_a_real_driver_without_the_context_wide_event() -> None:
    nock.Device("cuda")
    mapped = Path("/proc/self/maps").read_text().split()
    real = next(path for path in map(Path, mapped) if path.name.startswith("libcuda.so"))
    check_release(driver=real, hidden="cuCtxRecordEvent")


def test_holding_collections_waits_for_the_stand_in_for_the_event() -> None:
    script = """
        import threading
        column = nock.column(VALUES, "cuda")
        column.__cuda_array_interface__
        stall()
        del column
        nock.column(VALUES, "cuda")
        threading.Timer(0.05, setattr, (flag, "value", 1)).start()
        with nock.hold_collections():
            assert flag.value == 1
    """
    python(script, STALL, **CUDA_12)


@BOTH_DRIVERS
def test_a_collection_during_a_capture_names_both_cures(driver: dict[str, object]) -> None:
    script = """
        nock.column(VALUES, "cuda").__cuda_array_interface__
        os.environ["MOCK_CUDA_CAPTURING"] = "0"
        print(error_of(nock.trim, nock.DeviceError))
        del os.environ["MOCK_CUDA_CAPTURING"]
        nock.trim(timeout=20)
        assert nock.stats()["quarantined_bytes"] == 0
    """
    error = python(script, **driver)
    assert 'release="stream"' in error
    assert "hold collections" in error


@BOTH_DRIVERS
def test_finish_device_waits_for_every_stream_with_a_timeout(driver: dict[str, object]) -> None:
    outcomes = probe("finish_a_stalled_device", **driver).stdout.split()
    assert outcomes == ["finished", "pending", "finished"]


def test_the_host_gets_managed_memory_only_with_concurrent_access() -> None:
    script = """
        for name in ("cuda_managed:0", "cuda_managed:1"):
            column = nock.column(VALUES, name)
            assert arrived(column)
            assert column.to(name.replace("_managed", "")).receipt.route == "relabel"
            print(column.to("cpu").receipt.route)
        print(error_of(lambda: column.to("cpu", copy=False), nock.CopyRequired))
    """
    shared, copied, error = python(script, gpus=2, serial=1).splitlines()
    assert (shared, copied) == ("relabel", "download")
    assert "no concurrent managed access" in error


def test_the_drivers_pool_serves_peers_and_gives_memory_back() -> None:
    assert probe("use_the_pool", gpus=2).stdout == "cuda:0 1000 0 full\n"


@pytest.mark.parametrize("lack", [{"no_pools": 0}, {"hidden": "cuMemPoolTrimTo"}], ids=str)
def test_a_gpu_or_driver_without_pools_does_without(lack: dict[str, object]) -> None:
    assert probe("use_the_pool", gpus=2, **lack).stdout == "no pool\n"
    python('assert arrived(nock.column(VALUES, "cuda"))', **lack)
