"""This module brings batches from different files or tables to one schema."""

import contextlib
import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from nock import _core
from nock._errors import InvalidArgument, InvalidArray, NoSuchColumn, Unsupported
from nock._load import casts
from nock._load.fragments import Chunk
from nock._load.selection import Selection, dotted_splits

LISTED_NAMES = 50

# This metadata key says that a pandas index was chosen by name. The C++ `to_matrix` reads it too.
KEEPS_INDEX = b"nock:keeps_index"


class Found(NamedTuple):
    """Where a column is in a schema."""

    path: tuple[int, ...]
    """The column's index, and then that of a field in each struct. It is empty if there is none."""
    field: pa.Field | None
    """None if there is no such column, or if the struct at `path` has no such field."""


def find(parent: pa.Schema | pa.StructType, name: str, where: str) -> Found:
    """Find a column, or else a struct's field by its dotted path."""
    if len(indices := parent.get_all_field_indices(name)) > 1:
        raise InvalidArgument(f"{where} has {len(indices)} columns called {name!r}")
    if indices:
        return Found((indices[0],), parent.field(indices[0]))
    nearest = Found((), None)
    for head, rest in dotted_splits(name):
        if (index := parent.get_field_index(head)) < 0:
            continue
        kind = parent.field(index).type
        if pa.types.is_struct(kind) and (inner := find(kind, rest, where)).field is not None:
            return Found((index, *inner.path), inner.field.with_name(name).with_nullable(True))
        if pa.types.is_struct(kind) or pa.types.is_null(kind):
            nearest = Found((index,), None)
    return nearest


def roots(schema: pa.Schema, names: Iterable[str]) -> list[int]:
    """Return the indices of the top-level columns that hold these columns or struct fields."""
    indices: set[int] = set()
    for name in names:
        indices.update(schema.get_all_field_indices(name) or find(schema, name, "it").path[:1])
    return sorted(indices)


def no_such_column(where: str, name: str, names: Sequence[str], advice: str = "") -> NoSuchColumn:
    more = f" and {len(names) - LISTED_NAMES:,} more" if len(names) > LISTED_NAMES else ""
    advice = advice or f"pass schema={{{name!r}: TYPE}}"
    return NoSuchColumn(
        f"{where} has no column called {name!r}; it has {list(names[:LISTED_NAMES])}{more}. "
        f"If only some of the data has it, {advice}, and the rest is null. "
        "A column that transform makes cannot be chosen or filtered, since that runs later"
    )


@dataclasses.dataclass(frozen=True)
class Offer:
    """The columns of one file or table."""

    schema: pa.Schema
    where: str
    hidden: Collection[str] = ()
    """These are loaded only by name, as is the index of a pandas frame."""
    advice: str = ""
    """How to get a column that only some of the data has, if not with `schema`."""

    @property
    def pandas_index(self) -> set[str]:
        with contextlib.suppress(ValueError, KeyError, TypeError):  # It is absent or malformed.
            if KEEPS_INDEX not in self.schema.metadata:
                index = self.schema.pandas_metadata["index_columns"]
                return {name for name in index if isinstance(name, str)}
        return set()

    @property
    def range_index(self) -> dict[str, range]:
        """A pandas index that is kept only as a range in the metadata, by its name."""
        with contextlib.suppress(ValueError, KeyError, TypeError):  # It is absent or malformed.
            metadata = self.schema.pandas_metadata
            (index,) = metadata["index_columns"]
            taken = [None, *(column["name"] for column in metadata["columns"])]
            name = "__index_level_0__" if index["name"] in taken else str(index["name"])
            if not self.schema.get_all_field_indices(name):
                return {name: range(index["start"], index["stop"], index["step"])}
        return {}

    def refuse_range_index(self, names: Iterable[str]) -> None:
        """Raise if one of these is an index without a column, which would be taken for nulls."""
        for name in self.range_index.keys() & names:
            raise NoSuchColumn(
                f"{self.where} has its pandas index {name!r} only as a range in its metadata; "
                "make it from the frame with pyarrow.Table.from_pandas(frame, preserve_index=True) "
                "or frame.to_parquet(path, index=True)"
            )

    def shown(self) -> list[int]:
        hidden = self.pandas_index.union(self.hidden)
        return [at for at, name in enumerate(self.schema.names) if name not in hidden]

    def find(self, names: list[str]) -> list[Found]:
        own = self.schema.names
        # Columns that share a name can only be matched by their positions.
        if len(set(own)) < len(own) and [own[at] for at in self.shown()] == names:
            return [Found((at,), self.schema.field(at)) for at in self.shown()]
        return [find(self.schema, name, self.where) for name in names]

    def default_names(self, selection: Selection) -> list[str]:
        own = self.schema.names
        shown = [own[at] for at in self.shown()]
        present = set(shown)
        return shown + [name for name in selection.fields if name not in present]


