"""This module works out how much of the host's memory a loader may fill."""

import contextlib
import os
from pathlib import Path

import pyarrow as pa

# This holds one of PyArrow's default row groups of a million rows, if a row has 400 bytes.
BYTES_PER_THREAD = 400 * 2**20
# Without a launcher's word, at most this many of the ranks are taken to share a host.
RANKS_PER_HOST = 8


def memory_limit(membership: Path, mount: Path) -> int:
    """Return the host's memory, or the tightest limit on this process's cgroup and its parents."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # There is no file, or it says "max".
                limits.append(int((mount / root / folder / name).read_text()))
    return min(limits)


def host_budget(max_bytes: int | None, ranks: int, workers: int = 1) -> int:
    """Return how many bytes one loader may decode ahead."""
    neighbours = workers * int(os.environ.get("LOCAL_WORLD_SIZE") or min(ranks, RANKS_PER_HOST))
    share = memory_limit(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")) // 4 // neighbours
    return min(share, BYTES_PER_THREAD * int(pa.cpu_count()), max_bytes or share)
