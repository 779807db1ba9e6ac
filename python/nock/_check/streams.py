"""These rules check how a producer's stream ends, fails and is released."""

import contextlib
import errno

from nock._check import abi
from nock._check.case import Journal, Skip, Violation
from nock._check.lifetimes import MovedStruct, is_readable, unchanged
from nock._check.target import Producer, StreamError, StreamReader
from nock._check.tree import Node


def schema_signature(schema: abi.Schema) -> tuple[object, ...]:
    nested = [schema.children[index] for index in range(schema.n_children)]
    nested += [schema.dictionary] if schema.dictionary else []
    return (
        schema.format,
        schema.name,
        schema.flags,
        [schema_signature(each.contents) for each in nested],
    )


def check_error(error: StreamError, journal: Journal) -> None:
    if error.code not in errno.errorcode:
        journal.violation(f"{error}, which is not an errno value")
    if not error.text:
        journal.peers_need(f"{error} without a message, so a consumer cannot tell its user why")
        return
    try:
        journal.note(f"{error}: {error.text.decode()}")
    except UnicodeDecodeError:
        journal.violation(f"{error}, and the text from get_last_error is not UTF-8")


def read_to_end(reader: StreamReader, schema: abi.Schema, journal: Journal) -> abi.Array | None:
    """Read the whole stream, and return its first chunk without releasing it."""
    first = None
    with contextlib.ExitStack() as watch:
        try:
            while (chunk := reader.next()) is not None:
                check_device(chunk, reader, journal)
                if first is not None:
                    journal.begin_step("releasing a chunk")
                    abi.release(chunk)
                    continue
                first = chunk
                if schema_signature(reader.schema()) != schema_signature(schema):
                    journal.violation("get_schema gave another schema after the first chunk")
                if is_readable(root := Node(schema, first)):
                    watch.enter_context(unchanged([root], first, "later chunks were read", journal))
        except StreamError as error:
            check_error(error, journal)
    return first


def check_device(chunk: abi.Array, reader: StreamReader, journal: Journal) -> None:
    if isinstance(chunk, abi.DeviceArray) and chunk.device_type != reader.stream.device_type:
        journal.violation(
            f"a chunk has device type {chunk.device_type}, but the stream has "
            f"{reader.stream.device_type}"
        )


def end(producer: Producer, journal: Journal) -> None:
    """Move the stream, read it to its end or its error, and release it before its results."""
    stream = MovedStruct(producer.export()[0], "the stream")
    reader = StreamReader(stream.struct, journal)
    try:
        schema = reader.schema()
    except StreamError as error:
        check_error(error, journal)
        stream.release(journal)
        return
    first = read_to_end(reader, schema, journal)
    with contextlib.ExitStack() as stack:
        if first is not None and is_readable(root := Node(schema, first)):
            stack.enter_context(unchanged([root], first, "the stream was released", journal))
        stream.release(journal)
    journal.begin_step("releasing a chunk and the schema after their stream")
    if first is not None:
        abi.release(first)
    abi.release(schema)


def repeat(producer: Producer, journal: Journal) -> None:
    """Check that a stream that has ended or failed says the same when it is asked again.

    The specification leaves this open, but consumers rely on it.
    """
    try:
        reader = StreamReader(producer.export()[0], journal)
        while (chunk := reader.next()) is not None:
            abi.release(chunk)
        ending = "its end"
    except StreamError:
        ending = "an error"
    except Violation as violation:
        raise Skip(f"the stream is broken: {violation}") from None
    journal.begin_step(f"calling get_next again after {ending}", "peers")
    array = abi.poisoned(abi.DeviceArray)
    try:
        reader.fill("get_next", array)
        again = "an array" if array.release else "its end"
    except StreamError:
        again = "an error"
    if again != ending:
        journal.peers_need(f"after {ending}, the stream gave {again} when asked again")
