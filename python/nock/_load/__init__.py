"""`nock.load` streams a source's batches to a device.

Python decodes the source with PyArrow, and the C++ pipeline uploads, encodes and shuffles. Most of
this package's modules import PyArrow, so they are imported only on first use.
"""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex

from nock import _core
from nock._encode import as_categories
from nock._errors import InvalidArgument
from nock._load.arguments import REMAINDERS, Arguments, checked_shard, int_in_range
from nock._load.loader import Loader
from nock._load.plan import Order

__all__ = ["Loader", "load"]

DEFAULT_ROWS = 65_536


def load(
    source: object,
    device: "_core._Destination" = "auto",
    *,
    rows: SupportsIndex | None = None,
    columns: Sequence[str] | None = None,
    prefetch: SupportsIndex = 2,
    max_bytes: SupportsIndex | None = None,
    shard: tuple[SupportsIndex, SupportsIndex] | Literal["auto"] | None = None,
    remainder: Literal["keep", "drop", "pad"] = "keep",
    shuffle: bool | SupportsIndex = False,
    seed: SupportsIndex = 0,
    categories: Mapping[str, object] | None = None,
    cache: bool = False,
    decoder: Literal["pyarrow", "cudf"] = "pyarrow",
    filter: Any = None,
    transform: Callable[[Any], object] | None = None,
    schema: Any = None,
    filesystem: Any = None,
    stream: "_core._Stream | None" = None,
    release: Literal["context", "stream"] = "context",
) -> Loader:
    """Return a `Loader`, which streams batches to a device. Nothing is read until you use it.

    - `source` is files (paths, globs, folders or URIs), a dataset, a table, or an iterable of
      batches.
    - `device` is where the batches go, as for `nock.batch`.
    - `rows` is the number of rows in each batch. By default, batches keep the source's sizes. With
      `shuffle`, `cache` or a `remainder` other than `"keep"`, the default is 65,536.
    - `columns` has the names of the columns to load, and `schema` the types to read them as.
    - `prefetch` is how many batches may wait on the device.
    - `max_bytes` caps the memory that the loader holds ahead of your loop.
    - `shard` is `(rank, number_of_ranks)` or `"auto"`, to load one process's part of the rows.
    - `remainder` says what to do with the rows that do not fill a batch on every rank.
    - `shuffle` is True, or the number of rows to shuffle together. `seed` and the epoch decide the
      order.
    - `categories` turns columns into integer codes. It maps each column's name to a list of its
      values, a `Vocabulary` or a `Hash`.
    - `cache=True` keeps the rows on the device between epochs.
    - `decoder="cudf"` decodes Parquet on the GPU. That is much faster, but verifies no checksums.
      PyArrow reads whatever cuDF cannot, and the batches' receipts say why.
    - `filter` is a PyArrow expression that chooses rows.
    - `transform` is a function from one PyArrow record batch to another, which runs on the host.
    - `filesystem` is a PyArrow or fsspec file system for the paths.
    - `stream` is made to wait for each batch. `release="stream"` promises that you use the batches,
      and whatever you make from them, on no other stream. Their memory is then reused sooner.

    The loader keeps `source` alive, and batches may share a table's memory, so do not change it.

    Raises `TypeError` or `InvalidArgument` for a wrong argument, and `DeviceUnavailable` if the
    device cannot be used. Errors in the data, such as `FileError`, come when you use the loader.
    """
    from nock._load.engine import Engine
    from nock._load.sources import source_of

    if isinstance(columns, str):
        raise TypeError(f"columns must be a list of names, such as [{columns!r}]")
    # A dict of names alone, as dict.fromkeys makes, asks for nothing that would be ignored.
    if isinstance(columns, Mapping) and any(map(is_projection, columns.items())):
        raise TypeError(
            "columns must be a list of names; cast columns with schema=, and compute or rename "
            "them with transform="
        )
    if cache not in (True, False):
        raise TypeError(f"cache must be True or False, not {cache!r}")
    if categories is not None and not hasattr(categories, "items"):
        raise TypeError(f"categories must be a dict by column, not {type(categories).__name__}")
    if transform is not None and not callable(transform):
        raise TypeError(f"transform must be a function, not {type(transform).__name__}")
    if remainder not in REMAINDERS:
        raise InvalidArgument(f"remainder must be 'keep', 'drop' or 'pad', not {remainder!r}")
    if decoder not in ("pyarrow", "cudf"):
        raise InvalidArgument(f"decoder must be 'pyarrow' or 'cudf', not {decoder!r}")
    finds_rank = isinstance(shard, str) and shard == "auto"
    rank, ranks = (0, 1) if shard is None or finds_rank else checked_shard(shard)
    if rows is None and (shuffle or cache or remainder != "keep"):
        rows = DEFAULT_ROWS
    is_default = isinstance(shuffle, bool) or not shuffle
    if not is_default and not hasattr(shuffle, "__index__"):
        raise TypeError(f"shuffle must be True, False or a number of rows, not {shuffle!r}")
    window = None if is_default else int_in_range("shuffle", shuffle, 1)
    if window == 1:
        warnings.warn("shuffle=1 is a window of one batch; did you mean True?", stacklevel=2)

    if isinstance(columns, set | frozenset):  # Its own order differs between processes.
        columns = sorted(columns, key=str)
    names = None if columns is None else list(columns)
    options = {"filter": filter, "schema": schema, "filesystem": filesystem}
    order = Order(
        None if rows is None else int_in_range("rows", rows, 1),
        bool(shuffle),
        int_in_range("the seed", seed, 0),
        rank,
        ranks,
        remainder,
        bool(cache),
    )
    arguments = Arguments(
        open_source=functools.partial(source_of, source, names, **options),
        device=device,
        order=order,
        window=window,
        prefetch=min(int_in_range("prefetch", prefetch, 0), 2**31 - 1),
        max_bytes=None if max_bytes is None else int_in_range("max_bytes", max_bytes, 1),
        categories={name: as_categories(name, it) for name, it in (categories or {}).items()},
        decoder=decoder,
        transform=transform,
        has_local_codes=shard is not None,
        finds_rank=finds_rank,
        stream=stream,
        release=release,
    )
    return Loader(Engine(arguments))


def is_projection(column: tuple[str, object]) -> bool:
    """Return whether an item of a dict asks for more than the column of its own name."""
    import pyarrow as pa

    name, value = column
    if callable(value) or isinstance(value, pa.DataType):
        return True
    is_expression = type(value).__name__ in ("Expression", "Expr")
    return (is_expression or isinstance(value, str)) and str(value) != name
