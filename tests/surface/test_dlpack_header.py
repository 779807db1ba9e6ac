"""nock/dlpack_abi.h and a real dlpack.h work together, whichever is included first."""

import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
OURS = "nock/dlpack_abi.h"
# PyArrow ships a copy of DLPack 1.x, and Debian's package is older than 1.0.
PYARROWS = Path(pa.get_include()) / "arrow/c/dlpack_abi.h"
DEBIANS = ROOT / "build/libdlpack-dev/usr/include/dlpack/dlpack.h"
# Only a real dlpack.h has these names.
REAL_NAMES = "DLPACK_EXTERN_C DLPACK_DLL int f(void); enum { a = kDLComplex, b = kDLOpaqueHandle };"


@pytest.fixture(params=["cc -xc -std=c99", "c++ -xc++ -std=c++20"], ids=["c", "c++"])
def run(request, tmp_path):
    def run(*lines):
        source = tmp_path / "program"
        source.write_text("\n".join([*lines, f'#include "{HERE}/dlpack_names.c"\n']))
        flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/include", f"-I{tmp_path}"]
        subprocess.run([*request.param.split(), *flags, source], cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "a.out"]).returncode

    return run


def test_our_header_is_enough(run):
    assert run() == 0


@pytest.mark.parametrize("is_ours_first", [True, False], ids=["ours_first", "theirs_first"])
@pytest.mark.parametrize(
    ("real", "name"),
    [
        pytest.param(PYARROWS, "dlpack/dlpack.h", id="dlpack"),
        pytest.param(PYARROWS, "dlpack.h", id="bare"),
        pytest.param(PYARROWS, "ATen/dlpack.h", id="torch"),
        pytest.param(PYARROWS, "arrow/c/dlpack_abi.h", id="arrow"),
        pytest.param(DEBIANS, "dlpack/dlpack.h", id="debian"),
    ],
)
def test_neither_header_hides_the_other(run, tmp_path, real, name, is_ours_first):
    if not real.exists():
        missing = pytest.fail if "dlpack" in os.environ.get("NOCK_REQUIRE", "") else pytest.skip
        missing("`scripts/system-packages dlpack` fetches Debian's dlpack.h")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).symlink_to(real)
    headers = [OURS, name] if is_ours_first else [name, OURS]
    assert run(*(f"#include <{header}>" for header in headers), REAL_NAMES) == 0
