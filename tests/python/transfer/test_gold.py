"""Apache Arrow's integration files, which cover every layout."""

import os
from pathlib import Path

import pyarrow as pa
import pytest

import nock

from support.consumer import assert_device_holds
from support.paths import ROOT

SHARED = ROOT.parent / "shared"
FOLDER = Path(os.environ.get("NOCK_ARROW_GOLD") or SHARED / "arrow-gold")
FILES = sorted(FOLDER.glob("*.stream"))


@pytest.fixture(params=FILES or [None], ids=lambda path: path.stem if path else "missing")
def path(request):
    """One of the files. They are required if ../shared exists or NOCK_ARROW_GOLD is set."""
    if request.param is None:
        is_required = SHARED.is_dir() or os.environ.get("NOCK_ARROW_GOLD")
        reason = f"no Arrow integration files in {FOLDER}; set NOCK_ARROW_GOLD to their folder"
        (pytest.fail if is_required else pytest.skip)(reason)
    return request.param


def assert_returns(batch, expected):
    assert_device_holds(batch, expected)
    on_cpu = batch.to("cpu")
    back = pa.table(on_cpu)
    # PyArrow rejects an imported empty array of views that has an offset, even one of its own.
    # Only a copy removes the offset.
    if len(back) or not on_cpu.receipt.zero_copy:
        back.validate(full=True)
    assert back.equals(expected, check_metadata=True)


def test_a_file_returns_whole(device, path):
    batch = nock.batch(pa.ipc.open_stream(path), device)
    expected = pa.ipc.open_stream(path).read_all()
    assert_returns(batch, expected)
    assert_returns(batch.to(device, copy=True), expected)


def test_a_file_returns_sliced(device, path):
    table = pa.ipc.open_stream(path).read_all()
    whole = nock.batch(table, device)
    rows = len(table)
    for offset, length in {(0, rows // 2), (min(rows, 1), 3), (rows // 3, rows), (rows, 0)}:
        expected = table.slice(offset, length)
        assert_returns(nock.batch(expected, device), expected)
        assert_returns(whole.slice(offset, length), expected)
        assert_returns(whole.slice(offset, length).to(device, copy=True), expected)
