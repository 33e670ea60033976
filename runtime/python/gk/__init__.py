"""Fused GPU and CPU kernels from NumPy-like source, on NumPy, PyTorch, CuPy and JAX arrays.

>>> module = gk.compile("kernel saxpy(a, x, y) { return a * x + y }")
>>> z = module.saxpy(2.0, x, y)
>>> d = gk.eval("sum(x * y)", x=x, y=y)
"""

import importlib
from typing import Any

from ._array import Array
from ._contexts import set_memory_limit, stats
from ._error import Error
from ._kernel import Formula, Kernel, Module, compile, compile_file, eval, formula, run
from ._libraries import synchronize
from ._native import DType
from ._native import version as __version__
from ._types import ArrayType
from ._types import ArrayType as ResultType
from ._vjp import Vjp

__all__ = [
    "Array",
    "ArrayType",
    "DType",
    "Error",
    "Formula",
    "Kernel",
    "Module",
    "ResultType",
    "Vjp",
    "__version__",
    "compile",
    "compile_file",
    "eval",
    "formula",
    "run",
    "set_memory_limit",
    "stats",
    "synchronize",
]


def __getattr__(name: str) -> Any:
    """These modules import their libraries, so they wait for their first use."""
    if name in ("dask", "jax", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext gk` gives the cell magic `%%gk`."""
    from ._notebook import Notebook

    shell.register_magic_function(Notebook(shell).cell, "cell", "gk")
