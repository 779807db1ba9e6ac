"""The libraries that only `make test-examples` installs."""

import importlib
import os

import pytest


def library(name):
    """Import a library. Without it the test skips, or fails if `NOCK_REQUIRE` has `ecosystem`."""
    if "ecosystem" in os.environ.get("NOCK_REQUIRE", ""):
        return importlib.import_module(name)
    return pytest.importorskip(name)
