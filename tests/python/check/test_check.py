"""`nock check`, on sound peers and on producers and consumers that each break one rule."""

import concurrent.futures
import contextlib
import ctypes
import io
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nock.__main__ import main
from nock._check import devices

import broken_consumers  # noqa: F401  Imported once, before the cases are forked.
import broken_producers
from support import c_structs
from support.paths import ROOT

HERE = Path(__file__).parent


def run_main(arguments, device="cpu", library=""):
    os.environ.update(CHECKED_DEVICE=device, CHECKED_LIBRARY=str(library))
    # On a busy machine, a late input must still be late when the case reads it.
    devices.STALL_SECONDS = 1.0
    broken_producers.samples()
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(["check", *arguments])
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), err.getvalue()


@pytest.fixture(scope="module")
def command():
    """Runs the command in one process that, unlike pytest's, has started no device."""
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, mp_context=spawn) as pool:
        yield lambda *arguments, **options: pool.submit(run_main, arguments, **options).result(300)


class Report:
    def __init__(self, status, out, err):
        self.status, self.text = status, err
        summary = json.loads(out)
        assert (summary["version"], summary["exit_status"]) == (1, status)
        self.cases = {case["name"]: case for case in summary["cases"]}
        self.statuses = {case["status"] for case in summary["cases"]}
        self.findings = [
            (name, finding["level"], finding["message"])
            for name, case in self.cases.items()
            for finding in case["findings"]
        ]

    def assert_finds(self, words, level="specification"):
        assert {each[1] for each in self.findings} == {level}, self.text
        assert any(words in message for _, _, message in self.findings), self.text
        assert self.status == (1 if level == "specification" else 0)

    def assert_clean(self):
        assert (self.status, self.findings) == (0, []), self.text


@pytest.fixture(scope="module")
def check(command):
    def run(target, *flags, only=(), **options):
        chosen = [f"--only={name}" for name in only]
        return Report(*command(target, "--json", *flags, *chosen, **options))

    return run


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if shutil.which("cc") is None:
        pytest.skip("there is no C compiler")
    path = tmp_path_factory.mktemp("check") / "libbroken.so"
    source, headers = HERE / "broken_library.c", ROOT / "include"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", headers, source, "-o", path], check=True)
    return path


@pytest.mark.parametrize(
    ("producer", "rule", "words"),
    [
        ("swapped_capsules", "arguments", "capsules named arrow_schema and arrow_device_array"),
        ("NoKeywords", "arguments", "must accept an unknown keyword"),
        ("short_child", "structure", "its length is 2, but its parent needs 3"),
        ("undefined_flags", "structure", "undefined flags"),
        ("uncounted_without_bitmap", "structure", "null count must be 0"),
        ("second_chunk_of_another_type", "structure", "it has 0 children"),
        ("unknown_device", "device", "99 is not an Arrow device type"),
        ("event_on_cpu", "device", "sync_event must be null"),
        ("unmapped_buffer", "device", "buffer 1 of child 'n' is declared to be on the CPU"),
        ("falling_offsets", "contents", "offset"),
        ("wrong_null_count", "contents", "null count"),
        ("falling_union_offsets", "contents", "decrease"),
        ("column_for_a_table", "values", "row 1 of the column is 2, but should be 3"),
        ("null_struct_for_null_fields", "values", "is None, but should be (None, None)"),
        ("lacks_a_row", "values", "it exported 2 rows, but should have 3"),
        ("lacks_a_column", "values", "it exported 2 columns, but should have 3"),
        ("empty_stream", "values", "it exported 0 rows, but should have 3"),
        ("endless_stream", "values", "more than the 3 rows"),
        ("wrong_in_late_chunks", "values", "row 1850 of the column is 1850, but should be 0"),
        ("filled_reserved", "reserved", "not zero"),
        ("stays_live", "release", "did not set its release to null"),
        ("child_stays_live", "release", "releasing child 'n' did not set"),
        ("reuses_its_buffer", "end", "changed after later chunks were read"),
        ("remembers_address", "release", "where it was before the move"),
        ("forgets_children", "release", "released child 's' 0 times"),
        ("crashes_in_release", "release", "crashed (Segmentation fault) while releasing the array"),
        ("parent_owns_buffers", "children", "child 'n' changed after its parent was released"),
        ("ends_without_marking", "end", "neither gave an array nor marked it released"),
        ("fails_without_errno", "end", "not an errno value"),
        ("fails_in_latin1", "end", "not UTF-8"),
        ("stream_on_another_device", "end", "a chunk has device type 1, but the stream has 2"),
        ("exits", "end", "status 7 while calling the producer; its last output was: giving up"),
    ],
)
def test_a_broken_producer_fails_its_rule(check, producer, rule, words):
    check(f"broken_producers:{producer}", only=[rule]).assert_finds(words)


