"""Runs commands as a user would: outside the checkout, and without its PYTHONPATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def run(tmp_path):
    shutil.copy(HERE.parents[1] / "examples/round_trip.cpp", tmp_path)
    shutil.copy(HERE / "main_job.py", tmp_path)
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    clean["TMPDIR"] = str(tmp_path)

    def run(*command, **environment):
        done = subprocess.run(
            list(map(str, command)),
            cwd=tmp_path,
            env=clean | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run


@pytest.fixture
def pip_install(run):
    """Install into a new environment, `env`. Returns what the main job says of CUDA."""

    def pip_install(*packages, python=sys.executable, **environment):
        run(python, "-m", "venv", "--without-pip", "env")
        pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
        run(*pip, "install", "--no-cache-dir", "--no-compile", *packages, **environment)
        assert "cpu" in run("env/bin/nock", "devices")
        return run("env/bin/python", "main_job.py", **environment)

    return pip_install


@pytest.fixture
def cmake_consumer(tmp_path):
    """Write a CMake project for round_trip.cpp, which gets nock in the given way."""

    def write(finding):
        (tmp_path / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.25)
            project(consumer CXX)
            {finding}
            add_executable(round_trip round_trip.cpp)
            target_link_libraries(round_trip PRIVATE nock::nock)
        """)

    return write
