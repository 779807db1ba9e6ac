"""`nock run` reports the errors that a program ignored, and says what it checked."""

import sys

import pytest

from nock.__main__ import main


def test_a_failed_call_has_its_name_and_place_and_repeats_fold(script):
    outcome = script("""
        allocate(1)
        for _ in range(5):
            call("cuMemAlloc_v2", c.byref(word()), 2**50)  # Call
    """)
    finding = outcome.only_finding()
    assert finding["what"].startswith("cuMemAlloc failed with CUDA_ERROR")
    assert (finding["place"], finding["count"]) == (outcome.line("Call"), 5)
    assert "(5 times)" in outcome.stderr


def test_a_failed_launch_has_its_kernel_and_the_drivers_explanation(script):
    outcome = script('launch("store", allocate(4), 0, threads=2048)  # Launch')
    finding = outcome.only_finding()
    assert finding["what"].startswith("cuLaunchKernel failed with ")
    assert (finding["kernel"]["name"], finding["place"]) == ("store", outcome.line("Launch"))
    assert "block" in finding["detail"].lower()


def test_a_fault_that_nobody_waited_for_is_found_at_exit(script):
    outcome = script('launch("store", allocate(512), 128)')
    outcome.only_finding()
    assert "kernel store" in outcome.stderr


def test_a_fault_is_found_when_the_program_lets_go_of_one_of_its_references(script):
    outcome = script("""
        made("cuDevicePrimaryCtxRetain", 0)
        launch("store", allocate(512), 128)
        call("cuDevicePrimaryCtxRelease_v2", 0)
    """)
    outcome.only_finding()
    assert "kernel store" in outcome.stderr


def test_probes_and_unfinished_work_are_no_findings(script):
    script("""
        allocate(4)
        assert call("cuGetProcAddress_v2", b"cuNothing", c.byref(word()), 12000, 0, 0) in (0, 500)
        assert call("cuFuncGetParamInfo", made("cuModuleGetFunction", module, b"load"), 9,
                    c.byref(word()), c.byref(word())) != 0
        pinned, stream = made("cuMemHostAlloc", 4, 3), made("cuStreamCreate", 1)
        flag, event = c.c_uint32.from_address(pinned), made("cuEventCreate", 2)
        flag.value = 0
        call("cuStreamWaitValue32_v2", stream, pinned, 1, 0)
        call("cuCtxRecordEvent", made("cuCtxGetCurrent"), event)
        assert call("cuEventQuery", event) == 600
        flag.value = 1
    """).assert_clean()


def test_findings_of_children_fold_and_survive_their_ends(script):
    outcome = script("""
        import os, subprocess, sys
        if not sys.argv[1:]:
            for end in ("sys.exit(0)", "os._exit(0)", "c.CDLL(None)._Exit(0)"):
                subprocess.run([sys.executable, __file__, end], check=True)
            if os.fork() == 0:
                sys.exit()
            os.wait()
        else:
            launch("store", allocate(4), 1)
            eval(sys.argv[1])
    """)
    assert (outcome.only_finding()["count"], outcome["warnings"]) == (3, [])
    assert outcome.stderr.endswith("checked 3 allocations and 3 launches in 4 processes\n")


@pytest.mark.parametrize(
    ("end", "status", "words"),
    [
        ("raise SystemExit(9)", 9, "the command failed with status 9"),
        ("import os; os.abort()", -6, "the command got signal 6"),
        ("import os; os.kill(os.getpid(), 9)", -9, "its last canaries went unchecked"),
    ],
)
def test_a_command_that_fails_by_itself_is_no_finding(script, end, status, words):
    outcome = script(f"allocate(4); {end}")
    assert (outcome["exit_status"], outcome["command_status"]) == (4, status)
    assert words in outcome.stderr


@pytest.mark.parametrize(
    ("command", "flags", "words"),
    [
        (["true"], [], "no CUDA allocation or launch"),
        (["false"], [], "no CUDA allocation or launch"),
        (["no\x1bsuch"], [], "there is no program called 'no\\x1bsuch'"),
        (["sleep", "60"], ["--timeout", "0.1"], "ran out of its 0.1 s"),
    ],
)
def test_a_run_that_checked_nothing_is_no_pass(nock_run, command, flags, words):
    outcome = nock_run(command, *flags)
    assert outcome["exit_status"] == 3
    assert words in outcome.stderr
    assert outcome.stderr.endswith("checked 0 allocations and 0 launches\n")


def test_the_json_has_the_fields_of_version_1(script):
    outcome = script('launch("store", allocate(4), 1)  # Line')
    assert outcome == {
        "version": 1,
        "command": [sys.executable, str(outcome.source)],
        "exit_status": 1,
        "problem": None,
        "command_status": 0,
        "checked": {"processes": 1, "allocations": 1, "with_canaries_alone": 0, "launches": 1},
        "findings": [
            {
                "what": "overrun",
                "detail": "4 bytes were written, from offset 4",
                "place": None,
                "buffer": {
                    "bytes": 4,
                    "device": "cuda:0",
                    "allocated_at": outcome.line("Line"),
                    "freed_at": None,
                },
                "kernel": None,
                "suspects": [{"name": "store", "source": None, "buffers": []}],
                "count": 1,
            }
        ],
        "not_listed": 0,
        "warnings": [],
    }


def test_a_files_name_stays_text(script):
    outcome = script(r"""
        exec(compile("free(allocate(4) + 1)", 'a"\\\x1b[2J\né.py', "exec"))
    """)
    assert outcome.only_finding()["place"].startswith('a"\\')
    assert "\x1b" not in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 4


def test_pools_are_off_and_the_installations_own_start_up_still_runs(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('ours')")
    (tmp_path / "cupy.py").write_text("class cuda:\n  set_allocator = print")
    program = """
        import importlib.util, os, sys
        assert importlib.util.find_spec("cupy") and "cupy" not in sys.modules
        import cupy
        print(*map(os.getenv, ["PYTORCH_NO_CUDA_MEMORY_CACHING", "XLA_PYTHON_CLIENT_ALLOCATOR"]))
    """
    # The first line is from the interpreter of `nock run` itself.
    path = ":".join([str(tmp_path), *sys.path])
    assert python(program, PYTHONPATH=path).stdout == "ours\nours\nNone\n1 platform\n"


def test_a_signal_to_end_reaches_the_command_and_the_findings_are_reported(script):
    outcome = script("""
        import os, signal, time
        free(allocate(4) + 1)
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    """)
    assert outcome.only_finding()["what"] == "free of a wrong address"
    assert outcome["command_status"] == -15


def test_a_signal_to_end_reaches_descendants_and_a_second_one_kills(python):
    outcome = python("""
        import os, signal, subprocess, time
        signal.signal(signal.SIGTERM, lambda *_: None)
        child = subprocess.Popen(["sleep", "60"])
        os.kill(os.getppid(), signal.SIGTERM)
        print(child.wait(), flush=True)
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    """)
    assert (outcome.stdout, outcome["command_status"]) == ("-15\n", -9)


def test_a_commands_own_flags_need_two_dashes_before_it(capsys):
    with pytest.raises(SystemExit):
        main(["run", "python", "train.py", "--epochs", "3"])
    assert "put -- before the command" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["run", "sanitize"])
def test_a_program_is_not_taken_for_the_reports_file(tmp_path, capsys, command):
    (program := tmp_path / "program").write_text("#!/bin/sh")
    program.chmod(0o755)
    assert main([command, "--json", str(program), "argument"]) == 3
    assert "would overwrite the program" in capsys.readouterr().err
    assert program.read_text() == "#!/bin/sh"
