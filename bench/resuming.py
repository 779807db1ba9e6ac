"""Time the first batch of a pass that resumes at 90% of an epoch, beside reading two windows.

Usage: python bench/resuming.py [DEVICE]
"""

import functools
import itertools
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import shapes

import nock

FILES = 32
ROWS = 65_536
WINDOW = 2**20


def read(load: Callable[[], nock.Loader], batches: int, state: Any = None) -> Any:
    """Read some batches with a new loader, and return its state after them."""
    with load() as loader:
        if state:
            loader.load_state_dict(state)
        for batch in itertools.islice(loader, batches):
            batch.synchronize()
        return loader.state_dict()


def seconds(*arguments: Any) -> float:
    return min(timeit.repeat(lambda: read(*arguments), number=1, repeat=3))


def main() -> None:
    device = sys.argv[1] if sys.argv[1:] else "auto"
    clicks = pa.table(shapes.clicks())
    print("| Rows in a row group | Two windows | Resuming |\n|--:|--:|--:|")
    for group_rows in (16_384, 131_072, len(clicks)):
        with tempfile.TemporaryDirectory() as folder:
            first, *others = (Path(folder, f"{part}.parquet") for part in range(FILES))
            pq.write_table(clicks, first, row_group_size=group_rows)
            for other in others:
                other.hardlink_to(first)
            load = functools.partial(nock.load, folder, device, rows=ROWS, shuffle=WINDOW)
            state = read(load, len(load()) * 9 // 10)
            times = seconds(load, 2 * WINDOW // ROWS), seconds(load, 1, state)
        print(f"| {group_rows:,} | {times[0]:.2f} | {times[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
