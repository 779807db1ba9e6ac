"""This module controls the simulated devices "sim:0" and "sim:1", for tests that have no GPU.

The host cannot read their pointers, their streams are real threads, and "sim_host" is their pinned
memory. Each function here raises `InvalidArgument` if it is given any other device.
"""

from nock import _core
from nock._core import Device
from nock._core import SimStream as Stream

__all__ = ["Stream", "fail_call", "isolate", "lose", "repair"]


def fail_call(device: Device | str = "sim", *, after: int = 0) -> None:
    """Let `after` more calls to the device succeed, and fail the next one, once."""
    _core.sim_fail_call(device, after)


def lose(device: Device | str = "sim") -> None:
    """Cause a fatal error, as an illegal access does. Later calls then raise `DeviceLost`."""
    _core.sim_lose(device)


def isolate(device: Device | str = "sim") -> None:
    """Make copies between this device and the other simulated one go through the host."""
    _core.sim_isolate(device)


def repair(device: Device | str = "sim") -> bool:
    """Undo `fail_call`, `lose` and `isolate`. Return True if a `fail_call` had yet to strike."""
    return _core.sim_repair(device)
