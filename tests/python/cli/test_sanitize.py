"""`nock sanitize`, over reports that compute-sanitizer 2025.3.1 wrote on an H200."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nock._cli.sanitizer_log import parse

LOGS = Path(__file__).parent / "sanitizer_logs"
REPLAY = """#!/bin/sh
tool=$2
while [ "$1" != --log-file ]; do shift; done
log=$2
shift 2
eval "name=\\${$tool:-clean}"
cp "{logs}/$name.log" "$log"
"$@"
"""


def report(name):
    return parse((LOGS / f"{name}.log").read_text())


@pytest.fixture
def sanitize(tmp_path):
    """Runs the command with a stand-in for the tool. A keyword names the log that a tool writes."""
    tool = tmp_path / "compute-sanitizer"
    tool.write_text(REPLAY.replace("{logs}", str(LOGS)))
    tool.chmod(0o755)

    def run(*arguments, stdin=None, **logs):
        environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", **logs}
        command = [sys.executable, "-m", "nock", "sanitize", *arguments]
        return subprocess.run(
            command, env=environment, stdin=stdin, capture_output=True, text=True, timeout=60
        )

    return run


def test_an_overrun_is_one_finding_without_its_aftermath():
    (finding,) = report("overrun").findings
    assert finding.what == "Invalid __global__ write of size 4 bytes"
    assert "twice_writing_on" in finding.kernel
    assert (finding.source, finding.address) == ("gallery.cu:56", "0x7f4ab35d090c")
    assert (finding.thread, finding.block) == ((67, 0, 0), (3906, 0, 0))
    assert finding.detail.endswith("of size 4,000,012 bytes")


@pytest.mark.parametrize(
    ("name", "words", "count"),
    [
        ("overrun_in_call", "in void through_call<int>(T1 *, int) at probe.cu:11", 8),
        ("misaligned", "address 0x7f3c74800001: misaligned", 1),
        ("barrier", "twice_with_wrong_mask(const int *, int *, int) at gallery.cu:84", 17),
        ("leak", "Leaked 1,000 bytes at ", 1),
        ("failed_call", "to cudaMalloc at (anonymous namespace)::allocation_failure", 1),
        ("uninitialised_read", "memory read of size 4 bytes in <unnamed>::twice(", 1),
        ("uninitialised_copy", "Uninitialized access by cudaMemcpy source", 2),
        ("race_cut_short", "at gallery.cu:74, thread (63, 0, 0), block (30, 0, 0)", 3),
    ],
)
def test_repeats_fold_into_one_line(name, words, count):
    (finding,) = report(name).findings
    assert words in str(finding)
    assert finding.count == count


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no_cuda_call", "before first instrumented API call"),
        ("internal_error", "failure to track a kernel launch"),
        ("race_cut_short", "without a summary"),
    ],
)
def test_a_report_that_cannot_be_trusted_says_why(name, words):
    assert words in report(name).problem


def test_hazards_beyond_the_limit_are_counted():
    summary = "========= RACECHECK SUMMARY: 1000 hazards displayed (1024 errors, 0 warnings)"
    assert parse(summary).not_listed == 24


def test_errors_that_cannot_be_read_are_never_clean():
    assert "cannot read" in parse("========= ERROR SUMMARY: 2 errors").problem


def test_a_clean_program_passes_all_four_tools(sanitize):
    done = sanitize("--", "true", racecheck="clean_racecheck")
    tools = ["memcheck", "racecheck", "initcheck", "synccheck"]
    assert (done.returncode, done.stdout.splitlines()) == (0, [f"{t}: clean" for t in tools])


def test_findings_fail_the_command_and_reach_the_json(sanitize):
    done = sanitize("--json", "-", "--", "echo", "the program's own output", synccheck="barrier")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["exit_status"], summary["version"]) == (1, 1, 1)
    assert [len(run["findings"]) for run in summary["runs"]] == [0, 0, 0, 1]
    assert summary["runs"][3]["findings"][0]["source"] == "gallery.cu:84"


@pytest.mark.parametrize(
    ("command", "log", "status", "words"),
    [
        ("true", "no_cuda_call", 3, "could not finish"),
        ("no-such-program", "clean", 3, "there is no program called 'no-such-program'"),
        ("false", "crash", 4, "the command failed with status 1"),
    ],
)
def test_other_failures_have_their_own_status(sanitize, command, log, status, words):
    done = sanitize("--tool", "memcheck", "--", command, memcheck=log)
    assert (done.returncode, words in done.stdout) == (status, True)


def test_a_timeout_ends_the_program_too(sanitize):
    start = time.monotonic()
    done = sanitize("--tool", "memcheck", "--timeout", "0.3", "--", "sleep", "50")
    assert (done.returncode, time.monotonic() - start < 30) == (3, True)
    assert "ran out of its 0.3 s" in done.stdout


def test_every_tool_sees_the_same_input_file(sanitize, tmp_path):
    (tmp_path / "input").write_text("a line\n")
    with (tmp_path / "input").open() as stdin:
        assert sanitize("--", "cat", stdin=stdin).stdout.count("a line") == 4
