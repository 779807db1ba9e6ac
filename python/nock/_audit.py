"""`nock.audit` records the CUDA copies and host waits of every runtime in the process."""

import contextlib
import ctypes
import sys
from pathlib import Path
from typing import NamedTuple

from nock import _core
from nock._errors import InvalidArgument


class Copy(NamedTuple):
    """One copy that an audit saw."""

    source: str
    target: str
    nbytes: int
    blocks: bool


def _load_cupti_from_pip() -> None:
    """Load pip's CUPTI if there is one, since PyTorch uses it and there must be only one."""
    if "libcupti" in Path("/proc/self/maps").read_text(errors="replace"):
        return
    for folder in sys.path:
        for library in sorted(Path(folder).glob("nvidia/*/lib/libcupti.so.*")):
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(library))
                return


class audit:  # noqa: N801
    """A `with` block that records every CUDA copy and host wait, whichever runtime makes it.

    Read the results after the block. Reading them sooner, or after a block that raised, raises
    `InvalidArgument`. Both ends of the block wait for the current GPU.

    An audit that cannot see the copies raises an `Error`, and never reports a clean result. That
    happens without a GPU, without NVIDIA's CUPTI library, or while another profiler is using CUPTI.
    """

    def __init__(self) -> None:
        self._recording: _core.Recording | None = None
        self._report: _core.AuditReport | None = None

    def __enter__(self) -> "audit":
        _core.Device("cuda")  # This raises the reason if there is no GPU.
        _load_cupti_from_pip()
        self._recording, self._report = _core.Recording(), None
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        recording, self._recording = self._recording, None
        if recording is not None and kind is None:
            self._report = recording.finish()

    def _finished(self) -> _core.AuditReport:
        if self._report is None:
            raise InvalidArgument("an audit has a result only once its block has ended normally")
        return self._report

    @property
    def copies(self) -> list[Copy]:
        """Each copy, as a named tuple of `source`, `target`, `nbytes` and `blocks`.

        `source` and `target` are each `"pageable"`, `"pinned"`, `"device"` or `"managed"`. `blocks`
        is True if the copy made its caller wait.
        """
        return [Copy(*each) for each in self._finished().copies]

    @property
    def waits(self) -> list[str]:
        """Each wait on the host, as the name of a CUDA function or of what nock waited for."""
        return self._finished().waits

    @property
    def bytes_to_device(self) -> int:
        """The bytes that were copied from the host to a GPU."""
        return self._finished().bytes_to_device

    @property
    def bytes_to_host(self) -> int:
        """The bytes that were copied from a GPU to the host."""
        return self._finished().bytes_to_host

    @property
    def bytes_on_device(self) -> int:
        """The bytes that were copied from GPU memory to GPU memory."""
        return self._finished().bytes_on_device

    def assert_zero_copy(self) -> None:
        """Raise `AssertionError`, with the list of copies, if anything was copied."""
        if self._finished().copies:
            raise AssertionError(f"the audit saw copies:\n{self}")

    def __str__(self) -> str:
        return "an audit without a result" if self._report is None else self._report.text()
