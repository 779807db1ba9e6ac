"""Batches between real processes, some of which are killed."""

import errno
import gc
import multiprocessing
import os
import pickle
import struct
import threading
from functools import partial
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pytest

import nock
import nock.sim
from nock._check.layouts import samples

from support.consumer import assert_device_holds, assert_same
from support.peer_process import Peer

TABLE = pa.table({"n": [1, None, 3], "s": ["a", "bc", None]}, metadata={"from": "test"})
READ = "pa.table(b.to('cpu'))"
# These are the offsets of some fields in a descriptor.
VERSION, HOST, NAMESPACE, LOCK_FILE = 8, 16, 56, 64


@pytest.fixture(scope="module")
def _peer():
    with Peer() as peer:
        yield peer


@pytest.fixture
def peer(_peer):
    yield _peer
    _peer("b = other = share = None; nock.trim()")


def held():
    gc.collect()
    nock.trim()
    return nock.stats()["reserved_bytes"]


def altered(descriptor, at):
    return descriptor[:at] + bytes([descriptor[at] ^ 1]) + descriptor[at + 1 :]


@pytest.mark.needs("ipc")
def test_every_layout_crosses_without_a_copy(device, peer):
    whole = pa.table(samples(), metadata={"key": "value"})
    for table in (whole, whole.slice(3, 9), whole.slice(0, 0)):
        descriptor = peer(
            "share = nock.Share(nock.batch(t), d); share.descriptor", t=table, d=device
        )
        assert len(descriptor) == 240
        before = nock.stats()
        batch = nock.open_shared(descriptor)
        assert (batch.device, batch.receipt.zero_copy) == (f"{device}:0", True)
        assert nock.stats()["live_bytes"] == before["live_bytes"]
        assert_device_holds(batch, table)
        assert_same(pa.table(batch.to("cpu", validate="full")), table)
        del batch
        nock.trim()


def test_a_batch_without_columns_keeps_its_length(device, peer):
    empty = nock.batch(TABLE, device).select([])
    assert peer("len(b)", b=empty) == len(pickle.loads(pickle.dumps(empty))) == 3


@pytest.mark.needs("ipc")
def test_multiprocessing_shares_a_batch_that_the_sender_has_dropped(device, peer):
    before = held()
    peer("None", b=nock.batch(TABLE, device))
    assert peer("b.receipt.zero_copy, str(b.device)") == (True, f"{device}:0")
    assert held() > before
    assert_same(peer(READ), TABLE)
    assert_device_holds(peer("b.slice(1)"), TABLE.slice(1))
    peer("b = None; nock.trim()")
    assert held() == before


@pytest.mark.needs("ipc")
def test_the_owner_keeps_the_memory_until_each_importer_has_released_it_or_died(device, peer):
    before = held()
    with Peer() as doomed, nock.Share(nock.batch(TABLE, device)) as share:
        descriptor = share.descriptor
        assert share.receipt.reason == "pooled"
        peer("b = nock.open_shared(d); other = nock.open_shared(d); None", d=descriptor)
        doomed("b = nock.open_shared(d); None", d=descriptor)
        share.close()
        peer("other = None; nock.trim()")
        doomed.kill()
    assert held() > before
    with pytest.raises(nock.ProducerError, match="stale"):
        peer("nock.open_shared(d)", d=descriptor)
    assert_same(peer(READ), TABLE)
    peer("b = None; nock.trim()")
    assert held() == before


@pytest.mark.needs("ipc")
def test_an_importer_whose_owner_was_killed_gets_an_error(device):
    with Peer() as owner:
        descriptor = owner("s = nock.Share(nock.batch(t), d); s.descriptor", t=TABLE, d=device)
        batch = nock.open_shared(descriptor)
        owner.kill()
    for use in (batch.synchronize, batch["n"].__arrow_c_device_array__, partial(batch.to, "cpu")):
        with pytest.raises(nock.ProducerError, match="which shared the batch, has ended") as raised:
            use()
        assert raised.value.vendor_code == errno.EOWNERDEAD
    with pytest.raises(nock.ProducerError, match="stale"):
        nock.open_shared(descriptor)
    del batch, raised, use
    assert_device_holds(nock.batch(TABLE, device), TABLE)


def stalled_share(owner, device):
    """The descriptor of a share whose copy is stuck until the owner calls `stall.resume()`."""
    return owner(
        "from support import stalls; b = nock.batch(t, d); "
        "other = nock.Share(b); other.batch.synchronize(); "
        "stall = stalls.SimStall() if d == 'sim' else stalls.CudaFlagStall(); "
        "share = nock.Share(b, stream=stall.stream); share.descriptor",
        t=TABLE,
        d=device,
    )


@pytest.mark.needs("ipc")
def test_the_importer_waits_for_the_owners_event(device, peer):
    descriptor = stalled_share(peer, device)
    try:
        with pytest.raises(nock.Timeout, match="owner of a share"):
            nock.open_shared(descriptor, timeout=0.05)
    finally:
        peer("stall.resume()")
    assert_device_holds(nock.open_shared(descriptor), TABLE)


