"""Each cell of the table in docs/devices.md, against what nock does."""

import ctypes as c
import json
import re
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import nock
from nock import _core

from support.backends import python, with_forwarder
from support.c_structs import Producer
from support.paths import ROOT

ROWS = [
    [cell.strip().strip("`") for cell in line.split("|")[1:-1]]
    for line in re.findall(r"^\| \d+ \|.*", (ROOT / "docs/devices.md").read_text(), re.M)
]
TABLE = pa.table({"n": [1, 2, 3]})
Wait = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_int64, c.c_void_p, c.c_double)
Read = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_int64, c.c_void_p, c.c_int64, c.c_int64, c.c_void_p)


class Callbacks(c.Structure):
    _fields_ = [("size", c.c_size_t), ("context", c.c_void_p), ("wait", Wait), ("read", Read)]


@Read
def read(_context, _device, buffer, offset, size, out):
    c.memmove(out, buffer + offset, size)
    return 0


def works(action):
    try:
        return action()
    except nock.Unsupported:
        return None


def observe(batch):
    """The cells from "Passed on" to "Other processes"."""
    again = nock.batch(batch, copy=False)
    assert pa.table(batch.to("cpu")).equals(TABLE)
    tensor = works(lambda: batch["n"].to_tensor("float32"))
    return [
        "yes" if again.device == batch.device else "no",
        "both ways"
        if works(lambda: nock.batch(TABLE, batch.device, copy=True))
        else "out, by callbacks",
        {"converted": "yes", "no_kernel": "by the host"}[tensor.receipt.reason] if tensor else "no",
        "copied" if nock.Share(batch).receipt.reason == "serialized" else "shared",
    ]


def observe_foreign(number):
    library = c.CDLL(_core.__file__)
    callbacks = Callbacks(c.sizeof(Callbacks), None, Wait(lambda *_: 0), read)
    assert library.nock_set_device_callbacks(number, c.byref(callbacks)) == 0
    try:
        producer = Producer(nock.batch(TABLE))
        producer.device_array.device_type, producer.device_array.device_id = number, 0
        return observe(nock.batch(producer))
    finally:
        library.nock_set_device_callbacks(number, None)


def test_it_has_every_type_of_the_specification():
    header = (Path(pa.get_include()) / "arrow/c/abi.h").read_text()
    specified = set(re.findall(r"define ARROW_DEVICE_(\w+) (\d+)", header))
    assert {(name, number) for number, name, *_ in ROWS} == specified


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(
            row, id=row[2] or row[1], marks=[pytest.mark.gpu] * row[2].startswith(("cuda", "rocm"))
        )
        for row in ROWS
    ],
)
def test_a_row(row, request):
    number, _, name, *cells, ran_on = row
    if not name:
        assert observe_foreign(int(number)) == cells
        assert ran_on == ("PoCL" if number == "4" else "A stand-in")
        return
    contract = (ROOT / "tests/cpp/device/contract_test.cpp").read_text()
    assert "NOCK_TEST_ON(DeviceContract, every_device)" in contract
    assert f'{{"{name}",' in (ROOT / "tests/cpp/support/devices.hpp").read_text()
    if name.startswith("rocm"):
        request.getfixturevalue("rocm_reason")
        assert "No AMD GPU" in ran_on
        assert json.loads(python(__file__, name, **with_forwarder())) == cells
        return
    if name == "vulkan":
        request.getfixturevalue("vulkan")
    assert ("H200" in ran_on) == name.startswith(("cuda", "vulkan"))
    assert nock.Device(name).type == int(number)
    assert observe(nock.batch(TABLE, name)) == cells


if __name__ == "__main__":
    print(json.dumps(observe(nock.batch(TABLE, sys.argv[1]))))