@pytest.mark.parametrize(
    ("producer", "rule", "words"),
    [
        ("uncounted_nulls", "structure", "cuDF"),
        ("misaligned", "structure", "not aligned to 8 bytes"),
        ("root_with_offset", "structure", "Arrow C++ refuses"),
        ("cpu_with_id", "device", "the convention is -1"),
        ("fails_without_text", "end", "without a message"),
        ("resumes_after_end", "repeat", "after its end, the stream gave an array"),
    ],
)
def test_what_only_peers_need_fails_only_when_strict(check, producer, rule, words):
    check(f"broken_producers:{producer}", only=[rule]).assert_finds(words, "peers")
    assert check(f"broken_producers:{producer}", "--strict", only=[rule]).status == 1


@pytest.mark.parametrize(
    ("producer", "rule", "words"),
    [
        ("host_memory_called_device", "device", "ordinary host memory"),
        ("device_memory_called_host", "device", "cannot"),
        ("late_without_event", "event", "after it was handed over without an event"),
        ("late_with_early_event", "event", "after its event fired"),
    ],
)
@pytest.mark.needs("streams")
def test_a_producer_that_misleads_about_a_device_fails(check, device, producer, rule, words):
    check(f"broken_producers:{producer}", only=[rule], device=device).assert_finds(words)


@pytest.mark.needs("streams")
def test_late_data_behind_its_own_event_passes(check, device):
    check("broken_producers:late_with_event", only=["event"], device=device).assert_clean()


@pytest.mark.needs("streams")
def test_only_the_expected_values_show_a_slice_that_lost_its_offset(check, device):
    report = check("broken_producers:slice_like_cudf", device=device)
    assert report.status == 1
    broken = [(name, text) for name, level, text in report.findings if level == "specification"]
    assert {name for name, _ in broken} == {"values/device_array"}
    assert [text for _, text in broken] == [
        "row 2 of column 'int64' is 0, but should be None",
        "row 0 of column 'string' is 'a', but should be 'bc'",
        "row 0 of column 'list' is [1], but should be [6]",
        "row 0 of column 'struct' is (1, 'a'), but should be (70, 'bc')",
    ]


@pytest.mark.parametrize("place", ["cpu", "sim"])
def test_a_wrong_null_count_does_not_hide_the_wrong_row(check, place):
    report = check("broken_producers:miscounted_slice_like_cudf", only=["values"], device=place)
    report.assert_finds("row 2 of column 'int64' is 0, but should be None")


@pytest.mark.parametrize(
    ("producer", "place"),
    [("right_slice", "cpu"), ("right_slice", "sim"), ("other_layouts", "cpu")],
)
def test_names_and_layouts_do_not_make_values_differ(check, producer, place):
    report = check(f"broken_producers:{producer}", only=["values"], device=place)
    report.assert_clean()
    assert report.statuses == {"passed"}


def test_without_expected_values_the_rule_says_how_to_offer_them(check):
    report = check("broken_producers:small", only=["values", "contents"])
    report.assert_clean()
    assert report.cases["values/array"]["status"] == "skipped"
    assert "return (data, expected)" in report.cases["values/array"]["detail"]


def test_a_release_that_needs_the_gil_troubles_only_peers(check, library):
    report = check("broken_producers:needs_the_gil", only=["release", "children"], library=library)
    report.assert_finds("crashed (Aborted) while releasing the array without the GIL", "peers")
    assert report.cases["children/device_array"]["status"] == "passed"


