"""This module holds what a user asks of a source: its columns, their types and a filter."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from nock._errors import InvalidArgument


def dotted_splits(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to read a name as a struct and a path in it, the longest struct first."""
    at = len(name)
    while (at := name.rfind(".", 0, at)) >= 0:
        yield name[:at], name[at + 1 :]


def with_parents(names: set[str]) -> set[str]:
    """Return the names, and the structs that they may be fields of."""
    return names | {parent for name in names for parent, _ in dotted_splits(name)}


def referred_names(expression: Any) -> set[str] | None:
    """Return the columns that an expression reads, or None if PyArrow does not show them all."""
    # PyArrow does not list them, but it pickles an expression as the metadata of an IPC file.
    try:
        _, (pickled,) = expression.__reduce__()
        text = pa.ipc.open_file(pickled).schema.to_string(truncate_metadata=False)
    except pa.ArrowException:
        return None
    names, inner = set(), 0
    for depth, name in re.findall(r"^(?:nested_field_ref: '(\d+)'\n)?field_ref: '(.*)", text, re.M):
        if not name.endswith("'"):  # It is too long, or it has a line break.
            return None
        if not inner:
            names.add(name[:-1])
        inner = int(depth or inner or 1) - 1
    return names


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    columns: Sequence[str] | None = None
    filter: Any = None
    fields: Mapping[str, pa.Field] = dataclasses.field(default_factory=dict)
    """The columns whose types the user has chosen. They are null where the source lacks them."""

    @functools.cached_property
    def filter_text(self) -> str:
        return str(self.filter)

    @functools.cached_property
    def tested(self) -> set[str] | None:
        names = set() if self.filter is None else referred_names(self.filter)
        return names and with_parents(names)

    @functools.cached_property
    def named(self) -> set[str]:
        return with_parents({*(self.columns or ()), *self.fields})

    def may_test(self, name: str) -> bool:
        # The text has each of the filter's columns, but also whatever is a part of a longer word.
        return name in (self.filter_text if self.tested is None else self.tested)

    def names(self, name: str) -> bool:
        return name in self.named or self.may_test(name)

    def needs(self, name: str) -> bool:
        """Return whether a top-level column may be needed, before its type is known."""
        return self.columns is None or self.names(name)


def selection_of(columns: Iterable[str] | None, filter: Any, schema: Any) -> Selection:
    """Check the arguments of `nock.load`. A schema names all columns, and a dict only some."""
    names = None if columns is None else list(columns)
    if wrong := [name for name in names or () if not isinstance(name, str)]:
        raise TypeError(f"columns must be a list of names, but it has {wrong[0]!r}")
    if filter is not None:
        from pyarrow.compute import Expression

        if not isinstance(filter, Expression):
            raise TypeError(
                "filter must be a PyArrow expression, such as pyarrow.compute.field('fare') > 0, "
                f"not {type(filter).__name__}"
            )
        if "FieldPath(" in str(filter):
            raise InvalidArgument("a filter must refer to columns by name, not by position")
    if schema is None:
        return Selection(names, filter)
    try:
        fields = pa.schema(schema)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"schema must be a pyarrow.Schema, or a dict of PyArrow types by column: {error}"
        ) from None
    if names is None and not isinstance(schema, Mapping):
        names = fields.names
    return Selection(names, filter, {field.name: field for field in fields})
