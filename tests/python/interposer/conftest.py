"""Runs programs under `nock run`. Those that take `script` run on the mock driver and on a GPU."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from nock import _core

from support.paths import TESTS

DRIVERS = Path(_core.__file__).parents[2] / "tests/cpp/drivers"


class Outcome(dict):
    """The JSON report, with the command's output and the text report as attributes."""

    def only_finding(self):
        assert (self["exit_status"], len(self["findings"])) == (1, 1), self.stderr
        return self["findings"][0]

    def assert_clean(self, *warnings):
        assert (self["exit_status"], self["findings"]) == (0, []), self.stderr
        said = [each["what"] for each in self["warnings"]]
        assert all(any(words in each for each in said) for words in warnings), said

    def line(self, comment):
        """Return the place of the source's line that ends in this comment."""
        lines = enumerate(self.source.read_text().splitlines(), 1)
        (number,) = (at for at, line in lines if line.endswith((f"# {comment}", f"// {comment}")))
        return f"{self.source}:{number}"


@pytest.fixture
def nock_run(tmp_path):
    if not DRIVERS.exists():
        pytest.skip("this build has no CUDA backend")

    def run(command, *flags, source=None, **variables):
        report = tmp_path / "report.json"
        flags = "--json", report, "--timeout", "100", *flags
        done = subprocess.run(
            [sys.executable, "-m", "nock", "run", *flags, "--", *command],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
            capture_output=True,
            text=True,
        )
        outcome = Outcome(json.loads(report.read_text()))
        outcome.stdout, outcome.stderr, outcome.source = done.stdout, done.stderr, source
        assert outcome["exit_status"] == done.returncode
        return outcome

    return run


@pytest.fixture
def python(nock_run, tmp_path):
    def run(text, *flags, **variables):
        source = tmp_path / "program.py"
        source.write_text(textwrap.dedent(text))
        return nock_run([sys.executable, source], *flags, source=source, **variables)

    return run


@pytest.fixture
def mock(tmp_path):
    """The variables that give a program the mock driver."""
    (tmp_path / "libcuda.so.1").symlink_to(DRIVERS / "libmock_driver.so")
    return {"LD_LIBRARY_PATH": str(tmp_path)}


@pytest.fixture(params=["mock", pytest.param("cuda", marks=pytest.mark.gpu)])
def driver(request):
    return request.getfixturevalue("mock") if request.param == "mock" else {}


@pytest.fixture
def linked_program(nock_run, driver):
    source = TESTS.parent / "cpp/drivers/linked_program.cpp"
    return lambda *fault: nock_run([DRIVERS / "linked_program", *fault], source=source, **driver)


@pytest.fixture
def script(python, driver, tmp_path):
    """Runs Python code that has all of support/driver_api.py."""
    (packages := tmp_path / "site-packages").mkdir()
    shutil.copy(TESTS / "support/driver_api.py", packages)

    def run(text, *flags):
        text = "from driver_api import *\n" + textwrap.dedent(text)
        path = os.pathsep.join([str(packages), os.environ.get("PYTHONPATH", "")])
        return python(text, *flags, PYTHONPATH=path, **driver)

    return run
