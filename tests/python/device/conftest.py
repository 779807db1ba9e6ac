"""Fixtures for the tests of the ROCm backend."""

import os

import pytest

from support.backends import devices


@pytest.fixture(scope="module")
def rocm_reason():
    reason = devices()["unavailable"].get("rocm") or pytest.skip("there is an AMD GPU")
    if "this build of nock lacks it" in reason:
        (pytest.fail if "hip" in os.environ.get("NOCK_REQUIRE", "") else pytest.skip)(reason)
    return reason
