"""Runs Python code in a new interpreter."""

import os
import subprocess
import sys
import textwrap

PRELUDE = """
import os, signal, sys, threading, time, warnings
import nock, nock.sim
import pyarrow as pa
warnings.simplefilter("ignore", DeprecationWarning)  # About fork, with threads running.
signal.signal(signal.SIGINT, signal.default_int_handler)  # Shells disable it in background jobs.
device = sys.argv[1]
ARRAY = pa.Array.from_buffers(pa.int8(), 2**20, [None, pa.py_buffer(b"\\7" * 2**20)])
def round_trip(device):
    return pa.array(nock.column(ARRAY, device, copy=True).to("cpu")).equals(ARRAY)
"""


def run(script, device="cpu", prelude=PRELUDE, **environment):
    command = [sys.executable, "-c", prelude + textwrap.dedent(script), device]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | environment
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
