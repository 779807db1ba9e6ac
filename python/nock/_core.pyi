# This stub declares the extension module, which python/bindings implements. It is also the one home
# of that module's docstrings: `nock._stub` runs it on import, so it must be valid Python too.

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, SupportsFloat, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    from typing_extensions import CapsuleType, Self

class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...

class _CudaStream(Protocol):
    @property
    def __cuda_stream__(self) -> Callable[[], tuple[int, int]] | tuple[int, int]: ...

class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...

class _CupyStream(Protocol):
    @property
    def ptr(self) -> int: ...

_Device: TypeAlias = "Device | str | _TorchDevice"
_Destination: TypeAlias = "_Device | Sequence[_Device] | None"
_Stream: TypeAlias = "int | _CudaStream | _TorchStream | _CupyStream | SimStream"

class Device:
    """A place where data can be: the CPU, a GPU, or a GPU's pinned or managed memory.

    A device equals its full name, so `batch.device == "cuda:0"` works.
    """

    def __init__(self, name: _Device) -> None:
        """Find a device by its name, or from a `torch.device`.

        The names are `"cpu"`, `"cuda"`, `"cuda_host"` (pinned memory), `"cuda_managed"`, `"rocm"`,
        `"rocm_host"`, `"vulkan"`, `"sim"` and `"sim_host"`. Add an index, as in `"cuda:1"`, to
        choose a GPU other than the current one. `"auto"` is a GPU if one can be used, and otherwise
        the CPU.

        Raises `DeviceUnavailable`, with the reason, if the device cannot be used, and
        `InvalidArgument` for an unknown name.
        """
    @property
    def type(self) -> int:
        """Arrow's number for this type of device, such as 1 for the CPU and 2 for CUDA."""
    @property
    def id(self) -> int:
        """Arrow's id for the device. It is a GPU's index, or -1 for the CPU."""
    @property
    def properties(self) -> dict[str, str]:
        """The device's model, memory, driver version and so on, as text for people to read."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

class Receipt:
    """A record of what one call copied, and why.

    Each batch, column and tensor has the receipt of the call that made it. Print a receipt to read
    it in words. Its byte counts include the padding of each buffer to 64 bytes.
    """

    @property
    def zero_copy(self) -> bool:
        """True if nothing was copied, so that the result shares its source's memory."""
    @property
    def bytes_to_device(self) -> int:
        """The bytes that were copied from the host to a device."""
    @property
    def bytes_to_host(self) -> int:
        """The bytes that were copied from a device to the host."""
    @property
    def bytes_on_device(self) -> int:
        """The bytes that were copied from device memory to device memory."""
    @property
    def bytes_on_host(self) -> int:
        """The bytes that were copied from host memory to host memory."""
    @property
    def host_waits(self) -> int:
        """How many times the calling thread had to wait for a device."""
    @property
    def route(self) -> str:
        """How the data got to where it is, such as `"share"`, `"upload"` or `"download"`."""
    @property
    def reason(self) -> str | None:
        """Why the call copied, waited or fell back, or None if it did none of those.

        It is a fixed word that programs can test, such as `"different_device"`.
        """
    @property
    def detail(self) -> str:
        """The reason in words, for people to read. The wording may change between releases."""

class Accepts:
    """A description of the memory and layouts that a consumer can read.

    Pass it to a batch's or a column's `offer` or `dry_run`.
    """

    def __init__(
        self,
        devices: _Destination = None,
        *,
        device_arrays: bool = True,
        waits_on_events: bool = True,
        pinned: bool = False,
        managed: bool = False,
        alignment: SupportsIndex = 1,
        offsets: bool = True,
        views: bool = True,
        large_strings: bool = True,
        list_views: bool = True,
        large_lists: bool = True,
        unsigned_codes: bool = True,
    ) -> None:
        """Describe a consumer. `offer` and `dry_run` check the values later.

        - `devices` lists its devices in order of preference, or is None for any device. Here
          `"cuda"` means any CUDA GPU.
        - `device_arrays` is False if it takes only a plain `ArrowArray`, which is on the CPU.
        - `waits_on_events` is False if it ignores an array's event. nock then waits for it.
        - `pinned` is True if pinned memory will do in place of a listed device's own memory.
          `managed` says the same of managed memory.
        - `alignment` is the alignment that every buffer needs: a power of two, up to 64.
        - `offsets` is False if it cannot read an array that has an offset, as a slice does.
        - `views`, `large_strings`, `list_views`, `large_lists` and `unsigned_codes` are False for
          the layouts that it cannot read. nock converts those to the nearest one that it can.
        """

