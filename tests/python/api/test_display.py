"""Batches, loaders and receipts show themselves, without a wait, a copy or a user's markup."""

import xml.etree.ElementTree as ET

import pyarrow as pa
import pytest
from hypothesis import given, settings

import nock
import nock.sim

from support.random_tables import tables

TABLE = pa.table({"fare": [9.5, None, 3.0], "zone": ["a", "null", None], "stops": [[1], [], None]})
MARKUP = '<script>&amp;</td>"$x$\x1b[2J\x07\u202e'
ESCAPED = r'<script>&amp;</td>"$x$\x1b[2J\x07\u202e'


def cells(batch):
    """The table's text, as a strict parser reads it."""
    page = ET.fromstring(batch._repr_html_())
    return [[cell.text or "" for cell in row] for row in page.iter("tr")]


def test_a_batch_shows_its_names_and_types():
    assert repr(nock.batch(TABLE, "sim")).splitlines() == [
        "<nock.Batch: 3 rows, 3 columns on sim:0>",
        *(f"  {field.name:5}  {field.type}" for field in TABLE.schema),
    ]


def test_a_notebook_gets_the_first_values_on_the_cpu():
    assert cells(nock.batch(TABLE)) == [
        ["Column", "Type", "Row 0", "Row 1", "Row 2"],
        ["fare", "double", "9.5", "null", "3"],
        ["zone", "string", "'a'", "'null'", "null"],
        ["stops", str(TABLE["stops"].type), "[1]", "[]", "null"],
    ]


def test_showing_a_batch_neither_waits_nor_copies():
    pinned = nock.batch(TABLE, "sim_host")
    stream = nock.sim.Stream()
    stream.stall()
    try:
        batch = pinned.to("sim", stream=stream).slice(1)
        before = nock.stats()
        shown = [repr(batch), repr(batch["zone"]), str(batch.receipt), batch._repr_html_()]
        assert (nock.stats(), stream.done()) == (before, False)
    finally:
        stream.resume()
    assert "The values stay on sim:0" in shown[-1]


def test_a_leased_batch_and_a_lost_device_still_show():
    batch = nock.batch(TABLE, "sim")
    with batch.lease() as lease:
        assert repr(batch).splitlines()[:2] == [
            "<nock.Batch: 3 rows, 3 columns on sim:0, leased>",
            "  fare",
        ]
        assert cells(batch)[1] == ["fare", ""]
        assert repr(lease) == "<nock.Lease: open, on sim:0>"
    batch.synchronize()
    nock.sim.lose()
    try:
        assert cells(batch)[1] == ["fare", "double"]
    finally:
        nock.sim.repair()


def test_users_text_stays_text():
    nested = pa.array([{MARKUP: 1}])
    batch = nock.batch(pa.table({MARKUP[:20]: ["<b>\x1b"], "nested": nested}))
    page = ET.fromstring(batch._repr_html_())
    assert [list(cell) for row in page.iter("tr") for cell in row] == [[]] * 9
    assert cells(batch)[1] == [r'<script>&amp;</td>"$', "string", r"'<b>\x1b'"]
    assert cells(batch)[2][1] == f"struct<{ESCAPED}: int64>"
    loader = nock.load(MARKUP, "cpu", columns=[MARKUP])
    for text in (repr(batch), repr(batch["nested"]), repr(loader)):
        assert ESCAPED in text
        assert text.replace("\n", "").isprintable()


def test_a_large_batch_gets_a_small_table():
    batch = nock.batch(pa.table({f"{n}" + "x" * 999: ["y" * 9999] * 9 for n in range(100)}))
    shown = cells(batch)
    assert (len(shown), len(shown[1]), max(map(len, shown[1]))) == (31, 7, 36)
    assert repr(batch).endswith("... and 70 more columns")


