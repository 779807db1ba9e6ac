"""A source install picks a compiler whose kernels the machine can load.

The driver, the toolkits and micromamba are stand-ins, and the choice is made in a new process.
"""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* out) { *out = VERSION; return 0; }
int cuDeviceGetCount(int* out) { *out = 1; return 0; }
int cuDeviceGetAttribute(int* out, int attribute, int gpu) {
  *out = attribute == 75 ? GPU / 10 : GPU % 10;
  return 0;
}
"""
CHOOSE = """
import os, pathlib, cuda_compiler
cuda_compiler.TOOLKITS = pathlib.Path.cwd()
from_pypi = bool(cuda_compiler.requirements())
with cuda_compiler.provided():
    assert from_pypi == (os.getenv("NOCK_CUDA") == "PYPI")
    print(os.getenv("NOCK_CUDA") or pathlib.Path(os.environ["CUDAToolkit_ROOT"]).name)
"""


def write_program(path, body):
    path.parent.mkdir(parents=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def choose(run, tmp_path):
    def choose(driver, gpu, toolkits, **variables):
        """The first toolkit is on PATH. A driver of None cannot be loaded."""
        (tmp_path / "driver.c").write_text(DRIVER)
        (tmp_path / "libcuda.so.1").write_text("This is no library. " * 10)
        if driver:
            run(
                "cc", "-shared", f"-DVERSION={driver}", f"-DGPU={gpu}", "driver.c", "-olibcuda.so.1"
            )
        for each in toolkits:
            write_program(
                tmp_path / f"cuda-{each}/bin/nvcc", f"echo tools, release {each}, V{each}"
            )
        path = [f"{tmp_path}/bin", *(f"{tmp_path}/cuda-{each}/bin" for each in toolkits[:1])]
        folders = {"PATH": ":".join(path), "PYTHONPATH": SCRIPTS, "LD_LIBRARY_PATH": tmp_path}
        command = [sys.executable, "-c", CHOOSE]
        done = subprocess.run(
            command, cwd=tmp_path, env=folders | variables, capture_output=True, text=True
        )
        return done.stdout.strip() if done.returncode == 0 else done.stderr

    return choose


@pytest.mark.parametrize(
    ("driver", "gpu", "toolkits", "chosen"),
    [
        (None, None, [], "PYPI"),
        (None, None, ["13.1", "12.9"], "cuda-13.1"),
        (13000, 90, [], "PYPI"),
        (13000, 90, ["12.4"], "PYPI"),
        (13000, 90, ["12.8", "13.0"], "cuda-12.8"),
        (13000, 70, ["13.0", "12.9"], "cuda-12.9"),
        (12040, 80, ["13.0", "12.4", "12.9"], "cuda-12.9"),
        (11080, 80, [], "PYPI"),
    ],
)
def test_the_first_toolkit_that_suits_the_machine_or_else_pypi(
    choose, driver, gpu, toolkits, chosen
):
    assert choose(driver, gpu, toolkits) == chosen


@pytest.mark.parametrize(("driver", "gpu"), [(12040, 80), (13000, 70)])
def test_cuda_12_comes_from_conda_forge_or_the_install_stops(choose, tmp_path, driver, gpu):
    assert "needs kernels from CUDA 12.8 or 12.9" in choose(driver, gpu, ["13.0"])
    write_program(tmp_path / "bin/micromamba", 'echo "$@" >asked')
    assert choose(driver, gpu, []) == "cuda"
    assert "cuda-version=12.9" in (tmp_path / "asked").read_text()


@pytest.mark.parametrize(
    ("name", "value", "chosen"),
    [("NOCK_CUDA", "off", "OFF"), ("NOCK_CUDA", "pypi", "PYPI"), ("CUDAToolkit_ROOT", "/x", "x")],
)
def test_the_users_choice_stands(choose, name, value, chosen):
    assert choose(12040, 80, ["12.9"], **{name: value}) == chosen
