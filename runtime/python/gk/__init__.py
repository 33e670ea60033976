"""Fused GPU and CPU kernels from NumPy-like source, on NumPy, PyTorch, CuPy and JAX arrays.

>>> module = gk.compile("kernel saxpy(a, x, y) { return a * x + y }")
>>> z = module.saxpy(2.0, x, y)
>>> d = gk.eval("sum(x * y)", x=x, y=y)
"""

from typing import Any

from ._array import Array
from ._contexts import set_memory_limit, stats
from ._error import Error
from ._kernel import Formula, Kernel, Module, ResultType, compile, compile_file, eval, formula, run
from ._libraries import synchronize
from ._native import DType
from ._native import version as __version__

__all__ = [
    "Array",
    "DType",
    "Error",
    "Formula",
    "Kernel",
    "Module",
    "ResultType",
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


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext gk` gives the cell magic `%%gk`."""

    def gk(line: str, cell: str) -> None:
        """Runs the cell, and binds its kernels and fns. Words after `%%gk` set its `param`s."""
        module = compile(cell, "<cell>")
        params: dict[str, Any] = dict(word.partition("=")[::2] for word in line.split())
        run(module, **params)
        shell.push({name: module[name] for name in dir(module)})

    shell.register_magic_function(gk, "cell")