def unified(names: list[str], offers: Sequence[Offer], selection: Selection) -> pa.Schema:
    """Return these columns with types that hold the values of all offers.

    An offer that conflicts with those before it has no say. Its error comes when it is read.
    """
    first = offers[0]
    found = first.find(names)
    for name, each in zip(names, found, strict=True):
        if not each.path and name not in selection.fields:
            first.refuse_range_index([name])
            raise no_such_column(first.where, name, first.schema.names, first.advice)
    fields = [each.field for each in found]
    previous = first
    for offer in offers[1:]:
        if offer.schema.equals(previous.schema):
            continue
        previous = offer
        with contextlib.suppress(InvalidArgument):
            for at, (_, other) in enumerate(offer.find(names)):
                with contextlib.suppress(casts.NoCommonType):
                    if other is not None:
                        ours = fields[at]
                        fields[at] = other if ours is None else casts.common_field(ours, other)
    fields = [selection.fields.get(name, field) for name, field in zip(names, fields, strict=True)]
    for name, field, each in zip(names, fields, found, strict=True):
        if field is None:
            struct = first.schema.field(each.path[0])
            parts = [part.name for part in struct.flatten()]
            raise no_such_column(first.where, name, parts, first.advice)
    metadata = first.schema.metadata
    if first.pandas_index.intersection(names):
        metadata[KEEPS_INDEX] = b"true"
    return pa.schema(fields, metadata)


