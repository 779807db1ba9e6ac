"""The devices that the tests run on, and the checks around every test.

A test that takes the `device` fixture runs once on each device of `DEVICES`. The markers `needs`
and `lacks` narrow that down by capability, as in `@pytest.mark.needs("streams")`.
"""

import gc
import os

import pytest
from hypothesis import HealthCheck, settings

import nock
import nock.sim

CAPABILITIES = {
    "device_memory": "its memory is apart from the host's, so data is uploaded and downloaded",
    "kernels": "it runs nock's kernels, rather than leaving their work to the host",
    "streams": "a test can stall its streams, and NAME_host is its pinned memory",
    "ipc": "another process can map its memory",
    "checked": "checked mode covers its memory",
    "large": "it holds several GiB, and more than 2 GiB in one buffer",
    "numpy": "NumPy reads its tensors in place",
}
DEVICES = {
    "cpu": {"kernels", "checked", "large", "numpy"},
    "sim": {"device_memory", "kernels", "streams", "ipc", "checked", "large"},
    "sim_host": {"kernels", "checked", "large"},
    "cuda": {"device_memory", "kernels", "streams", "ipc", "checked", "large"},
    "cuda_host": {"kernels", "checked", "large", "numpy"},
    "cuda_managed": {"kernels", "checked", "large", "numpy"},
    "vulkan": {"device_memory"},
}

settings.register_profile(
    "nock", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("nock")
# JAX would otherwise take most of the GPU in each worker. PyTorch and CuPy allocate on demand.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ.setdefault("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")


def marked_capabilities(test, marker):
    names = {name for mark in test.iter_markers(marker) for name in mark.args}
    assert names <= CAPABILITIES.keys(), f"the capabilities are {CAPABILITIES}"
    return names


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    needed = marked_capabilities(metafunc.definition, "needs")
    lacking = marked_capabilities(metafunc.definition, "lacks")
    chosen = [
        pytest.param(name, marks=[pytest.mark.gpu] if name.startswith("cuda") else [])
        for name, has in DEVICES.items()
        if needed <= has and not lacking & has
    ]
    assert chosen, "no device can take this test"
    metafunc.parametrize("device", chosen, indirect=True)


def pytest_collection_finish():
    # Many tests end in a garbage collection, which would otherwise visit every module and test.
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("unchecked") and nock.memcheck.mode() != "off":
        pytest.skip("checked mode lays memory out otherwise")
    if item.get_closest_marker("gpu"):
        try:
            nock.Device("cuda")
        except nock.DeviceUnavailable as error:
            (pytest.fail if os.environ.get("NOCK_REQUIRE_GPU") else pytest.skip)(str(error))


@pytest.fixture
def device(request):
    """The name of a device from `DEVICES`."""
    if request.param == "vulkan":
        request.getfixturevalue("vulkan")
    return request.param


@pytest.fixture
def vulkan(capfd):
    """The name of the Vulkan device. The test fails if the validation layer prints anything."""
    try:
        name = str(nock.Device("vulkan"))
    except nock.DeviceUnavailable as error:
        (pytest.fail if "vulkan" in os.environ.get("NOCK_REQUIRE", "") else pytest.skip)(str(error))
    yield name
    assert "Validation" not in capfd.readouterr().out


@pytest.fixture
def watched():
    return ["live_bytes", "live_imports", "live_exports", "release_errors"]


@pytest.fixture(autouse=True)
def leaves_nothing_behind(watched):
    def settled():
        if nock.stats()["live_imports"] or nock.stats()["live_bytes"]:
            gc.collect()
        if nock.stats()["quarantined_bytes"] or nock.stats()["live_imports"]:
            nock.trim(timeout=20)
        return {name: nock.stats()[name] for name in watched}

    before = settled()
    yield
    after = settled()
    nock.sim.repair("sim:0")
    nock.sim.repair("sim:1")
    nock.memcheck.verify()
    assert all(after[name] <= before[name] for name in watched), (before, after)
