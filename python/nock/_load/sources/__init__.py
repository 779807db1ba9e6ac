"""This package presents each kind of input to `nock.load` as a schema and fragments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from nock import _core
from nock._errors import InvalidArgument, Unsupported
from nock._load.selection import Selection, selection_of
from nock._load.sources import libraries
from nock._load.sources.base import Source
from nock._load.sources.batches import (
    hugging_face_method,
    is_a,
    is_arrow_stream,
    is_path,
    may_be_row,
    require_batch,
    warn_of_rows,
)
from nock._load.sources.files import FileSource
from nock._load.sources.streams import StreamSource
from nock._load.sources.tables import TableSource

__all__ = ["Source", "source_of"]

# A Lance dataset is a PyArrow dataset too, so these are tested first.
LIBRARY_SOURCES: dict[tuple[str, str], type[Source]] = {
    ("datasets", "Dataset"): libraries.HuggingFaceSource,
    ("datasets", "IterableDataset"): libraries.HuggingFaceStream,
    ("lance", "LanceDataset"): libraries.LanceSource,
    ("polars", "LazyFrame"): libraries.LazyFrameSource,
}


def is_in_memory(data: object) -> bool:
    is_frame = is_a(data, "pandas", "DataFrame") or is_a(data, "polars", "DataFrame")
    is_table = isinstance(data, pa.Table | pa.RecordBatch | _core.Batch | Mapping)
    return is_frame or is_table or _core.is_cudf(data)


def refuse_rows_and_splits(data: Any) -> None:
    if is_a(data, "datasets", "DatasetDict") or is_a(data, "datasets", "IterableDatasetDict"):
        splits = list(map(str, data))
        raise InvalidArgument(
            f"the dataset has the splits {splits}; "
            f"load one of them, such as dataset[{next(iter(splits), 'train')!r}]"
        )
    # A row of lists looks like a batch, so only its origin tells it apart.
    if hugging_face_method(data) == "__iter__":
        raise InvalidArgument("the source gives a Hugging Face dataset's rows; load the dataset")


def table_source(tables: list[Any], selection: Selection) -> Source:
    tables = [_core.batch(table) if _core.is_cudf(table) else table for table in tables]
    for table in tables:
        if (
            selection.filter is not None
            and isinstance(table, _core.Batch)
            and table.device != "cpu"
        ):
            raise Unsupported(
                f"PyArrow cannot filter a batch on {table.device}; move it with to('cpu') first"
            )
    return TableSource(tables, selection)


def source_of(
    data: Any,
    columns: Sequence[str] | None = None,
    *,
    filter: Any = None,
    schema: Any = None,
    filesystem: Any = None,
) -> Source:
    """Return the source for an input to `nock.load`, without reading any of it."""
    selection = selection_of(columns, filter, schema)
    items = list(data) if isinstance(data, list | tuple) else [data]
    if items and all(map(is_path, items)):
        return FileSource(items, selection, filesystem)
    if filesystem is not None:
        raise InvalidArgument(f"filesystem is for paths, but the source is a {type(data).__name__}")
    refuse_rows_and_splits(data)
    for (module, name), source in LIBRARY_SOURCES.items():
        if is_a(data, module, name):
            return source(data, selection)
        if any(is_a(item, module, name) for item in items[:1]):
            raise TypeError(f"a list cannot hold a {name}; join its parts with {module} first")
    if all(map(is_in_memory, items)):
        if isinstance(data, list | tuple):
            for item in items:
                require_batch(item)
            if any(map(may_be_row, items)):
                warn_of_rows()
        return table_source(items, selection)
    if is_a(data, "pyarrow.dataset", "Dataset"):
        from nock._load.sources.datasets import DatasetSource, MemoryDatasetSource

        is_table = is_a(data, "pyarrow.dataset", "InMemoryDataset")
        return (MemoryDatasetSource if is_table else DatasetSource)(data, selection)
    if is_a(data, "pyarrow.dataset", "Scanner"):
        from nock._load.sources.datasets import ScannerSource

        return ScannerSource(data, selection)
    if isinstance(data, Iterable) or is_arrow_stream(data):
        return StreamSource(data, selection)
    if hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_device_array__"):
        return TableSource([data], selection)
    raise TypeError(
        "a source must be files, a dataset, a data frame, Arrow data or an iterable of batches, "
        f"not {type(data).__name__}"
    )
