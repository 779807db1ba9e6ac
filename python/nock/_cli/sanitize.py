"""`nock sanitize` runs a program under compute-sanitizer, and summarises what it found."""

import argparse
import ctypes
import dataclasses
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from nock._cli import checked_command
from nock._cli.sanitizer_log import Finding, parse
from nock._cli.terminal import printable

TOOLS = {
    "memcheck": ["--leak-check", "full"],
    # Only this kind of report names the threads.
    "racecheck": ["--racecheck-report", "hazard"],
    "initcheck": [],
    "synccheck": [],
}
PRINT_LIMIT = 1000


@dataclasses.dataclass
class Run:
    tool: str
    findings: list[Finding] = dataclasses.field(default_factory=list)
    not_listed: int = 0
    problem: str | None = None
    """The reason why the tool's result cannot be trusted, if there is one."""
    exit_status: int | None = None


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.description = "Run COMMAND once under each tool, and fold repeated findings into a line."
    add = parser.add_argument
    add("--tool", action="append", choices=TOOLS, help="run only this one; may be repeated")
    add("--logs", type=Path, metavar="FOLDER", help="keep the tools' own reports there")
    example = "nock sanitize --json report.json -- ./my_program --rows 1000"
    checked_command.configure_parser(parser, example, "a tool could not run")
    parser.set_defaults(run=sanitize)


@functools.cache
def missing_gpu() -> str | None:
    """Return why CUDA cannot start, if so. The tool calls a run without any kernel clean."""
    try:
        code = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return None  # Without a driver, the tool itself complains.
    return f"CUDA does not start here (error {code})" if code else None


def run_tool(tool: str, command: Sequence[str], log: Path, options: argparse.Namespace) -> Run:
    sanitizer = checked_command.find_cuda_tool("compute-sanitizer")
    if sanitizer is None:
        return Run(tool, problem="compute-sanitizer is neither on PATH nor in the CUDA toolkit")
    if shutil.which(command[0]) is None:
        return Run(tool, problem=f"there is no program called {command[0]!r}")
    log.unlink(missing_ok=True)
    # The tool would expand a % in the log's name.
    flags = ["--print-limit", str(PRINT_LIMIT), "--log-file", str(log).replace("%", "%%")]
    status = checked_command.execute(
        [sanitizer, "--tool", tool, *TOOLS[tool], *flags, *command], {}, options
    )
    report = parse(log.read_text(errors="replace") if log.exists() else "")
    problem = f"it ran out of its {options.timeout:g} s" if status is None else report.problem
    return Run(tool, report.findings, report.not_listed, problem or missing_gpu(), status)


def input_rewinder() -> Callable[[], object]:
    """Return a function that rewinds stdin for the next tool, which works only for a file."""
    try:
        return functools.partial(os.lseek, 0, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
    except OSError:
        return lambda: None


def lines_of(run: Run) -> list[str]:
    lines = [str(finding) for finding in run.findings]
    if run.not_listed:
        lines.append(f"{run.not_listed:,} more were not listed; mend these first")
    if run.problem:
        lines.append(f"could not finish: {run.problem}")
    elif run.exit_status and not lines:
        lines.append(f"no findings, but the command failed with status {run.exit_status}")
    return [printable(f"{run.tool}: {line}") for line in lines or ["clean"]]


def sanitize(options: argparse.Namespace) -> int:
    out = sys.stderr if options.json == checked_command.STDOUT else sys.stdout
    runs = []
    try:
        with tempfile.TemporaryDirectory() as scratch:
            logs = options.logs or Path(scratch)
            logs.mkdir(parents=True, exist_ok=True)
            checked_command.clear_json(options)
            rewind_input = input_rewinder()
            for tool in dict.fromkeys(options.tool or TOOLS):
                rewind_input()
                runs.append(run_tool(tool, options.command, logs / f"{tool}.log", options))
                print(*lines_of(runs[-1]), sep="\n", file=out, flush=True)
        status = checked_command.exit_status(
            has_findings=any(run.findings or run.not_listed for run in runs),
            has_problem=any(run.problem for run in runs),
            has_failed=any(run.exit_status for run in runs),
        )
        checked_command.write_json(options, status, runs=list(map(dataclasses.asdict, runs)))
    except OSError as error:
        print(f"nock sanitize: {error}", file=sys.stderr)
        return checked_command.TOOL_FAILED
    return status