def test_a_hang_is_a_finding_and_later_cases_still_run(check):
    report = check("broken_producers:hangs_in_release", "--timeout=3", only=["release", "reserved"])
    report.assert_finds("hung for 3 s while releasing the array")
    assert report.cases["reserved/device_array"]["status"] == "passed"


def test_a_broken_structure_is_reported_once_and_not_followed(check):
    report = check("broken_producers:short_child", only=["structure", "contents", "event"])
    assert [name for name, _, _ in report.findings] == ["structure/device_array"]
    assert report.cases["contents/device_array"]["status"] == "skipped"


def test_a_run_in_which_nothing_applied_is_not_clean(check):
    assert check("broken_producers:short_child", only=["contents"]).status == 3
    assert check("broken_producers:fails_at_once").status == 3


def test_a_stream_may_fail(check):
    report = check("broken_producers:fails_cleanly", only=["end", "repeat"])
    report.assert_clean()
    assert report.cases["end/device_stream"]["detail"] == "get_next returned 5: the disk is gone"


def test_nock_conforms_on_the_cpu(check):
    report = check("broken_producers:nock_batch")
    report.assert_clean()
    assert report.statuses == {"passed"}
    assert len(report.cases) == 38


@pytest.mark.needs("streams")
@pytest.mark.parametrize(
    ("only", "not_passed"),
    [("device_array", []), ("end", ["end/stream"]), ("repeat/device_stream", [])],
)
def test_nock_conforms_on_a_device(check, device, only, not_passed):
    report = check("broken_producers:nock_batch", only=[only], device=device)
    report.assert_clean()
    assert [name for name, case in report.cases.items() if case["status"] != "passed"] == not_passed


@pytest.mark.parametrize(
    ("producer", "known"),
    [
        ("pyarrow_batch", {"reserved/device_array"}),
        ("nanoarrow_array", {"arguments/device_array"}),
        ("nanoarrow_stream", set()),
    ],
)
def test_peers_break_only_the_rules_that_they_are_known_to(check, producer, known):
    pytest.importorskip(producer.partition("_")[0])
    report = check(f"broken_producers:{producer}")
    assert {name for name, level, _ in report.findings if level == "specification"} <= known
    assert "error" not in report.statuses, report.text
    judged = [case for name, case in report.cases.items() if name.startswith("contents")]
    assert {case["status"] for case in judged} == {"passed"}


def test_reserved_bytes_that_were_never_written_are_found(check):
    probe = c_structs.DeviceArray(reserved=(1, 1, 1))
    broken_producers.small()._export_to_c_device(ctypes.addressof(probe))
    probe.array.release(probe.array)
    report = check("broken_producers:small", only=["reserved"])
    assert bool(report.findings) == any(probe.reserved)


@pytest.mark.parametrize(
    ("consumer", "case", "words"),
    [
        ("leaks", "int32/whole", "never released"),
        ("leaks_when_refusing", "string/empty", "never released"),
        ("releases_twice", "list/whole", "twice"),
        ("ignores_offset", "int32/sliced", "row 0 came back as 1, but was 70"),
        ("crashes_when_empty", "map/empty", "crashed (Segmentation fault) while calling"),
    ],
)
def test_a_broken_consumer_fails(check, consumer, case, words):
    check(f"broken_consumers:{consumer}", "--consumer", only=[case]).assert_finds(words)


def test_returning_released_memory_fails(check):
    report = check("broken_consumers:returns_released_memory", "--consumer", only=["int64/whole"])
    # What the memory holds by then decides whether that is bad values, a bad array or a crash.
    [(_, level, message)] = report.findings
    assert level == "specification"
    assert "came back" in message or "returned" in message


@pytest.mark.needs("streams")
def test_a_consumer_that_ignores_the_event_fails_only_on_late_data(check, device):
    flags = ["--consumer", f"--device={device}"]
    report = check("broken_consumers:ignores_event", *flags, only=["int64/whole", "int64/late"])
    assert [name for name, _, _ in report.findings] == ["int64/late"], report.text


@pytest.mark.needs("streams")
def test_refusing_data_only_until_it_has_arrived_is_a_finding(check, device):
    flags = ["--consumer", f"--device={device}"]
    report = check("broken_consumers:validates_before_event", *flags, only=["int64/late"])
    report.assert_finds("it failed until the input's event had fired")


