"""The whole programs of c.md and cpp.md build by their pages' lines, and print what they say."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT

BLOCKS = re.compile(r'```\w+ title="(.+?)"\n(.*?)```.*?```sh\n(.*?)```\s*```text\n(.*?)```', re.S)
# The build tree has no `nock` on the PATH, so a shell function takes its place.
NOCK = f'nock() {{ {shlex.quote(sys.executable)} -m nock "$@"; }}'


@pytest.mark.parametrize("page", ["c.md", "cpp.md"])
def test_the_program_prints_what_the_page_says(tmp_path, page):
    [(name, program, lines, output)] = BLOCKS.findall((ROOT / "docs" / page).read_text())
    (tmp_path / name).write_text(program)

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
        return done.returncode, done.stdout, done.stderr

    status, printed, errors = run("sh", "-ec", f"{NOCK}\n{lines}")
    assert (status, printed) == (0, output), errors
    assert "warning:" not in errors

    # The host cannot read this device's memory, so a program that only works on the CPU fails here.
    executable = tmp_path / Path(name).stem
    assert run(executable, "sim") == (0, output, "")
    status, printed, errors = run(executable, "gpu")
    assert (status, printed) == (1, "")
    assert "no device called 'gpu'" in errors
