"""This module turns a native stack into the place where the program called CUDA."""

import collections
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

Site = str | list[tuple[str, int]] | None
"""A Python line, or the file and the offset of each return address, innermost first."""

CUDA_FILE = re.compile(r"libcuda(rt)?[.-]")
CUDA_FUNCTION = re.compile(r"(^|\s)(_*cuda[A-Z]\w*|__cudart\d+|libcudart_static_\w+)([<(]|$)")
CUDA_HEADER = re.compile(r"/cuda_runtime\.h:")
# addr2line may name the file that nvcc made from a source, although the line is the source's.
NVCC_FILE = re.compile(r".*/tmpxft_\w+-\d+_(.+?)(?:\.compute_\w+)?\.cudafe1\.cpp")
LAUNCH_STUB = "__device_stub_"


class Frame(NamedTuple):
    function: str
    place: str
    is_cudas: bool


def frames_in(path: str, offsets: Iterable[int]) -> dict[int, list[Frame]]:
    """Return the frames at each offset of a file. There are several where calls were inlined."""
    name, addr2line = Path(path).name, shutil.which("addr2line")
    is_cudas = bool(CUDA_FILE.match(name))
    frames = {offset: [Frame("", f"{name}+{offset:#x}", is_cudas)] for offset in offsets}
    if is_cudas or not addr2line:
        return frames
    output = subprocess.run(
        [addr2line, "--addresses", "--functions", "--demangle", "--inlines", f"--exe={path}"],
        input="\n".join(map(hex, frames)),
        capture_output=True,
        errors="replace",
    ).stdout
    for entry in re.split(r"^0x", output, flags=re.MULTILINE)[1:]:
        address, *lines = entry.splitlines()
        found = frames[int(address, 16)]
        bare = found.pop().place
        for function, line in zip(lines[::2], lines[1::2], strict=False):
            source = re.match(r"(?!\?\?).+:[1-9]\d*", NVCC_FILE.sub(r"\1.cu", line))
            place = source[0] if source else bare if function == "??" else f"{bare} in {function}"
            is_cudas = bool(CUDA_FUNCTION.search(function) or CUDA_HEADER.search(place))
            found.append(Frame(function, place, is_cudas))
    return frames


class Stacks:
    """Reads each file once, for all the sites that were expected before the first `place`."""

    def __init__(self) -> None:
        self.offsets: dict[str, set[int]] = collections.defaultdict(set)
        self.frames: dict[str, dict[int, list[Frame]]] = {}

    def expect(self, *sites: Site) -> None:
        for site in sites:
            for path, offset in site if isinstance(site, list) else ():
                self.offsets[path].add(offset)

    def place(self, site: Site) -> str | None:
        if not isinstance(site, list):
            return site
        for path, _ in site:
            if path not in self.frames:
                self.frames[path] = frames_in(path, self.offsets[path])
        stack = [frame for path, offset in site for frame in self.frames[path][offset]]
        first = 0
        for at, frame in enumerate(stack):
            # nvcc's stub is called by a host function that has the kernel's name and line.
            first = (
                at + 2 if LAUNCH_STUB in frame.function else max(first, (at + 1) * frame.is_cudas)
            )
        return stack[min(first, len(stack) - 1)].place if stack else "an unknown place"