def test_bad_offsets_are_reported_and_not_followed():
    offsets = bytearray(pa.array([0, 1, 2], pa.int32()).buffers()[1])
    texts = pa.Array.from_buffers(pa.string(), 2, [None, *map(pa.py_buffer, [offsets, b"ab"])])
    batch = nock.batch({"text": texts})
    offsets[4:8] = (2**30).to_bytes(4, "little")
    assert cells(batch)[1][2].startswith("Not shown: ")


@settings(max_examples=40)
@given(table=tables())
def test_every_type_has_its_values_shown(table):
    shown = cells(nock.batch(table))
    assert [len(row) for row in shown] == [2 + min(len(table), 5)] * (1 + table.num_columns)
    assert not any(text.startswith("Not shown") for row in shown for text in row)


def test_a_receipt_reads_as_a_sentence_and_its_reasons():
    assert str(nock.batch(TABLE).receipt) == "Nothing was copied.\n  route  share"
    receipt = nock.batch({"n": pa.array(range(1000), pa.int64())}, "sim").receipt
    assert str(receipt).splitlines() == [
        "Copied 8.0 kB to the device.",
        "  route   upload",
        "  reason  different_device",
        f"  detail  {receipt.detail}",
    ]
    assert repr(receipt) == (
        "Receipt(zero_copy=False, route='upload', reason='different_device', bytes_to_device=8000)"
    )
    assert str(nock.batch(TABLE).dry_run(nock.Accepts("sim"))).startswith("This takes a copy.")


def test_a_long_reason_is_wrapped_and_kept_whole():
    receipt = nock.batch(TABLE, ["sim:5", "sim:6", "sim:7", "cpu"]).receipt
    assert len(receipt.detail) > 100 >= max(map(len, str(receipt).splitlines()))
    assert receipt.detail in " ".join(str(receipt).split())


def test_a_loader_shows_its_arguments_and_reads_nothing():
    choices = {"columns": ["fare", "zone"], "categories": {"zone": ["a"]}, "remainder": "drop"}
    loader = nock.load("missing/", "sim", rows=4096, shuffle=True, seed=7, shard=(1, 4), **choices)
    loader.set_epoch(2)
    assert repr(loader.map(len)).splitlines() == [
        "<nock.Loader: epoch 2>",
        "  source   missing/",
        "  device   sim",
        "  batches  4,096 rows each",
        "  columns  fare, zone",
        "  codes    zone",
        "  shuffle  seed 7",
        "  shard    rank 1 of 4",
        "  with     remainder='drop', 1 mapped function",
    ]
    loader.close()
    assert repr(loader).startswith("<nock.Loader: closed>")
    stream = iter([TABLE])
    assert "source   list_iterator" in repr(nock.load(stream, "cpu"))
    assert next(stream) is TABLE


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("s3://key:se/cr@et@bucket/a", "s3://...@bucket/a"),
        ("s3://token@bucket/a", "s3://...@bucket/a"),
        ("s3://bucket/a?token=se@cret", "s3://bucket/a?..."),
        ("s3://bucket/name@main/a", "s3://bucket/name@main/a"),
    ],
)
def test_a_loader_keeps_the_secrets_in_a_uri(uri, shown):
    assert repr(nock.load(uri, "cpu")).splitlines()[1] == f"  source   {shown}"


def test_a_table_shows_whole_timestamps():
    times = pa.array([1, 2], pa.timestamp("us", "UTC"))
    assert "00:00:00.000002" in nock.batch({"t": times})._repr_html_()


def test_a_share_shows_its_batch():
    with nock.Share(nock.batch({"n": pa.array([1, 2])}, "sim")) as share:
        assert repr(share) == "<nock.Share: 2 rows on sim:0>"
    assert repr(share) == "<nock.Share: closed>"


def test_what_a_consumer_accepts_prints_as_the_call_that_makes_it():
    assert repr(nock.Accepts("sim", views=False)) == "nock.Accepts(devices=['sim'], views=False)"
