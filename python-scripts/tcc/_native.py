"""Finds the package's compiled parts."""

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

_EXTENSION = "lib/_tcc.abi3.so"


def _find_prefix() -> Path:
    """A wheel has them inside the package, and a checkout in its build folder."""
    build = os.environ.get("TCC_BUILD") or Path(__file__).resolve().parents[2] / "build"
    for folder in (*sys.modules["tcc"].__path__, build):
        if Path(folder, _EXTENSION).exists():
            return Path(folder).resolve()
    raise ImportError(
        "the compiled parts of tcc are missing: install the package with pip, or in a checkout "
        "run 'tools/dev build'"
    )


def _load_extension() -> Any:
    spec = importlib.util.spec_from_file_location("tcc._tcc", PREFIX / _EXTENSION)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


PREFIX = _find_prefix()
COMPILER = PREFIX / "bin" / "tcc"
extension = _load_extension()