class _Data:
    @property
    def device(self) -> Device:
        """The device that holds the data."""
    @property
    def receipt(self) -> Receipt:
        """The receipt of the call that made this object."""
    @property
    def nbytes(self) -> int:
        """The size of the rows in bytes.

        For strings or lists on a GPU that were sliced or imported, nock has to read two offsets
        from the GPU, so this waits for it.
        """
    def __len__(self) -> int:
        """Return the number of rows."""
    def slice(self, offset: SupportsIndex = 0, length: SupportsIndex | None = None) -> Self:
        """Return `length` rows from `offset` on, or all the rest if `length` is None.

        The result shares this object's memory, and keeps it alive. A range that goes past the end
        is cut short. Raises `InvalidArgument` for a negative offset or length.
        """
    def take(self, indices: object, *, stream: _Stream | None = None) -> Self:
        """Return a copy of the rows at `indices`, in that order, on the same device.

        `indices` is a list, an Arrow array or a tensor of integers, on any device. The work runs on
        `stream`, and the call waits for the check of the indices. The result has its own memory,
        except that it shares any dictionary.

        Raises `InvalidArgument` for an index that is null, negative or past the end, and
        `Unsupported` if the result is too large for its type's offsets.
        """
    def to(
        self,
        device: _Destination = None,
        *,
        stream: _Stream | None = None,
        copy: bool | None = None,
        schema: object = None,
        validate: Literal["structure", "full"] = "structure",
        release: Literal["context", "stream"] = "context",
    ) -> Self:
        """Return the same data on `device`. The arguments and errors are those of `nock.batch`.

        The result shares this object's memory unless a copy is needed, and its `receipt` says
        which happened. A copy to the CPU has finished when the call returns. A copy to a GPU may
        still be running, and whatever reads the result waits for it.
        """
    def offer(
        self,
        accepts: Accepts,
        *,
        stream: _Stream | None = None,
        copy: bool | None = None,
        schema: object = None,
        validate: Literal["structure", "full"] = "structure",
        release: Literal["context", "stream"] = "context",
    ) -> Self:
        """Return the same data in a form that a consumer `accepts`, copying as little as possible.

        The result shares this object's memory wherever it can. The other arguments and the errors
        are those of `nock.batch`.
        """
    def dry_run(
        self, accepts: Accepts, *, copy: bool | None = None, schema: object = None
    ) -> Receipt:
        """Return a receipt with the route and the reason that `offer` would give now.

        Nothing is copied, so the byte counts are zero. Raises `CopyRequired` if `copy` is False and
        `offer` would have to copy.
        """
    def to_arrow(self) -> Any:
        """Return a batch as a `pyarrow.RecordBatch`, or a column as a `pyarrow.Array`.

        Data on the CPU is shared with the result. Data on a GPU is copied to the host, and the call
        waits for that copy.
        """
    def wait(self, stream: _Stream) -> None:
        """Make the work that is queued on `stream` from now on wait until the data is ready.

        The calling thread does not block.
        """
    def synchronize(self, timeout: float | None = None) -> None:
        """Block until the data is ready.

        Raises `Timeout` after `timeout` seconds, and the data is still valid then. The default is
        the variable `NOCK_TIMEOUT`, or else 300. Raises `DeviceLost` if the device has failed.
        """
    def __arrow_c_schema__(self) -> CapsuleType:
        """Export the schema in an Arrow capsule, which the consumer then owns."""
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[CapsuleType, CapsuleType]:
        """Export the schema and the data in Arrow capsules, which keep the memory alive.

        Raises `CopyRequired` unless the data is on the CPU. Call `to("cpu")` first.
        """
    def __arrow_c_stream__(self, requested_schema: object = None) -> CapsuleType:
        """Export the data as an Arrow stream of one chunk, which keeps the memory alive.

        Raises `CopyRequired` unless the data is on the CPU. Call `to("cpu")` first.
        """
    def __arrow_c_device_array__(
        self, requested_schema: object = None, *, sync: bool | None = None, **kwargs: object
    ) -> tuple[CapsuleType, CapsuleType]:
        """Export the schema and the data, on its device, in capsules that keep the memory alive.

        The call waits until the data is ready, because some consumers ignore the array's event.
        Pass `sync=False` if yours waits for the event. Raises `Unsupported` for any other keyword
        that is not None.
        """
    def __arrow_c_device_stream__(
        self, requested_schema: object = None, *, sync: bool | None = None, **kwargs: object
    ) -> CapsuleType:
        """Export the data as an Arrow device stream of one chunk, which keeps the memory alive.

        The keywords are those of `__arrow_c_device_array__`.
        """

