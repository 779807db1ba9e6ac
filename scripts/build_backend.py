"""Build with scikit-build-core, and with the CUDA compiler that suits this machine."""

from typing import Any

import cuda_compiler
from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *cuda_compiler.requirements()]


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_editable(config_settings), *cuda_compiler.requirements()]


@cuda_compiler.provided()
def build_wheel(*arguments: Any, **options: Any) -> str:
    return str(build.build_wheel(*arguments, **options))


@cuda_compiler.provided()
def build_editable(*arguments: Any, **options: Any) -> str:
    return str(build.build_editable(*arguments, **options))
