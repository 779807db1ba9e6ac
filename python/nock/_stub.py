"""This module gives the extension module the docstrings and signatures that are in `_core.pyi`.

So each is written once, and `help` agrees with editors and with the manual.
"""

import functools
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

Wrap = Callable[[Any, bool], Any]
"""Makes the wrapper of python/bindings/stub.cpp from `(native, is_method)`."""


def apply(module: ModuleType, wrap: Wrap) -> None:
    stub = ModuleType(module.__name__)
    # Python caches the stub's bytecode as it does any module's, which keeps the import quick.
    SourceFileLoader(stub.__name__, str(Path(__file__).with_name("_core.pyi"))).exec_module(stub)
    describe_members(module, stub, wrap)


def describe_members(owner: object, stub: object, wrap: Wrap) -> None:
    for name, native in list(vars(owner).items()):
        declared: Any = getattr(stub, name, None)
        if isinstance(declared, type | property):
            native.__doc__ = declared.__doc__
        if isinstance(declared, type):
            describe_members(native, declared, wrap)
        # Only nanobind's functions are wrapped. A slot of the type must stay as it is.
        elif isinstance(declared, FunctionType) and hasattr(native, "__nb_signature__"):
            wrapper = functools.update_wrapper(
                wrap(native, isinstance(owner, type)), declared, updated=()
            )
            wrapper.__qualname__ = native.__qualname__  # The stub's may name a private base class.
            setattr(owner, name, wrapper)
