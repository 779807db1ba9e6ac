"""This module walks raw Arrow structs whose structure is valid, and sizes their buffers."""

import dataclasses
import hashlib
import sys
from collections.abc import Iterator

from nock._check.abi import Array, Schema
from nock._check.devices import Host

WIDTHS = {
    **dict.fromkeys(["c", "C"], 1),
    **dict.fromkeys(["s", "S", "e"], 2),
    **dict.fromkeys(["i", "I", "f", "tdD", "tts", "ttm", "tiM"], 4),
    "tin": 16,
}
STRINGS, VIEWS, LISTS = ("z", "Z", "u", "U"), ("vz", "vu"), ("+l", "+L", "+m")
MAX_BYTES_READ = 64 << 20


@dataclasses.dataclass
class Node:
    """One array of the tree, with its schema and a path for messages."""

    schema: Schema
    array: Array
    path: str = "the root"

    @property
    def format(self) -> str:
        form: str = self.schema.format.decode(errors="replace")
        return form

    @property
    def has_validity(self) -> bool:
        return self.format not in ("n", "+r") and not self.format.startswith("+u")

    @property
    def width(self) -> int:
        """The bytes in one element of the buffer after the validity bitmap."""
        form = self.format
        if form in (*STRINGS, *LISTS, "+vl", "+vL"):
            return 8 if form[-1] in "ZUL" else 4
        if form.startswith("w:"):
            return int(form[2:])
        if form.startswith("d:"):
            return int([*form.split(","), "128"][2]) // 8
        return 16 if form in VIEWS else WIDTHS.get(form, 8)

    def children(self) -> list["Node"]:
        nodes = []
        for index in range(self.array.n_children):
            schema = self.schema.children[index].contents
            name = f"'{schema.name.decode(errors='replace')}'" if schema.name else str(index)
            path = f"child {name}" + ("" if self.path == Node.path else f" of {self.path}")
            nodes.append(Node(schema, self.array.children[index].contents, path))
        return nodes

    def nested(self) -> list["Node"]:
        """Return the children, and the dictionary if there is one."""
        if not self.array.dictionary:
            return self.children()
        schema, array = self.schema.dictionary.contents, self.array.dictionary.contents
        return [*self.children(), Node(schema, array, f"the dictionary of {self.path}")]

    def walk(self) -> Iterator["Node"]:
        yield self
        for node in self.nested():
            yield from node.walk()

    def buffer_sizes(self, device: Host) -> list[int]:
        form, array = self.format, self.array
        rows = array.offset + array.length
        bitmap = (rows + 7) // 8
        if form in ("n", "+r"):
            return []
        if form.startswith("+u"):
            sizes = [rows, 4 * rows] if form[2] == "d" else [rows]
            return [0] * (array.n_buffers - len(sizes)) + sizes
        validity, width = bitmap if array.buffers[0] else 0, self.width
        if form == "+s" or form.startswith("+w:"):
            return [validity]
        if form in STRINGS:
            last = device.read(array.buffers[1] + rows * width, width)
            return [validity, (rows + 1) * width, int.from_bytes(last, sys.byteorder, signed=True)]
        if form in VIEWS:
            count = array.n_buffers - 3
            lengths = memoryview(device.read(array.buffers[count + 2], 8 * count)).cast("q")
            return [validity, 16 * rows, *lengths, 8 * count]
        if form in LISTS:
            return [validity, (rows + 1) * width]
        if form in ("+vl", "+vL"):
            return [validity, rows * width, rows * width]
        return [validity, bitmap if form == "b" else rows * width]

    def buffers(self, device: Host) -> Iterator[tuple[str, int, int]]:
        """Yield the name, address and size of each non-empty buffer in the whole tree."""
        for node in self.walk():
            for index, size in enumerate(node.buffer_sizes(device) if node.array.length else []):
                if size:
                    yield f"buffer {index} of {node.path}", node.array.buffers[index] or 0, size

    def checksums(self, device: Host) -> list[tuple[str, bytes]]:
        """Hash each buffer. Only the end of a long buffer is read, since that is written last."""
        contents = []
        for name, address, size in self.buffers(device):
            skipped = max(0, size - MAX_BYTES_READ)
            contents.append((name, device.read(address + skipped, size - skipped)))
        # Hashing between the reads would give unfinished work time to finish.
        return [(name, hashlib.sha256(data).digest()) for name, data in contents]


def first_change(before: list[tuple[str, bytes]], after: list[tuple[str, bytes]]) -> str | None:
    changed = set(before) ^ set(after)
    return next((entry[0] for entry in [*before, *after] if entry in changed), None)
