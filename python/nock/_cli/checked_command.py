"""This module has what `nock run` and `nock sanitize` share: both check somebody else's command."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nock._process_tree import kill_tree

CLEAN, FINDINGS, TOOL_FAILED, COMMAND_FAILED = 0, 1, 3, 4
STDOUT = Path("-")
# An overrun within a pool's block is no fault to any checker.
WITHOUT_POOLS = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}


def configure_parser(parser: argparse.ArgumentParser, example: str, unchecked: str) -> None:
    parser.epilog = (
        f"example:\n  {example}\n\nexit status:\n"
        f"  0 clean, 1 findings, 2 bad usage, 3 {unchecked}, 4 the command failed by itself"
    )
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", nargs="?", const="-", help="the default is stdout")
    add("--timeout", type=float, metavar="SECONDS", help="end COMMAND if it runs this long")
    add("command", nargs="+", metavar="COMMAND", help="the program and its arguments, after --")


def find_cuda_tool(name: str) -> str | None:
    toolkits = [os.environ.get(each) for each in ("CUDA_HOME", "CUDA_PATH")] + ["/usr/local/cuda"]
    folders = [*os.get_exec_path(), *(f"{toolkit}/bin" for toolkit in toolkits if toolkit)]
    return shutil.which(name, path=os.pathsep.join(folders))


def in_front(variable: str, path: Path) -> dict[str, str]:
    """Return a variable that lists paths, with one more at its start."""
    return {variable: os.pathsep.join(filter(None, [str(path), os.environ.get(variable)]))}


def execute(
    command: Sequence[str],
    variables: Mapping[str, str],
    options: argparse.Namespace,
    started: "Callable[[subprocess.Popen[bytes]], object]" = lambda _: None,
) -> int | None:
    """Run a command without memory pools, and return its status, or None if its time ran out."""
    startup = in_front("PYTHONPATH", Path(__file__).with_name("startup"))
    with subprocess.Popen(
        command,
        stdout=sys.stderr if options.json == STDOUT else None,
        env={**WITHOUT_POOLS, **os.environ, **startup, "NOCK_MEMCHECK": "sanitizer", **variables},
        # The command keeps the descriptors that it would have had without nock.
        close_fds=False,
    ) as process:
        try:
            started(process)
            return process.wait(options.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            kill_tree(process)


def exit_status(has_findings: bool, has_problem: bool, has_failed: bool) -> int:
    if has_findings:
        return FINDINGS
    return TOOL_FAILED if has_problem else COMMAND_FAILED if has_failed else CLEAN


def clear_json(options: argparse.Namespace) -> None:
    """Empty the report's file, so that a bad path fails before the command runs."""
    if options.json and options.json != STDOUT:
        # In `--json ./program argument`, the program would be taken for the report's file.
        if options.json.suffix != ".json" and shutil.which(options.json.absolute()):
            raise FileExistsError(f"--json would overwrite the program {options.json}")
        options.json.write_text("")


def write_json(options: argparse.Namespace, status: int, **results: object) -> None:
    summary = {"version": 1, "command": options.command, "exit_status": status, **results}
    if options.json == STDOUT:
        print(json.dumps(summary, indent=1))
    elif options.json:
        options.json.write_text(json.dumps(summary, indent=1) + "\n")
