"""Each test provokes an error that gives advice, and then follows that advice."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import nock
import nock.sim

from support.peer_process import Peer
from support.scripts import run

TABLE = pa.table({"a": [1, 2], "b": [3, 4]})


class Text(pa.ExtensionType):
    def __init__(self, storage):
        super().__init__(storage, "test.text")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls(storage)


def advises(words):
    return pytest.raises((nock.Error, TypeError), match=words)


def test_a_dataset_or_a_scanner_is_passed_as_a_reader():
    dataset = ds.dataset(TABLE)
    with advises(r"dataset, pass its \.scanner\(\)\.to_reader\(\)"):
        nock.batch(dataset)
    with advises(r"scanner its \.to_reader\(\)"):
        nock.batch(dataset.scanner())
    assert pa.table(nock.batch(dataset.scanner().to_reader())) == TABLE


def test_a_tensor_gets_a_name_and_a_list_becomes_an_array():
    with advises("pass a dict of tensors"):
        nock.batch(np.array([1, 2]))
    with advises(r"column 'b' must be .* pyarrow\.array"):
        nock.batch({"a": np.array([1, 2]), "b": [3, 4]})
    assert nock.batch({"a": np.array([1, 2]), "b": pa.array([3, 4])}).to_arrow().to_pydict() == (
        TABLE.to_pydict()
    )


@pytest.mark.parametrize(
    ("array", "words"),
    [(pa.array([[1]]), "not list<item: int64>"), (pa.array([{"a": 1}, None]), "null rows")],
)
def test_what_is_no_batch_is_imported_as_a_column(array, words):
    with advises(words + ".*; import it as a column"):
        nock.batch(array)
    assert nock.column(array).to_arrow() == array


def test_a_private_type_of_polars_is_cast():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"n": pl.Series([1], dtype=pl.Int128)})
    with advises(r"column 'n'.*cast the column first, to Int64 or Decimal\(38, 0\)"):
        nock.batch(frame)
    for kind in pl.Int64, pl.Decimal(38, 0):
        assert nock.batch(frame.cast(kind)).to_arrow().to_pydict() == {"n": [1]}


@pytest.mark.needs("device_memory")
def test_columns_are_moved_to_one_device(device):
    columns = {"a": nock.column(TABLE["a"], device), "b": nock.column(TABLE["b"])}
    with advises(f"'b' is on cpu, and 'a' is elsewhere, on {device}:0; move them to one device"):
        nock.batch(columns)
    moved = nock.batch({name: column.to(device) for name, column in columns.items()})
    assert pa.table(moved.to_arrow()) == TABLE


@pytest.mark.needs("device_memory")
def test_a_host_consumer_gets_a_copy_on_the_cpu(device):
    batch = nock.batch(TABLE, device)
    with advises(r'use the device interface, or copy the data with \.to\("cpu"\)'):
        pa.table(batch)
    assert pa.table(batch.to("cpu")) == TABLE
    assert len(batch.__arrow_c_device_array__()) == 2


def test_columns_of_one_name_are_chosen_by_position():
    batch = nock.batch(TABLE.rename_columns(["a", "a"]))
    with advises("several columns are called 'a'; choose by position"):
        batch["a"]
    assert batch[1].to_arrow().to_pylist() == [3, 4]


def test_a_schema_and_its_data_get_one_order():
    swapped = TABLE.select(["b", "a"])
    batch = nock.batch(TABLE)
    with advises("first select a batch's columns in its order"):
        batch.to(schema=swapped.schema)
    assert pa.table(batch.select(["b", "a"]).to(schema=swapped.schema)) == swapped
    nested = nock.batch({"s": TABLE.to_struct_array()})
    with advises("column 's' has 'b' in another position.*give it the order of the data"):
        nested.to(schema=pa.schema({"s": pa.struct(swapped.schema)}))
    assert nested.to(schema=pa.schema({"s": pa.struct(TABLE.schema)})).receipt.zero_copy


def test_an_extension_is_replaced_by_its_storage():
    words = Text(pa.string_view()).wrap_array(pa.array(["a"], pa.string_view()))
    batch = nock.batch({"words": pa.ListArray.from_arrays([0, 1], words)})
    with advises("storage of column 'words.item' .* has the storage type you want"):
        batch.to(schema="cudf")
    wanted = pa.table({"words": [["a"]]})
    assert pa.table(batch.to(schema=wanted.schema).to(schema="cudf")) == wanted


def test_codes_get_a_wider_type_or_fewer_rows():
    def codes(width):
        return pa.dictionary(width, pa.int64())

    chunks = [pa.array(range(first, first + 100)).dictionary_encode() for first in (0, 100)]
    table = pa.table({"c": pa.chunked_array(chunks).cast(codes(pa.int8()))})
    with advises("'c': its codes would reach 199, and dictionary<.*a wider type or fewer rows"):
        nock.batch(table, schema=table.schema)
    wide = nock.batch(table, schema=pa.schema({"c": codes(pa.int16())}))
    assert wide["c"].to_arrow().to_pylist() == list(range(200))
    assert len(nock.batch(table.slice(0, 100), schema=table.schema)) == 100


def test_taken_runs_get_a_wider_type_or_fewer_rows(device):
    runs = pa.RunEndEncodedArray.from_arrays(pa.array([1], pa.int16()), [7])
    column, rows = nock.column(runs, device), np.zeros(2**15, np.int8)
    with advises(
        "run_end_encoded<run_ends: int16, values: int64> holds at most 32767; use a wider"
    ):
        column.take(rows)
    wide = column.to(schema=pa.run_end_encoded(pa.int32(), pa.int64()))
    assert (len(wide.take(rows)), len(column.take(rows[1:]))) == (2**15, 2**15 - 1)


def test_ordered_dictionaries_are_unified_first():
    chunks = [
        pa.DictionaryArray.from_arrays([0, 1], list(order), ordered=True) for order in ("ab", "ba")
    ]
    table = pa.table({"c": pa.chunked_array(chunks)})
    with advises("column 'c'.*give them the same dictionary first"):
        nock.batch(table)
    assert nock.batch(table.unify_dictionaries())["c"].to_arrow().to_pylist() == list("abba")


def test_a_leases_tensors_are_deleted_first():
    batch = nock.batch(TABLE, copy=True)
    lease = batch.lease()
    written = np.from_dlpack(lease["a"])
    written[0] = 9
    with advises("delete them first"):
        lease.close()
    del written
    lease.close()
    assert batch["a"].to_arrow().to_pylist() == [9, 2]


def test_nulls_are_filled_for_numpys_integers():
    column = nock.batch({"n": pa.array([1, None])})["n"]
    with advises(r"column 'n' has nulls.*column\.to_arrow\(\)\.fill_null\(value\)"):
        np.asarray(column, np.int64)
    assert np.asarray(column.to_arrow().fill_null(0), np.int64).tolist() == [1, 0]


def test_one_of_a_preset_and_layouts_is_given():
    batch = nock.batch({"s": pa.array(["a"], pa.string_view())})
    with advises("give either a preset or the layouts"):
        batch.offer(nock.Accepts(views=False), schema="cudf")
    for offered in (
        batch.offer(nock.Accepts(views=False)),
        batch.offer(nock.Accepts(), schema="cudf"),
    ):
        assert offered["s"].type == pa.string()


def test_a_stream_is_named_by_its_object():
    stream = nock.sim.Stream()
    with advises("needs that stream to be named"):
        nock.batch(TABLE, "sim", release="stream")
    with advises("needs a stream object"):
        nock.batch(TABLE, "sim", stream=1000, release="stream")
    assert pa.table(nock.batch(TABLE, "sim", stream=stream, release="stream").to_arrow()) == TABLE


def test_a_wait_that_gave_up_is_retried():
    stream = nock.sim.Stream()
    pinned = nock.batch(TABLE, "sim_host")
    stream.stall()
    batch = pinned.to("sim", stream=stream)
    with advises("retrying may help"):
        batch.synchronize(timeout=0)
    stream.resume()
    batch.synchronize(timeout=60)
    assert pa.table(batch.to_arrow()) == TABLE


@pytest.mark.unchecked
@pytest.mark.needs("device_memory")
def test_memory_is_released_and_a_stream_is_kept_for_the_retry(device):
    table = pa.table({"n": np.zeros(3 * 2**20)})
    nock.trim()
    nock.set_pool_limits(device, cap=40 * 2**20)
    try:
        held = nock.batch(table, device)
        with advises(r"retry after releasing memory.*keep nock\.batch\(stream\) and call its"):
            nock.batch(table.to_reader(), device)
        kept = nock.batch(table.to_reader())
        del held
        assert pa.table(kept.to(device).to_arrow()) == table
    finally:
        nock.set_pool_limits(device)


@pytest.mark.needs("ipc")
def test_a_copy_outlives_the_owner_of_a_share(device):
    with Peer() as owner:
        descriptor = owner("s = nock.Share(nock.batch(t), d); s.descriptor", t=TABLE, d=device)
        batch = nock.open_shared(descriptor)
        copied = batch.to(copy=True)
        copied.synchronize()
        owner.kill()
    with advises(r"copy it first, as batch\.to\(copy=True\) does"):
        batch.to_arrow()
    assert pa.table(copied.to_arrow()) == TABLE


def test_a_process_that_cannot_see_the_device_gets_a_pickle():
    with (
        Peer(NOCK_SIM_VISIBLE_DEVICES="1") as peer,
        nock.Share(nock.batch(TABLE), "sim:0") as share,
    ):
        with advises(r"send its bytes instead, as pickle\.dumps\(batch\) gives them"):
            peer("nock.open_shared(d)", d=share.descriptor)
        sent = peer("import pickle; pickle.loads(p).to_arrow()", p=pickle.dumps(share.batch))
    assert pa.table(sent) == TABLE


def test_a_process_is_spawned_instead_of_forked():
    script = """
        import multiprocessing
        round_trip("sim")
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(1) as pool:
                try:
                    print(len(pool.apply(eval, ["__import__('nock').batch(t, 'sim').to_arrow()",
                                                {"t": pa.table({"n": [1, 2]})}])))
                except nock.DeviceUnavailable as error:
                    print(error)
    """
    forked, spawned = run(script).splitlines()
    assert "start processes with 'spawn' instead" in forked
    assert spawned == "2"


def test_errors_about_types_name_the_column_and_both_types():
    batch = nock.batch({"x": pa.array([[1.5]])})
    for call, words in [
        (lambda: batch.take(batch["x"]), "one dimension, not list<item: double>"),
        (lambda: batch["x"].encode(nock.Hash(2)), "column 'x' is list<item: double>, but only"),
        (lambda: nock.Vocabulary([1.5]), "strings or integers, not double"),
        (lambda: nock.Vocabulary({"a": "b"}), "must be integers, not string"),
        (lambda: nock.compare(batch, {"x": pa.array([1])}), "it is list<item: double>, but int64"),
        (
            lambda: batch.lease()["x"].__dlpack__(),
            "'x' cannot be written: it is list<item: double>",
        ),
    ]:
        with advises(words):
            call()
