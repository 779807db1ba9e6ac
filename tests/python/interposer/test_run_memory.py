"""`nock run` finds faults of memory, and leaves correct programs as they are."""

import pytest

ON_THE_MOCK = pytest.mark.parametrize("driver", ["mock"], indirect=True)
ALLOCATIONS = {
    "plain": "allocate(1004)",
    "stream_ordered": 'made("cuMemAllocAsync", 1004, 0)',
    "pitched": 'made("cuMemAllocPitch_v2", c.byref(word()), 500, 2, 4)',
}


def kernels_of(finding):
    """A GPU's core dump names the kernel. Without one there are suspects."""
    return [finding["kernel"]] if finding["kernel"] else finding["suspects"]


def test_a_correct_program_is_clean_and_counted(script):
    outcome = script("""
        for size in (1, 1004, 2**21, 2**21 + 4):
            values = allocate(size * 4)
            assert values % 256 == 0
            assert launch("store", values, size - 1) == 0
            assert first_value(values + size * 4 - 4) == 7
            assert free(values) == 0
        print("the program's own output")
    """)
    outcome.assert_clean()
    assert (outcome.stdout, outcome["warnings"]) == ("the program's own output\n", [])
    assert outcome.stderr == "nock run: no findings; checked 4 allocations and 4 launches\n"


@pytest.mark.parametrize(
    ("index", "what"), [(251, "overrun"), (-1, "underrun")], ids=["after", "before"]
)
@pytest.mark.parametrize("end", ["free(values)", ""], ids=["freed", "kept"])
def test_a_write_in_the_slack_names_the_buffer_and_its_kernels(script, index, what, end):
    outcome = script(f"""
        values = allocate(1004)  # Allocation
        launch("load", allocate(8), 0)
        launch("store", values, {index})
        {end}  # End
    """)
    finding = outcome.only_finding()
    assert finding["what"] == what
    assert finding["detail"] == f"4 bytes were written, from offset {4 * index}"
    assert finding["buffer"] == {
        "bytes": 1004,
        "device": "cuda:0",
        "allocated_at": outcome.line("Allocation"),
        "freed_at": outcome.line("End") if end else None,
    }
    assert [each["name"] for each in finding["suspects"]] == ["store"]


@pytest.mark.parametrize("allocation", ALLOCATIONS.values(), ids=ALLOCATIONS)
def test_each_kind_of_allocation_ends_against_an_unmapped_page(script, allocation):
    outcome = script(f"""
        values = {allocation}  # Allocation
        launch("load", values, 255)
        assert wait() == 0
        launch("load", values, 256)
        wait()
    """)
    (kernel,) = kernels_of(outcome.only_finding())
    assert kernel["name"] == "load"
    assert [each["allocated_at"] for each in kernel["buffers"]] == [outcome.line("Allocation")]


@pytest.mark.parametrize("end", ["", "wait()", 'wait(); call("cuModuleUnload", module)'])
@pytest.mark.parametrize("dumps", ["0", "1"])
def test_a_fault_in_a_programs_last_store_is_not_lost(script, monkeypatch, dumps, end):
    monkeypatch.setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", dumps)
    outcome = script(f"""
        launch("store", allocate(1024), 256)
        {end}
    """)
    (kernel,) = kernels_of(outcome.only_finding())
    assert (kernel["name"], len(kernel["buffers"])) == ("store", 1)


@pytest.mark.parametrize("driver", ["mock"], indirect=True)
def test_a_fault_is_not_lost_if_the_driver_crashes_before_its_dump(script, monkeypatch):
    monkeypatch.setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1")
    monkeypatch.setenv("MOCK_CUDA_DUMP_CRASH", "1")
    outcome = script('launch("store", allocate(1024), 256); wait()')
    assert [each["name"] for each in kernels_of(outcome.only_finding())] == ["store"]
    assert "the driver crashed" in outcome.stderr


def test_core_dumps_do_not_disturb_a_correct_program(script, monkeypatch):
    monkeypatch.setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1")
    outcome = script('launch("store", allocate(4), 0); assert call("cuModuleUnload", module) == 0')
    outcome.assert_clean()
    assert outcome.stderr == "nock run: no findings; checked 1 allocation and 1 launch\n"


def test_a_read_in_the_slack_needs_a_smaller_alignment(script):
    program = 'launch("load", allocate(1004), 251); wait()'
    script(program).assert_clean()
    assert kernels_of(script(program, "--align", "4").only_finding())[0]["name"] == "load"


@pytest.mark.parametrize("free", ["free(values)", 'call("cuMemFreeAsync", values, 0)'])
def test_a_kernel_that_is_given_a_freed_buffer_faults(script, free):
    outcome = script(f"""
        values, neighbour = allocate(4096), allocate(4096)
        {free}  # Free
        launch("load", values, 0)
        wait()
    """)
    (kernel,) = kernels_of(outcome.only_finding())
    assert [each["freed_at"] for each in kernel["buffers"]] == [outcome.line("Free")]


def test_only_the_exact_mode_sees_a_freed_buffer_that_is_no_argument(script):
    program = """
        stale, other = allocate(4096), allocate(4096)
        free(stale)
        launch("load", other, (stale - other) // 4 % 2**64)
        wait()
    """
    script(program).assert_clean()
    assert kernels_of(script(program, "--exact").only_finding())[0]["name"] == "load"


def test_a_stream_ordered_free_leaves_the_buffer_to_earlier_work(script):
    script("""
        for size in [4096, 2**22] * 100:
            values = made("cuMemAllocAsync", size, 0)
            assert launch("store", values, size // 4 - 1) == 0
            assert call("cuMemFreeAsync", values, 0) == 0
        assert wait() == 0
    """).assert_clean()


