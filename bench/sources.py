"""Check that a source's cost grows linearly, by loading it at one size and at ten times that.

Usage: python bench/sources.py [CASE...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import nock

Case = tuple[Any, dict[str, Any]]
NUMBERS = pa.array(range(8))
SHUFFLED = {"shuffle": True, "rows": 64}


def wide(columns: int, values: pa.Array = NUMBERS) -> pa.Table:
    return pa.table({f"c{i}": values for i in range(columns)})


def write_ipc(table: pa.Table, path: Path, rows: int | None = None) -> Path:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, rows)
    return path


def columns_one_null(folder: Path, size: int) -> Case:
    for part, last in enumerate([pa.nulls(8), NUMBERS]):
        pq.write_table(wide(size).append_column("last", last), folder / str(part))
    return folder, {}


def dictionary_columns(folder: Path, size: int) -> Case:
    return [wide(size, NUMBERS.cast(pa.string()).dictionary_encode())] * 2, {}


def chosen_ipc_columns(folder: Path, size: int) -> Case:
    table = wide(size)
    return write_ipc(table, folder / "data"), {"columns": table.column_names[::-2]}


def struct_fields(folder: Path, size: int) -> Case:
    pq.write_table(pa.table({"s": wide(size).to_struct_array()}), folder / "data")
    return folder, {"columns": [f"s.c{i}" for i in range(0, size, 2)]}


def files(folder: Path, size: int) -> Case:
    for part in range(size):
        (folder / f"k={part}").mkdir()
        pq.write_table(wide(2), folder / f"k={part}/data.parquet")
    return folder, {}


def filtered_files(folder: Path, size: int) -> Case:
    return files(folder, size)[0], {"filter": (ds.field("k") > 9) & (ds.field("c0") > 1)}


def row_groups(folder: Path, size: int) -> Case:
    pq.write_table(pa.concat_tables([wide(2)] * size), folder / "data", row_group_size=8)
    return folder, SHUFFLED


def filtered_row_groups(folder: Path, size: int) -> Case:
    return row_groups(folder, size)[0], {"filter": ds.field("c0") > 1, **SHUFFLED}


def filtered_dataset(folder: Path, size: int) -> Case:
    return ds.dataset(row_groups(folder, size)[0]).filter(ds.field("c0") > 1), SHUFFLED


def ipc_batches(folder: Path, size: int) -> Case:
    return write_ipc(pa.concat_tables([wide(2)] * size), folder / "data", 8), SHUFFLED


CASES: list[tuple[Callable[[Path, int], Case], int]] = [
    (columns_one_null, 500),
    (dictionary_columns, 1000),
    (chosen_ipc_columns, 3000),
    (struct_fields, 500),
    (files, 200),
    (filtered_files, 200),
    (row_groups, 300),
    (filtered_row_groups, 300),
    (filtered_dataset, 300),
    (ipc_batches, 1000),
]


def seconds(make: Callable[[Path, int], Case], size: int) -> float:
    """Return the least processor time of three loaders, each from its start to its last batch."""
    with tempfile.TemporaryDirectory() as folder:
        source, options = make(Path(folder), size)
        times = []
        for _ in range(3):
            start = time.process_time()
            sum(map(len, nock.load(source, "cpu", **options)))
            times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("| Case | Size | Seconds | At ten times the size | Ratio |\n|---|--:|--:|--:|--:|")
    for make, size in CASES:
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            small, large = seconds(make, size), seconds(make, 10 * size)
            row = [
                make.__name__,
                f"{size:,}",
                f"{small:.3f}",
                f"{large:.3f}",
                f"{large / small:.1f}",
            ]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
