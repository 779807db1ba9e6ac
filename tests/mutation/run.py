"""Remove each protection against a race, and check that its tests then fail.

Usage: python tests/mutation/run.py BUILD_FOLDER sim|cuda
The build must be up to date. A mutant recompiles only the objects that contain its file, and links
them with the rest of that build in a temporary folder. One that has Python tests also gets a copy
of the Python package there.
"""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from mutants import MUTANTS

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = "tests/cpp/nock_tests"
LIBRARY = "libnock.so.0"


def ninja(build: Path, *arguments: str) -> str:
    return subprocess.check_output(["ninja", "-n", "-C", str(build), "-t", *arguments], text=True)


def command_for(build: Path, target: str) -> str:
    return ninja(build, "commands", "-s", target).strip()


def objects_with(build: Path, binary: str, source: Path) -> list[str]:
    """Return the objects of a binary into which a source or a header is compiled."""
    objects = [word for word in command_for(build, binary).split() if word.endswith(".o")]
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


def relink(build: Path, binary: str, source: Path, folder: Path) -> None:
    """Make the build's program or library again under `folder`, with its copy of `source`."""
    real = str((build / binary).resolve().relative_to(build))
    objects = objects_with(build, real, source)
    if not objects:
        sys.exit(f"{source} is not compiled into {binary}.")
    outputs = {target: recompile(build, target, source, folder) for target in objects}
    outputs[real] = folder / binary
    outputs[real].parent.mkdir(parents=True, exist_ok=True)
    link = [
        str(outputs.get(word, word))
        for word in shlex.split(command_for(build, real))
        if word not in (":", "&&") and "--dependency-file" not in word
    ]
    subprocess.run(link, cwd=build, check=True)


def is_python(test: str) -> bool:
    return "::" in test


def build_mutant(build: Path, folder: Path, mutant: tuple[str, str, str, list[str]]) -> Path:
    """Return a folder that stands in for the build."""
    name, protection, without, tests = mutant
    if is_python(tests[0]):
        ignored = shutil.ignore_patterns("__pycache__", "include", "libnock*")
        shutil.copytree(
            build / "python/nock",
            folder / "python/nock",
            ignore=ignored,
            ignore_dangling_symlinks=True,
        )
        (folder / "tests").symlink_to(build / "tests")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text((ROOT / name).read_text().replace(protection, without))
    if not name.endswith(".py"):
        relink(build, LIBRARY if is_python(tests[0]) else PROGRAM, ROOT / name, folder)
    return folder


def passes(build: Path, tests: set[str], device: str) -> bool:
    """The tests are all in C++ or all in Python. Those in Python choose their own devices."""
    if any(map(is_python, tests)):
        command = [sys.executable, "-m", "pytest", "-rA", *(f"tests/python/{it}" for it in tests)]
        variables, word = {"PYTHONPATH": build / "python", "LD_LIBRARY_PATH": build}, "\nPASSED "
    else:
        chosen = ":".join(f"*.{test}/{device}" for test in tests)
        command = [str(build / PROGRAM), f"--gtest_filter={chosen}"]
        variables, word = {}, "[       OK ]"
    paths = {name: f"{path}:{os.getenv(name, '')}".rstrip(":") for name, path in variables.items()}
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | paths, capture_output=True, text=True, errors="replace"
    )
    return done.stdout.count(word) == len(tests)


def main(build: Path, device: str) -> None:
    for name, protection, *_ in MUTANTS:
        if (ROOT / name).read_text().count(protection) != 1:
            sys.exit(f"{name} must have this exactly once: {protection}")
    every = {test for *_, tests in MUTANTS for test in tests}
    in_python = set(filter(is_python, every))
    if not all(passes(build, tests, device) for tests in (every - in_python, in_python)):
        sys.exit(f"The tests do not all pass on {device} to begin with.")

    survivors = 0
    with TemporaryDirectory(dir=build) as scratch:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            builds = [
                pool.submit(build_mutant, build, Path(scratch, str(number)), mutant)
                for number, mutant in enumerate(MUTANTS)
            ]
        # The tests run one at a time, since a busy device could hide a race.
        for mutated, (*_, tests) in zip(builds, MUTANTS, strict=True):
            for test in tests:
                survived = passes(mutated.result(), {test}, device)
                survivors += survived
                print("STILL PASSES" if survived else "fails as it should", test, flush=True)
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
