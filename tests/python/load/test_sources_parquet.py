"""Apache Parquet's test files, which come from several writers."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock

from support.loading import tables_of
from support.parquet_files import FILES, FOLDER, SHARED, comparable


@pytest.fixture(params=FILES or [None], ids=lambda path: path.stem if path else "missing")
def path(request):
    """One of the files. They are required if ../shared exists or NOCK_PARQUET_FILES is set."""
    if request.param is None:
        is_required = SHARED.is_dir() or os.environ.get("NOCK_PARQUET_FILES")
        reason = f"no Parquet test files in {FOLDER}; set NOCK_PARQUET_FILES to their folder"
        (pytest.fail if is_required else pytest.skip)(reason)
    return request.param


@pytest.mark.parametrize("options", [{}, {"rows": 1000}], ids=["whole", "batched"])
def test_a_file_loads_as_pyarrow_reads_it(path, device, options):
    loader = nock.load(path, device, **options)
    if "corrupt" in path.name:
        with pytest.raises(nock.FileError, match="CRC"):
            list(loader)
        return
    expected = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    loaded = pa.concat_tables(tables_of(loader) or [loader.schema.empty_table()])
    assert loaded.schema == expected.schema
    assert comparable(loaded) == comparable(expected)
