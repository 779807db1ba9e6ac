"""Delta and Lance tables, written and changed by their own libraries."""

import re

import pyarrow.dataset as ds
import pytest

import nock

from support.loading import counting
from support.optional import library
from support.sources import assert_splits, whole


def advised(source, **modules):
    """Return the source that the error for this one tells the user to load."""
    with pytest.raises(nock.FileError, match="may be outdated") as caught:
        whole(source)
    return eval(re.search(r"; load (.*)", str(caught.value))[1], modules)


def test_a_delta_table_loads_without_its_deleted_rows(tmp_path):
    deltalake = library("deltalake")
    for first in (0, 10):
        deltalake.write_deltalake(tmp_path, counting(10, first), mode="append")
    table = deltalake.DeltaTable(tmp_path)
    table.delete("n < 5")
    files = sorted(tmp_path.glob("*.parquet"))
    found = ds.dataset(tmp_path)
    for source in (tmp_path, f"{tmp_path}/**/*.parquet", files, found, ds.dataset([found])):
        assert whole(advised(source, deltalake=deltalake)).sort_by("n").equals(counting(15, 5))
    assert whole(table.file_uris()).sort_by("n").equals(counting(15, 5))
    earlier = deltalake.DeltaTable(tmp_path, version=1).to_pyarrow_dataset()
    assert whole(earlier, filter=ds.field("n") < 12).sort_by("n").equals(counting(12))


def test_a_delta_tables_only_file_may_be_outdated_too(tmp_path):
    deltalake = library("deltalake")
    deltalake.write_deltalake(tmp_path, counting(5))
    deltalake.DeltaTable(tmp_path).delete()
    assert nock.load(advised(ds.dataset(tmp_path), deltalake=deltalake), "cpu").num_rows == 0


def test_a_lance_dataset_is_split_without_its_deleted_rows(tmp_path):
    lance = library("lance")
    lance.write_dataset(counting(900), tmp_path, max_rows_per_file=200).delete("n % 3 = 0")
    dataset = advised(tmp_path, lance=lance)
    kept = [n for n in range(900) if n % 3]
    assert_splits(dataset, kept)
    assert whole(dataset, filter=ds.field("n") < 5)["n"].to_pylist() == [1, 2, 4]
    assert whole(dataset.scanner(filter="n < 5"))["n"].to_pylist() == [1, 2, 4]
    narrowed = lance.dataset(tmp_path, default_scan_options={"filter": "n > 600"})
    assert whole(narrowed, shuffle=True).sort_by("n").equals(narrowed.to_table())
