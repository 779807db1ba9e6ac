"""Choose the CUDA compiler for a source install, so that this machine can load the kernels.

docs/install.md has the order in which compilers are chosen, and the variables that override it.
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

OLDEST_TOOLKIT = (12, 8)
TOOLKITS = Path("/usr/local")
# This is the first release of its major version, so the kernels load on any driver for CUDA 13.
FROM_PYPI = ["cuda-toolkit[nvcc,cccl,cudart,crt,nvvm,nvtx]==13.0.*"]
# PyPI has no nvcc for CUDA 12.
FROM_CONDA_FORGE = ["-c", "conda-forge", "cuda-version=12.9", "cuda-nvcc-impl", "cuda-nvtx-dev"]
COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


def newest_usable_cuda() -> int | None:
    """Return the newest major version of CUDA that the driver and its GPUs take, or None."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None

    def ask(function: Any, *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.byref(answer), *arguments)
        return answer.value

    driver.cuInit(0)
    for gpu in range(ask(driver.cuDeviceGetCount)):
        major = ask(driver.cuDeviceGetAttribute, COMPUTE_CAPABILITY_MAJOR, gpu)
        minor = ask(driver.cuDeviceGetAttribute, COMPUTE_CAPABILITY_MINOR, gpu)
        # CUDA 13 no longer compiles for the V100.
        if (7, 0) <= (major, minor) < (7, 5):
            return 12
    # A driver before CUDA 12 runs no build of nock, so it rules nothing out.
    major = ask(driver.cuDriverGetVersion) // 1000
    return major if major >= 12 else None


def installed_toolkit(newest: int | None) -> Path | None:
    """Return the root of the first toolkit that is neither too old for nock nor too new."""
    roots = [*filter(None, [os.environ.get("CUDA_PATH")]), *sorted(TOOLKITS.glob("cuda*"))]
    for nvcc in filter(None, map(shutil.which, ["nvcc", *(f"{root}/bin/nvcc" for root in roots)])):
        said = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
        release = re.search(r"release (\d+)\.(\d+)", said)
        version = (int(release[1]), int(release[2])) if release else (0, 0)
        if version >= OLDEST_TOOLKIT and (newest is None or version[0] <= newest):
            return Path(nvcc).parents[1]
    return None


def chosen_compiler() -> dict[str, str] | None:
    """Return the variables that make CMake use the right compiler. None means conda-forge's."""
    if (chosen := os.environ.get("NOCK_CUDA", "").upper()) in ("OFF", "PYPI"):
        return {"NOCK_CUDA": chosen}
    if os.environ.get("CUDAToolkit_ROOT"):  # noqa: SIM112
        return {}
    newest = newest_usable_cuda()
    if root := installed_toolkit(newest):
        return {"CUDAToolkit_ROOT": str(root)}
    return None if newest == 12 else {"NOCK_CUDA": "PYPI"}


def requirements() -> list[str]:
    return FROM_PYPI if chosen_compiler() == {"NOCK_CUDA": "PYPI"} else []


@contextmanager
def provided() -> Iterator[None]:
    """Point CMake at the chosen compiler, which is fetched if it is conda-forge's."""
    with tempfile.TemporaryDirectory() as folder:
        variables = chosen_compiler()
        if variables is None:
            if not shutil.which("micromamba"):
                sys.exit(
                    "This machine's driver or GPU needs kernels from CUDA 12.8 or 12.9, and no "
                    "such toolkit was found. Set CUDAToolkit_ROOT to one, or put micromamba on "
                    "PATH so that the build can fetch one. NOCK_CUDA=OFF builds for the CPU alone."
                )
            root = f"{folder}/cuda"
            subprocess.check_call(["micromamba", "create", "-qy", "-p", root, *FROM_CONDA_FORGE])
            variables = {"CUDAToolkit_ROOT": root}
        os.environ.update(variables)
        yield
