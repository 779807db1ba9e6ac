"""What needs a process of its own: loading, exit, fork, signals and profilers."""

import ctypes as c
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nock

from support.paths import ROOT
from support.scripts import run

HEADER = ROOT / "include/nock/nock.h"


def test_loading_starts_no_thread_and_no_driver():
    script = """
        import os, nock
        print(len(os.listdir("/proc/self/task")), "libcuda" in open("/proc/self/maps").read())
    """
    assert run(script, prelude="").split() == ["1", "False"]


@pytest.mark.needs("device_memory")
@pytest.mark.parametrize("attempt", range(10))
def test_exit_is_clean_with_everything_alive(device, attempt):
    """rapidsai/rmm#2366. It is a race, so it runs 50 times, in attempts that stay short."""
    script = """
        column = nock.column(ARRAY, device)
        held = nock.column(ARRAY), column.__arrow_c_device_array__(), column.__dlpack__()
        lease = nock.batch({"x": column}).lease()
        nock.set_log_callback(lambda level, message: None)
        endless = (pa.record_batch({"x": ARRAY}) for _ in iter(int, 1))
        batches = iter(nock.load(endless, device, prefetch=200))
        next(batches)
        unread = nock.load([pa.table({"x": ARRAY})] * 99, device).__arrow_c_device_stream__()
        started = threading.Event()

        def prefetch():
            while True:
                nock.column(ARRAY, device).to("cpu")
                started.set()

        threading.Thread(target=prefetch, daemon=True).start()
        started.wait()
    """
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: run(script, device), range(5))) == [""] * 5


@pytest.mark.parametrize("start", ["iter", "pa.RecordBatchReader.from_stream"])
def test_exit_waits_for_an_open_source_to_clean_up(start):
    script = f"""
        import time

        class Source:
            def __iter__(self):
                try:
                    while True:
                        yield pa.record_batch({{"x": ARRAY}})
                finally:
                    time.sleep(0.3)
                    print("closed")

        batches = {start}(nock.load(Source(), "cpu"))
        next(batches)
    """
    assert run(script).split() == ["closed"]


FORK = """
    def in_child(action):
        if pid := os.fork():
            return os.waitpid(pid, 0)[1]
        try:
            print(action(), flush=True)
        except nock.Error as error:
            print(error, flush=True)
        os._exit(0)

    def drop_everything():
        global kept, capsules, foreign
        del kept, capsules, foreign
        nock.trim()
        return nock.stats()["live_exports"], nock.stats()["live_imports"], round_trip("cpu")

    assert in_child(lambda: round_trip(device)) == 0
    kept = nock.column(ARRAY, device)
    capsules = kept.__arrow_c_device_array__()
    foreign = nock.column(ARRAY)
    assert in_child(lambda: round_trip(device)) == 0
    assert in_child(drop_everything) == 0
    print(round_trip(device) and pa.array(kept.to("cpu")).equals(ARRAY))
"""


@pytest.mark.needs("device_memory")
def test_a_forked_child_may_use_a_device_only_if_its_parent_has_not(device):
    """rapidsai/cudf#5515"""
    before, after, releases, parent = run(FORK, device).splitlines()
    assert before == parent == "True"
    assert re.search("fork.*spawn", after)
    assert releases == "(0, 0, True)"


def test_ctrl_c_ends_a_wait_and_leaves_the_data_valid():
    script = """
        stream = nock.sim.Stream()
        stream.stall()
        column = nock.column(ARRAY, "sim", stream=stream)
        try:
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            column.to("cpu")
        except KeyboardInterrupt:
            stream.resume()
            print(pa.array(column.to("cpu")).equals(ARRAY))
    """
    assert run(script) == "True\n"


def test_the_environment_sets_the_timeout_and_the_threads():
    script = """
        stream = nock.sim.Stream()
        stream.stall()
        try:
            nock.column(ARRAY, "sim", stream=stream).synchronize()
        except nock.Error as error:
            print(error)
        tasks = [f"/proc/self/task/{task}/comm" for task in os.listdir("/proc/self/task")]
        print(sum(open(task).read() == "nock-copy\\n" for task in tasks))
    """
    message, workers = run(script, NOCK_TIMEOUT="0.2", NOCK_THREADS="3").splitlines()
    assert 200 <= int(re.match(r"gave up after (\d+) ms", message)[1]) < 2000
    assert workers == "2"
    assert "NOCK_THREADS must be a positive number" in run(script, NOCK_THREADS="many")


@pytest.mark.unchecked
def test_work_shows_as_nvtx_ranges(tmp_path):
    # A profiler's library fills in NVTX's table, in which entries 9 and 11 push and pop a range.
    (tmp_path / "profiler.c").write_text("""
        #include <stdio.h>
        static int push(const char* name) { printf("(%s", name); return fflush(stdout); }
        static int pop(void) { printf(")"); return fflush(stdout); }
        struct Callbacks { size_t size; int (*table)(int, void****, unsigned*); };
        int InitializeInjectionNvtx2(const struct Callbacks* (*exports)(unsigned)) {
          void*** slots; unsigned count;
          if (!exports(1)->table(1, &slots, &count)) return 0;
          *slots[9] = push; *slots[11] = pop;
          return 1;
        }
    """)
    subprocess.run(["cc", "-shared", "-fPIC", "profiler.c", "-o", "p.so"], cwd=tmp_path, check=True)
    script = "nock.column(ARRAY, 'sim', validate='full').__arrow_c_device_array__()"
    seen = run(script, NVTX_INJECTION64_PATH=str(tmp_path / "p.so"))
    if not seen and b"nvtx" not in library().read_bytes().lower():
        pytest.skip("this build of nock has no CUDA toolkit, and so no NVTX")
    assert seen == "(nock: import)(nock: validate)(nock: copy to device)(nock: export)"


def library():
    return Path(re.search(r"/\S+/libnock\.so\S*", Path("/proc/self/maps").read_text())[0])


def test_the_library_exports_nothing_but_its_own_names():
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", library()], text=True)
    names = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    declared = set(re.findall(r"NOCK_API [^;(]*?(nock_\w+)\(", HEADER.read_text()))
    assert {name for name in names if "nock::" not in name} == declared
    needed = subprocess.check_output(["readelf", "-d", library()], text=True)
    assert not re.findall(r"NEEDED.*(cuda|arrow|python)", needed)


def test_plain_ffi_shares_the_process_with_python():
    ffi = c.CDLL(library())
    ffi.nock_last_error.restype = c.c_char_p
    text = c.c_char_p()
    assert (ffi.nock_abi_version(), ffi.nock_stats_json(c.byref(text))) == (2, 0)
    assert json.loads(text.value) == nock.stats()
    assert ffi.nock_set_pool_limits(b"gpu", c.c_int64(-1), c.c_int64(-1)) == 1
    assert b"no device called 'gpu'" in ffi.nock_last_error()


def test_the_package_refuses_another_versions_library(tmp_path):
    library = tmp_path / "older.so"
    source = "unsigned nock_abi_version(void) { return 1; }"
    subprocess.run(
        ["cc", "-shared", "-xc", "-", "-o", library], input=source, text=True, check=True
    )
    program = f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL); import nock"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ImportError: this process has already loaded another version" in done.stderr
