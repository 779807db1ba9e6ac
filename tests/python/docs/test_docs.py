"""The manual's examples run, after a file from preludes/ that gives them their variables."""

import argparse
import codeop
import importlib.util
import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
from nock.__main__ import COMMANDS

from support.paths import ROOT

PRELUDES = Path(__file__).with_name("preludes")
NEEDS_GPU = re.compile(r"nock\.audit|plug_into|nock/cuda\.hpp|cudf")


def examples(*languages):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
        for index, (language, code) in enumerate(blocks):
            if language in languages:
                marks = [pytest.mark.gpu] if language == "python" and NEEDS_GPU.search(code) else []
                yield pytest.param(language, code, id=f"{page.stem}-{index}", marks=marks)


def has_gpu():
    return nock.Device("auto") != "cpu"


def run(command, folder, **options):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=200, **options
    )
    assert done.returncode == 0, done.stderr


def python_pages():
    """A page's blocks run in order, as one program. Those that need a GPU are left out."""
    pages = {}
    for block in examples("python"):
        if not block.marks:
            page = block.id.rpartition("-")[0]
            pages[page] = pages.get(page, "") + block.values[1]
    return [pytest.param(page, code, id=page) for page, code in pages.items()]


def write_program(folder, code, *, prelude=True):
    for library in ("torch", "cudf", "jax"):
        if library in code and not importlib.util.find_spec(library):
            pytest.skip(f"{library} is not installed")
    code = code if has_gpu() else code.replace('"cuda"', '"cpu"')
    if prelude:
        code = (PRELUDES / "prelude.py").read_text() + "import torch\n" * ("torch" in code) + code
    (folder / "example.py").write_text(code)


def test_the_tutorial_can_be_pasted_at_a_prompt():
    """There, an indented block ends only at an empty line."""
    for block in examples("python"):
        if block.id.startswith("tutorial"):
            statement = ""
            for line in [*block.values[1].splitlines(), ""]:
                statement += line
                statement = "" if codeop.compile_command(statement) else statement + "\n"
            assert not statement


@pytest.fixture(scope="module")
def interpreter():
    """The pages share one process, since importing PyTorch takes far longer than running them."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool


@pytest.mark.parametrize(("page", "code"), python_pages())
def test_python(tmp_path, interpreter, page, code):
    # The tutorial must work as it stands, so it gets no prelude.
    write_program(tmp_path, code, prelude=page != "tutorial")
    interpreter.apply(os.chdir, [tmp_path])
    program = "import runpy; runpy.run_path('example.py', run_name='__main__')"
    interpreter.apply_async(exec, [program, {}]).get(timeout=200)


@pytest.mark.parametrize(("language", "code"), [each for each in examples("python") if each.marks])
def test_python_on_a_gpu(tmp_path, language, code):
    """These blocks replace allocators or trace the driver, so each gets its own process."""
    write_program(tmp_path, code)
    run([sys.executable, "example.py"], tmp_path)


@pytest.mark.parametrize(("language", "code"), list(examples("cpp")))
def test_native(tmp_path, language, code):
    is_cuda = bool(NEEDS_GPU.search(code))
    compiler = ["c++", "-std=c++20", "-xc++"]
    if is_cuda:
        compiler = [shutil.which("nvcc") or pytest.skip("there is no nvcc"), "-std=c++20", "--x=cu"]
    prelude = (PRELUDES / f"prelude.{'cuda' if is_cuda else language}.in").read_text()
    includes = "".join(re.findall(r"^#include.*\n", code, re.M))
    (tmp_path / "main").write_text(
        includes + prelude.replace("@EXAMPLE@", re.sub("#include.*", "", code))
    )
    library = Path(nock.get_include()).parent
    flags = [f"-I{nock.get_include()}", f"-I{PRELUDES}", f"-L{library}", "-lnock"]
    run([*compiler, "main", *flags], tmp_path)
    if has_gpu() or not is_cuda:
        run(["./a.out"], tmp_path, env=os.environ | {"LD_LIBRARY_PATH": str(library)})


def test_the_recipe_for_a_kernel_compiles(tmp_path):
    kernels = Path(shutil.copytree(ROOT / "src/kernels", tmp_path / "kernels"))
    page = (ROOT / "docs/architecture.md").read_text()
    arguments, body = re.findall(r"```c\+\+\n(.*?)```", page, re.S)
    (kernels / "twice.hpp").write_text(arguments)
    (kernels / "twice_body.hpp").write_text(body)
    with (kernels / "bodies.hpp").open("a") as bodies:
        bodies.write('#include "kernels/twice_body.hpp"\n')
    row, family = re.search(r"`(X\(twice.*?)`", page)[1], "#define NOCK_KERNELS_scan(X)"
    listed = (kernels / "list.hpp").read_text()
    (kernels / "list.hpp").write_text(listed.replace(family, f"{family} {row}"))
    (tmp_path / "use.cpp").write_text(
        '#include "kernels/host_block.cpp"\n'
        "const nock::detail::KernelLaunch launch{nock::detail::TwiceArgs{}};\n"
    )
    run(["c++", "-std=c++20", "-fsyntax-only", "-I.", f"-I{ROOT}/src", "use.cpp"], tmp_path)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: nock\.(\S+)", (ROOT / "docs/reference.md").read_text(), re.M)
    errors = vars(nock._errors) if "_errors" in listed else {}
    assert set(nock.__all__) - {*listed, *errors} == set()


def test_commands(tmp_path):
    """Those that need nothing of the reader's but a file. The rest must at least be understood."""
    for file in "trips.parquet", "YOUR_FILE.parquet":
        pq.write_table(pa.table({"n": [1]}), tmp_path / file)
    lines = [line for each in examples("sh") for line in each.values[1].splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nock ")]
    assert len(commands) > 5
    for name, *arguments in commands:
        COMMANDS[name][0](parser := argparse.ArgumentParser())
        parser.parse_args(arguments)
        if name in ("devices", "load") or "pyarrow:record_batch" in arguments:
            run([sys.executable, "-m", "nock", name, *arguments], tmp_path)
