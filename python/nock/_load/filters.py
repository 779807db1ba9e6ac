"""This module applies a PyArrow expression to batches, and tells what it rules out unread."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow import acero

from nock import _core
from nock._errors import InvalidArgument, Unsupported
from nock._load import casts, schemas
from nock._load.fragments import Chunk
from nock._load.selection import Selection


def evaluate(expression: pc.Expression, table: pa.Table) -> pa.ChunkedArray:
    steps = [
        acero.Declaration("table_source", acero.TableSourceNodeOptions(table)),
        acero.Declaration("project", acero.ProjectNodeOptions([expression])),
    ]
    return acero.Declaration.from_sequence(steps).to_table(use_threads=False).column(0)


def result_type(expression: pc.Expression, fields: Sequence[pa.Field]) -> pa.DataType:
    # Some functions check their types only when they run, so they are given a row of nulls.
    nulls = [pa.nulls(1, field.type) for field in fields]
    return evaluate(expression, pa.table(nulls, [field.name for field in fields])).type


def float_paths(fields: Sequence[pa.Field]) -> Iterator[tuple[str, ...]]:
    for field in fields:
        if pa.types.is_floating(field.type):
            yield (field.name,)
        elif pa.types.is_struct(field.type):
            yield from ((field.name, *path) for path in float_paths(list(field.type)))


def bound(
    selection: Selection, offers: Sequence[schemas.Offer]
) -> tuple[list[pa.Field], pa.DataType]:
    """Return columns that include those which the filter reads, and the type of its result."""
    known = dict.fromkeys([*offers[0].schema.names, *(selection.columns or ()), *selection.fields])
    names = list(filter(selection.may_test, known))
    while True:
        fields = [
            pa.field(field.name, casts.without_views(field.type))
            for field in schemas.unified(names, offers, selection)
        ]
        try:
            return fields, result_type(selection.filter, fields)
        except pa.ArrowException as error:
            absent = re.search(r"No match for FieldRef\.Name\((.*?)\) in", str(error))
            if not absent or absent[1] in names:
                raise InvalidArgument(
                    f"cannot apply the filter {selection.filter}: {error}. "
                    "To read a column or a partition key as another type, pass schema="
                ) from error
        # It is a path into a struct, or else the next round says that there is no such column.
        names.append(absent[1])


class Filter:
    def __init__(self, selection: Selection, offers: Sequence[schemas.Offer]) -> None:
        self.expression = selection.filter
        fields, kind = bound(selection, offers)
        if not pa.types.is_boolean(kind):
            raise InvalidArgument(f"the filter {self.expression} gives {kind}, not true or false")
        # A short name may be printed only as a part of something else.
        for name in [field.name for field in fields]:
            others = [field for field in fields if field.name != name]
            try:
                result_type(self.expression, others)
            except pa.ArrowException:
                continue
            fields = others
        self.tested = schemas.Target(pa.schema(fields), selection)
        """The columns that the filter reads."""

    def mask(self, batch: Chunk, where: str) -> pa.BooleanArray:
        if isinstance(batch, _core.Batch) and batch.device != "cpu":
            raise Unsupported(
                f"PyArrow cannot filter {where}, which is on {batch.device}; "
                "move it with to('cpu') first"
            )
        tested = self.tested.conform(batch, where)
        tested = pa.record_batch(tested) if isinstance(tested, _core.Batch) else tested
        try:
            return evaluate(self.expression, pa.Table.from_batches([tested])).combine_chunks()
        except pa.ArrowInvalid as error:
            raise InvalidArgument(
                f"cannot apply the filter {self.expression} to {where}: {error}"
            ) from error

    def allows(self, guarantees: Sequence[pc.Expression]) -> list[bool]:
        """Return for each guarantee whether a row that satisfies it could pass."""
        names = list(map(str, range(len(guarantees))))
        # PyArrow simplifies expressions only for a dataset. It never opens these files.
        dataset = ds.FileSystemDataset.from_paths(
            names, self.tested.schema, ds.IpcFileFormat(), pa.fs.LocalFileSystem(), guarantees
        )
        allowed = {fragment.path for fragment in dataset.get_fragments(self.expression)}
        return [name in allowed for name in names]

    def allows_keys(self, partitions: Sequence[dict[str, pa.Scalar]]) -> list[bool]:
        def guarantee(keys: dict[str, pa.Scalar]) -> pc.Expression:
            terms = (
                pc.field(name) == value if value.is_valid else pc.field(name).is_null()
                for name, value in keys.items()
            )
            return functools.reduce(pc.Expression.__and__, terms, pc.scalar(True))

        return self.allows(list(map(guarantee, partitions)))

    @functools.cached_property
    def misleads_on_floats(self) -> bool:
        """Whether PyArrow would skip a row group that has a passing NaN or zero."""
        paths = list(float_paths(self.tested.fields))
        # A least value of 0.0 is stored as -0.0, which `isin` does not take for 0.0.
        if paths and "is_in" in str(self.expression):
            return True
        # Statistics leave NaN out.
        return any(self.allows([pc.field(*path) == math.nan for path in paths]))

    def suits_statistics_of(self, schema: pa.Schema) -> bool:
        """Return whether the filter means the same for these columns' minima and maxima."""
        for field in self.tested.fields:
            if (index := schema.get_field_index(field.name)) >= 0:
                kinds = (schema.field(index).type, field.type)
                is_alike = all(map(pa.types.is_integer, kinds)) or all(
                    kind in (pa.string(), pa.large_string()) for kind in kinds
                )
                if kinds[0] != kinds[1] and not is_alike:
                    return False
        return not self.misleads_on_floats

    def row_groups(self, file: pa.NativeFile) -> list[int]:
        """Return the row groups of a Parquet file that its statistics do not rule out."""
        fragment: Any = ds.ParquetFileFormat().make_fragment(file)
        kept = fragment.subset(self.expression, self.tested.schema)
        return [group.id for group in kept.row_groups]

    @staticmethod
    def rows_where(batch: Chunk, mask: pa.BooleanArray) -> Chunk:
        batch = pa.record_batch(batch) if isinstance(batch, _core.Batch) else batch
        if mask.true_count == len(batch):
            return batch
        if not batch.num_columns:
            return batch.slice(0, mask.true_count)
        try:
            return batch.filter(mask)
        except pa.ArrowNotImplementedError:  # PyArrow cannot filter views or runs.
            return pa.record_batch(_core.batch(batch).take(pc.indices_nonzero(mask)))
