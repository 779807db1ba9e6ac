"""Starts Python with other drivers than this process has loaded."""

import json
import os
import subprocess
import sys
from pathlib import Path

from nock import _core

from support.paths import TESTS

FORWARDER = Path(_core.__file__).parents[2] / "tests/cpp/hip_on_cuda"


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_forwarder():
    folders = [str(FORWARDER), os.environ.get("LD_LIBRARY_PATH")]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders)),
        # A test file that runs as a script imports these helpers too.
        "PYTHONPATH": os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")])),
    }


def devices(**environment):
    return json.loads(python("-m", "nock", "devices", "--json", **environment))