@pytest.mark.needs("ipc")
def test_an_owner_that_dies_before_its_event_causes_no_hang(device):
    with Peer() as owner:
        descriptor = stalled_share(owner, device)
        killer = threading.Timer(0.2, owner.kill)
        killer.start()
        with pytest.raises(nock.ProducerError, match="has ended"):
            nock.open_shared(descriptor, timeout=30)
        killer.join()


def test_a_forked_child_neither_ends_a_share_nor_stands_in_for_its_owner():
    with Peer() as owner:
        descriptor = owner("s = nock.Share(nock.batch(t), 'sim'); s.descriptor", t=TABLE)
        child = owner(
            "import time; child = os.fork(); child or (s.close(), time.sleep(60), os._exit(0)); "
            "time.sleep(0.1); child"
        )
        try:
            batch = nock.open_shared(descriptor)
            assert_device_holds(batch, TABLE)
            os.kill(owner.process.pid, 9)
            os.waitid(os.P_PID, owner.process.pid, os.WEXITED | os.WNOWAIT)
            with pytest.raises(nock.ProducerError, match="has ended"):
                batch.synchronize()
        finally:
            os.kill(child, 9)


@pytest.mark.needs("ipc")
def test_no_changed_byte_of_a_descriptor_gets_through(device, peer):
    descriptor = peer("share = nock.Share(nock.batch(t), d); share.descriptor", t=TABLE, d=device)
    # Not the process id, which would then name somebody else's process.
    for at in set(range(len(descriptor))) - set(range(LOCK_FILE, LOCK_FILE + 4)):
        with pytest.raises(nock.Error):
            nock.open_shared(altered(descriptor, at))
    for bad, error, words in [
        (b"", nock.InvalidArgument, "not the descriptor"),
        (descriptor[:100], nock.InvalidArgument, "240 bytes, but this one has 100"),
        (descriptor + b"!", nock.InvalidArgument, "has 241"),
        (altered(descriptor, VERSION + 1), nock.Unsupported, "version 257"),
        (altered(descriptor, HOST), nock.DeviceUnavailable, "another host"),
        (altered(descriptor, NAMESPACE), nock.DeviceUnavailable, "another container"),
        (altered(descriptor, 239), nock.InvalidArgument, "differs from the one that its owner"),
    ]:
        with pytest.raises(error, match=words):
            nock.open_shared(bad)
    assert_device_holds(nock.open_shared(bytearray(descriptor)), TABLE)


@pytest.mark.needs("ipc")
def test_a_descriptor_cannot_make_nock_open_another_file(device, peer, tmp_path):
    descriptor = peer("share = nock.Share(nock.batch(t), d); share.descriptor", t=TABLE, d=device)
    (tmp_path / "own").write_bytes(b"\0" + descriptor)
    address = peer("other = open(path, 'rb'); os.getpid(), other.fileno()", path=tmp_path / "own")
    with pytest.raises(nock.ProducerError, match="stale"):
        nock.open_shared(
            descriptor[:LOCK_FILE] + struct.pack("ii", *address) + descriptor[LOCK_FILE + 8 :]
        )
    assert (tmp_path / "own").read_bytes()[0] == 0


def test_a_device_is_found_under_its_index_in_the_importer():
    with (
        Peer(NOCK_SIM_VISIBLE_DEVICES="1") as narrow,
        nock.Share(nock.batch(TABLE), "sim:1") as seen,
        nock.Share(nock.batch(TABLE), "sim:0") as hidden,
    ):
        assert narrow("b = nock.open_shared(d); str(b.device)", d=seen.descriptor) == "sim:0"
        assert_same(narrow(READ), TABLE)
        assert narrow("b").device == "sim:1"
        with pytest.raises(nock.DeviceUnavailable, match="this process does not see"):
            narrow("nock.open_shared(d)", d=hidden.descriptor)


@pytest.mark.gpu
def test_cuda_visible_devices_decides_what_an_importer_can_open():
    with Peer(CUDA_VISIBLE_DEVICES="") as blind, nock.Share(nock.batch(TABLE), "cuda") as share:
        with pytest.raises(nock.DeviceUnavailable, match="CUDA is unavailable"):
            blind("nock.open_shared(d)", d=share.descriptor)
        pickled = pickle.dumps(share.batch)
        assert blind("import pickle; str(pickle.loads(d).device)", d=pickled) == "cpu"


@pytest.mark.lacks("ipc")
def test_memory_that_cannot_be_shared_crosses_as_a_copy_that_says_why(device, peer):
    batch = nock.batch(TABLE, device)
    why = f"memory on {batch.device} cannot be shared with another process"
    assert peer("b.receipt.reason, b.receipt.detail", b=batch) == ("serialized", why)
    assert peer("str(b.device)") == batch.device
    assert_same(peer(READ), TABLE)
    share = nock.Share(batch)
    assert (share.receipt.detail, share.receipt.bytes_on_host) == (why, len(share.descriptor))
    with pytest.raises(nock.CopyRequired, match=why):
        nock.Share(batch, copy=False)


