"""The stub's docstrings reach `help`, and a wrong argument gets one sentence."""

import inspect
import pydoc
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import nock
import nock.sim
from nock import _core, _errors

TABLE = pa.table({"n": [1, 2, 3]})
# The classes declare what PyTorch's and NumPy's stubs do. Strict mode reports a needless "ignore".
TYPED_PROGRAM = """
import core

class TorchDevice:
    type: str
    index: int

class TorchStream:
    cuda_stream: int

class Int64:
    def __index__(self) -> int: return 0

batch = core.batch({}, TorchDevice(), stream=TorchStream())
batch.to([TorchDevice(), core.Device(TorchDevice()), "cpu"]).slice(Int64())[Int64()].to_tensor()
batch.to(0)  # type: ignore[arg-type]
batch.to(stream="fast")  # type: ignore[arg-type]
"""


def members(owner):
    names = owner.__all__ if inspect.ismodule(owner) else dir(owner)
    for name in (name for name in names if not name.startswith("_")):
        member = getattr(owner, name)
        if callable(member) or isinstance(member, property):
            yield f"{owner.__name__}.{name}", member
        if inspect.isclass(member) and not issubclass(member, Exception):
            yield from members(member)


def test_every_public_call_has_a_docstring():
    found = dict(each for module in (nock, nock.memcheck, nock.sim) for each in members(module))
    assert {"nock.batch", "Batch.slice", "Batch.nbytes", "Loader.map"} <= found.keys()
    assert [
        name for name, it in found.items() if not (it.__doc__ or "").strip().endswith(".")
    ] == []


def test_help_shows_the_stubs_signature_and_docstring():
    assert list(inspect.signature(nock.batch(TABLE).slice).parameters) == ["offset", "length"]
    shown = pydoc.render_doc(nock.Batch, renderer=pydoc.plaintext)
    assert re.search(r"select\(self, names.*\n.*Return a batch of the named columns", shown)


def test_a_type_checker_accepts_what_works(tmp_path):
    pytest.importorskip("mypy")
    shutil.copy(Path(nock.__file__).with_name("_core.pyi"), tmp_path / "core.pyi")
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_error_class_can_be_imported():
    classes = {name: it for name, it in vars(_errors).items() if inspect.isclass(it)}
    assert {name: getattr(nock, name) for name in nock.__all__ if name in classes} == classes
    with pytest.raises(nock.NoSuchColumn):
        nock.batch(TABLE)["x"]
    with pytest.raises(nock.MissingFile):
        list(nock.load("missing.parquet", "cpu"))
    with pytest.raises(nock.NotATensor):
        np.from_dlpack(nock.column(pa.array(["a"])))


@pytest.mark.parametrize(
    ("call", "sentence"),
    [
        (lambda b: nock.batch(), "batch() missing 1 required positional argument: 'obj'"),
        (lambda b: b.to(devise="cpu"), "Batch.to() got an unexpected keyword argument 'devise'"),
        (lambda b: nock.batch(b, "cpu", None), "batch() takes from 1 to 2 positional arguments"),
        (lambda b: nock.Hash(), "Hash() missing 1 required positional argument: 'buckets'"),
        (lambda b: b.to(copy="no"), "copy must be True, False or None, not str"),
        (lambda b: b.to(validate=True), "validate must be 'structure' or 'full', not bool"),
        (lambda b: b.slice(1.5), "offset must be an integer, not float"),
        (lambda b: b.slice(0, 2**70), "length does not fit in 64 bits"),
        (lambda b: b[1.0], "key must be a str or an integer, not float"),
        (lambda b: b["\udc80"], r"key must be valid Unicode, but it has '\udc80'"),
        (lambda b: b.select("n"), "names must be a list of names, such as ['n']"),
        (lambda b: b.select([0]), "names must be a list of names, but it has an item of type int"),
        (lambda b: b.take(None), "indices cannot be None"),
        (lambda b: b.offer("cpu"), "accepts must be a nock.Accepts, not str"),
        (lambda b: b.synchronize("1"), "timeout must be a number or None, not str"),
        (lambda b: nock.Accepts(views=0), "views must be True or False, not int"),
        (lambda b: nock.set_log_callback(3), "callback must be a function or None, not int"),
        (
            lambda b: nock.load(b, "cpu", release=1),
            "release must be 'context' or 'stream', not int",
        ),
        (lambda b: nock.Share(b, copy=1), "copy must be True, False or None, not int"),
        (lambda b: nock.Accepts(alignment=2**40), "alignment is out of range"),
        (lambda b: nock.load(b, shuffle="no"), "shuffle must be True, False or a number of rows"),
        (lambda b: nock.batch("a.parquet"), "the data must be in memory (to read a file, use"),
        (lambda b: nock.Batch.slice(1), "Batch.slice() cannot take (int)"),
    ],
)
def test_a_wrong_argument_gets_one_sentence(call, sentence):
    with pytest.raises(TypeError) as raised:
        call(nock.batch(TABLE))
    assert str(raised.value).startswith(sentence)
    assert "\n" not in str(raised.value)


def test_no_function_that_takes_arguments_lists_its_overloads():
    for owner in (_core, *(it for it in vars(_core).values() if inspect.isclass(it))):
        for name, member in vars(owner).items():
            is_public = not name.startswith("_") or name in ("__init__", "__getitem__")
            if is_public and hasattr(member, "__nb_signature__"):
                assert f"{owner.__name__}.{name}" == "Recording.__init__"


def test_a_producers_own_type_error_is_left_alone():
    class Producer:
        def __arrow_c_array__(self, requested_schema=None):
            raise TypeError("batch(): incompatible with me")

    with pytest.raises(TypeError, match=r"^batch\(\): incompatible with me$"):
        nock.batch(Producer())
