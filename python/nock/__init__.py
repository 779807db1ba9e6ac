"""Arrow record batches on the GPU, shared between runtimes without copies, races or lost errors."""

from nock._core import (
    Batch,
    Column,
    Device,
    Receipt,
    batch,
    column,
    devices,
    hold_collections,
    set_copy_threads,
    set_out_of_memory_hook,
    set_pool_limits,
    stats,
    trim,
)
from nock._errors import (
    CopyRequired,
    DeviceError,
    DeviceLost,
    DeviceUnavailable,
    Error,
    InvalidArgument,
    InvalidArray,
    OutOfMemory,
    ProducerError,
    Timeout,
    Unsupported,
)

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "Column",
    "CopyRequired",
    "Device",
    "DeviceError",
    "DeviceLost",
    "DeviceUnavailable",
    "Error",
    "InvalidArgument",
    "InvalidArray",
    "OutOfMemory",
    "ProducerError",
    "Receipt",
    "Timeout",
    "Unsupported",
    "batch",
    "column",
    "devices",
    "hold_collections",
    "set_copy_threads",
    "set_out_of_memory_hook",
    "set_pool_limits",
    "stats",
    "trim",
]
