"""cuDF's objects come in with their values and names, and in place unless they are slices."""

import decimal

import pyarrow as pa
import pytest
from cudf_types import COLUMNS, CUTS, values

import nock

from support.stalls import spin_gpu

plc = pytest.importorskip("pylibcudf")
cudf = pytest.importorskip("cudf")
pytestmark = pytest.mark.gpu


def in_cudf(array, start=0, stop=None):
    table = plc.Table.from_arrow(pa.table({"c": array}))
    if pa.types.is_dictionary(array.type):
        table = plc.Table.from_arrow(nock.batch({"c": array}, "cuda", schema="cudf"))
    return plc.copying.slice(table, [start, len(array) if stop is None else stop])[0]


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("name", COLUMNS)
def test_a_table_and_a_column_of_each_type(name, cut):
    (start, stop), expected = CUTS[cut], COLUMNS[name][slice(*CUTS[cut])]
    table = in_cudf(COLUMNS[name], start, stop)
    batch, column = nock.batch(table, validate="full"), nock.column(table.columns()[0])
    assert batch.column_names == ["0"]
    assert values(batch.to_arrow()[0]) == values(column.to_arrow()) == values(expected)
    for receipt in (batch.receipt, column.receipt):
        assert receipt.bytes_to_device == 0
        assert cut == "empty" or receipt.zero_copy == (cut != "sliced")
        assert receipt.zero_copy or "cuDF exports a slice wrongly" in receipt.detail


@pytest.mark.parametrize("cut", ["whole", "sliced"])
@pytest.mark.parametrize("name", sorted(COLUMNS.keys() - {"date32"}))
def test_a_frame_and_a_series_of_each_type(name, cut):
    frame = cudf.DataFrame.from_arrow(pa.table({name: COLUMNS[name]})).iloc[slice(*CUTS[cut])]
    expected = COLUMNS[name][slice(*CUTS[cut])].to_pylist()
    assert nock.batch(frame, validate="full").to_arrow().to_pydict() == {name: expected}
    column = nock.column(frame[name])
    assert (column.name, column.to_arrow().to_pylist()) == (name, expected)


def test_a_frame_comes_in_place_with_its_names():
    frame = cudf.DataFrame({"a": [1, None, 3], "b": ["x", None, "z"], 7: [0.5, 1.5, 2.5]})
    frame["kind"] = frame["b"].astype("category")
    with nock.audit() as seen:
        batch = nock.batch(frame, "cuda", copy=False)
    assert seen.bytes_to_device == seen.bytes_on_device == 0
    assert seen.bytes_to_host <= 64
    assert batch.column_names == ["a", "b", "7", "kind"]
    assert batch["7"].__cuda_array_interface__["data"][0] == frame[7].to_pylibcudf()[0].data().ptr


def test_time_zones_precisions_and_ordered_categories_are_kept():
    table = pa.table(
        {
            "when": pa.array([1, None], pa.timestamp("ms", "Europe/Paris")),
            "price": pa.array([decimal.Decimal("1.5"), None], pa.decimal128(20, 1)),
            "size": pa.DictionaryArray.from_arrays([1, None], ["S", "M"], ordered=True),
        }
    )
    found = nock.batch(cudf.DataFrame.from_arrow(table)).to_arrow()
    assert found.to_pydict() == table.to_pydict()
    assert found.schema.types[:2] == table.schema.types[:2]
    assert found["size"].type.ordered


def test_an_index_is_there_by_name_but_is_no_feature():
    frame = cudf.DataFrame({"id": [5, 6, 7], "x": [1.0, 2.0, 3.0], "y": [4, 5, 6]})
    for given in (frame[frame["x"] > 1], frame.set_index("id"), frame.set_index(["id", "y"])):
        batch = nock.batch(given)
        assert batch.to_arrow().to_pydict() == given.to_arrow().to_pydict()
        assert batch.to_matrix().shape == given.shape


