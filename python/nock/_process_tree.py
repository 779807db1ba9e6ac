"""This module kills a child process together with its descendants."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path


def kill_tree(process: "subprocess.Popen[bytes]", how: int = signal.SIGKILL) -> None:
    """Kill the process if it still runs, and its descendants, which would otherwise outlive it."""

    def kill(pid: int) -> None:
        with contextlib.suppress(OSError):
            lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
            for child in " ".join(lists).split():
                kill(int(child))
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)

    if process.poll() is None:
        kill(process.pid)
