"""These cases test a consumer. nock makes each input, and counts how often it is released."""

import ctypes as c
import dataclasses
import functools
import gc
import time
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

import nock
from nock._check import abi, values
from nock._check.case import Case, Journal, Skip, Violation, describe_error
from nock._check.devices import Cuda, Sim, open_device
from nock._check.layouts import COLUMN, samples
from nock._check.target import METHODS, Target, is_arrow, protocol_name

SLICES = {"whole": (0, None), "sliced": (11, 19), "empty": (0, 0), "late": (0, None)}
RELEASE_GRACE_SECONDS = 1.0


class ExportRefused(Exception):
    """A capsule method of the consumer's result raised."""


@dataclasses.dataclass(frozen=True)
class InputSpec:
    """The device that a consumer's input is on, and whether the input is a stream."""

    device: str
    stream: bool

    @property
    def methods(self) -> list[str]:
        shape = "stream" if self.stream else "array"
        return [f"device_{shape}", *([shape] if self.device == "cpu" else [])]


def overwrite_free_memory(device: str, size: int) -> None:
    """Zero free memory, so that a released or unfinished input cannot look right by luck."""
    gc.collect()
    nock.trim()
    nock.column(pa.array(bytes(max(1, size)), pa.uint8()), device, copy=True).synchronize()


def late_upload(sample: Any, name: str) -> nock.Batch:
    """Return a batch whose upload is stalled. Until it runs, the memory holds other bytes."""
    target_device = nock.Device(name)
    device = open_device(target_device.type, target_device.id)
    assert isinstance(device, Sim | Cuda)
    pinned = nock.batch(sample, f"{name}_host")
    pinned.to(name).synchronize()  # A first copy may load kernels, which waits for the device.
    overwrite_free_memory(name, pinned.nbytes)
    batch = pinned.to(name, stream=device.stall())
    if not device.is_stalled():
        raise Skip("the input was ready before it could be handed over")
    return batch


def object_with(methods: Mapping[str, Callable[..., object]]) -> object:
    # Some consumers look for the methods on the type.
    return type("Input", (), {name: staticmethod(each) for name, each in methods.items()})()


def call_function(function: Callable[..., object], batch: nock.Batch, spec: InputSpec) -> object:
    offered = {"__arrow_c_schema__": batch.__arrow_c_schema__}
    for method in spec.methods:
        options = {"sync": False} if method.startswith("device") else {}
        offered[protocol_name(method)] = functools.partial(
            getattr(batch, protocol_name(method)), **options
        )
    return function(object_with(offered))


def call_symbol(function: Callable[..., int], batch: nock.Batch, spec: InputSpec) -> None:
    method = spec.methods[0]
    returned = getattr(batch, protocol_name(method))(sync=False)
    capsules = [returned] if spec.stream else returned
    structs = [
        abi.move(abi.from_capsule(*pair)) for pair in zip(capsules, METHODS[method], strict=True)
    ]
    if code := function(*map(c.byref, structs)):
        # Who owns the input after a failure is not specified, so either side may release it.
        for struct in structs:
            if struct.release:
                abi.release(struct)
        raise RuntimeError(f"the consumer returned {code}")


def attempt(call: Callable[..., object], *arguments: object) -> tuple[object, str | None]:
    """Return the call's result and None, or None and the reason why the consumer refused."""
    try:
        return call(*arguments), None
    except BaseException as error:  # A Rust panic does not derive from Exception.
        return None, describe_error(error)


def capsule_methods_of(result: object) -> object:
    """Hide all else of the result, since nock repairs the exports of libraries that it knows."""

    def export(name: str) -> object:
        capsules, refusal = attempt(getattr(result, name))
        if refusal:
            raise ExportRefused(refusal)
        return capsules

    names = [name for name in map(protocol_name, METHODS) if hasattr(result, name)]
    return object_with({name: functools.partial(export, name) for name in names})


def difference(actual: Any, expected: Any) -> str | None:
    """Describe the first difference in values, if any. A consumer may change names and layout."""
    if len(actual) != len(expected):
        return f"it returned {len(actual)} rows for {len(expected)}"
    if found := values.first_difference(values.without_batch(actual, expected), expected):
        return f"row {found.row} came back as {found.actual}, but was {found.expected}"
    return None


def check_result(result: object, expected: Any, journal: Journal) -> None:
    journal.begin_step("reading what the consumer returned")
    try:
        message = difference(values.download(capsule_methods_of(result)), expected)
    except ExportRefused as refusal:
        journal.note(f"its result cannot be exported: {refusal}", "refused")
        return
    except (nock.InvalidArray, nock.ProducerError, nock.DeviceLost) as error:
        message = f"what it returned cannot be read: {describe_error(error)}"
    if message:
        journal.violation(message)


def check_releases(before: dict[str, list[str]], journal: Journal) -> None:
    deadline = time.monotonic() + RELEASE_GRACE_SECONDS
    while True:
        gc.collect()
        nock.trim()  # A consumer built on nock releases here.
        leaked = [each for each in nock.exports()["live"] if each not in before["live"]]
        if not leaked or time.monotonic() > deadline:
            break
        time.sleep(0.02)
    for each in leaked:
        journal.violation(f"it never released {each}")
    for each in nock.exports()["released_twice"][len(before["released_twice"]) :]:
        journal.violation(f"it released {each} twice")


def run_consumer(
    target: Target, spec: InputSpec, layout: str, variant: str, journal: Journal
) -> None:
    function = target.load(journal)
    before = nock.exports()
    journal.begin_step("making the input")
    sample = pa.record_batch({COLUMN: samples()[layout]})
    if variant == "late":
        batch = late_upload(sample, spec.device)
    else:
        # The input is a copy, so that its memory is freed when the consumer releases it.
        batch = nock.batch(sample, spec.device, copy=True).slice(*SLICES[variant])
        batch.synchronize()
    journal.begin_step("calling the consumer")
    call = functools.partial(call_symbol if target.is_native else call_function, function)
    result, refusal = attempt(call, batch, spec)
    if refusal:
        journal.note(refusal, "refused")
    try:
        if refusal and variant == "late":
            batch.synchronize()
            if attempt(call, batch, spec)[1] is None:
                journal.violation(f"it failed until the input's event had fired: {refusal}")
        size = batch.nbytes
        del batch
        overwrite_free_memory(spec.device, size)
    except nock.DeviceLost as error:
        raise Violation(f"it caused a fatal error on the device: {error}") from None
    if is_arrow(result):
        check_result(result, samples()[layout].slice(*SLICES[variant]), journal)
    journal.begin_step("dropping what the consumer returned")
    del result
    check_releases(before, journal)


def find_consumer(target: Target, spec: InputSpec, journal: Journal) -> None:
    target.load(journal)
    nock.Device(spec.device)


def cases(target: Target, spec: InputSpec) -> dict[str, Case]:
    return {
        f"{layout}/{variant}": functools.partial(run_consumer, target, spec, layout, variant)
        for layout in samples()
        for variant in SLICES
        if variant != "late" or spec.device != "cpu"
    }