def test_an_index_leaves_a_column_its_name():
    batch = nock.batch(cudf.DataFrame({"id": [5, 6], "x": [1, 2]}).set_index("id", drop=False))
    assert batch.column_names == ["id", "x", "__index_level_0__"]
    assert batch.to_matrix().shape == (2, 2)


def test_categories_without_rows_keep_their_type():
    frame = cudf.DataFrame({"c": ["a", "b"]}).astype("category")
    assert nock.column(frame[frame["c"] != frame["c"]]["c"]).type == pa.string()


def test_a_subclass_is_cudfs_but_a_view_of_memory_is_a_tensor():
    class Mine(plc.Table):
        pass

    table = in_cudf(COLUMNS["string"], 13)
    assert nock.batch(Mine(table.columns())).to_arrow()[0] == COLUMNS["string"][13:]
    assert len(nock.column(in_cudf(COLUMNS["int8"]).columns()[0].data())) >= 600


def test_a_series_gives_categories():
    source = pa.table({"c": ["b", "a"]})
    (batch,) = nock.load(source, "cuda", categories={"c": cudf.Series(["a", "b"])})
    assert batch.to_arrow()["c"].indices.to_pylist() == [1, 0]


def test_a_readers_result_has_its_names(tmp_path):
    import pyarrow.parquet as pq

    table = pa.table({name: COLUMNS[name] for name in ("int8", "list_of_struct")})
    pq.write_table(table, tmp_path / "a.parquet")
    options = plc.io.parquet.ParquetReaderOptions.builder(
        plc.io.SourceInfo([tmp_path / "a.parquet"])
    ).build()
    found = nock.batch(plc.io.parquet.read_parquet(options)).to_arrow()
    assert found.to_pydict() == table.to_pydict()


def test_a_schema_names_a_table():
    schema = pa.schema({"n": pa.int8()})
    assert nock.batch(in_cudf(COLUMNS["int8"], 5), schema=schema).schema == schema


def test_a_slice_is_not_copied_where_that_is_ruled_out():
    with pytest.raises(nock.CopyRequired, match="column '0'") as raised:
        nock.batch(in_cudf(COLUMNS["string"], 13), copy=False)
    assert raised.value.reason == "misaligned"


def test_a_later_write_to_the_frame_does_not_reach_the_batch():
    frame = cudf.DataFrame({"x": [1, 2, 3]})
    batch = nock.batch(frame)
    frame.iloc[0:2, 0] = 9
    assert batch.to_arrow().to_pydict() == {"x": [1, 2, 3]}


def test_frames_and_series_go_into_dicts_take_and_load():
    frame = cudf.DataFrame({"n": range(100), "s": list(map(str, range(100)))})
    batch = nock.batch({"s": frame["s"][3:], "n": frame["n"][3:]})
    assert "slice" in batch.receipt.detail
    assert batch.take(cudf.Series([2, 0])).to_arrow().to_pydict() == {"s": ["5", "3"], "n": [5, 3]}
    for source in (frame, [frame[:40], frame[40:]], iter([frame]), {"s": frame["s"]}):
        batches = list(nock.load(source, "cuda", rows=32, shuffle=True))
        assert sorted(int(s) for b in batches for s in b["s"].to_arrow().to_pylist()) == [
            *range(100)
        ]
        assert sum(each.receipt.bytes_to_device for each in batches) == 0


@pytest.mark.parametrize("start", [0, 13])
@pytest.mark.parametrize("is_default", [True, False])
def test_a_late_write_on_cudfs_stream_or_a_named_one_is_seen(is_default, start):
    import torch

    stream = torch.cuda.default_stream() if is_default else torch.cuda.Stream()
    numbers = torch.zeros(1000, dtype=torch.int64, device="cuda")
    column = plc.copying.slice(plc.Column.from_cuda_array_interface(numbers), [start, 1000])[0]
    numbers.add_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        spin_gpu()
        numbers.add_(7)
    found = nock.column(column, stream=None if is_default else stream)
    assert found.to_arrow().to_pylist() == [7] * (1000 - start)
