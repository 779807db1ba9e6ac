"""Checked mode from Python, and under PyTorch and CuPy."""

import ctypes
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.paths import ROOT


def run(tmp_path, code, **environment):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(code))
    return subprocess.run(
        [sys.executable, script],
        env={**os.environ, "NOCK_MEMCHECK": "", **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )


def place_of(tmp_path, start):
    script = tmp_path / "script.py"
    starts = [line.startswith(start) for line in script.read_text().splitlines()]
    return f"{script}:{starts.index(True) + 1}"


@pytest.fixture
def canary():
    before = nock.memcheck.mode()
    nock.memcheck.set_mode("canary")
    yield
    nock.memcheck.set_mode(before)


def test_a_write_to_a_shared_batch_names_the_python_line(canary):
    line = sys._getframe().f_lineno + 1
    batch = nock.batch(pa.table({"fare": np.arange(100)}), copy=True)
    assert any(each.endswith(f"test_memcheck.py:{line}") for each in nock.memcheck.live())
    nock.memcheck.verify()
    ctypes.memset(np.from_dlpack(batch["fare"]).ctypes.data + 8, 7, 1)
    with pytest.raises(nock.MemoryFault, match=rf"shared batch.*'fare'.*test_memcheck.py:{line}"):
        nock.memcheck.verify()


def test_an_unknown_mode_is_an_error_that_lists_the_modes(tmp_path):
    code = "import nock, pyarrow as pa; nock.column(pa.array([1]), 'sim')"
    assert "called 'gaurd'; the modes are" in run(tmp_path, code, NOCK_MEMCHECK="gaurd").stderr


@pytest.mark.parametrize("mode", ["canary", "guard", "sanitizer"])
@pytest.mark.needs("device_memory", "checked")
def test_what_python_holds_at_exit_is_no_leak(tmp_path, device, mode):
    code = f"""
        import ctypes, nock, pyarrow as pa
        kept = nock.column(pa.array([1, 2]), {device!r})
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))
        print(nock.memcheck.mode(), len(nock.memcheck.live()))
    """
    done = run(tmp_path, code, NOCK_MEMCHECK=mode)
    assert (done.stdout, done.stderr, done.returncode) == (f"{mode} 1\n", "", 0)


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("NOCK_CHECK(cudaSuccess)", None),
        ("NOCK_CHECK(0)", "can check only"),
        ("NOCK_CHECK(nock::Status{}, {})", "without a context"),
        ("int bytes = 8; nock::LaunchConfig config{1, 1, bytes}", None),
        ("NOCK_CHECK(cudaGetErrorName(cudaSuccess))", "can check only"),
        ("CUDA_CHECK(cudaSuccess)", "CUDA_CHECK"),
        ("nock::DeviceBuffer<int> a; nock::copy(a, std::array{1.0F})", "one element type"),
    ],
)
def test_the_compiler_refuses_misuse(statement, complaint):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("there is no CUDA toolkit")
    includes = [f"-I{ROOT}/include", f"-I{Path(nvcc).resolve().parents[1]}/include"]
    done = subprocess.run(
        ["c++", "-std=c++20", "-fsyntax-only", "-fno-exceptions", *includes, "-xc++", "-"],
        input=f"#include <nock/cuda.hpp>\nint main() {{ {statement}; }}",
        capture_output=True,
        text=True,
    )
    assert complaint in done.stderr if complaint else done.returncode == 0, done.stderr


OVERRUN_KERNEL = """
        import cupy
        source = '''extern "C" __global__ void fill(float* x, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i <= n) x[i] = 1;
        }'''
        def overrun(address, n):
            cupy.RawKernel(source, "fill")((n // 256 + 1,), (256,), (cupy.uint64(address), n))
"""


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["canary", "guard"])
def test_pytorch_trains_without_a_report_and_an_overrun_is_named(tmp_path, mode):
    pytest.importorskip("torch")
    pytest.importorskip("cupy")
    code = f"""
        import nock, torch
        nock.memcheck.plug_into_torch({mode!r})
        {OVERRUN_KERNEL}
        model = torch.nn.Sequential(torch.nn.Linear(13, 7), torch.nn.ReLU(), torch.nn.Linear(7, 1))
        optimiser = torch.optim.SGD(model.cuda().parameters(), 0.1)
        model(torch.randn(1001, 13, device="cuda")).sort(0).values.mean().backward()
        optimiser.step()
        try:
            torch.empty(2**45, device="cuda")
        except RuntimeError as error:
            assert "cannot allocate" in str(error)
        nock.memcheck.verify()
        print("trained")
        victim = torch.zeros(1003, device="cuda")
        overrun(victim.data_ptr(), 1003)
        nock.memcheck.verify()
    """
    done = run(tmp_path, code)
    assert done.stdout == "trained\n", done.stderr
    assert "overrun: 4 bytes were written, from offset 4012, in 'PyTorch tensor'" in done.stderr
    assert f"allocated at {place_of(tmp_path, 'victim =')}" in done.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["canary", "guard"])
def test_cupy_computes_without_a_report_and_a_use_after_free_is_named(tmp_path, mode):
    pytest.importorskip("cupy")
    code = f"""
        import nock
        nock.memcheck.plug_into_cupy({mode!r})
        {OVERRUN_KERNEL}
        assert int(cupy.sort(cupy.arange(1001)[::-1]).sum()) == 500500
        nock.memcheck.verify()
        print("computed")
        victim = cupy.zeros(1000, "float32")
        address = victim.data.ptr
        del victim
        overrun(address, 10)
        nock.memcheck.verify()
    """
    done = run(tmp_path, code)
    assert done.stdout == "computed\n", done.stderr
    born, freed = place_of(tmp_path, "victim ="), place_of(tmp_path, "del victim")
    assert f"allocated at {born}, freed at {freed}" in done.stderr
