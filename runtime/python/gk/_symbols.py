"""Arithmetic on the sizes that a library leaves open while it traces."""

import functools
import importlib
import operator
from collections.abc import Callable
from typing import Any


class Undecided(Exception):
    """The library cannot tell."""


class Algebra:
    """Of values that can answer every comparison."""

    def equal(self, a: Any, b: Any) -> bool:
        return bool(a == b)

    def less(self, a: Any, b: Any) -> bool:
        return bool(a < b)

    def minimum(self, a: Any, b: Any) -> Any:
        return b if self.less(b, a) else a

    def maximum(self, a: Any, b: Any) -> Any:
        return b if self.less(a, b) else a

    def example(self, symbol: Any) -> int | None:
        """Its value in the call that is being traced. `int(symbol)` then ties the trace to that."""
        return None

    @functools.cached_property
    def operations(self) -> dict[str, Callable[..., Any]]:
        """By their names in gk.h's outlines. A comparison gives a plain bool."""
        return {
            "add": operator.add,
            "subtract": operator.sub,
            "multiply": operator.mul,
            "floor_divide": operator.floordiv,
            "modulo": operator.mod,
            "abs": lambda a: self.maximum(a, -a),
            "minimum": self.minimum,
            "maximum": self.maximum,
            "equal": self.equal,
            "not_equal": lambda a, b: not self.equal(a, b),
            "less": self.less,
            "less_equal": lambda a, b: not self.less(b, a),
            "greater": lambda a, b: self.less(b, a),
            "greater_equal": lambda a, b: not self.less(a, b),
            "bit_and": lambda a, b: _truth(a) & _truth(b),
            "bit_or": lambda a, b: _truth(a) | _truth(b),
            "bit_xor": lambda a, b: _truth(a) ^ _truth(b),
            "bit_not": lambda a: not _truth(a),
            "bool": lambda a: not self.equal(a, 0),
            "i64": lambda a: int(a) if isinstance(a, bool) else a,
            "select": lambda condition, a, b: a if condition else b,
        }


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Undecided
    return value


class _Torch(Algebra):
    """Each answer becomes a guard of the trace."""

    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.shapes = importlib.import_module("torch.fx.experimental.symbolic_shapes")

    def equal(self, a: Any, b: Any) -> bool:
        return self._decide(a == b)

    def less(self, a: Any, b: Any) -> bool:
        return self._decide(a < b)

    def _decide(self, condition: Any) -> bool:
        try:
            return bool(condition)
        except self.shapes.GuardOnDataDependentSymNode:
            raise Undecided from None

    def _order(self, a: Any, b: Any) -> tuple[Any, Any]:
        if self.shapes.statically_known_true(a <= b):
            return a, b
        if self.shapes.statically_known_true(b <= a):
            return b, a
        return self.torch.sym_min(a, b), self.torch.sym_max(a, b)

    def minimum(self, a: Any, b: Any) -> Any:
        return self._order(a, b)[0]

    def maximum(self, a: Any, b: Any) -> Any:
        return self._order(a, b)[1]

    def example(self, symbol: Any) -> int | None:
        hint = symbol.node.hint
        return None if hint is None else int(hint)


class _Jax(Algebra):
    def __init__(self) -> None:
        self.core = importlib.import_module("jax.core")
        self.inconclusive = importlib.import_module("jax.errors").InconclusiveDimensionOperation

    def less(self, a: Any, b: Any) -> bool:
        try:
            return bool(a < b)
        except self.inconclusive:
            raise Undecided from None

    def minimum(self, a: Any, b: Any) -> Any:
        return self.core.min_dim(a, b)

    def maximum(self, a: Any, b: Any) -> Any:
        return self.core.max_dim(a, b)


class _SymPy(Algebra):
    def __init__(self) -> None:
        self.sympy = importlib.import_module("sympy")

    def equal(self, a: Any, b: Any) -> bool:
        return bool(self.sympy.expand(a - b) == 0)

    def less(self, a: Any, b: Any) -> bool:
        try:
            return bool(a < b)
        except TypeError:
            raise Undecided from None

    def minimum(self, a: Any, b: Any) -> Any:
        return self.sympy.Min(a, b)

    def maximum(self, a: Any, b: Any) -> Any:
        return self.sympy.Max(a, b)


_BY_CLASS = {("torch", "SymInt"): _Torch, ("jax", "_DimExpr"): _Jax, ("sympy", "Expr"): _SymPy}


@functools.lru_cache(maxsize=256)
def algebra_of(kind: type) -> Algebra | None:
    """None for what is no symbol."""
    for base in kind.__mro__:
        if make := _BY_CLASS.get((base.__module__.partition(".")[0], base.__name__)):
            return make()
    return None
