"""`nock check` on pylibcudf, through the targets in examples/check_cudf.py."""

import json
import subprocess
import sys

import pytest

from support.paths import ROOT

pytest.importorskip("pylibcudf")
pytestmark = pytest.mark.gpu


def check(function, *flags, only):
    """Return the exit status and the cases by name. Each starts cuDF, so `only` names few."""
    command = [sys.executable, "-m", "nock", "check", f"check_cudf:{function}", *flags]
    command += ["--json", "--timeout=120", "--jobs=4", *(f"--only={name}" for name in only)]
    done = subprocess.run(command, cwd=ROOT / "examples", capture_output=True, text=True)
    print(done.stderr)
    assert done.returncode in (0, 1)
    return done.returncode, {case["name"]: case for case in json.loads(done.stdout)["cases"]}


def messages(case):
    return [finding["message"] for finding in case["findings"]]


def test_the_export_of_a_slice_is_valid_but_has_wrong_values():
    status, cases = check("sliced", only=["contents/device_array", "values/device_array"])
    assert status == 1
    assert cases["contents/device_array"]["status"] == "passed"
    found = messages(cases["values/device_array"])
    assert "row 0 of column 'word' is 'w0', but should be 'w13'" in found
    wrong = {message.split("'")[1] for message in found}
    assert {"number", "list"} <= wrong
    assert not {"id", "time"} & wrong


def test_a_whole_table_has_the_right_values_and_can_be_released():
    status, cases = check("whole", only=["values", "release/device_array"])
    assert status == 0
    assert cases["values/device_array"]["status"] == cases["values/array"]["status"] == "passed"
    assert cases["release/device_array"]["status"] != "error"
    assert all("without the GIL" in each for each in messages(cases["release/device_array"]))


def test_results_without_names_are_compared_with_the_input():
    _, cases = check("consume", "--consumer", "--device=cuda", only=["struct/whole"])
    assert cases["struct/whole"]["status"] in ("passed", "failed")
    # cuDF keeps the schema of an input on the device.
    assert all("never released" in each for each in messages(cases["struct/whole"]))