def test_losing_the_device_is_no_refusal(check):
    flags = ["--consumer", "--device=sim"]
    report = check("broken_consumers:reads_out_of_bounds", *flags, only=["int64/whole"])
    report.assert_finds("fatal error on the device")


def test_a_clean_refusal_is_no_finding(check):
    report = check("broken_consumers:refuses_nulls", "--consumer", "--strict", only=["int32"])
    report.assert_clean()
    assert report.cases["int32/whole"]["status"] == "refused"
    assert report.cases["int32/empty"]["status"] == "passed"


def test_a_result_that_cannot_be_exported_is_a_refusal(check):
    report = check("broken_consumers:CannotExport", "--consumer", only=["null/whole"])
    assert (report.statuses, report.findings) == ({"refused"}, [])
    assert "cannot be exported: RuntimeError: no such type" in report.text


@pytest.mark.parametrize(
    ("consumer", "flags", "only"),
    [
        ("broken_consumers:drops_names", [], ["sliced"]),
        ("nock:batch", [], ["sliced", "empty"]),
        ("pyarrow:record_batch", [], ["sliced"]),
        ("pyarrow:table", ["--stream"], ["dictionary"]),
        ("nanoarrow:c_array", [], ["string", "dense_union"]),
    ],
)
def test_sound_consumers_pass(check, consumer, flags, only):
    pytest.importorskip(consumer.partition(":")[0])
    report = check(consumer, "--consumer", *flags, only=only)
    report.assert_clean()
    assert report.statuses == {"passed"}


@pytest.mark.parametrize("flags", [[], ["--stream"]])
@pytest.mark.needs("streams")
def test_nock_consumes_late_data_on_a_device(check, device, flags):
    only = ["string_view/late", "list/sliced"]
    report = check("nock:batch", "--consumer", f"--device={device}", *flags, only=only)
    report.assert_clean()
    assert report.statuses == {"passed"}


def test_c_producers(check, library):
    check(f"{library}:make_array").assert_clean()
    check(f"{library}:make_stream", "--stream").assert_clean()
    check(f"{library}:forgets_reserved", only=["reserved"]).assert_finds("not zero")
    check(f"{library}:points_into_itself", only=["release"]).assert_finds("cannot be moved")


def test_c_consumers(check, library):
    report = check(f"{library}:take_array", "--consumer", only=["struct"])
    report.assert_clean()
    assert report.cases["struct/empty"]["status"] == "refused"
    check(f"{library}:take_stream", "--consumer", "--stream", only=["struct"]).assert_clean()
    report = check(f"{library}:keeps_schema", "--consumer", only=["struct/whole"])
    report.assert_finds("never released")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["no_colon"], "module:function"),
        (["no_such_module:f"], "No module named 'no_such_module'"),
        (["os:no_such_function"], "no attribute"),
        (["os:sep"], "not a function"),
        (["os:getpid"], "the int that it returned has no Arrow capsule method"),
        (["./missing.so:f"], "missing.so"),
        (["broken_producers:raises"], "no such table"),
        (["broken_producers:expects_a_list"], "must be the expected values as Arrow data"),
        (["broken_producers:small", "--only=typo"], "there are arguments, structure"),
        (["broken_producers:small", "--device=sim"], "needs --consumer"),
        (["broken_producers:small", "--timeout=0"], "positive"),
        (["broken_producers:small", "--jobs=0"], "positive"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(command, arguments, words):
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    assert words in err
    assert "Traceback" not in err


def test_names_stay_text(command):
    _, summary, out = command("broken_producers:hostile_name", "--only=structure", "--json")
    assert "\\x1b[31mred\\n" in out
    assert "\x1b" not in out
    assert "\x1b[31mred\n" in json.loads(summary)["cases"][0]["findings"][0]["message"]


def test_help_has_an_example(command):
    status, out, _ = command("--help")
    assert status == 0
    assert "nock check my_engine:make_batch" in out


def test_a_closed_pipe_ends_the_command_quietly(library):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "nock", "check", f"{library}:make_array"]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