class _DLPack:
    def __dlpack__(
        self,
        *,
        stream: _Stream | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> CapsuleType:
        """Export a DLPack capsule, which keeps the memory alive. `from_dlpack` calls this.

        The consumer's `stream` waits until the data is ready. Raises `BufferError` if the data
        cannot be exported as the consumer asks.
        """
    def __dlpack_device__(self) -> tuple[int, int]:
        """Return DLPack's numbers for the type of the device and for its index."""

class Tensor(_DLPack):
    """An array of numbers without nulls, on a device. Pass it to any library's `from_dlpack`.

    If `receipt.zero_copy` is true, the tensor is a view of a batch's memory, and you must not write
    to it. Any other tensor is yours to change. Either kind keeps its memory alive.
    """

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        """Return a NumPy array over the same memory. Raises `TypeError` unless it is on the CPU."""
    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
    @property
    def dtype(self) -> str:
        """The name of the type of the numbers, such as `"float32"`."""
    @property
    def device(self) -> Device:
        """The device that holds the numbers."""
    @property
    def receipt(self) -> Receipt:
        """The receipt of the call that made this tensor."""
    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        """The memory, as Numba and CuPy read it. Getting this waits until the data is ready.

        Raises `AttributeError` for `bfloat16`, and unless the tensor is on a CUDA GPU.
        """

class Hash:
    """An encoder that gives each value a code by hashing it, for `Column.encode` and `nock.load`.

    The code is the MurmurHash3 (x86, 32 bits) of the value's bytes, modulo `buckets`. It is the
    same on every device and in every release.
    """

    def __init__(self, buckets: SupportsIndex, seed: SupportsIndex = 0) -> None:
        """Make an encoder whose codes run from 0 to `buckets - 1`.

        Raises `InvalidArgument` unless `buckets` is from 1 to `2**31`, and `seed` is from 0 to
        `2**32 - 1`.
        """
    @property
    def buckets(self) -> int:
        """The number of different codes."""
    @property
    def seed(self) -> int:
        """The seed of the hash function."""

class VocabularyBase:
    def __init__(self, values: Column, ids: Column | None) -> None: ...
    @property
    def unknown(self) -> int:
        """The code of any value that the vocabulary lacks. It is the largest code plus one."""

class Column(_Data, _DLPack):
    """One Arrow array on a device. It never changes, and threads may share it.

    Get one from `nock.column`, or from a batch as `batch["name"]`. It keeps its memory alive. A
    column of numbers without nulls can go straight to any library's `from_dlpack`.

    For a column of structs, `column["age"]` is the field of that name, and raises `NoSuchColumn` if
    there is none.
    """

    @property
    def name(self) -> str:
        """The column's name, which is empty if it has none."""
    @property
    def type(self) -> Any:
        """The column's type, as a `pyarrow.DataType`."""
    @property
    def null_count(self) -> int:
        """The number of nulls. For a slice on a GPU, the first use waits while they are counted."""
    @property
    def dictionary(self) -> Column | None:
        """The values that a dictionary column's codes stand for, or None for any other column."""
    def __getitem__(self, key: str, /) -> Column: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        """Return the values as a NumPy array. `numpy.asarray` calls this.

        Numbers without nulls on the CPU become a read-only view, and a column on a GPU is copied to
        the host. Raises `CopyRequired` if `copy` is False and a copy is needed, and
        `InvalidArgument` if `dtype` cannot hold the column's nulls.
        """
    def encode(self, categories: VocabularyBase | Hash, *, stream: _Stream | None = None) -> Column:
        """Return a new int32 column of the codes that a `Vocabulary` or a `Hash` gives the values.

        The values may be strings, binaries, integers, or dictionaries or lists of those. Nulls stay
        null. The work runs on `stream`, on the column's device.

        Raises `InvalidArgument` if the column has another type, or does not suit the vocabulary.
        """
    def to_tensor(
        self,
        dtype: object = None,
        fill: SupportsFloat | None = None,
        *,
        stream: _Stream | None = None,
        copy: bool | None = None,
        nan_is_null: bool = False,
    ) -> Tensor:
        """Return the column's numbers or booleans as a tensor on the same device.

        Lists that all have one length add an axis. The tensor is a read-only view of the column
        unless the values have to be converted, which happens on `stream`.

        - `dtype` is the type to cast to: a name such as `"float32"`, or a NumPy or PyTorch type.
        - `fill` replaces the nulls. With `nan_is_null=True` it replaces NaN too.
        - `copy=True` always gives a tensor that you may write to. `copy=False` raises
          `CopyRequired` instead of converting.

        Raises `Unsupported` for a null without a `fill`, lists of unequal length, or a column
        without numbers. Raises `InvalidArgument` for a value that `dtype` cannot hold.
        """
    def codes(
        self,
        dtype: object = None,
        fill: SupportsFloat | None = None,
        *,
        stream: _Stream | None = None,
        copy: bool | None = None,
    ) -> Tensor:
        """Return the codes of a dictionary column, or of the result of `encode`, as a tensor.

        A dictionary column's code is the position of the row's value in `dictionary`. The arguments
        and errors are those of `to_tensor`, and the tensor may likewise be a read-only view.

        Raises `Unsupported` for a column without codes. Raises `InvalidArgument` if it comes from
        a sharded or resumed loader without `categories`, since its codes could then differ between
        processes.
        """
    def ragged(
        self,
        fill: SupportsFloat | None = None,
        *,
        dtype: object = None,
        stream: _Stream | None = None,
        copy: bool | None = None,
        nan_is_null: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Return `(values, offsets)` for a column of lists or strings.

        Row `i` is `values[offsets[i]:offsets[i + 1]]`, and a null row is empty. The offsets are
        int64 and start at 0. A string's values are its bytes.

        The arguments and errors are those of `to_tensor`, and apply to the values. Either tensor
        may be a read-only view. Raises `Unsupported` for any other kind of column.
        """
    def padded(
        self,
        length: SupportsIndex | None = None,
        *,
        fill: SupportsFloat = 0,
        dtype: object = None,
        side: Literal["left", "right"] = "right",
        truncate: bool = False,
        nan_is_null: bool = False,
        stream: _Stream | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return `(values, mask)` for a column of lists, with each row padded to `length`.

        Both are new tensors of shape `(rows, length)`, which you may write to. The default length
        is that of the longest row. `fill` takes the place of padding and of nulls, and the mask is
        false in those places. `side` says where the padding goes. The other arguments are those of
        `to_tensor`.

        Raises `InvalidArgument` for a row that is too long, unless `truncate` is True, which keeps
        its first values. Raises `Unsupported` if the column does not hold lists.
        """
    def mask(self, *, stream: _Stream | None = None) -> Tensor:
        """Return a new tensor of booleans that is true for each row that is not null.

        Raises `Unsupported` for a union or a run-end encoded column, which has no nulls of its own.
        """
    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        """The memory, as Numba and CuPy read it. Getting this waits until the data is ready.

        Raises `AttributeError` unless the column is on a CUDA GPU, and is a tensor without a copy.
        """

class Writable(_DLPack):
    """The values or the validity bitmap of a leased column. Pass it to any `from_dlpack`."""

class Lease:
    """The sole right to change a batch's fixed-width columns. `Batch.lease` opens one.

    Use it in a `with` block, and drop all of its tensors before the block ends. A lease that is
    dropped while it is open is closed by the next use of its batch.
    """

    @property
    def receipt(self) -> Receipt:
        """A receipt that says whether the lease is on the batch's own memory or on a copy."""
    def __getitem__(self, key: str | int) -> Writable:
        """Return a column's values, by name or position, for `from_dlpack` to make a tensor of.

        Raises `NoSuchColumn` for a wrong name. `from_dlpack` raises `NotATensor` if the column is
        not of fixed width.
        """
    def validity(self, key: str | int) -> Writable:
        """Return a column's validity bitmap, for `from_dlpack` to make a tensor of bytes of.

        Bit `i` is 1 if row `i` is not null. Raises `NoSuchColumn` for a wrong name. `from_dlpack`
        raises `NotATensor` if the column is not nullable.
        """
    def close(self) -> None:
        """Give the changed data back to the batch, and count its nulls again.

        Raises `Leased` while one of the lease's tensors is alive. The lease then stays open.
        """
    def __enter__(self) -> Self:
        """Return the lease, which the end of the block closes."""
    def __exit__(self, *exception: object) -> None: ...

class Batch(_Data):
    """An Arrow record batch on a device: named columns that all have the same length.

    Get one from `nock.batch` or `nock.load`. Its memory stays alive as long as the batch does, or
    any column, slice or tensor that shares it. Threads may share a batch, and it changes only
    through a `lease`.
    """

    @property
    def num_rows(self) -> int:
        """The number of rows."""
    @property
    def num_columns(self) -> int:
        """The number of columns."""
    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
    @property
    def schema(self) -> Any:
        """The names and types of the columns, as a `pyarrow.Schema`."""
    def __getitem__(self, key: str | SupportsIndex) -> Column:
        """Return a column by its name or position. It shares the batch's memory.

        A path such as `"user.age"` gives a field of a struct. Raises `NoSuchColumn` unless exactly
        one column has the name, and `IndexError` for a position that is out of range.
        """
    def __contains__(self, arg: object, /) -> bool:
        """Return whether the batch has a column, or a struct's field, of that name or path."""
    def _repr_html_(self) -> str:
        """Return a table of names and types for a notebook, with a few rows if on the CPU."""
    def lease(self, stream: _Stream | None = None, *, copy: bool | None = None) -> Lease:
        """Open a `Lease`, through which you can change the fixed-width columns on `stream`.

        You write to the batch's own memory if nothing else holds it or may still be reading it.
        Otherwise those columns are copied first, so that nobody else sees the change. `copy=True`
        always copies, and `copy=False` raises `CopyRequired` instead.

        Any use of the batch's data raises `Leased` until the lease is closed.
        """
    def select(self, names: Sequence[str]) -> Batch:
        """Return a batch of the named columns, in that order. It shares this batch's memory.

        A path such as `"user.age"` gives a field of a struct. Raises `NoSuchColumn` for a wrong
        name.
        """
    def to_matrix(
        self,
        columns: Sequence[str] | None = None,
        dtype: object = "float32",
        fill: SupportsFloat | Mapping[str, SupportsFloat | None] | None = None,
        *,
        stream: _Stream | None = None,
        temporal_floats: bool = False,
        nan_is_null: bool = False,
    ) -> Tensor:
        """Return columns side by side, as a new row-major tensor that you may write to.

        The work runs on `stream`, on the batch's device. A column of lists that all have one length
        takes one column of the matrix for each item.

        - `columns` has the names. The default is every column, except for a pandas index.
        - `dtype` is the type to cast to: a name, or a NumPy or PyTorch type.
        - `fill` replaces the nulls. It is one number, or a dict of numbers by column name. With
          `nan_is_null=True` it replaces NaN too.
        - `temporal_floats=True` allows dates and times to become floats, which loses precision.

        Raises `NoSuchColumn` for a wrong name. Raises `Unsupported` for a null without a fill,
        lists of unequal length, or a column without numbers. Raises `InvalidArgument` for a value
        that `dtype` cannot hold.
        """

class Pass:
    def next(self) -> Batch | None: ...
    def close(self) -> None: ...
    def __arrow_c_schema__(self) -> CapsuleType: ...
    def export_stream(self) -> CapsuleType: ...
    def export_device_stream(self, sync: bool, /) -> CapsuleType: ...

class Pipeline:
    def __init__(
        self,
        device: _Destination,
        rows: int | None,
        prefetch: int,
        max_bytes: int | None,
        remainder: int,
        shuffle: bool,
        window: int | None,
        seed: int,
        categories: dict[str, Column],
        is_shard: bool,
        encoders: dict[str, VocabularyBase | Hash],
        cache: bool,
        stream: _Stream | None,
        release: Literal["context", "stream"],
    ) -> None: ...
    def read(
        self,
        schema: object,
        pull: Callable[[], Batch | None],
        epoch: int,
        start: Callable[[Callable[[], None]], None],
        window: int | None = None,
        first_window: int = 0,
        always_copy: bool = False,
    ) -> Pass: ...
    def stage_seconds(self) -> dict[str, float]: ...

def chosen_device(device: _Destination) -> Device: ...
def as_decoded_on_host(batch: Batch, why: str, /) -> Batch: ...
def is_cudf(source: object) -> bool: ...
def read_device_stream(source: object, /) -> Pass: ...
def rows_left(seed: int, epoch: int, window: int, rows: int, taken: int, /) -> bytes: ...

class SimStream:
    """A stream of a simulated device. A test can stall it, to keep work pending."""

    def __init__(self, device: _Device = "sim") -> None:
        """Make a new stream. Raises `InvalidArgument` unless the device is simulated."""
    @property
    def handle(self) -> int:
        """The stream's handle, for DLPack's `stream`. It is valid while this object lives."""
    def stall(self) -> None:
        """Keep the work that is queued from now on from starting, until `resume` is called."""
    def resume(self) -> None:
        """Let the stalled work run."""
    def done(self) -> bool:
        """Return whether all queued work has finished. This does not wait."""
    def wait_event(self, sync_event: SupportsIndex) -> None:
        """Make later work wait for an event, given as an exported array's `sync_event` address."""
    def read(self, address: SupportsIndex, size: SupportsIndex) -> bytes:
        """Wait for the queued work, and return a copy of `size` bytes of device memory.

        Raises `DeviceLost` if the address is not valid, and `Timeout` if the stream stays stalled.
        """

class hold_collections:  # noqa: N801
    """A `with` block in which it is safe to call nock during a CUDA graph capture.

    Some of nock's calls start a *collection*, which finds out when released memory can be used
    again. A collection would break a capture. No thread starts one while this block is open, so
    released memory stays unavailable until after the block.
    """

    def __init__(self) -> None: ...
    def __enter__(self) -> None:
        """Wait for any collection that is under way, and hold back the later ones."""
    def __exit__(self, *exception: object) -> None: ...

def batch(
    obj: object,
    device: _Destination = None,
    *,
    stream: _Stream | None = None,
    copy: bool | None = None,
    schema: object = None,
    validate: Literal["structure", "full"] = "structure",
    release: Literal["context", "stream"] = "context",
    borrowed: bool = False,
) -> Batch:
    """Put a table on a device, as one `Batch`.

    - `obj` is an Arrow table, record batch or stream from any library, a cuDF frame, or a dict of
      arrays and tensors by column name. Several chunks are joined into one.
    - `device` is a `Device`, its name or a `torch.device`, or a list of those in order of
      preference. `"auto"` is a GPU if one can be used, and otherwise the CPU. None leaves the data
      where it is.
    - `stream` is the stream that runs the copy: a PyTorch or CuPy stream, an object with
      `__cuda_stream__`, or a handle. The default is a stream of nock's own.
    - `copy` is None to copy only if needed, True to copy always, and False to refuse to copy.
    - `schema` gives the result other names, or other layouts of the same values. It does not cast.
      `"cudf"` chooses the layouts that cuDF reads.
    - `validate="full"` also checks the contents of the buffers, and waits for the result.
    - `release="stream"` promises that the result is used on `stream` alone. Its memory can then be
      used again without waiting for other streams.
    - `borrowed=True` says that `obj` may change as soon as the call returns, so nock copies it.

    If no copy is needed, the batch shares the memory of `obj` and keeps it alive. Do not write to
    that memory afterwards. A copy to a GPU may still be running when the call returns, and whatever
    reads the batch waits for it. The batch's `receipt` says what happened.

    Raises `InvalidArray` if the data breaks Arrow's rules, and `ProducerError` if its stream fails.
    Raises `DeviceUnavailable` or `OutOfMemory` if the device cannot take it. Raises `CopyRequired`
    if `copy` is False and a copy is needed.
    """

def column(
    obj: object,
    device: _Destination = None,
    *,
    stream: _Stream | None = None,
    copy: bool | None = None,
    schema: object = None,
    validate: Literal["structure", "full"] = "structure",
    release: Literal["context", "stream"] = "context",
    borrowed: bool = False,
) -> Column:
    """Put an array on a device, as one `Column`.

    `obj` is an Arrow array, chunked or not, a cuDF series, or a tensor. A tensor's axes after the
    first become fixed-size lists. To give a tensor nulls, pass `(values, mask)` with a mask that is
    false for them.

    The other arguments and the errors are those of `nock.batch`. Like a batch, the column may share
    the memory of `obj`, so do not write to that memory afterwards.
    """

def devices() -> list[Device]:
    """Return the devices that can be used now, except for simulated and software devices.

    To learn why one is missing, call `Device` with its name, which raises the reason.
    """

def stats() -> dict[str, int]:
    """Return nock's counters for the whole process, in a new dict. This never waits for a device.

    They count the bytes copied in each direction, the waits, the errors and the memory in use.
    """

def exports() -> dict[str, list[str]]:
    """Return two lists that help to find faults in the libraries that take nock's data.

    `"live"` describes each export that its consumer has not released yet. `"released_twice"`
    describes the first hundred that a consumer released twice.
    """

def set_log_callback(callback: Callable[[int, str], object] | None) -> None:
    """Have `callback(level, message)` called for each copy, timeout, warning and error.

    The levels are those of the `logging` module, so a logger's `log` method will do. nock keeps the
    callback until you set another, or None. An exception from it goes to `sys.unraisablehook`.
    """

def trim(timeout: float | None = None) -> None:
    """Give all the memory that nock is not using back to the driver.

    This first waits for the work that may still read released memory. Raises `Timeout` after
    `timeout` seconds. The default is the variable `NOCK_TIMEOUT`, or else 300.
    """

def set_pool_limits(
    device: _Device, *, cap: SupportsIndex | None = None, retain: SupportsIndex | None = None
) -> None:
    """Limit the memory that nock holds on a device. None restores a limit's default.

    - `cap` is the most bytes that nock may hold in all. An allocation that would pass it raises
      `OutOfMemory`. By default there is no cap.
    - `retain` is the most unused bytes that nock keeps for later allocations. The default is at
      most a thirty-second of the device's memory.

    Raises `InvalidArgument` for a negative limit.
    """

def set_quarantine_limits(
    device: _Device, *, own: SupportsIndex | None = None, producers: SupportsIndex | None = None
) -> None:
    """Limit the released memory that may wait for a device's queued work to finish.

    `own` is the limit in bytes for nock's memory, and `producers` is the limit for memory that
    came from other libraries. None restores the defaults, which are 1 GiB and 512 MiB. Past a
    limit, a call that allocates or imports waits for the oldest work.

    Raises `InvalidArgument` for a negative limit.
    """

def set_out_of_memory_hook(hook: Callable[[Device, int], object] | None) -> None:
    """Have `hook(device, nbytes)` called once before an allocation fails.

    The hook can free memory elsewhere, such as PyTorch's cache, and nock then tries again. nock
    keeps the hook until you set another, or None.
    """

def set_copy_threads(threads: SupportsIndex) -> None:
    """Set how many threads one copy may use, counting the calling thread.

    0 restores the default. That is the variable `NOCK_THREADS`, or else the CPUs that the process
    may use, up to 12. Raises `InvalidArgument` unless `threads` is from 0 to 256.
    """

def sim_fail_call(device: _Device, after: SupportsIndex, /) -> None: ...
def sim_lose(device: _Device, /) -> None: ...
def sim_isolate(device: _Device, /) -> None: ...
def sim_repair(device: _Device, /) -> bool: ...
def memcheck_mode() -> str:
    """Return the current mode: `"off"`, `"canary"`, `"guard"` or `"sanitizer"`."""

def memcheck_set_mode(mode: str) -> None:
    """Choose how the memory that nock allocates from now on is checked.

    - `"off"` checks nothing.
    - `"canary"` puts known bytes around each buffer, so that `verify` finds a stray write.
    - `"guard"` puts an unmapped page after each buffer, so that a stray access faults at once.
    - `"sanitizer"` allocates each buffer by itself, so that compute-sanitizer sees its bounds.

    Raises `InvalidArgument` for any other mode.
    """

def memcheck_verify(timeout: float | None = None) -> None:
    """Wait for the devices, and inspect all checked memory.

    Raises `MemoryFault` for the faults that were found since the last call, and `Timeout` after
    `timeout` seconds.
    """

def memcheck_live() -> list[str]:
    """Return a line of text for each checked buffer that has not been freed."""

def cupy_allocate(nbytes: int, gpu: int) -> int: ...
def cupy_free(address: int, gpu: int) -> None: ...

class AuditReport:
    @property
    def copies(self) -> list[tuple[str, str, int, bool]]: ...
    @property
    def waits(self) -> list[str]: ...
    @property
    def bytes_to_device(self) -> int: ...
    @property
    def bytes_to_host(self) -> int: ...
    @property
    def bytes_on_device(self) -> int: ...
    def text(self) -> str: ...

class Recording:
    def finish(self) -> AuditReport: ...

class Comparison:
    """The result of `compare`. It is true if all values match, and prints as a short report."""

    @property
    def differing(self) -> int:
        """How many values differ, in all columns together."""
    @property
    def mismatches(self) -> list[tuple[str, int, str, str]]:
        """The first differences, as `(column, row, actual, expected)` with the values as text."""
    def __bool__(self) -> bool: ...

def compare(
    actual: object,
    expected: object,
    *,
    rtol: float = 0.0,
    atol: float = 0.0,
    listed: SupportsIndex = 10,
) -> Comparison:
    """Compare the values of two tables or two arrays, whatever their devices and layouts.

    Each side may be anything that `nock.batch` or `nock.column` takes, and neither is changed.
    Numbers match if they differ by at most `atol + rtol * abs(expected)`, and NaN matches NaN. The
    result lists the first `listed` differences.

    Raises `InvalidArgument` if the lengths, the names or the types differ.
    """

class SharedMemory:
    def __init__(
        self, batch: Batch, device: _Destination, stream: _Stream | None, copy: bool | None
    ) -> None: ...
    @property
    def descriptor(self) -> bytes: ...
    @property
    def batch(self) -> Batch: ...
    def keep_until_opened(self) -> None: ...

def open_shared(descriptor: bytes, timeout: float | None) -> Batch: ...
def as_serialized(batch: Batch, why: str, nbytes: int) -> Batch: ...
def withdraw_unopened_shares() -> None:
    """Let go of the batches that `multiprocessing` has sent, but that no process has received.

    nock keeps such a batch's memory until it arrives. Call this after messages were lost, as when a
    pool is terminated.
    """

def only_column(batch: Batch) -> Column: ...
