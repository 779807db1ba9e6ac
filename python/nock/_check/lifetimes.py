"""These rules check that a producer's structs can be moved, and are released exactly once."""

import contextlib
import ctypes as c
import gc
from collections.abc import Iterator, Sequence
from typing import Any

import nock
from nock._check import abi
from nock._check.arrays import require_readable, require_structure
from nock._check.case import Journal, Skip, Violation
from nock._check.devices import Unreadable, device_of, wait_until_ready
from nock._check.tree import Node, first_change


class MovedStruct:
    """A struct moved to a new address. The old address is poisoned, as a consumer may reuse it."""

    def __init__(self, struct: Any, name: str) -> None:
        self.name = name
        self.struct = abi.move(struct)
        self._old = struct
        c.memset(c.addressof(struct), abi.POISON, c.sizeof(struct))
        struct.release = None
        self._left = bytes(struct)
        for field in ("buffers", "children", "dictionary", "private_data", "sync_event"):
            address = c.cast(getattr(self.struct, field, 0), c.c_void_p).value or 0
            if 0 <= address - c.addressof(struct) < c.sizeof(struct):
                raise Violation(f"{field} of {name} points into the struct, so it cannot be moved")

    def release(self, journal: Journal) -> None:
        journal.begin_step(f"releasing {self.name} after a move")
        abi.release(self.struct)
        if self.struct.release:
            journal.violation(f"releasing {self.name} did not set its release to null")
        if bytes(self._old) != self._left:
            journal.violation(f"releasing {self.name} wrote to where it was before the move")


def count_releases(struct: abi.Schema | abi.Array) -> list[bool]:
    """Wrap the release callback, and return a list that gains an entry on each call.

    The entry says whether the callback marked the struct as released.
    """
    calls: list[bool] = []
    original = struct.release

    def spy(address: int) -> None:
        released = type(struct).from_address(address)
        released.release = original
        abi.release(released)
        calls.append(not released.release)

    struct.release = abi.callback(spy)
    return calls


@contextlib.contextmanager
def unchanged(
    nodes: Sequence[Node], root: abi.Array, what: str, journal: Journal
) -> Iterator[None]:
    """Check that the `with` block leaves the nodes' buffers intact. `what` describes the block."""
    device = device_of(root)
    device.wait_for_everything()  # The `event` rule reports late writes.
    before = [node.checksums(device) for node in nodes]
    yield
    gc.collect()
    nock.trim()  # A producer built on nock would keep freed memory readable in its pool.
    journal.begin_step(f"reading the data after {what}")
    for node, earlier in zip(nodes, before, strict=True):
        try:
            if name := first_change(earlier, node.checksums(device)):
                journal.violation(f"{name} changed after {what}")
        except Unreadable as error:
            journal.violation(f"{node.path} is gone after {what}: {error}")


def is_readable(root: Node) -> bool:
    try:
        require_readable(root)
    except Skip:
        return False
    return True


def release(root: Node, journal: Journal) -> None:
    require_structure(root)
    with contextlib.suppress(Skip, Unreadable):
        wait_until_ready(root.array)
    nested = root.nested()
    watched = {
        "array": [count_releases(node.array) for node in nested],
        "schema": [count_releases(node.schema) for node in nested],
    }
    for kind, calls in watched.items():
        MovedStruct(getattr(root, kind), f"the {kind}").release(journal)
        for node, made in zip(nested, calls, strict=True):
            if len(made) != 1:
                journal.violation(f"releasing the {kind} released {node.path} {len(made)} times")
            elif not made[0]:
                journal.violation(f"releasing {node.path} did not set its release to null")


def release_without_gil(root: Node, journal: Journal) -> None:
    """Release as a consumer in C++ does. The specification does not say who takes the GIL."""
    with contextlib.suppress(Skip, Unreadable):
        wait_until_ready(root.array)
    for kind in ("array", "schema"):
        journal.begin_step(f"releasing the {kind} without the GIL, as Arrow C++ may", "peers")
        struct = getattr(root, kind)
        abi.Release(struct.release)(c.addressof(struct))


def children(root: Node, journal: Journal) -> None:
    require_structure(root)
    if not root.array.n_children:
        raise Skip("the array has no children")
    readable = is_readable(root)
    # Only every second child is moved, so that the parent has both moved and live children.
    taken = root.children()[::2]
    moved = [Node(node.schema, abi.move(node.array), node.path) for node in taken]
    with contextlib.ExitStack() as stack:
        if readable:
            stack.enter_context(unchanged(moved, root.array, "its parent was released", journal))
        journal.begin_step("releasing a parent whose children were moved out")
        abi.release(root.array)
    for node in moved:
        journal.begin_step(f"releasing {node.path} after its parent")
        abi.release(node.array)
        if node.array.release:
            journal.violation(f"releasing {node.path} did not set its release to null")
