"""Nothing that was public goes away. A new name is added to public_surface.txt by hand."""

import argparse
import ctypes
import inspect
import re
from pathlib import Path

import nock
import nock.sim
from nock import _core
from nock.__main__ import COMMANDS

LISTED = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())
PROTOCOLS = re.compile(r"__(arrow_c|dlpack|cuda|array|iter|len|getitem|contains|enter)\w*")


def parameters(function):
    function = inspect.unwrap(function)
    return inspect.signature(function).parameters if inspect.isfunction(function) else []


def names_in(path, thing):
    yield path
    yield from (
        f"{path}({name})" for name in parameters(thing) if not re.fullmatch(r"self|arg\d*", name)
    )
    if inspect.ismodule(thing):
        members = thing.__all__
    elif inspect.isclass(thing):
        names = [*vars(thing), *(vars(thing.__base__) if thing is nock.Loader else ())]
        members = [n for n in names if not n.startswith("_") or PROTOCOLS.fullmatch(n)]
        # Only nock.load makes a loader.
        own = [] if thing is nock.Loader else parameters(thing.__init__)
        yield from (f"{path}({name})" for name in own if name != "self")
    else:
        members = []
    for name in members:
        yield from names_in(f"{path}.{name}", getattr(thing, name))


def surface():
    yield from names_in("nock", nock)
    yield from names_in("nock.sim", nock.sim)
    for name, (configure_parser, _) in COMMANDS.items():
        configure_parser(parser := argparse.ArgumentParser())
        yield from (
            f"nock {name} {flag}"
            for flag in re.findall(r"^  (--[\w-]+)", parser.format_help(), re.M)
        )
    header = (Path(nock.get_include()) / "nock/nock.h").read_text()
    library = ctypes.CDLL(_core.__file__)
    yield from (name for name in re.findall(r"\b(nock_\w+)\(", header) if hasattr(library, name))
    yield from re.findall(
        r"\bNOCK_(?!API|H\b)[A-Z_]+", re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    )


def test_every_listed_name_is_there_and_every_public_one_is_listed():
    present = set(surface())
    assert sorted(LISTED - present) == [], "programs use these, so they must stay"
    assert sorted(present - LISTED) == [], "list these if they are to be public for good"
