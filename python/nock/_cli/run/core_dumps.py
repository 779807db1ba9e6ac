"""This module learns from the driver's core dump which kernel faulted, and at which line."""

import os
import re
import subprocess
from pathlib import Path

from nock._cli.checked_command import find_cuda_tool
from nock._cli.run.report import Finding, Kernel

SWITCH = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"
# With `skip_abort`, the program would go on after the fault as if nothing had happened.
FLAGS = "skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory"
QUESTIONS = ["info line *$errorpc", "backtrace"]
EXCEPTION = re.compile(r"^CUDA Exception: (.+)", re.MULTILINE)
THREAD = re.compile(r"block \([\d,]+\), thread \([\d,]+\)")
KERNEL = re.compile(r"^#\d+ +(?:0x[0-9a-f]+ in )?(.+?)(?:<<<| \((?!anonymous))", re.MULTILINE)
# If the faulting warp has already ended, cuda-gdb 13.0 crashes straight after this line.
TRIGGER = re.compile(
    r"triggered at PC \w+ +(?P<name>.+?)(?:  \((?P<file>.+?):(?P<line>\d+).*)?$", re.MULTILINE
)
FAULTING_LINE = re.compile(r'^Line (?P<line>\d+) of "(?P<file>.+?)"', re.MULTILINE)
STOPPED_LINE = re.compile(r"^#\d+ .* at (?P<file>.+?):(?P<line>\d+)", re.MULTILINE)


def path_of(folder: Path, process: str) -> Path:
    return folder / f"core.{process}"


def variables_for(folder: Path) -> dict[str, str]:
    """Ask for core dumps, if there is a debugger to read them and the user has not refused them."""
    if os.environ.get(SWITCH) == "0" or not find_cuda_tool("cuda-gdb"):
        return {}
    return {
        SWITCH: "1",
        "CUDA_COREDUMP_GENERATION_FLAGS": FLAGS,
        "CUDA_COREDUMP_FILE": str(path_of(folder, "%p")),
    }


def read(dump: Path, suspects: list[Kernel]) -> Finding:
    commands = [f"--eval-command={each}" for each in [f"target cudacore {dump.name}", *QUESTIONS]]
    answers = subprocess.run(
        [find_cuda_tool("cuda-gdb") or "cuda-gdb", "--batch", "--nx", *commands],
        cwd=dump.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    return parse(answers.stdout, suspects)


def parse(answers: str, suspects: list[Kernel]) -> Finding:
    exception, thread = EXCEPTION.search(answers), THREAD.search(answers)
    finding = Finding(
        f"a kernel faulted with {exception[1].strip() if exception else 'an exception'}",
        f"in {thread[0]}" if thread else "",
    )
    if not (names := KERNEL.findall(answers) or [each[0] for each in TRIGGER.findall(answers)]):
        finding.suspects = suspects
        return finding
    # The debugger leaves out the return type and the parameters if it has line information.
    whole_name = re.compile(rf"(^|[ :]){re.escape(names[-1])}([(<]|$)")
    finding.kernel = next((k for k in suspects if whole_name.search(k.name)), Kernel(names[-1]))
    lines = (each.search(answers) for each in (FAULTING_LINE, TRIGGER, STOPPED_LINE))
    if source := next((each for each in lines if each and each["line"]), None):
        finding.kernel.source = f"{source['file']}:{source['line']}"
    return finding
