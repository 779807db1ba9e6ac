"""The basics of batches and columns, their errors, and the type stub."""

import ast
import importlib.resources

import numpy as np
import pyarrow as pa
import pytest

import nock
from nock import _core

from support.c_structs import address_of
from support.consumer import assert_device_holds

TABLE = pa.table({"n": [1, 2, 3], "s": ["a", None, "c"]})


def test_data_stays_put_without_a_device():
    batch = nock.batch(TABLE)
    assert str(batch.device) == "cpu"
    assert (batch.receipt.zero_copy, batch.receipt.reason) == (True, None)
    assert address_of(batch["n"]) == TABLE["n"].chunk(0).buffers()[1].address


@pytest.mark.needs("device_memory")
def test_a_batch_describes_itself(device):
    batch = nock.batch(TABLE, device)
    assert batch.device == f"{device}:0" == nock.Device(device)
    assert (batch.num_rows, batch.column_names, batch.schema) == (3, ["n", "s"], TABLE.schema)
    assert batch.nbytes == 24 + 1 + 16 + 2
    assert repr(batch).startswith(f"<nock.Batch: 3 rows, 2 columns on {device}:0>\n")
    assert "bytes_to_device=256" in repr(batch.receipt)
    column = batch[-1]
    assert (column.name, column.type, len(column), column.null_count) == ("s", pa.string(), 3, 1)
    assert_device_holds(batch.select(["s"]).slice(1), TABLE.select(["s"]).slice(1))


def test_a_missing_column_is_a_key_or_index_error():
    batch = nock.batch(TABLE)
    assert "n" in batch
    assert "x" not in batch
    with pytest.raises(KeyError, match="no column called 'x'"):
        batch["x"]
    with pytest.raises(KeyError, match="no column called 'x'"):
        batch.select(["n", "x"])
    with pytest.raises(IndexError, match="no column -3"):
        batch[-3]


@pytest.mark.needs("device_memory")
def test_a_dict_of_arrays_is_a_batch(device):
    plain = {name: TABLE[name].chunk(0) for name in TABLE.column_names}
    mixed = {"n": pa.chunked_array([[1], [2, 3]]), "s": nock.column(TABLE["s"], device)}
    assert_device_holds(nock.batch(plain, device), TABLE)
    assert_device_holds(nock.batch(mixed, device), TABLE)
    assert nock.batch(mixed, device).receipt.bytes_to_device == 64
    with pytest.raises(ValueError, match="'b' has 1 rows, but 'a' has 2"):
        nock.batch({"a": pa.array([1, 2]), "b": pa.array([1])})


@pytest.mark.needs("device_memory")
def test_counters_follow_the_work(device):
    before = nock.stats()
    batch = nock.batch(TABLE, device)
    capsules = batch.__arrow_c_device_array__()
    during = nock.stats()
    assert during["bytes_to_device"] - before["bytes_to_device"] == 256
    assert during["live_bytes"] > before["live_bytes"]
    assert during["live_exports"] == before["live_exports"] + 2
    del batch, capsules
    assert nock.stats()["quarantined_bytes"] > 0
    nock.trim()
    assert nock.stats()["quarantined_bytes"] == 0


def test_auto_says_why_it_fell_back():
    batch = nock.batch(TABLE, "auto")
    if any(str(each).startswith("cuda") for each in nock.devices()):
        assert (str(batch.device), batch.receipt.reason) == ("cuda:0", "different_device")
    else:
        assert (str(batch.device), batch.receipt.reason) == ("cpu", "device_unavailable")
        assert "CUDA is unavailable" in batch.receipt.detail
        with pytest.raises(nock.DeviceUnavailable, match="CUDA is unavailable: "):
            nock.batch(TABLE, "cuda")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nock.batch([1, 2]), TypeError, "capsule method.*not list"),
        (lambda: nock.batch(pa.array([1])), nock.InvalidArray, "import it as a column"),
        (lambda: nock.batch(pa.array([{"a": 1}, None])), nock.InvalidArray, "null rows"),
        (
            lambda: nock.batch({"x": [1]}),
            TypeError,
            "column 'x' must be a tensor, or an Arrow array",
        ),
        (lambda: nock.batch({"a\0b": TABLE["n"]}), ValueError, "has a NUL"),
        (lambda: nock.batch(TABLE, "sim", stream=9, release="stream"), ValueError, "stream object"),
        (lambda: nock.batch(TABLE, "sim", stream=2, release="stream"), ValueError, "per-thread"),
        (lambda: nock.batch(TABLE, validate="all"), ValueError, "'structure' or 'full'"),
        (lambda: nock.batch(TABLE, schema="gpu"), ValueError, "only schema preset"),
        (lambda: nock.batch(TABLE, 0), TypeError, "a device must be a name"),
        (lambda: nock.batch(TABLE, []), ValueError, "list of devices is empty"),
        (lambda: nock.batch(TABLE, ["sim:5", "metal"]), nock.DeviceUnavailable, "sim:5.*metal"),
        (lambda: nock.batch(TABLE, "sim", stream="fast"), TypeError, "a stream must be"),
        (lambda: nock.batch(TABLE, "sim", stream=-4), ValueError, "not a stream handle"),
        (lambda: nock.batch(TABLE, "sim", release="stream"), ValueError, "to be named"),
        (lambda: nock.batch(TABLE, "sim", copy=False), nock.CopyRequired, "from cpu to sim:0"),
        (lambda: nock.batch(TABLE).synchronize(-1), ValueError, "timeout"),
        (lambda: pa.table(nock.batch(TABLE, "sim")), nock.CopyRequired, r'\.to\("cpu"\)'),
    ],
)
def test_a_mistake_gets_an_error_that_names_it(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.unchecked
@pytest.mark.needs("device_memory")
def test_out_of_memory_names_the_size_and_is_recoverable(device):
    asked = []
    nock.set_pool_limits(device, cap=2**20)
    nock.set_out_of_memory_hook(lambda where, size: asked.append((where, size)))
    try:
        held = nock.column(pa.array(np.zeros(2**16)), device)
        with pytest.raises(MemoryError, match="786432 bytes") as raised:
            nock.column(pa.array(np.zeros(3 * 2**15)), device)
        assert raised.value.retryable
        assert asked == [(held.device, 786432)]
        del held
        assert len(nock.column(pa.array(np.zeros(3 * 2**15)), device)) == 3 * 2**15
    finally:
        nock.set_pool_limits(device)
        nock.set_out_of_memory_hook(None)


def test_the_type_stub_lists_what_the_module_has():
    stub = ast.parse(importlib.resources.files("nock").joinpath("_core.pyi").read_text())
    declared = {node.name: node for node in stub.body if hasattr(node, "name")}

    def public(names):
        return {name for name in names if isinstance(name, str) and not name.startswith("_")}

    def members(node):
        inherited = {name for base in node.bases for name in members(declared[base.id])}
        return inherited | {getattr(member, "name", "_") for member in node.body}

    assert public(declared) == public(dir(_core))
    for name in public(declared):
        if isinstance(declared[name], ast.ClassDef):
            assert public(members(declared[name])) == public(dir(getattr(_core, name))), name
