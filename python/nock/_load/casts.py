"""This module finds one type for the columns of different writers, and casts them to it."""

from collections.abc import Callable, Sequence

import pyarrow as pa

TEXTS = (pa.string(), pa.large_string(), pa.string_view())
BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())
WITHOUT_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


class NoCommonType(Exception):
    """No type holds the values of both without loss."""


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and (
        not pa.types.is_map(kind)
    )


def has_fields(kind: pa.DataType) -> bool:
    return is_list(kind) or pa.types.is_struct(kind) or pa.types.is_map(kind)


def fields_of(kind: pa.DataType) -> list[pa.Field]:
    if pa.types.is_map(kind):
        return [kind.key_field, kind.item_field]
    return [kind.field(i) for i in range(kind.num_fields)]


def with_fields(kind: pa.DataType, fields: Sequence[pa.Field]) -> pa.DataType:
    """Return a list, a struct or a map like `kind`, with other children."""
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(fields[0].with_nullable(False), fields[1], kind.keys_sorted)
    if pa.types.is_large_list(kind):
        return pa.large_list(fields[0])
    return pa.list_(fields[0], getattr(kind, "list_size", -1))


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Return the type with `change` applied to each of its innermost types."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, with_leaves(kind.value_type, change), kind.ordered)
    if not has_fields(kind):
        return change(kind)
    fields = [field.with_type(with_leaves(field.type, change)) for field in fields_of(kind)]
    return with_fields(kind, fields)


def without_views(kind: pa.DataType) -> pa.DataType:
    """Return the type without view layouts, which few of PyArrow's kernels take."""
    return with_leaves(kind, lambda leaf: WITHOUT_VIEWS.get(leaf.id, leaf))


def common_field(field: pa.Field, other: pa.Field) -> pa.Field:
    kind = common_type(field.type, other.type)
    return field.with_type(kind).with_nullable(field.nullable or other.nullable)


def common_struct(kind: pa.StructType, other: pa.StructType) -> pa.StructType:
    ours, theirs = ({field.name: field for field in each} for each in (kind, other))
    if len(ours) < len(kind) or len(theirs) < len(other):
        raise NoCommonType
    absent = pa.field("", pa.null())
    shared = [common_field(field, theirs.get(name, absent)) for name, field in ours.items()]
    added = [field.with_nullable(True) for name, field in theirs.items() if name not in ours]
    return pa.struct(shared + added)


def common_leaf(kind: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return the type that PyArrow promotes both to, unless that would round or overflow."""
    if any(kind in family and other in family for family in (TEXTS, BINARIES)):
        return kind
    try:
        schemas = [pa.schema([("", each)]) for each in (kind, other)]
        wider = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        raise NoCommonType from None
    if pa.types.is_decimal(kind) != pa.types.is_decimal(other) or any(
        each in (pa.int64(), pa.uint64()) and each != wider for each in (kind, other)
    ):
        raise NoCommonType
    return wider


def common_type(kind: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return a type that holds the values of both. Where only layouts differ, it is `kind`."""
    if kind == other or pa.types.is_null(other):
        return kind
    if pa.types.is_null(kind):
        return other
    if pa.types.is_dictionary(kind) and pa.types.is_dictionary(other):
        codes = max(kind.index_type, other.index_type, key=lambda each: each.bit_width)
        return pa.dictionary(codes, common_type(kind.value_type, other.value_type), kind.ordered)
    if pa.types.is_dictionary(kind) or pa.types.is_dictionary(other):
        return common_type(decoded(kind), decoded(other))
    if hasattr(kind, "storage_type") != hasattr(other, "storage_type"):
        # Many writers drop an extension type, and keep its storage.
        storage = getattr(kind, "storage_type", kind)
        common = common_type(storage, getattr(other, "storage_type", other))
        return kind if common == storage else common
    if pa.types.is_struct(kind) and pa.types.is_struct(other):
        return common_struct(kind, other)
    if (is_list(kind) and is_list(other)) or (pa.types.is_map(kind) and pa.types.is_map(other)):
        fields = list(map(common_field, fields_of(kind), fields_of(other)))
        if pa.types.is_fixed_size_list(kind) and kind.list_size != getattr(other, "list_size", -1):
            kind = other if pa.types.is_large_list(other) else pa.list_(fields[0])
        return with_fields(kind, fields)
    if pa.types.is_nested(kind) or pa.types.is_nested(other):
        raise NoCommonType
    return common_leaf(kind, other)


def decoded(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def loosened(kind: pa.DataType) -> pa.DataType:
    """Return the type without the limits that a cast checks on the values themselves."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int64(), loosened(kind.value_type))
    if not has_fields(kind):
        return kind
    return with_fields(kind, [pa.field(each.name, loosened(each.type)) for each in fields_of(kind)])


def fits(given: pa.DataType, wanted: pa.DataType) -> bool:
    """Return whether values of the `given` type become the `wanted` one without loss."""
    if given == wanted:
        return True
    given, wanted = decoded(given), decoded(wanted)
    try:
        return bool(loosened(common_type(wanted, given)) == loosened(wanted))
    except NoCommonType:
        return False


def recast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Return the column as `kind`. A dictionary keeps the width of its codes."""
    if column.type == kind:
        return column
    if pa.types.is_null(column.type):
        return pa.nulls(len(column), kind)
    if not pa.types.is_dictionary(kind):
        if pa.types.is_dictionary(column.type):
            column = recast(column, without_views(column.type)).dictionary_decode()
        return column.cast(kind)
    if not pa.types.is_dictionary(column.type):
        column = recast(column, kind.value_type).dictionary_encode()
    # PyArrow's cast of a dictionary always casts the values too, which fails for some types.
    values = recast(column.dictionary, kind.value_type)
    return pa.DictionaryArray.from_arrays(column.indices, values, ordered=kind.ordered, safe=False)
