"""cuDF keeps no names, time zones or precisions in its columns. This module puts them back."""

import pyarrow as pa

from nock._load import casts

BINARY_OF = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}


class OtherValuesError(Exception):
    """The buffers of one type cannot be read as the values of another."""


def labelled(given: pa.DataType, meant: pa.DataType) -> pa.DataType:
    """Return the type that has the buffers of `given`, and the meaning of `meant`.

    A target schema can turn the result into `meant`, since at most their layouts differ.
    """
    types = pa.types
    if isinstance(meant, pa.BaseExtensionType):
        if labelled(given, meant.storage_type) == meant.storage_type:
            return meant
    elif types.is_dictionary(given) and types.is_dictionary(meant):
        values = labelled(given.value_type, meant.value_type)
        return pa.dictionary(given.index_type, values, meant.ordered)
    elif types.is_struct(given) and types.is_struct(meant) and len(given) == len(meant):
        return pa.struct(map(labelled_field, given, meant))
    elif types.is_list(given) and types.is_map(meant):
        entries = labelled(given.value_type, pa.struct(casts.fields_of(meant)))
        return casts.with_fields(meant, list(entries))
    elif types.is_list(given) and (types.is_list(meant) or types.is_large_list(meant)):
        return pa.list_(labelled_field(given.value_field, meant.value_field))
    elif given in BINARY_OF and meant in casts.TEXTS + casts.BINARIES:
        return given if meant in casts.TEXTS else BINARY_OF[given]
    elif given == meant or differ_only_in_label(given, meant):
        return meant
    raise OtherValuesError


def labelled_field(given: pa.Field, meant: pa.Field) -> pa.Field:
    return meant.with_type(labelled(given.type, meant.type))


def differ_only_in_label(given: pa.DataType, meant: pa.DataType) -> bool:
    if given.id != meant.id:
        return False
    if pa.types.is_decimal(given):
        return bool(given.scale == meant.scale)
    return bool(pa.types.is_timestamp(given) and given.unit == meant.unit)


class Retyped:
    """Offers a producer's device array once, under another schema."""

    def __init__(self, producer: object) -> None:
        schema, self.array = producer.__arrow_c_device_array__()  # type: ignore[attr-defined]
        self.field: pa.Field = pa.Field._import_from_c_capsule(schema)
        """This starts as the producer's own. It may become any that has the same buffers."""

    def __arrow_c_device_array__(self) -> tuple[object, object]:
        return self.field.__arrow_c_schema__(), self.array
