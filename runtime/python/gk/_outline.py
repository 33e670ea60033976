"""A call's results from its arguments' types and shapes alone, by gk.h's `gk_kernel_outline`."""

import json
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import _native
from ._array import Array
from ._contexts import context
from ._error import Error
from ._libraries import own_queue
from ._native import DType
from ._records import is_nested, leaves, map_leaves
from ._symbols import Algebra, Undecided, algebra_of
from ._types import ArrayType, is_array, type_of

MAX_RANK = 8
Shape = tuple[Any, ...]  # with None for a size that is unknown


class Result(NamedTuple):
    place: str  # as gk spells it after the name of the whole, such as "[1]"
    dtype: DType
    sizes: tuple[str | None, ...]  # the names of terms


def _results(form: Any, place: str) -> Iterator[Result]:
    if isinstance(form, list):
        for index, item in enumerate(form):
            yield from _results(item, f"{place}[{index}]")
    else:
        yield Result(place, DType[form["dtype"]], tuple(form["shape"]))


class Outline:
    """The results of a call, with a formula for each size."""

    def __init__(
        self, kernel: _native.Kernel, args: Sequence[Any], named: dict[str, Any], places: list[int]
    ) -> None:
        """The arrays are stand-ins, and `places` are gk.h's `symbols`."""
        found = json.loads(own_queue("cpu").native.outline(kernel, tuple(args), named, places))
        self.results = list(_results(found["result"], ""))
        self._terms, self._guards = found["terms"], found["guards"]

    def shapes(self, symbols: Sequence[Any], algebra: Algebra) -> list[Shape]:
        values: dict[str | None, Any] = {None: None}
        for name, (kind, *operands) in self._terms.items():
            if kind in ("constant", "symbol"):
                values[name] = operands[0] if kind == "constant" else symbols[operands[0]]
            else:
                values[name] = _apply(algebra, kind, [values[each] for each in operands])
        holds = all(values[guard] for guard in self._guards)
        return [
            tuple(values[size] if holds else None for size in result.sizes)
            for result in self.results
        ]


def _apply(algebra: Algebra, name: str, operands: list[Any]) -> Any:
    """None is unknown."""
    needed = operands[:1] if name == "select" else operands
    if name not in algebra.operations or any(operand is None for operand in needed):
        return None
    try:
        return algebra.operations[name](*operands)
    except (Undecided, ZeroDivisionError):
        return None


def _stand_in(dtype: DType, shape: Shape, closed: Sequence[Any]) -> Array:
    try:
        sizes = [operator.index(size) for size in closed]
    except TypeError:
        raise Error(f"error: {shape} is no shape of integers or symbols", "shape") from None
    return Array(context("cpu").stand_in(dtype, sizes))


def _closed_item(value: Any) -> Any:
    """Within a tuple or a dict, no size is left open."""
    if not is_array(value):
        return value
    dtype, shape = type_of(value)
    return _stand_in(dtype, shape, shape)


class OpenCall:
    """Arguments that may be mere types of arrays, and may have symbols for sizes and integers."""

    def __init__(self, args: Sequence[Any], named: dict[str, Any]) -> None:
        self.algebra = Algebra()
        self.symbols: list[Any] = []
        self._places: list[int] = []
        self.args = tuple(self._stand_in(value) for value in args)
        self.named = {name: self._stand_in(value) for name, value in named.items()}

    def _stand_in(self, value: Any) -> Any:
        if is_array(value):
            dtype, shape = type_of(value)
            return _stand_in(dtype, shape, self._closed(shape))
        if not is_nested([value]):
            return self._closed([value])[0]
        if not any(map(is_array, leaves([value]))) and not isinstance(value, dict):
            closed = self._closed(value)
            return tuple(closed) if isinstance(value, tuple) else closed
        self._closed([])
        return map_leaves(_closed_item, value)

    def _closed(self, numbers: Sequence[Any]) -> list[Any]:
        """One argument's, with an example in place of each symbol."""
        places, closed = [-1] * MAX_RANK, list(numbers)
        for index, number in enumerate(numbers[:MAX_RANK]):
            if algebra := algebra_of(number.__class__):
                self.algebra = algebra
                names = [repr(symbol) for symbol in self.symbols]
                if repr(number) not in names:
                    self.symbols.append(number)
                places[index] = [*names, repr(number)].index(repr(number))
                closed[index] = algebra.example(number) or 0
        self._places += places
        return closed

    def outline(self, kernel: _native.Kernel) -> Outline:
        return Outline(kernel, self.args, self.named, self._places)

    def result_types(self, kernel: _native.Kernel) -> list[tuple[DType, Shape]]:
        if not self.symbols:
            # The planner sees every mistake in sizes, but follows no branch or loop.
            planned = own_queue("cpu").native.result_types(kernel, self.args, self.named)
            if known := [(DType[dtype], shape) for dtype, shape in planned if shape is not None]:
                return known
        outline = self.outline(kernel)
        shapes = outline.shapes(self.symbols, self.algebra)
        has_examples = all(self.algebra.example(symbol) is not None for symbol in self.symbols)
        if self.symbols and has_examples and _unknowns(shapes):
            closed = Outline(kernel, self.args, self.named, []).shapes([], Algebra())
            if _unknowns(closed) < _unknowns(shapes):
                for symbol in self.symbols:
                    int(symbol)
                shapes = closed
        return [
            (result.dtype, shape) for result, shape in zip(outline.results, shapes, strict=True)
        ]


def _unknowns(shapes: list[Shape]) -> int:
    return sum(size is None for shape in shapes for size in shape)


def is_known(shape: Shape) -> bool:
    return not _unknowns([shape])


def result_types(
    kernel: _native.Kernel, args: Sequence[Any], named: dict[str, Any]
) -> list[ArrayType]:
    types = OpenCall(args, named).result_types(kernel)
    return [ArrayType(dtype, shape if is_known(shape) else None) for dtype, shape in types]


def likeness(value: Any) -> object:
    """A key that is equal for two arguments if the results have the same types and ranks."""
    if is_array(value):
        return value.dtype, len(value.shape)
    if isinstance(value, dict):
        return tuple((name, likeness(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(likeness, value))
    return (
        type(value)
        if type(value) in (int, float, complex) or algebra_of(value.__class__)
        else repr(value)
    )
