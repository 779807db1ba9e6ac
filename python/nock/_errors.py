"""nock's exceptions. Import them from `nock`. Each also derives from a built-in exception."""


class Error(Exception):
    """The base of all of nock's errors."""

    vendor_code: int = 0
    """The status code that the driver or the producer gave, or 0 if there was none."""

    retryable: bool = False
    """Whether the same call can succeed later."""


class InvalidArgument(Error, ValueError):
    """A call cannot be made with these arguments."""


class NoSuchColumn(InvalidArgument, KeyError):
    """No column, or more than one, has this name."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class InvalidArray(Error, ValueError):
    """The data breaks a rule of the Arrow format."""


class CopyRequired(Error, ValueError, BufferError):
    """The call needs a copy, and was not allowed one."""

    reason: str = ""
    """The reason that the copy's receipt would have given."""


class Leased(Error, BufferError):
    """The batch has an open lease, or a lease cannot close because one of its tensors is alive."""

    retryable = True


class Unsupported(Error, NotImplementedError):
    """The data is valid, but nock cannot do this with it."""


class NotATensor(Unsupported, BufferError):
    """DLPack cannot express this column."""


class OutOfMemory(Error, MemoryError):
    """An allocation failed. Nothing else was harmed."""

    retryable = True


class Timeout(Error, TimeoutError):
    """A wait on the host ran out of time. The data is still valid."""

    retryable = True


class DeviceUnavailable(Error, RuntimeError):
    """The device is missing, or cannot be used in this process."""


class DeviceLost(Error, RuntimeError):
    """The device had a fatal error, which the message cites."""


class DeviceError(Error, RuntimeError):
    """A driver call failed, and the device still works."""


class MemoryFault(Error, RuntimeError):
    """Checked mode found an overrun, a use after free, or the like."""


class FileError(Error, OSError):
    """A file cannot be read. The message names it and the cause."""


class MissingFile(FileError, FileNotFoundError):
    """There is no such file."""


class ProducerError(Error, RuntimeError):
    """The data's producer failed: another library's stream, or the process that shared a batch.

    For a stream, `vendor_code` is its errno value.
    """
