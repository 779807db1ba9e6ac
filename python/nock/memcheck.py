"""Checked mode finds overruns, uses after free and writes to shared batches, and says where.

`NOCK_MEMCHECK` or `set_mode` turns it on for nock's own memory. `plug_into_torch` and
`plug_into_cupy` extend it to those libraries' tensors.
"""

from typing import Literal

from nock import _core
from nock._core import memcheck_live as live
from nock._core import memcheck_mode as mode
from nock._core import memcheck_set_mode as set_mode
from nock._core import memcheck_verify as verify
from nock._errors import InvalidArgument

__all__ = ["live", "mode", "plug_into_cupy", "plug_into_torch", "set_mode", "verify"]

_Mode = Literal["canary", "guard", "sanitizer"]


def plug_into_torch(mode: _Mode | None = None) -> None:
    """Make PyTorch allocate checked memory. Call it before PyTorch first uses the GPU.

    Without `mode`, nock keeps the current mode, or chooses `"guard"` if checking is off. Raises
    `InvalidArgument` if PyTorch has already started CUDA, and `DeviceUnavailable` without a GPU.
    """
    import torch

    if torch.cuda.is_initialized():
        raise InvalidArgument("PyTorch has started CUDA, so it is too late to change its allocator")
    _turn_on(mode)
    memory = torch.cuda.memory
    memory.change_current_allocator(
        memory.CUDAPluggableAllocator(_core.__file__, "nock_torch_allocate", "nock_torch_free")
    )


def plug_into_cupy(mode: _Mode | None = None) -> None:
    """Make CuPy allocate checked memory from now on.

    `mode` is as for `plug_into_torch`. Raises `DeviceUnavailable` without a GPU.
    """
    import cupy

    _turn_on(mode)
    allocator = cupy.cuda.PythonFunctionAllocator(_core.cupy_allocate, _core.cupy_free)
    cupy.cuda.set_allocator(allocator.malloc)


def _turn_on(chosen: _Mode | None) -> None:
    _core.Device("cuda")  # This raises the reason if there is no GPU.
    if chosen is not None or mode() == "off":
        set_mode(chosen or "guard")
