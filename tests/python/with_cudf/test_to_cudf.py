"""With `schema="cudf"`, cuDF reads the right values, and can compute on them."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from cudf_types import COLUMNS, CUTS, POINT, values

import nock

from support.stalls import CudaStall

plc = pytest.importorskip("pylibcudf")
cudf = pytest.importorskip("cudf")
pytestmark = pytest.mark.gpu

NULLS = pa.array([row % 3 == 1 for row in range(600)])
NUMBERS = pa.array(range(1200))
CONVERTED = {
    "string_view": COLUMNS["string"].cast(pa.string_view()),
    "large_list": COLUMNS["list"].cast(pa.large_list(pa.int64())),
    "fixed_size_list": pa.FixedSizeListArray.from_arrays(NUMBERS, 2, mask=NULLS),
    "null_lists_with_values": pa.ListArray.from_arrays(range(0, 1201, 2), NUMBERS, mask=NULLS),
    "null_structs_with_values": pa.StructArray.from_arrays([NUMBERS[:600]], ["x"], mask=NULLS),
    "unsigned_codes": COLUMNS["dictionary"].cast(pa.dictionary(pa.uint8(), pa.string())),
    "null_in_dictionary": COLUMNS["int64"].dictionary_encode("encode"),
}
ALL = COLUMNS | CONVERTED


def downloaded(table):
    """Use cuDF's own way to the host, after a gather has read every row."""
    rows = plc.Column.from_arrow(pa.array(range(table.num_rows()), pa.int32()))
    gathered = plc.copying.gather(table, rows, plc.copying.OutOfBoundsPolicy.DONT_CHECK)
    return gathered.to_arrow(list(map(named, gathered.columns())))[0]


def named(column, name="c"):
    below = [named(child, str(at)) for at, child in enumerate(column.children())]
    return plc.interop.ColumnMetadata(name, children_meta=below)


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("name", ALL)
def test_each_type(name, cut):
    start, stop = CUTS[cut]
    batch = nock.batch({"c": ALL[name]}, "cuda").slice(start, stop - start).to(schema="cudf")
    assert batch.receipt.bytes_to_host <= 1024 or name == "string_view"
    assert values(downloaded(plc.Table.from_arrow(batch))) == values(ALL[name][start:stop])


def test_every_type_behind_a_stalled_upload():
    source = nock.batch(pa.table(ALL), "cuda_host", schema="cudf")
    plc.Table.from_arrow(source.to("cuda"))
    nock.trim()
    # This overwrites the memory that the upload is likely to get.
    nock.column(pa.repeat(pa.scalar(0, pa.int8()), source.nbytes), "cuda").synchronize()
    stall = CudaStall()
    late = source.to("cuda", stream=stall.stream)
    assert not stall.stream.query()
    table = plc.Table.from_arrow(late)
    for column, expected in zip(table.columns(), ALL.values(), strict=True):
        assert values(downloaded(plc.Table([column]))) == values(expected)


def test_cudf_sees_no_value_under_a_null():
    batch = nock.batch(pa.table(CONVERTED), "cuda", schema="cudf")
    columns = dict(zip(CONVERTED, plc.Table.from_arrow(batch).columns(), strict=True))
    for name in ("fixed_size_list", "null_lists_with_values"):
        assert columns[name].list_view().child().size() == len(pc.list_flatten(CONVERTED[name]))
    assert columns["null_structs_with_values"].child(0).null_count() == NULLS.true_count


def test_unknown_categories_are_null():
    (batch,) = nock.load(pa.table({"c": [0, 7, 99]}), "cuda", categories={"c": [0, 7]})
    assert downloaded(plc.Table.from_arrow(batch.to(schema="cudf"))).to_pylist() == [0, 7, None]


def test_two_lines_make_a_named_frame_in_place():
    expected = pa.table({"n": COLUMNS["int64"], "s": COLUMNS["string"], "x": range(600)})
    batch = nock.batch(expected, "cuda")
    table = plc.Table.from_arrow(batch.to(schema="cudf", copy=False))
    frame = cudf.DataFrame.from_pylibcudf(table, {"columns": batch.column_names})
    assert frame.to_arrow().to_pydict() == expected.to_pydict()
    assert table.columns()[2].data().ptr == batch["x"].__cuda_array_interface__["data"][0]


def test_a_struct_gets_its_names_back_from_a_schema():
    batch = nock.batch({"p": COLUMNS["struct"]}, "cuda", schema="cudf")
    back = nock.batch(plc.Table.from_arrow(batch), schema=pa.schema({"p": POINT}))
    assert back.to_arrow()["p"] == COLUMNS["struct"]