def test_a_double_free_is_refused_with_its_three_places(script):
    outcome = script("""
        values = allocate(40)  # Allocation
        assert free(values) == 0  # Free
        assert free(values) != 0  # Second free
    """)
    assert outcome.stderr.splitlines() == [
        "nock run: double free",
        f"  called at {outcome.line('Second free')}",
        f"  buffer of 40 bytes on cuda:0, allocated at {outcome.line('Allocation')}, "
        f"freed at {outcome.line('Free')}",
        "nock run: 1 finding; checked 1 allocation and 0 launches",
    ]


def test_a_program_without_python_gets_lines_from_its_debug_information(linked_program):
    linked_program().assert_clean()
    outcome = linked_program("double-free")
    finding = outcome.only_finding()
    places = finding["buffer"]["allocated_at"], finding["buffer"]["freed_at"], finding["place"]
    assert places == tuple(map(outcome.line, ["Allocation", "Free", "Second free"]))


def test_bad_copies_and_frees_are_refused(script):
    outcome = script("""
        values, stale, host = allocate(1000), allocate(8), c.create_string_buffer(2000)
        free(stale)
        assert call("cuMemcpyDtoH_v2", host, values, 1000) == 0
        assert call("cuMemcpyDtoH_v2", host, values + 1, 1000) != 0
        assert call("cuMemcpyDtoH_v2", host, values - 4, 8) != 0
        assert call("cuMemsetD32_v2", values, 0, 251) != 0
        assert call("cuMemcpyAsync", values, stale, 4, 0) != 0
        rows = (word * 16)(0, 0, 2, 0, values, 0, 100, 0, 0, 1, c.addressof(host), 0, 0, 100, 4, 11)
        assert call("cuMemcpy2D_v2", rows) != 0
        assert free(values + 4) != 0
    """)
    assert [(each["what"], each["detail"]) for each in outcome["findings"]] == [
        ("copy past a buffer's end", "cuMemcpyDtoH would read 1000 bytes from offset 1"),
        ("copy before a buffer's start", "cuMemcpyDtoH would read 8 bytes from offset -4"),
        ("copy past a buffer's end", "cuMemsetD32 would write 1004 bytes from offset 0"),
        ("use after free", "cuMemcpyAsync would read 4 bytes from offset 0"),
        ("copy past a buffer's end", "cuMemcpy2D would read 1004 bytes from offset 0"),
        ("free of a wrong address", "it is at offset 4"),
    ]
    assert outcome["command_status"] == 0


def test_leaks_are_reported_on_request(script):
    program = """
        free(allocate(8))
        for size in range(1, 4):
            allocate(size)  # Allocation
    """
    script(program).assert_clean()
    outcome = script(program, "--leaks")
    leak = outcome.only_finding()
    assert (leak["what"], leak["count"]) == ("leak", 3)
    assert leak["buffer"]["allocated_at"] == outcome.line("Allocation")


@ON_THE_MOCK
def test_small_buffers_past_their_budget_get_canaries_alone(script):
    # A sixteenth of the mock's GiB is 32 pages.
    outcome = script('launch("store", [allocate(40) for _ in range(100)][-1], 10)')
    assert outcome.only_finding()["what"] == "overrun"
    assert outcome.stderr.endswith("100 allocations (68 with canaries alone) and 1 launch\n")


def test_managed_memory_works_and_is_warned_about(script):
    script("""
        values = made("cuMemAllocManaged", 8, 1)
        launch("store", values, 0)
        assert (first_value(values), free(values)) == (7, 0)
    """).assert_clean("managed memory is not guarded")


def test_another_process_opens_a_guarded_buffer(script):
    outcome = script("""
        import subprocess, sys
        handle = Handle()
        if sys.argv[1:]:
            handle = Handle.from_buffer_copy(bytes.fromhex(sys.argv[1]))
            values = made("cuIpcOpenMemHandle_v2", handle, 1)
            launch("store", values, 1)
            assert call("cuIpcCloseMemHandle", values) == 0
        else:
            values = allocate(1004)
            assert call("cuIpcGetMemHandle", c.byref(handle), values) == 0
            subprocess.run([sys.executable, __file__, bytes(handle).hex()], check=True)
            assert first_value(values + 4) == 7
    """)
    outcome.assert_clean("exported for IPC", "opened for IPC")
    assert outcome["checked"]["processes"] == 2


def test_memory_that_a_graph_may_use_outlives_its_free(script):
    script(
        """
        stream = made("cuStreamCreate", 1)
        assert call("cuStreamBeginCapture_v2", stream, 2) == 0
        values = allocate(4096)
        assert free(values) == 0
        assert call("cuStreamEndCapture", stream, c.byref(word())) == 0
        launch("store", values, 0)
        assert wait() == 0
    """,
        "--exact",
    ).assert_clean()


def test_threads_allocate_at_once(script):
    outcome = script("""
        from concurrent.futures import ThreadPoolExecutor
        context = made("cuCtxGetCurrent")
        def work(size):
            call("cuCtxSetCurrent", context)
            for _ in range(100):
                values = allocate(4 * size)
                launch("store", values, size - 1)
                free(values)
        list(ThreadPoolExecutor(4).map(work, [1, 1, 1000, 2**19]))
    """)
    outcome.assert_clean()
    assert (outcome["checked"]["allocations"], outcome["checked"]["launches"]) == (400, 400)
