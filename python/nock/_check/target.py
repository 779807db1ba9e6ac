"""This module loads the function that `nock check` was given, and gets Arrow structs from it."""

import ctypes as c
import dataclasses
import functools
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from nock._check import abi
from nock._check.case import Journal, Skip, Violation, describe_error

METHODS: dict[str, tuple[Any, ...]] = {
    "device_array": (abi.Schema, abi.DeviceArray),
    "array": (abi.Schema, abi.Array),
    "device_stream": (abi.DeviceStream,),
    "stream": (abi.Stream,),
}
"""The structs that each `__arrow_c_*__` method returns."""


def protocol_name(method: str) -> str:
    return f"__arrow_c_{method}__"


def is_arrow(source: object) -> bool:
    return any(hasattr(source, protocol_name(method)) for method in METHODS)


def unpack(returned: object) -> tuple[object, object]:
    """Return a producer's data and its expected values, which are None unless it gave a pair."""
    if not isinstance(returned, tuple) or len(returned) != 2 or is_arrow(returned):
        return returned, None
    if not any(hasattr(returned[1], protocol_name(method)) for method in ("array", "stream")):
        raise TypeError(
            "the second of the pair that it returned must be the expected values as Arrow data on "
            f"the host, but its type is {type(returned[1]).__name__}"
        )
    return returned


@dataclasses.dataclass(frozen=True)
class Target:
    """A function in a Python module, or a symbol in a shared library."""

    location: str
    name: str

    @property
    def is_native(self) -> bool:
        return re.search(r"\.so(\.\d+)*$", self.location) is not None

    def load(self, journal: Journal) -> Callable[..., Any]:
        """Return the function. Call this only in a case's process: an import can start a device."""
        journal.begin_step(f"loading {self.location}")
        if self.is_native:
            path = Path(self.location)
            return c.CDLL(str(path.resolve()) if path.exists() else self.location)[self.name]
        sys.path.insert(0, str(Path.cwd()))
        module = importlib.import_module(self.location)
        function: object = functools.reduce(getattr, self.name.split("."), module)
        if not callable(function):
            raise TypeError(f"{self.name} is not a function")
        return function


class Producer:
    """A target together with one of its export methods."""

    def __init__(self, target: Target, method: str, journal: Journal) -> None:
        self.method = method
        self.is_native = target.is_native
        self.is_stream = method.endswith("stream")
        self.journal = journal
        self.function = target.load(journal)
        self.expected: object = None

    def make(self) -> object:
        """Call a Python producer, keep the values that it expects, and return its data."""
        source, self.expected = unpack(self.function())
        return source

    def export(self) -> list[Any]:
        """Call the producer, and return its new structs without moving them."""
        self.journal.begin_step("calling the producer")
        structs = self._call_symbol() if self.is_native else self._call_method()
        for struct in structs:
            require_live(struct)
        return structs

    def _call_symbol(self) -> list[Any]:
        structs = [abi.poisoned(kind) for kind in METHODS[self.method]]
        if code := self.function(*map(c.byref, structs)):
            raise RuntimeError(f"the producer returned {code}")
        return structs

    def _call_method(self) -> list[Any]:
        source, kinds = self.make(), METHODS[self.method]
        abi.poison_heap(kinds[-1])
        try:
            returned = getattr(source, protocol_name(self.method))()
        except Exception as error:
            # Data that is not on the CPU may refuse the methods that are for the CPU.
            if any(
                hasattr(source, protocol_name(m)) for m in ("device_array", "device_stream")
            ) and (not self.method.startswith("device")):
                raise Skip(
                    f"only a device method serves this data: {describe_error(error)}"
                ) from None
            raise
        abi.keep_alive(returned)
        try:
            capsules = [returned] if self.is_stream else returned
            return [abi.from_capsule(*pair) for pair in zip(capsules, kinds, strict=True)]
        except (TypeError, ValueError):
            names = " and ".join(kind.capsule_name.decode() for kind in kinds)
            raise Violation(
                f"{protocol_name(self.method)} must return capsules named {names}"
            ) from None

    def arrays(self, most: int = 16) -> Iterator[tuple[abi.Schema, abi.Array]]:
        """Yield the array, or a stream's first chunks, each with a schema of its own."""
        if not self.is_stream:
            schema, array = self.export()
            yield schema, array
            return
        try:
            reader = StreamReader(self.export()[0], self.journal)
        except Violation as violation:
            raise Skip(f"the stream is broken: {violation}") from None
        for count in range(most):
            try:
                schema, chunk = reader.schema(), reader.next()
            except (StreamError, Violation):
                chunk = None  # The `end` rule reports this.
            if chunk is None:
                if count == 0:
                    raise Skip("the stream gave no array")
                return
            yield schema, chunk


def require_live(struct: Any) -> None:
    name = struct.capsule_name.decode()
    if struct.release == abi.POISONED_POINTER:
        raise Violation(f"the call succeeded, but did not fill in the {name}")
    if not struct.release:
        raise Violation(f"the {name} is already released")


class StreamError(Exception):
    def __init__(self, callback: str, code: int, text: bytes | None) -> None:
        super().__init__(f"{callback} returned {code}")
        self.code = code
        self.text = text


class StreamReader:
    """A consumer of a raw Arrow stream, which calls its callbacks one by one."""

    def __init__(self, stream: abi.Stream | abi.DeviceStream, journal: Journal) -> None:
        for name in abi.STREAM_CALLBACKS:
            if getattr(stream, name) in (None, abi.POISONED_POINTER):
                raise Violation(f"the stream has no {name}")
        self.stream = stream
        self.journal = journal

    def fill(self, callback: str, out: c.Structure) -> None:
        address = c.addressof(self.stream)
        if code := abi.Getter(getattr(self.stream, callback))(address, c.addressof(out)):
            raise StreamError(callback, code, abi.LastError(self.stream.get_last_error)(address))

    def schema(self) -> abi.Schema:
        self.journal.begin_step("calling get_schema")
        schema = abi.poisoned(abi.Schema)
        self.fill("get_schema", schema)
        require_live(schema)
        return schema

    def next(self) -> abi.Array | None:
        self.journal.begin_step("calling get_next")
        on_device = isinstance(self.stream, abi.DeviceStream)
        array = abi.poisoned(abi.DeviceArray if on_device else abi.Array)
        self.fill("get_next", array)
        if array.release == abi.POISONED_POINTER:
            raise Violation("get_next returned 0, but neither gave an array nor marked it released")
        return array if array.release else None
