"""Arrow record batches on the GPU, shared between runtimes without copies, races or lost errors."""

from pathlib import Path as _Path

from nock import memcheck
from nock._audit import audit
from nock._core import (
    Accepts,
    Batch,
    Column,
    Comparison,
    Device,
    Hash,
    Lease,
    Receipt,
    Tensor,
    batch,
    column,
    compare,
    devices,
    exports,
    hold_collections,
    set_copy_threads,
    set_log_callback,
    set_out_of_memory_hook,
    set_pool_limits,
    set_quarantine_limits,
    stats,
    trim,
    withdraw_unopened_shares,
)
from nock._encode import Vocabulary
from nock._errors import (
    CopyRequired,
    DeviceError,
    DeviceLost,
    DeviceUnavailable,
    Error,
    FileError,
    InvalidArgument,
    InvalidArray,
    Leased,
    MemoryFault,
    MissingFile,
    NoSuchColumn,
    NotATensor,
    OutOfMemory,
    ProducerError,
    Timeout,
    Unsupported,
)
from nock._load import Loader, load
from nock._share import Share, open_shared

__version__ = "0.2.0"

__all__ = [
    "Accepts",
    "Batch",
    "Column",
    "Comparison",
    "CopyRequired",
    "Device",
    "DeviceError",
    "DeviceLost",
    "DeviceUnavailable",
    "Error",
    "FileError",
    "Hash",
    "InvalidArgument",
    "InvalidArray",
    "Lease",
    "Leased",
    "Loader",
    "MemoryFault",
    "MissingFile",
    "NoSuchColumn",
    "NotATensor",
    "OutOfMemory",
    "ProducerError",
    "Receipt",
    "Share",
    "Tensor",
    "Timeout",
    "Unsupported",
    "Vocabulary",
    "audit",
    "batch",
    "column",
    "compare",
    "devices",
    "exports",
    "get_include",
    "hold_collections",
    "load",
    "memcheck",
    "open_shared",
    "set_copy_threads",
    "set_log_callback",
    "set_out_of_memory_hook",
    "set_pool_limits",
    "set_quarantine_limits",
    "stats",
    "trim",
    "withdraw_unopened_shares",
]


def get_include() -> str:
    """Return the folder of nock's C and C++ headers. libnock.so is in the folder above it."""
    return str(_Path(__file__).parent / "include")
