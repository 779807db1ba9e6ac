"""Check that each folder of src/ uses only the folders before it.

Usage: python scripts/check_layers.py [BUILD_FOLDER]
The includes are always checked. With a build that has NOCK_UNITY=OFF, the symbols are checked too,
which finds a function that is declared in one layer and defined in a later one.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SRC = ROOT / "src"
BACKENDS = ROOT / "backends"

# A subfolder belongs to the layer of its parent.
LAYERS = [
    "base",
    "telemetry",
    "types",
    "kernels",
    "device",
    "memory",
    "array",
    "exec",
    "transfer",
    "compute",
    "cdata",
    "exchange",
    "stream",
    "ipc",
    "tensor",
    "load",
    "debug",
    "api",
    "backends",
]


def is_in_library(path: Path) -> bool:
    return path.is_relative_to(SRC) or path.is_relative_to(BACKENDS)


def layer_of(path: Path) -> str:
    layer = "backends" if path.is_relative_to(BACKENDS) else path.relative_to(SRC).parts[0]
    if layer not in LAYERS:
        sys.exit(f"{path.relative_to(ROOT)} is in no layer. Add its folder to LAYERS.")
    return layer


def may_use(user: Path, used: Path) -> bool:
    ours, theirs = layer_of(user), layer_of(used)
    return LAYERS.index(theirs) <= LAYERS.index(ours) and (ours, theirs) != ("backends", "api")


def wrong_includes() -> Iterator[str]:
    for source in sorted([*SRC.rglob("*.*"), *BACKENDS.rglob("*.*")]):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.M):
            places = [(folder / name).resolve() for folder in (source.parent, SRC, BACKENDS)]
            header = next(filter(Path.is_file, places), None)
            if header and is_in_library(header) and not may_use(source, header):
                yield f"{source.relative_to(ROOT)} includes {header.relative_to(ROOT)}"


def symbols(object_file: Path, which: str) -> list[str]:
    command = ["nm", "--demangle", "--extern-only", "--format=just-symbols", which, object_file]
    return subprocess.check_output(list(map(str, command)), text=True).splitlines()


def wrong_symbols(build: Path) -> Iterator[str]:
    objects = {
        Path(entry["file"]).resolve(): build / entry["output"]
        for entry in json.loads((build / "compile_commands.json").read_text())
        if is_in_library(Path(entry["file"]).resolve())
    }
    if not objects.keys() >= set(SRC.rglob("*.cpp")):
        sys.exit(f"{build} lacks an object for some source. Build it with NOCK_UNITY=OFF.")
    # An inline function or a template can be defined in several objects, and any of them will do.
    definers = defaultdict(list)
    for source, object_file in objects.items():
        for symbol in symbols(object_file, "--defined-only"):
            definers[symbol].append(source)
    for source, object_file in sorted(objects.items()):
        for symbol in symbols(object_file, "--undefined-only"):
            found = definers[symbol]
            if found and not any(may_use(source, definer) for definer in found):
                yield f"{source.relative_to(ROOT)} uses {symbol} from {found[0].relative_to(ROOT)}"


def main(builds: list[str]) -> None:
    wrong = list(wrong_includes())
    for build in builds:
        wrong += wrong_symbols(Path(build))
    if wrong:
        sys.exit("\n".join(["A folder may use only those before it, but:", *wrong]))
    print("Each folder uses only those before it.")


if __name__ == "__main__":
    main(sys.argv[1:])
