"""The files that `make wheels` made, each in a new environment of its own Python."""

import json
import os
import re
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = (ROOT / "pyproject.toml").read_text()
OLDEST_PYTHON = re.search(r'requires-python = ">=(.*)"', PROJECT)[1]
OLDEST_PYARROW = re.search(r'"pyarrow>=(.*?)"', PROJECT)[1]
WHEELS = {
    "3." + re.search(r"-cp3(\d+)-", wheel.name)[1]: wheel
    for wheel in sorted((ROOT / os.environ.get("NOCK_WHEELS", "dist")).glob("*.whl"))
}
assert WHEELS, "there is no wheel to test, so run `make test-wheels`"
# These tests lean on PyArrow and on Python the most, and need nothing else of the build.
ON_THE_OLDEST = [
    "api/test_api.py",
    "cli/test_commands.py",
    "load/test_load.py",
    "load/test_schemas.py",
    "load/test_sources_filter.py",
    "load/test_sources_parquet.py",
    "transfer/test_round_trips.py",
]
EXCEPTIONS = """
#include <exception>
#include <iostream>
#include <nock/nock.hpp>

int main() try {
  nock::Device::named("abacus");
} catch (const std::exception& error) {
  std::cout << std::uncaught_exceptions() << ' ' << !!dynamic_cast<const nock::Error*>(&error);
}
"""
ONE_COPY = """
import ctypes, nock
names = "libnock.so.0", "libnock.so"
functions = [ctypes.cast(ctypes.CDLL(name).nock_abi_version, ctypes.c_void_p) for name in names]
assert functions[0].value == functions[1].value
"""


def interpreter(version):
    return ROOT / f"build/wheels/python{version}/bin/python"


@pytest.mark.parametrize("version", WHEELS)
def test_a_wheel_runs_the_main_job_with_cuda_and_vulkan_built_in(run, pip_install, version):
    """apache/arrow#27424: with stock PyArrow, and only a driver or not even that."""
    said = pip_install(WHEELS[version], python=interpreter(version))
    assert said.startswith("cuda:") or "driver" in said
    assert "CUDA is unavailable" in run("env/bin/python", "main_job.py", CUDA_VISIBLE_DEVICES="")
    unavailable = json.loads(run("env/bin/nock", "devices", "--json"))["unavailable"]
    assert "this build" not in unavailable.get("vulkan", "")
    assert run("env/bin/nock", "--version").split()[1] == WHEELS[version].name.split("-")[1]


@pytest.mark.parametrize("version", WHEELS)
def test_a_wheel_is_typed_and_names_no_folder_of_the_build(run, tmp_path, version):
    assert ("-abi3-" in WHEELS[version].name) == (version == "3.12")
    with zipfile.ZipFile(WHEELS[version]) as wheel:
        assert {"nock/_core.pyi", "nock/py.typed"} <= set(wheel.namelist())
        wheel.extractall(tmp_path)
    entries = run("readelf", "-d", *tmp_path.glob("nock/*.so*"))
    assert set(re.findall(r"PATH\).*\[(.*)\]", entries)) == {"$ORIGIN"}


def test_cpp_builds_against_a_wheel_and_shares_its_runtime(
    run, pip_install, cmake_consumer, tmp_path
):
    version = max(WHEELS)
    pip_install(WHEELS[version], python=interpreter(version))
    folder = run("env/bin/nock", "config", "--cmake-dir").strip()
    cmake_consumer("find_package(nock 0.1 REQUIRED)")
    run("cmake", "-GNinja", "-Bout", f"-Dnock_DIR={folder}")
    run("cmake", "--build", "out")
    assert "bytes went to" in run("out/round_trip")
    # With a second C++ runtime in the library, the count of exceptions would fall to -1.
    (tmp_path / "exceptions.cpp").write_text(EXCEPTIONS)
    run("sh", "-c", "c++ -std=c++20 exceptions.cpp $(env/bin/nock config --cflags --libs)")
    assert run("./a.out") == "0 1"


def test_each_name_of_the_library_leads_to_one_copy(run, pip_install):
    version = max(WHEELS)
    pip_install(WHEELS[version], python=interpreter(version))
    run("env/bin/python", "-c", ONE_COPY)


@pytest.mark.skipif(OLDEST_PYTHON not in WHEELS, reason="the oldest Python has no wheel here")
def test_the_oldest_python_and_pyarrow_that_the_package_declares(run, pip_install):
    packages = [f"pyarrow=={OLDEST_PYARROW}", "hypothesis", "numpy", "pytest"]
    pip_install(WHEELS[OLDEST_PYTHON], *packages, python=interpreter(OLDEST_PYTHON))
    tests = [ROOT / "tests/python" / each for each in ON_THE_OLDEST]
    run("env/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests, NOCK_REQUIRE="")
