"""`nock run` names Python lines without changing how a program's threads behave."""

import subprocess

import pytest

LOCKED_ALLOCATOR = """
#include <stdatomic.h>
#include <stddef.h>
static atomic_int step;
void allocate_when_awaited(int (*allocate)(void**, size_t), void** out) {
  step = 1;
  while (step != 2) {}
  allocate(out, 4);
  step = 3;
}
int has_begun(void) { return step; }
void await_allocation(void) {
  step = 2;
  while (step != 3) {}
}
"""


def test_an_allocation_ends_while_the_gils_holder_waits_for_it(script, tmp_path):
    library = tmp_path / "allocator.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=LOCKED_ALLOCATOR, text=True, check=True)
    script(f"""
        import threading
        context, values = made("cuCtxGetCurrent"), word()
        def work():
            call("cuCtxSetCurrent", context)
            c.CDLL("{library}").allocate_when_awaited(driver.cuMemAlloc_v2, c.byref(values))
        threading.Thread(target=work).start()
        with_gil = c.PyDLL("{library}")
        while not with_gil.has_begun():
            pass
        with_gil.await_allocation()
        assert free(values.value) == 0
    """).assert_clean()


def test_a_daemon_thread_may_allocate_while_python_exits(script):
    script("""
        import threading, time
        context, has_begun = made("cuCtxGetCurrent"), threading.Event()
        def work():
            call("cuCtxSetCurrent", context)
            while True:
                free(allocate(4))
                has_begun.set()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        has_begun.wait()
    """).assert_clean()


def test_a_place_is_the_users_line_with_or_without_the_gil(script):
    outcome = script("""
        import contextlib
        values = allocate(8)
        c.PyDLL("libcuda.so.1").cuMemFree_v2(word(values + 1))  # With
        with contextlib.ExitStack() as stack:  # Without
            stack.callback(free, values + 2)
    """)
    assert [each["place"] for each in outcome["findings"]] == [
        outcome.line("With"),
        outcome.line("Without"),
    ]


@pytest.mark.parametrize("driver", ["mock"], indirect=True)
def test_a_signal_that_the_program_has_blocked_stays_pending(script):
    script("""
        import os, signal, time
        allocate(4)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)
        time.sleep(0.05)
        assert signal.sigwait([signal.SIGUSR1]) == signal.SIGUSR1
    """).assert_clean()
