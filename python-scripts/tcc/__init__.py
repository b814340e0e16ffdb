"""Compiles PyTorch models to native libraries, runs and trains them, and reads checkpoints."""

import importlib
from typing import TYPE_CHECKING

from tcc._native import PREFIX
from tcc._native import extension as _extension
from tcc.checkpoint import Checkpoint, Saver, save
from tcc.compiler import build, compile
from tcc.dtypes import DType
from tcc.errors import CompileError, Error, FileError, InputError, NotFoundError
from tcc.generator import Generator
from tcc.images import Preprocessing
from tcc.losses import loss
from tcc.metrics import Metrics
from tcc.model import Model, load
from tcc.module import Module
from tcc.optimizers import SGD, Adam, AdamW, Optimizer
from tcc.ports import Extent, Port
from tcc.session import Session
from tcc.storage import (
    BFloat16Storage,
    BoolStorage,
    ByteStorage,
    CharStorage,
    DoubleStorage,
    FloatStorage,
    HalfStorage,
    IntStorage,
    LongStorage,
    ShortStorage,
    Storage,
)
from tcc.tensor import Tensor
from tcc.training import fit

__all__ = [
    "PREFIX",
    "SGD",
    "Adam",
    "AdamW",
    "BFloat16Storage",
    "BoolStorage",
    "ByteStorage",
    "CharStorage",
    "Checkpoint",
    "CompileError",
    "DType",
    "DoubleStorage",
    "Error",
    "Extent",
    "FileError",
    "FloatStorage",
    "Generator",
    "HalfStorage",
    "InputError",
    "IntStorage",
    "LongStorage",
    "Metrics",
    "Model",
    "Module",
    "NotFoundError",
    "Optimizer",
    "Port",
    "Preprocessing",
    "Saver",
    "Session",
    "ShortStorage",
    "Storage",
    "Tensor",
    "build",
    "compile",
    "fit",
    "load",
    "loss",
    "save",
]

__version__: str = _extension.version()

if TYPE_CHECKING:
    from tcc import spark as spark
    from tcc import transformers as transformers
else:

    def __getattr__(name: str) -> object:
        # What these need is optional, and slow to import.
        if name in ("spark", "transformers"):
            return importlib.import_module(f"tcc.{name}")
        raise AttributeError(f"module 'tcc' has no attribute {name!r}")
