"""`nock devices`, `nock load` and `nock bench`."""

import json
import os
import pty
import re
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
from nock.__main__ import COMMANDS, main
from nock._load.passes import Pass

HOSTILE = "[red]a[/red]\x1b]0;title\x07"


@pytest.fixture
def command(capfd):
    def run(*arguments):
        try:
            status = main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def file(tmp_path):
    pq.write_table(pa.table({"n": [1, None, 3], HOSTILE: list("abc")}), tmp_path / "data")
    return tmp_path / "data"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_the_statuses(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0
    assert all(words in out for words in (f"  nock {name} ", "exit status", "--json"))


def test_devices_are_listed_or_explained(command):
    listed = json.loads(command("devices", "--json")[1])
    hardware = [each for each in listed["devices"] if "software" not in each.get("note", "")]
    assert [each["name"] for each in hardware] == nock.devices()
    gpus = [each for each in listed["devices"] if each["name"].startswith("cuda")]
    assert all(float(each["compute_capability"]) >= 7.0 for each in gpus)
    assert bool(gpus) != ("CUDA is unavailable" in listed["unavailable"].get("cuda", ""))
    assert "cuda" in command("devices")[1]


@pytest.mark.needs("device_memory")
def test_load_reports_and_verifies(command, file, device):
    status, out, _ = command(
        "load", file, file, "--device", device, "--rows", 4, "--verify", "--json"
    )
    report = json.loads(out)
    assert (status, report["rows"], report["batches"], report["verified"]) == (0, 6, 2, True)
    assert report["bytes_to_device"] >= report["nbytes"] > 0
    assert report["schema"][1] == {"name": HOSTILE, "type": "string"}


def test_load_passes_on_the_shuffle_and_the_decoder(command, tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": range(1000)}), file := tmp_path / "data", row_group_size=50)
    compare, seen = nock.compare, []
    monkeypatch.setattr(
        nock,
        "compare",
        lambda batch, other: (
            seen.extend(batch["n"].to_arrow().to_pylist()) or compare(batch, other)
        ),
    )
    options = ["--device", "sim", "--rows", 100, "--shuffle", "--decoder", "cudf", "--verify"]
    report = json.loads(command("load", file, *options, "--json")[1])
    assert (report["batches"], report["verified"]) == (10, True)
    assert seen != sorted(seen) == list(range(1000))
    assert "cuDF cannot decode on sim:0" in report["reasons"]["no_decoder"]
    assert all(0 < seconds < report["seconds"] for seconds in report["stage_seconds"].values())


@pytest.mark.parametrize(
    ("stage", "owner", "function"), [("decode", Pass, "pull"), ("consume", nock, "compare")]
)
def test_load_names_the_stage_that_is_held_up(command, file, monkeypatch, stage, owner, function):
    real, slept = getattr(owner, function), []

    def slowed(*arguments):
        slept.append(time.sleep(0 if slept else 0.2))
        return real(*arguments)

    monkeypatch.setattr(owner, function, slowed)
    report = json.loads(command("load", file, "--device", "sim", "--verify", "--json")[1])
    stages = report["stage_seconds"]
    assert stages[stage] >= 0.2
    assert stages["gather"] == 0
    assert stages[report["limiting_stage"]] == max(stages.values())


def test_load_reads_well(command, file):
    out = command("load", file, "--device", "sim")[1]
    assert "\n3 rows in 1 batch went to sim:0 in " in out
    assert "\nCopied 256 bytes to the device" in out
    assert re.search(r"^The (decode|copy|consume) stage limits the rate", out, re.M)


def test_a_difference_has_its_own_status(command, file, monkeypatch):
    real = nock.load
    other = pa.table({"n": [1, 2, 3]})
    monkeypatch.setattr(
        nock,
        "load",
        lambda source, device, **rest: real(other if device == "cpu" else source, device, **rest),
    )
    status, out, _ = command("load", file, "--device", "sim", "--column", "n", "--verify")
    assert (status, "row 1: null, expected 2" in out) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["load", "missing\x1b"], 1, "no such file"),
        (["load", __file__], 1, "is text"),
        (["load", "x", "--device", "gpu"], 1, "gpu"),
        (["load", "x", "--rows", "0"], 2, "not a positive integer"),
        (["load", "x", "--decoder", "gpu"], 2, "invalid choice"),
        (["bench", "missing"], 1, "nock: "),
        ([], 2, "COMMAND"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, status, words):
    got, out, error = command(*arguments)
    assert (got, out, words in error, "\x1b" in error) == (status, "", True, False)


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "nock", *map(str, arguments)]
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": "200"} | environment
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while part := screen.read(4096):
                shown += part
        except OSError:  # How a terminal ends.
            pass
    return shown.decode()


def test_a_terminal_gets_a_bar_but_no_names_markup_and_no_colour_on_request(file):
    shown = on_terminal("load", file, "--device", "cpu", NO_COLOR="1")
    assert "3/3" in shown
    assert r"[red]a[/red]\x1b]0;title\x07" in shown
    assert not any(escape in shown for escape in ("\x1b]0", "\x1b[3", "\x1b[9"))


def test_a_pipe_gets_plain_text_and_may_close_early(command, file):
    assert "\x1b" not in "".join(command("load", file, "--device", "cpu")[1:])
    for arguments in (["devices", "--json"], ["load", file, "--device", "cpu"]):
        program = [sys.executable, "-m", "nock", *arguments]
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(program, stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (141, b"")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(program, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"nock: [Errno 28] No space left on device\n")


def test_any_bytes_in_an_argument_give_one_plain_line(command, file):
    latin = file.with_name(os.fsdecode(b"\xe9"))
    latin.write_bytes(b"no data")
    for arguments in (
        ["load", latin],
        ["load", file, "--device", latin.name],
        ["load", file, "--column", latin.name],
    ):
        status, _, error = command(*arguments)
        assert (status, error.count("\n")) == (1, 1)
    status, _, error = command("bench", file, HOSTILE)
    assert (status, "\x1b" in error) == (2, False)


@pytest.mark.gpu
@pytest.mark.unchecked
@pytest.mark.parametrize("hidden", ["", "torch"])
def test_bench_shows_what_each_way_copies(command, file, hidden, monkeypatch):
    if hidden:
        monkeypatch.setitem(sys.modules, hidden, None)
    report = json.loads(command("bench", "--rows", 4096, "--json")[1])
    size, keys = report["nbytes"], ["bytes_to_host", "bytes_to_device", "bytes_on_device"]
    copied = [[way[key] for key in keys] for way in report["ways"]]
    assert copied == [[size, size, 0], [0, 0, size], [0, 0, 0]]
    assert (report["runtime"], report["ways"][2]["host_waits"]) == (
        "CuPy" if hidden else "PyTorch",
        0,
    )
    assert "3 rows of 1 columns" in command("bench", file)[1]
