"""Build with scikit-build-core, and with NVIDIA's compiler from PyPI where there is no toolkit.

In the environment, NOCK_CUDA=OFF builds for the CPU alone, and NOCK_CUDA=PYPI ignores a toolkit.
"""

import os
import shutil
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

# This is the first release of its major version, so the kernels load on any driver for CUDA 13.
COMPILER = ["cuda-toolkit[nvcc,cccl,cudart,crt,nvvm,nvtx]==13.0.*"]


def compiler_to_fetch() -> list[str]:
    chosen = os.environ.get("NOCK_CUDA", "").upper()
    roots = [os.environ.get("CUDAToolkit_ROOT"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]  # noqa: SIM112
    has_toolkit = shutil.which("nvcc") or any(
        Path(root, "bin/nvcc").exists() for root in roots if root
    )
    return COMPILER if chosen == "PYPI" or (chosen != "OFF" and not has_toolkit) else []


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *compiler_to_fetch()]


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_editable(config_settings), *compiler_to_fetch()]
