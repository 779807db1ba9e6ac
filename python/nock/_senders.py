"""A shared batch dies with its sender, so this module deals with workers that end early."""

import contextlib
import multiprocessing.util
import os
import sys
import time

from nock import _core
from nock._errors import Error

# A worker ends anyway once this many seconds pass in which none of its batches is released.
PATIENCE = 5.0
POLL_INTERVAL = 0.02
# Finalizers run from the highest priority down, and a queue sends its last messages at -5.
AFTER_QUEUES = -10

# This is a process id, since a forked child must not wait for its parent's batches.
_waiting_process: int | None = None


def is_data_loader_worker() -> bool:
    """Return whether PyTorch's DataLoader runs this process.

    It joins or kills its workers while their batches are in use, so waiting would not help them.
    """
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None


def wait_for_receivers_at_exit() -> None:
    """Make this process, if `multiprocessing` started it, outlast the use of its shares."""
    global _waiting_process
    _waiting_process = os.getpid()


def _wait_for_receivers() -> None:
    if _waiting_process != os.getpid() or multiprocessing.parent_process() is None:
        return
    fewest, deadline = sys.maxsize, 0.0
    with contextlib.suppress(Error):
        while shares := _core.stats()["live_shares"]:
            if shares < fewest:
                fewest, deadline = shares, time.monotonic() + PATIENCE
            elif time.monotonic() > deadline:
                return
            time.sleep(POLL_INTERVAL)
            _core.trim(timeout=PATIENCE)


def _add_finalizer(_: object = None) -> None:
    multiprocessing.util.Finalize(None, _wait_for_receivers, exitpriority=AFTER_QUEUES)


# A queue's thread may send the first batch when it is too late to add a finalizer. A forked worker
# starts by dropping the finalizers that it inherited.
_add_finalizer()
multiprocessing.util.register_after_fork(_add_finalizer, _add_finalizer)
