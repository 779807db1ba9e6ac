"""These cases test a producer. There is one for each rule and each of its capsule methods."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from nock._check import abi, arrays, lifetimes, streams
from nock._check.case import Case, Journal, Skip, Violation, describe_error
from nock._check.target import (
    METHODS,
    Producer,
    StreamError,
    StreamReader,
    Target,
    protocol_name,
    unpack,
)
from nock._check.tree import Node

Rule = Callable[[Producer, Journal], None]

OFFERS_VALUES = "values"


def on_each_array(rule: Callable[[Node, Journal], None]) -> Rule:
    def apply(producer: Producer, journal: Journal) -> None:
        for schema, array in producer.arrays():
            journal.begin_step("reading the array")
            rule(Node(schema, array), journal)

    return apply


def arguments(producer: Producer, journal: Journal) -> None:
    producer.export()
    name = protocol_name(producer.method)
    takes_keywords = producer.method.startswith("device")

    def refusal(**keywords: object) -> Exception | None:
        method = getattr(producer.make(), name)
        try:
            method(**keywords)
        except Exception as error:
            return error
        return None

    if error := refusal(requested_schema=None):
        journal.violation(f"{name} must accept requested_schema=None: {describe_error(error)}")
    if takes_keywords and (error := refusal(future_keyword=None)):
        journal.violation(
            f"{name} must accept an unknown keyword set to None: {describe_error(error)}"
        )
    elif takes_keywords and not isinstance(refusal(future_keyword=1), NotImplementedError):
        journal.peers_need(f"{name} should raise NotImplementedError for an unknown keyword")


def all_chunks(stream: abi.Stream | abi.DeviceStream, journal: Journal) -> Iterator[Node]:
    try:
        reader = StreamReader(stream, journal)
        schema = reader.schema()
        while (chunk := reader.next()) is not None:
            yield Node(schema, chunk)
    except (StreamError, Violation) as error:
        raise Skip(f"the stream cannot be read to its end: {error}") from None


def values(producer: Producer, journal: Journal) -> None:
    structs = producer.export()
    roots = all_chunks(structs[0], journal) if producer.is_stream else iter([Node(*structs)])
    from nock._check.values import compare_export  # No other rule for producers imports PyArrow.

    compare_export(roots, producer.expected, journal)


def release(producer: Producer, journal: Journal) -> None:
    on_each_array(lifetimes.release)(producer, journal)
    if not producer.is_native:
        # Only a crash or a hang counts here. Other rules judge whether a second export works.
        with contextlib.suppress(Exception):
            on_each_array(lifetimes.release_without_gil)(producer, journal)


RULES: dict[str, Rule] = {
    "arguments": arguments,
    "structure": on_each_array(arrays.structure),
    "device": on_each_array(arrays.device),
    "contents": on_each_array(arrays.contents),
    "values": values,
    "event": on_each_array(arrays.event),
    "reserved": on_each_array(arrays.reserved),
    "release": release,
    "children": on_each_array(lifetimes.children),
    "end": streams.end,
    "repeat": streams.repeat,
}


def applies(rule: str, method: str, target: Target) -> bool:
    if rule == "arguments":
        return not target.is_native
    if rule == "reserved":
        return method.startswith("device")
    return method.endswith("stream") or rule not in ("end", "repeat")


def find_methods(target: Target, stream: bool, journal: Journal) -> None:
    """Write the names of the target's capsule methods to the journal, separated by spaces.

    `OFFERS_VALUES` follows them if the target returns its expected values too.
    """
    function = target.load(journal)
    if target.is_native:
        journal.note("device_stream" if stream else "device_array")
        return
    journal.begin_step("calling the producer")
    returned = function()
    abi.keep_alive(returned)  # Dropping it could release an array, which has its own rule.
    source, expected = unpack(returned)
    wanted = [method for method in METHODS if method.endswith("stream") or not stream]
    methods = [method for method in wanted if hasattr(source, protocol_name(method))]
    if not methods:
        kind = "stream" if stream else "capsule"
        raise TypeError(f"the {type(source).__name__} that it returned has no Arrow {kind} method")
    journal.note(" ".join(methods if expected is None else [*methods, OFFERS_VALUES]))


def cases(target: Target, found: Sequence[str]) -> dict[str, Case]:
    """Return the cases for a target, given the words that `find_methods` wrote about it."""

    def run(rule: Rule, method: str, journal: Journal) -> None:
        if rule is values and OFFERS_VALUES not in found:
            raise Skip("to have values compared, return (data, expected) from a Python function")
        rule(Producer(target, method, journal), journal)

    return {
        f"{name}/{method}": functools.partial(run, rule, method)
        for name, rule in RULES.items()
        for method in METHODS
        if method in found and applies(name, method, target)
    }
