"""This module controls the simulated devices "sim:0" and "sim:1", for tests that have no GPU.

Their pointers cannot be read by the host, their streams are real threads, and "sim_host" is their
pinned memory.
"""

from nock import _core
from nock._core import Device
from nock._core import SimStream as Stream

__all__ = ["Stream", "fail_call", "isolate", "lose", "repair"]


def fail_call(device: Device | str = "sim", *, after: int = 0) -> None:
    """Let `after` more calls to the device succeed, and fail the next one, once."""
    _core.sim_fail_call(device, after)


def lose(device: Device | str = "sim") -> None:
    """Cause a fatal error, as an illegal access does."""
    _core.sim_lose(device)


def isolate(device: Device | str = "sim") -> None:
    """Make copies between this device and the other device go through the host."""
    _core.sim_isolate(device)


def repair(device: Device | str = "sim") -> bool:
    """Undo `fail_call`, `lose` and `isolate`. Return whether a planned failure was pending."""
    return _core.sim_repair(device)