class Target:
    """A schema that batches are brought to. With `advice`, errors give that instead of theirs."""

    def __init__(self, schema: pa.Schema, selection: Selection, advice: str = "") -> None:
        self.schema, self.selection, self.advice = schema, selection, advice
        self.names: list[str] = schema.names
        self.fields: list[pa.Field] = list(schema)

    def require_same_columns(self, offer: Offer) -> None:
        """Raise if all columns are to be loaded, but the offer has others than those before it."""
        if self.selection.columns is not None or offer.schema.names == self.names:
            return
        theirs, ours = set(offer.default_names(self.selection)), set(self.names)
        extra, missing = sorted(theirs - ours), sorted(ours - theirs - set(offer.schema.names))
        if extra or missing:
            parts = [f"{verb} {it}" for verb, it in (("adds", extra), ("lacks", missing)) if it]
            advice = self.advice or (
                f"pass columns= to leave those out, or schema={{{(extra + missing)[0]!r}: TYPE}} "
                "to read each as null where it is missing"
            )
            raise InvalidArray(
                f"{offer.where} has a different schema: it {' and '.join(parts)}; {advice}"
            )

    def locate(self, offer: Offer) -> list[Found]:
        """Find each column in the offer, and raise unless it converts without loss."""
        found = offer.find(self.names)
        if not all(each.path for each in found):
            offer.refuse_range_index(self.names)
        for name, wanted, (path, given) in zip(self.names, self.fields, found, strict=True):
            if name in self.selection.fields:
                continue
            if not path:
                raise no_such_column(offer.where, name, offer.schema.names)
            if given is not None and not casts.fits(given.type, wanted.type):
                advice = self.advice or f"pass schema={{{name!r}: TYPE}}, with a type for both"
                raise InvalidArray(
                    f"{offer.where} has a different schema: column {name!r} is {given.type}, but "
                    f"was {wanted.type}; {advice}"
                )
        return found

    def stored(self, schema: pa.Schema) -> list[str]:
        """Return the columns and struct fields to read from data of this schema."""
        own = schema.names
        found = zip(self.names, Offer(schema, "it").find(self.names), strict=True)
        names = (own[at.path[0]] if at.field is None else name for name, at in found if at.path)
        return list(dict.fromkeys(names))

    def conform(self, batch: Chunk, where: str) -> Chunk:
        """Return the batch with its columns selected, ordered and cast.

        The result keeps types of its own, since PyArrow calls some different types equal.
        """
        if (schema := batch.schema).equals(self.schema):
            return batch
        found = self.locate(Offer(schema, where))
        if isinstance(batch, _core.Batch):
            if batch.device != "cpu":
                return self.select_on_device(batch, found, where)
            batch = pa.record_batch(batch)
        if not found:
            return batch.select([])
        structs: dict[tuple[int, ...], list[pa.Array]] = {}
        columns = [
            converted(column_at(batch, () if given is None else path, structs), wanted, where)
            for (path, given), wanted in zip(found, self.fields, strict=True)
        ]
        return pa.RecordBatch.from_arrays(columns, names=self.names)

    def first_to_cast(self, found: list[Found]) -> pa.Field | None:
        """Return the first column that needs a cast, which only the host can do."""
        for wanted, (_, given) in zip(self.fields, found, strict=True):
            if given is None or casts.decoded(given.type) != casts.decoded(wanted.type):
                return wanted
        return None

    def select_on_device(self, batch: _core.Batch, found: list[Found], where: str) -> _core.Batch:
        if wanted := self.first_to_cast(found):
            raise Unsupported(
                f"{where} is on {batch.device}, where column {wanted.name!r} cannot become "
                f"{wanted.type}; move it with to('cpu') first"
            )
        for wanted, (_, given) in zip(self.fields, found, strict=True):
            if given and given.nullable and not wanted.nullable:
                require_no_nulls(batch[wanted.name], wanted, where)
        if any(len(each.path) > 1 for each in found):
            return _core.batch({name: batch[name] for name in self.names})
        return batch if batch.column_names == self.names else batch.select(self.names)


def conform(batch: Chunk, wanted: pa.Schema, needs_all_columns: bool, where: str) -> Chunk:
    """Bring one batch to a schema over which the arguments of `nock.load` have no say."""
    if batch.schema.equals(wanted):
        return batch
    selection = Selection(None if needs_all_columns else wanted.names)
    target = Target(wanted, selection, "give every one the same columns and types")
    target.require_same_columns(Offer(batch.schema, where))
    return target.conform(batch, where)


def column_at(
    batch: pa.RecordBatch, path: tuple[int, ...], structs: dict[tuple[int, ...], list[pa.Array]]
) -> pa.Array:
    """Return the column at `path`, or nulls for an empty one. Each struct is flattened once."""
    if len(path) < 2:
        return batch.column(path[0]) if path else pa.nulls(len(batch))
    if (parent := path[:-1]) not in structs:
        structs[parent] = column_at(batch, parent, structs).flatten()
    return structs[parent][path[-1]]


def require_no_nulls(column: "pa.Array | _core.Column", wanted: pa.Field, where: str) -> None:
    if column.null_count:
        raise InvalidArray(f"{where} has nulls in column {wanted.name!r}, which allowed none")


def converted(column: pa.Array, wanted: pa.Field, where: str) -> pa.Array:
    if not wanted.nullable:
        require_no_nulls(column, wanted, where)
    try:
        return casts.recast(column, wanted.type)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InvalidArray(
            f"column {wanted.name!r} of {where} is {column.type}, and cannot become "
            f"{wanted.type}: {error}"
        ) from error
