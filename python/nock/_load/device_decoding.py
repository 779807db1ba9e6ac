"""This module chooses which row groups a device decodes, and says why the host decodes the rest."""

import dataclasses
import functools
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from nock import _core
from nock._errors import DeviceLost, Unsupported
from nock._load import casts, schemas
from nock._load.arguments import Arguments
from nock._load.formats.file import File
from nock._load.formats.parquet import Parquet
from nock._load.fragments import Batches, Fragment, Reading
from nock._load.row_group_calls import Calls, Columns, Decoder, Request
from nock._load.sources import Source
from nock._load.sources.files import FileSource

MIB = 2**20
STREAMS = 4
# The decoder needs up to four times the row groups that are being read: for those, for the ones
# before them that windows still hold, and twice for its own scratch.
OVERHEAD = 4
DEFAULT_BUDGET = 12 * 2**30


def cudf_on(device: _core.Device) -> Callable[[], Decoder] | None:
    """Return a function that makes decoders, or None if cuDF cannot use that device."""
    if not str(device).startswith("cuda:"):
        return None
    if not importlib.util.find_spec("pylibcudf"):
        raise Unsupported("decoder='cudf' needs pylibcudf, which the extra nock[cudf] installs")
    from nock._cudf import parquet

    return functools.partial(parquet.Decoder, device)


class DeviceDecoding:
    """One loader's use of `decoder="cudf"`. For any other decoder it does nothing."""

    def __init__(self, arguments: Arguments, source: Source) -> None:
        self.why_on_host = ""
        """The first reason that PyArrow had to decode, in the latest pass that read the source."""
        self.decoders = [] if arguments.decoder == "pyarrow" else self.find(arguments, source)
        self.calls = Calls(self.decoders)
        self.share = 2 * (arguments.max_bytes or 0) // 3 if self.is_on else 0
        """The bytes of `max_bytes` that are the decoder's."""
        self.readers = 2
        self.columns: list[Columns] = []

    @property
    def is_on(self) -> bool:
        return bool(self.decoders)

    def find(self, arguments: Arguments, source: Source) -> list[Decoder]:
        self.device = _core.chosen_device(arguments.device)
        if (make_decoder := cudf_on(self.device)) is None:
            why = f"cuDF cannot decode on {self.device}"
        elif not isinstance(source, FileSource):
            why = "cuDF reads only files that are given by their paths"
        elif source.selection.filter is not None or arguments.transform:
            why = f"{'transform' if arguments.transform else 'filter'} runs on the host"
        else:
            return [make_decoder() for _ in range(STREAMS)]
        self.why_on_host = f"PyArrow read the source, since {why}"
        return []

    @functools.cached_property
    def budget(self) -> int:
        """The bytes of the row groups that may be read at once."""
        if self.share:
            return self.share // OVERHEAD
        return min(DEFAULT_BUDGET, self.decoders[0].free_bytes() // OVERHEAD)

    def divide(self, readers: int) -> int:
        """Start a pass that reads so many row groups at once, and return its budget."""
        self.readers, self.why_on_host = readers, ""
        return self.budget

    def explained(self, batch: _core.Batch) -> _core.Batch:
        return _core.as_decoded_on_host(batch, self.why_on_host) if self.why_on_host else batch

    def share_note(self) -> str:
        return "; that is the third of max_bytes that decoder='cudf' leaves" if self.share else ""

    def columns_of(self, schema: pa.Schema, names: list[str]) -> Columns:
        positions = schemas.roots(schema, names)
        chosen = pa.schema([schema.field(at) for at in positions])
        for known in self.columns:
            if known.positions == positions and known.schema == chosen:
                return known
        self.columns.append(Columns(positions, chosen))
        return self.columns[-1]

    def instead_of(
        self,
        on_host: Iterable[Fragment],
        file: File,
        where: str,
        names: list[str],
        to_cast: pa.Field | None,
        reading: Reading,
    ) -> Iterator[Fragment]:
        """Return fragments with the same rows and pieces as PyArrow's, but on the device."""

        def by_pyarrow(fragment: Fragment, why: str) -> Batches:
            self.why_on_host = self.why_on_host or f"PyArrow read {where}, since cuDF {why}"
            return fragment.read()

        def read(row_group: int, fragment: Fragment) -> Batches:
            assert fragment.nbytes
            rows, size = fragment.count(), fragment.nbytes()
            request = Request(path, row_group, rows, size, columns)
            request.why_not = columns.why_not or self.why_too_large(size)
            if rows and not request.why_not:
                self.calls.serve(request)
            if (batch := request.batch) is None:
                self.require_device(where)
                yield from by_pyarrow(fragment, request.why_not) if rows else ()
                return
            # Without `rows`, each piece is a batch.
            step = reading.keeps_row_groups and reading.piece_rows(rows, size, len(names))
            yield from (batch.slice(at, step) for at in range(0, rows, step)) if step else [batch]

        if why := obstacle(file, names, to_cast):
            return (
                dataclasses.replace(each, read=functools.partial(by_pyarrow, each, why))
                for each in on_host
            )
        assert isinstance(file, Parquet)
        path, columns = str(Path(file.path.path).absolute()), self.columns_of(file.schema, names)
        return (
            dataclasses.replace(each, read=functools.partial(read, row_group, each))
            for row_group, each in enumerate(on_host)
        )

    def why_too_large(self, size: int) -> str:
        if size * self.readers <= self.budget:
            return ""
        needed = size * self.readers * OVERHEAD * 3 // 2 // MIB + 1
        return (
            f"has no room for {self.readers} row groups of {size / MIB:,.1f} MiB; write smaller "
            f"ones, or pass max_bytes={needed:_} * 2**20"
        )

    def require_device(self, where: str) -> None:
        """A malformed file may crash the decoder's kernels, and later errors would not name it."""
        try:
            _core.column(pa.nulls(1, pa.int8()), self.device).synchronize()
        except DeviceLost as error:
            error.args = (f"{error}; cuDF was reading {where}",)
            raise


def obstacle(file: File, names: list[str], to_cast: pa.Field | None) -> str:
    """Say why cuDF cannot read any of a file, or return nothing if it may."""
    if not isinstance(file, Parquet):
        return "reads only Parquet that is not packed as a whole"
    if file.path.filesystem:
        return "is given only local files"
    if to_cast:
        return f"cannot make column {to_cast.name!r} {to_cast.type}"
    if not names or len(set(file.schema.names)) < len(file.schema):
        return "needs at least one column, and a different name for each"
    chosen = (file.schema.field(at) for at in schemas.roots(file.schema, names))
    if field := next(filter(gains_nulls, chosen), None):
        return f"would put nulls in the required fields of column {field.name!r}"
    return ""


def gains_nulls(field: pa.Field) -> bool:
    """cuDF makes the fields of a null struct null, even those that may not be."""
    below = casts.fields_of(field.type) if casts.has_fields(field.type) else []
    may_pass_nulls = field.nullable and pa.types.is_struct(field.type)
    return any((may_pass_nulls and not each.nullable) or gains_nulls(each) for each in below)
