"""Each way to install nock from source, at the latest commit, works outside the checkout."""

import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
URL = f"file://{ROOT}"


def test_the_sdist_with_nvidias_compiler_from_pypi(run, pip_install, tmp_path):
    run("git", "clone", "-q", URL, "source")
    run(sys.executable, "-m", "build", "--sdist", "-o", "dist", "source")
    (sdist,) = tmp_path.glob("dist/*.tar.gz")
    said = pip_install(sdist, NOCK_CUDA="PYPI", SKBUILD_CMAKE_DEFINE="NOCK_CUDA_ARCHITECTURES=75")
    assert said.startswith("cuda:") or "driver" in said


def test_pip_from_git_for_the_cpu_alone(pip_install):
    said = pip_install(f"git+{URL}", NOCK_CUDA="OFF", NOCK_REQUIRE_GPU="")
    assert "made without a CUDA toolkit" in said


def test_cmake_install_with_find_package_and_pkg_config(run, cmake_consumer, tmp_path):
    run("git", "clone", "-q", URL, "source")
    run("cmake", "-GNinja", "-Ssource", "-Bsource/out", "-DNOCK_CUDA=OFF")
    run("cmake", "--build", "source/out")
    run("cmake", "--install", "source/out", "--prefix", "prefix")
    shutil.rmtree(tmp_path / "source")
    cmake_consumer("find_package(nock 0.1 REQUIRED)")
    run("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run("cmake", "--build", "out")
    run("out/round_trip")
    (folder,) = tmp_path.glob("prefix/**/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "nock", PKG_CONFIG_PATH=str(folder)).split()
    run("c++", "-std=c++20", "round_trip.cpp", *flags)
    run("./a.out", LD_LIBRARY_PATH=str(folder.parent))
    assert "[libnock.so.0]" in run("readelf", "-d", "a.out")
    # A program that was linked before the library had a version looks for this name.
    assert (folder.parent / "libnock.so").exists()


def test_fetch_content_which_warns_without_a_toolkit(run, cmake_consumer):
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    finding = f"""include(FetchContent)
        FetchContent_Declare(nock GIT_REPOSITORY {URL} GIT_TAG {commit})
        FetchContent_MakeAvailable(nock)"""
    cmake_consumer(finding)
    no_toolkit = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"
    configured = run(
        "sh", "-c", f"cmake -GNinja -Bout -DCMAKE_BUILD_TYPE=Release {no_toolkit} 2>&1"
    )
    assert "CPU-ONLY" in configured
    run("cmake", "--build", "out")
    assert "went to cpu" in run("out/round_trip")
