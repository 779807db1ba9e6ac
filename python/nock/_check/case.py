"""This module runs each case in a forked process, so that a crash or a hang becomes a finding."""

import collections
import contextlib
import ctypes
import dataclasses
import gc
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Mapping
from typing import IO, Literal, NoReturn, cast

from nock._process_tree import kill_tree

Level = Literal["specification", "peers"]
Status = Literal["passed", "failed", "refused", "skipped", "error"]

M_PERTURB = -6
MAX_TEXT_LENGTH = 500


@dataclasses.dataclass(frozen=True)
class Finding:
    level: Level
    message: str


@dataclasses.dataclass
class Outcome:
    name: str
    status: Status = "passed"
    findings: list[Finding] = dataclasses.field(default_factory=list)
    detail: str | None = None


class Skip(Exception):
    """The case does not apply."""


class Violation(Exception):
    """The target broke the specification in a way that ends the case."""


class Journal:
    """The record of a running case. Each entry is written at once, so that it survives a crash."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def _write(self, *entry: str | None) -> None:
        os.write(self._descriptor, json.dumps(entry).encode() + b"\n")

    def begin_step(self, step: str, level: Level = "specification") -> None:
        """Name the step, and the level, under which a crash or a hang is reported from now on."""
        self._write("step", level, step)

    def violation(self, message: str) -> None:
        self._write("finding", "specification", message)

    def peers_need(self, message: str) -> None:
        """Report something that the specification allows but known libraries cannot handle."""
        self._write("finding", "peers", message)

    def note(self, detail: str, status: Status = "passed") -> None:
        self._write("note", status, detail)

    def finish(self) -> None:
        self._write("finished", None, None)


Case = Callable[[Journal], None]


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:MAX_TEXT_LENGTH]


class ForkedChild:
    """A forked process, with as much of Popen's interface as `kill_tree` uses."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self, flags: int = os.WNOHANG) -> int | None:
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, flags)
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode

    def finish(self, deadline: float) -> int | None:
        """Wait, and return the exit status. At the deadline, kill the process and return None."""
        try:
            while self.poll() is None and time.monotonic() < deadline:
                time.sleep(0.002)
            return self.returncode
        finally:
            kill_tree(cast("subprocess.Popen[bytes]", self))
            self.poll(0)


def run_in_child(case: Case, journal: Journal, output: IO[bytes]) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The garbage collector would otherwise touch, and so copy, all of the parent's objects.
        gc.freeze()
        # glibc then fills what it allocates and frees, so that stale memory does not look right.
        with contextlib.suppress(AttributeError):
            ctypes.CDLL(None).mallopt(M_PERTURB, 0x5A)
        try:
            case(journal)
        except Skip as reason:
            journal.note(str(reason), "skipped")
        except Violation as violation:
            journal.violation(str(violation))
        except BaseException as error:
            journal.note(describe_error(error), "error")
        journal.finish()
    finally:
        os._exit(0)


def last_output(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_TEXT_LENGTH))
    lines = output.read().decode(errors="replace").strip().splitlines()
    return f"; its last output was: {lines[-1]}" if lines else ""


def describe_exit(status: int | None, timeout: float) -> str:
    if status is None:
        return f"hung for {timeout:g} s"
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"exited with status {status}"


class RunningCase:
    """A case in a child. The caller must not have started a device, which a fork breaks."""

    def __init__(self, name: str, case: Case, timeout: float) -> None:
        self.name, self.timeout = name, timeout
        with contextlib.ExitStack() as stack:
            self.entries = stack.enter_context(tempfile.TemporaryFile())
            self.output = stack.enter_context(tempfile.TemporaryFile())
            sys.stdout.flush()
            sys.stderr.flush()
            pid = os.fork()
            if pid == 0:
                run_in_child(case, Journal(self.entries.fileno()), self.output)
            self.files = stack.pop_all()
        self.child, self.deadline = ForkedChild(pid), time.monotonic() + timeout

    def cancel(self) -> None:
        with self.files:
            self.child.finish(0)

    def finish(self) -> Outcome:
        with self.files:
            return self._outcome(self.child.finish(self.deadline))

    def _outcome(self, status: int | None) -> Outcome:
        outcome = Outcome(self.name)
        level: Level = "specification"
        step, finished = "starting", False
        self.entries.seek(0)
        entries = (json.loads(line) for line in self.entries if line.endswith(b"\n"))
        for kind, label, text in entries:
            if kind == "step":
                level, step = label, text
            elif kind == "finding":
                outcome.findings.append(Finding(label, text))
            elif kind == "note":
                outcome.status, outcome.detail = label, text
            else:
                finished = True
        if not finished:
            message = f"{describe_exit(status, self.timeout)} while {step}"
            outcome.findings.append(Finding(level, message + last_output(self.output)))
        outcome.findings = list(dict.fromkeys(outcome.findings))
        if outcome.findings and outcome.status != "error":
            outcome.status = "failed"
        return outcome


def run_cases(
    cases: Mapping[str, Case], timeout: float, jobs: int
) -> Generator[Outcome, None, None]:
    """Run `jobs` cases at a time, and yield their outcomes in order. Closing kills the rest."""
    running: collections.deque[RunningCase] = collections.deque()
    try:
        for name, case in cases.items():
            running.append(RunningCase(name, case, timeout))
            if len(running) == jobs:
                yield running.popleft().finish()
        while running:
            yield running.popleft().finish()
    finally:
        for each in running:
            each.cancel()
