"""This module turns off CuPy's pool, which has no environment variable, once CuPy is imported.

Every Python under `nock run` or `nock sanitize` runs it first, so it must not import nock.
"""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType


class CupyLoader(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: object, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "cupy" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        module.cuda.set_allocator(None)


sys.meta_path.insert(0, CupyLoader)

# The installation may have a module of this name, which this one has hidden.
sys.path.remove(str(Path(__file__).parent))
hidden = PathFinder.find_spec(__name__)
if hidden and hidden.loader:
    sys.modules[__name__] = importlib.util.module_from_spec(hidden)
    hidden.loader.exec_module(sys.modules[__name__])