def test_a_pickle_is_a_copy_that_says_so(device):
    table = pa.table(samples(), metadata={"key": "value"}).slice(2)
    batch = nock.batch(table, device)
    back = pickle.loads(pickle.dumps(batch))
    assert back.device == batch.device
    assert (back.receipt.zero_copy, back.receipt.reason) == (False, "serialized")
    assert back.receipt.detail == "it was pickled"
    assert_same(pa.table(back.to("cpu")), table)
    column = pickle.loads(pickle.dumps(batch[0]))
    assert (column.name, column.receipt.reason) == (table.column_names[0], "serialized")
    assert pa.array(column.to("cpu")).to_pylist() == table[0].to_pylist()


def test_a_pickle_of_version_1_opens_even_without_its_device():
    back = pickle.loads(Path(__file__).with_name("version_1.pickle").read_bytes())
    assert_same(pa.table(back["batch"].to("cpu")), TABLE)
    assert pa.array(back["column"].to("cpu")).to_pylist() == [1, None, 3]
    assert back["batch"].device == "sim:1"
    with Peer(NOCK_SIM_VISIBLE_DEVICES="0") as narrow:
        code = "import pickle; b = pickle.loads(d); str(b.device), b.receipt.detail"
        device, detail = narrow(code, d=pickle.dumps(back["batch"]))
    assert device == "sim:0"
    assert "sim:1 does not exist" in detail


def test_a_damaged_copy_is_refused_or_valid():
    serialized = nock.Share(nock.batch(TABLE)).descriptor
    for size in range(len(serialized)):
        with pytest.raises(nock.InvalidArgument):
            nock.open_shared(serialized[:size])
    for at in range(len(serialized)):
        try:
            batch = nock.open_shared(altered(serialized, at))
        except nock.Error:
            continue
        pa.table(batch.to("cpu")).validate(full=True)


def total(batch):
    return pa.table(batch.to("cpu"))["n"].to_pylist()


def test_a_pool_of_workers_takes_batches():
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        batches = [nock.batch(TABLE, "sim").slice(first) for first in range(3)]
        assert pool.map(total, batches) == [[1, None, 3], [None, 3], [3]]


def test_a_batch_that_cannot_be_opened_fails_its_task_and_does_not_hang_the_pool():
    narrow = mock.patch.dict(os.environ, NOCK_SIM_VISIBLE_DEVICES="0")
    with narrow, multiprocessing.get_context("spawn").Pool(1) as pool:
        with pytest.raises(nock.DeviceUnavailable, match="does not see"):
            pool.apply_async(total, [nock.batch(TABLE, "sim:1")]).get(30)
        assert pool.apply_async(total, [nock.batch(TABLE, "sim")]).get(30) == [1, None, 3]


def test_a_message_that_is_never_received_is_kept_until_it_is_withdrawn():
    before = held(), nock.stats()["live_shares"]
    messages = [ForkingPickler.dumps(nock.batch(TABLE, "sim")) for _ in range(10)]
    assert held() > before[0]
    assert nock.stats()["live_shares"] == before[1] + 10
    nock.withdraw_unopened_shares()
    assert (held(), nock.stats()["live_shares"]) == before
    late = pickle.loads(messages[0])
    for use in (len, nock.batch, pa.table, lambda it: it.device, lambda it: it["n"]):
        with pytest.raises(nock.ProducerError, match="stale"):
            use(late)


def test_a_forked_child_unpickles_to_the_cpu_and_says_why(peer):
    code = (
        "import pickle; d = pickle.dumps(nock.batch(t, 'sim')); child = os.fork(); "
        "child or os._exit(int('spawn' not in pickle.loads(d).receipt.detail)); "
        "os.waitpid(child, 0)[1]"
    )
    assert peer(code, t=TABLE) == 0


def test_what_could_not_be_unpickled_is_not_pickled():
    latin = pa.array([b"\xff"]).view(pa.string())
    with pytest.raises(nock.InvalidArray, match="UTF-8"):
        pickle.dumps(nock.batch({"s": latin}))
    twice = pa.DictionaryArray.from_arrays([0], pa.array(["a"]).dictionary_encode())
    with pytest.raises(nock.Unsupported, match="cannot carry"):
        pickle.dumps(nock.batch({"d": twice}))


def test_misuse_is_named():
    share = nock.Share(nock.batch(TABLE), "sim")
    with pytest.raises(TypeError, match="send its descriptor"):
        pickle.dumps(share)
    share.close()
    with pytest.raises(nock.InvalidArgument, match="closed"):
        nock.open_shared(share.descriptor)
    with pytest.raises(TypeError, match="not Table"):
        nock.Share(TABLE)
