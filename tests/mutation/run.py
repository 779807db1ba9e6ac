"""Remove each protection against a race, and check that its tests then fail.

Usage: python tests/mutation/run.py BUILD_FOLDER sim|cuda
The build must be up to date. A mutant recompiles only the objects that contain its file, and links
them with the rest of that build in a temporary folder.
"""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from mutants import MUTANTS

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = "tests/cpp/nock_tests"


def ninja(build: Path, *arguments: str) -> str:
    return subprocess.check_output(["ninja", "-n", "-C", str(build), "-t", *arguments], text=True)


def command_for(build: Path, target: str) -> str:
    return ninja(build, "commands", "-s", target).strip()


def objects_with(build: Path, source: Path) -> list[str]:
    """Return the objects of the test program into which a source or a header is compiled."""
    objects = [word for word in command_for(build, PROGRAM).split() if word.endswith(".o")]
    found = []
    for record in ninja(build, "deps", *objects).strip().split("\n\n"):
        heading, *inputs = record.splitlines()
        if any(os.path.normpath(build / each.strip()) == str(source) for each in inputs):
            found.append(heading.split(":")[0])
    return found


def recompile(build: Path, target: str, source: Path, folder: Path) -> Path:
    """Compile one object with the copy of `source` that lies under `folder`."""
    mutated = folder / source.relative_to(ROOT)
    words = shlex.split(command_for(build, target))
    unit = build / words[words.index("-c") + 1]
    if unit == source:
        unit = mutated
    elif unit.parent.name == "Unity":
        text = unit.read_text().replace(str(source), str(mutated))
        unit = folder / unit.name
        unit.write_text(text)
    output = folder / Path(target).name
    flags = words[: words.index("-MD")]
    first_include = next(i for i, word in enumerate(flags) if word.startswith("-I"))
    flags[first_include:first_include] = [
        f"-I{folder / name}" for name in ("include", "src", "backends")
    ]
    subprocess.run([*flags, "-O0", "-w", "-c", unit, "-o", output], cwd=build, check=True)
    return output


def build_mutant(build: Path, folder: Path, name: str, protection: str, without: str) -> Path:
    source = ROOT / name
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text(source.read_text().replace(protection, without))
    objects = objects_with(build, source)
    if not objects:
        sys.exit(f"{name} is not compiled into the tests.")
    program = folder / "nock_tests"
    outputs = {target: recompile(build, target, source, folder) for target in objects}
    outputs[PROGRAM] = program
    link = [
        str(outputs.get(word, word))
        for word in shlex.split(command_for(build, PROGRAM))
        if word not in (":", "&&") and "--dependency-file" not in word
    ]
    subprocess.run(link, cwd=build, check=True)
    return program


def passes(program: Path, tests: set[str], device: str) -> bool:
    chosen = ":".join(f"*.{test}/{device}" for test in tests)
    command = [str(program), f"--gtest_filter={chosen}"]
    output = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return output.count("[       OK ]") == len(tests)


def main(build: Path, device: str) -> None:
    for name, protection, *_ in MUTANTS:
        if (ROOT / name).read_text().count(protection) != 1:
            sys.exit(f"{name} must have this exactly once: {protection}")
    if not passes(build / PROGRAM, {test for *_, tests in MUTANTS for test in tests}, device):
        sys.exit(f"The tests do not all pass on {device} to begin with.")

    survivors = 0
    with TemporaryDirectory(dir=build) as scratch:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            programs = [
                pool.submit(build_mutant, build, Path(scratch, str(number)), *mutant[:3])
                for number, mutant in enumerate(MUTANTS)
            ]
        # The tests run one at a time, since a busy device could hide a race.
        for program, (*_, tests) in zip(programs, MUTANTS, strict=True):
            for test in tests:
                survived = passes(program.result(), {test}, device)
                survivors += survived
                print("STILL PASSES" if survived else "fails as it should", test, flush=True)
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
