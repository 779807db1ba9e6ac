"""Apache Parquet's test files, which come from several writers."""

import os
from pathlib import Path

import pyarrow as pa

from support.paths import ROOT

SHARED = ROOT.parent / "shared"
FOLDER = Path(os.environ.get("NOCK_PARQUET_FILES") or SHARED / "parquet-files")
FILES = sorted(FOLDER.glob("*.parquet"))


def comparable(table):
    """Return the columns, with floats as their bits, since a NaN equals nothing."""
    return [
        column.combine_chunks().view(f"int{column.type.bit_width}")
        if pa.types.is_floating(column.type)
        else column
        for column in table.columns
    ]
