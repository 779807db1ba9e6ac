"""This module brings batches from different files or tables to one schema."""

from collections.abc import Sequence

import pyarrow as pa

from nock import _core
from nock._errors import InvalidArgument, InvalidArray, NoSuchColumn
from nock._load.fragments import Chunk

TEXTS = (pa.string(), pa.large_string(), pa.string_view())
BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


def select(schema: pa.Schema, columns: Sequence[str] | None, where: str) -> pa.Schema:
    if columns is None:
        return schema
    for name in columns:
        if (found := len(schema.get_all_field_indices(name))) != 1:
            if found:
                raise InvalidArgument(f"{where} has {found} columns called {name!r}")
            raise NoSuchColumn(f"{where} has no column called {name!r}; it has {schema.names}")
    return pa.schema([schema.field(name) for name in columns], schema.metadata)


def lacks_type(kind: pa.DataType) -> bool:
    """Return whether the type contains the null type, which writers give to all-null data."""
    parts = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_null(kind) or any(map(lacks_type, parts))


def promoted(kind: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return `kind` with each null type in it replaced by the matching part of `other`."""
    if pa.types.is_null(kind):
        return other
    if not lacks_type(kind) or kind.id != other.id or kind.num_fields != other.num_fields:
        return kind
    parts = [
        kind.field(i).with_type(promoted(kind.field(i).type, other.field(i).type))
        for i in range(kind.num_fields)
    ]
    if pa.types.is_struct(kind):
        return pa.struct(parts)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(parts[0], kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(parts[0]) if pa.types.is_list(kind) else pa.large_list(parts[0])
    return kind


def fill_in_types(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    for index, field in enumerate(schema):
        if (found := other.get_field_index(field.name)) >= 0:
            schema = schema.set(index, field.with_type(promoted(field.type, other.types[found])))
    return schema


def has_same_values(kind: pa.DataType, other: pa.DataType) -> bool:
    """Return whether the types differ at most in layout, as string and large_string do."""
    for family in (TEXTS, BINARIES):
        if kind in family and other in family:
            return True
    lists = all(pa.types.is_list(each) or pa.types.is_large_list(each) for each in (kind, other))
    if lists or (pa.types.is_dictionary(kind) and pa.types.is_dictionary(other)):
        return has_same_values(kind.value_type, other.value_type)
    return bool(promoted(kind, other) == other)


def require_compatible(
    schema: pa.Schema, wanted: pa.Schema, needs_all_columns: bool, where: str
) -> None:
    """Raise unless `conform` can bring data of `schema` to `wanted`.

    With `needs_all_columns`, `schema` may not have columns that `wanted` lacks.
    """
    if schema.names != wanted.names:
        if needs_all_columns and sorted(schema.names) != sorted(wanted.names):
            raise InvalidArray(
                f"{where} has a different schema: its columns are {schema.names}, "
                f"but those before were {wanted.names}"
            )
        schema = select(schema, wanted.names, where)
    for name, given, kind in zip(wanted.names, schema.types, wanted.types, strict=True):
        if given != kind and not has_same_values(given, kind):
            raise InvalidArray(
                f"{where} has a different schema: column {name!r} is {given}, but was {kind}"
            )


def recast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if not pa.types.is_dictionary(kind):
        return column.cast(kind)
    # PyArrow's cast of a dictionary always casts the values too, which fails for some types.
    values = column.dictionary
    values = values if values.type == kind.value_type else values.cast(kind.value_type)
    # Writers choose the codes' width chunk by chunk, and the pipeline takes any.
    return pa.DictionaryArray.from_arrays(column.indices, values, ordered=kind.ordered, safe=False)


def conform(batch: Chunk, wanted: pa.Schema, needs_all_columns: bool, where: str) -> Chunk:
    """Return the batch with its columns selected, ordered and cast to match `wanted`.

    The result keeps types of its own, since PyArrow calls some different types equal.
    """
    schema = batch.schema
    if schema.equals(wanted):
        return batch
    require_compatible(schema, wanted, needs_all_columns, where)
    if isinstance(batch, _core.Batch):
        if batch.device != "cpu":
            return batch if schema.names == wanted.names else batch.select(wanted.names)
        batch = pa.record_batch(batch)
    if schema.names != wanted.names:
        batch = batch.select(wanted.names)
    if not len(wanted):
        return batch
    columns = []
    for column, field in zip(batch.columns, wanted, strict=True):
        if column.null_count and not field.nullable:
            raise InvalidArray(f"{where} has nulls in column {field.name!r}, which allowed none")
        if pa.types.is_null(column.type):
            column = pa.nulls(len(column), field.type)
        columns.append(column if column.type == field.type else recast(column, field.type))
    return pa.RecordBatch.from_arrays(columns, names=wanted.names)
