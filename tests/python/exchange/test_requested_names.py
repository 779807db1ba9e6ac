"""A consumer's `requested_schema` may change layouts, and never renames a field."""

import pyarrow as pa
import pytest

import nock

TABLE = pa.table({"a": [1], "b": [2]})
METHODS = [f"__arrow_c_{kind}__" for kind in ("array", "stream", "device_array", "device_stream")]


@pytest.mark.parametrize("names", ["ax", "ba"])
@pytest.mark.parametrize("kind", [pa.int64(), pa.float64()])
def test_other_names_are_an_error_as_in_pyarrow(names, kind):
    schema = pa.schema(dict.fromkeys(names, kind))
    for batch in (TABLE.to_batches()[0], nock.batch(TABLE)):
        for consume in (pa.table, pa.record_batch):
            with pytest.raises(ValueError, match=r"names are not matching|requested schema has '"):
                consume(batch, schema=schema)


@pytest.mark.parametrize("method", METHODS)
def test_a_request_that_would_rename_is_refused(method):
    schema = pa.schema(dict.fromkeys("ax", pa.int64()))
    with pytest.raises(nock.InvalidArgument, match="has 'x' where the data has 'b'"):
        getattr(nock.batch(TABLE), method)(schema.__arrow_c_schema__())


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (lambda struct: struct, {"a": 1}),
        (pa.list_, [{"a": 1}]),
        (lambda struct: pa.map_(pa.int8(), struct), [(0, {"a": 1})]),
    ],
)
def test_a_structs_field_is_not_renamed_at_any_depth(kind, value):
    column = nock.column(pa.array([value], kind(pa.struct({"a": pa.int64()}))))
    with pytest.raises(nock.InvalidArgument, match="has 'x' where the data has 'a'"):
        pa.array(column, kind(pa.struct({"x": pa.int64()})))


def test_the_names_of_items_and_of_a_maps_parts_may_differ():
    plain = {"l": pa.list_(pa.int8()), "m": pa.map_(pa.int8(), pa.int8())}
    table = pa.table({"l": [[1]], "m": [[(1, 2)]]}, pa.schema(plain))
    named = {
        "l": pa.large_list(pa.field("element", pa.int8())),
        "m": pa.map_(pa.field("k", pa.int8(), nullable=False), pa.field("v", pa.int8())),
    }
    assert pa.table(nock.batch(table), schema=pa.schema(named)).to_pylist() == table.to_pylist()


def test_nocks_own_schema_argument_renames_by_position():
    schema = pa.schema({"x": pa.int64(), "y": pa.int64()})
    renamed = nock.batch(TABLE).to(schema=schema)
    assert pa.table(renamed, schema=schema).to_pylist() == [{"x": 1, "y": 2}]
