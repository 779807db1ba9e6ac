"""What `nock config` prints builds programs, which run without any further setting."""

import json
import shlex
import subprocess
import sys

import pytest

import nock
from nock.__main__ import main

C_PROGRAM = """
#include <nock/nock.h>
int main(void) { return nock_abi_version() != NOCK_ABI_VERSION; }
"""
CONFIG = f"{shlex.quote(sys.executable)} -m nock config"


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "program.c").write_text(C_PROGRAM)

    def shell(line):
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return shell


def test_the_flags_build_c_without_a_warning(shell):
    shell(f"cc -Werror program.c $({CONFIG} --cflags --libs) && env -u LD_LIBRARY_PATH ./a.out")


def test_cmake_finds_the_package_at_the_version_of_the_python_package(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(consumer C)
        find_package(nock {nock.__version__} EXACT REQUIRED)
        add_executable(program program.c)
        target_link_libraries(program PRIVATE nock::nock)
    """)
    shell(f'cmake -B out -Dnock_DIR="$({CONFIG} --cmake-dir)" && cmake --build out && out/program')


def test_without_options_and_as_json_it_prints_the_same_values(capsys):
    def printed(*options):
        assert main(["config", *options]) == 0
        return capsys.readouterr().out.strip()

    values = {name: printed(name) for name in ("--cflags", "--libs", "--cmake-dir")}
    assert dict(line.split(maxsplit=1) for line in printed().splitlines()) == values
    keys = ["version", "cflags", "libs", "cmake_dir"]
    assert json.loads(printed("--json")) == dict(zip(keys, [1, *values.values()], strict=True))
    assert json.loads(printed("--json", "--libs")) == {"version": 1, "libs": values["--libs"]}


def test_a_folder_with_a_space_is_quoted_for_make_and_eval(capsys, monkeypatch):
    monkeypatch.setattr(nock, "get_include", lambda: "/a b/nock/include")
    main(["config", "--cflags", "--libs"])
    flags = ["-I/a b/nock/include", "-L/a b/nock", "-Wl,-rpath,/a b/nock", "-lnock"]
    assert shlex.split(capsys.readouterr().out) == flags
