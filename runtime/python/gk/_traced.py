"""A call as a tracing library holds it: its arrays and numbers, and all the rest as one text."""

import functools
import importlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import _derived
from ._error import Error
from ._kernel import Kernel
from ._native import DType
from ._outline import OpenCall, Result, Shape
from ._records import map_leaves
from ._symbols import algebra_of
from ._types import element_type, is_array, is_complex, is_numpy_scalar, type_of

MAX_CALLS = 1024  # as many as there are shared kernels

# Where an argument comes from: ("array",), ("integer",), ("real",), ("list", *items),
# ("dtype", name), ("typed", name, JSON), ("constant", JSON) or ("complex", name or "", text).
Source = tuple[Any, ...]
ARRAY, INTEGER, REAL = ("array",), ("integer",), ("real",)


class Operands(NamedTuple):
    """What may change from one run of a trace to the next."""

    arrays: list[Any]
    integers: list[Any]
    reals: list[Any]

    def with_arrays(self, arrays: Sequence[Any]) -> "Operands":
        return Operands(list(arrays), self.integers, self.reals)


def _constant_source(value: Any, operands: Operands) -> Source:
    if algebra_of(value.__class__):
        operands.integers.append(value)
        return INTEGER
    if isinstance(value, complex) or (is_numpy_scalar(value) and value.dtype.kind == "c"):
        return "complex", value.dtype.name if hasattr(value, "dtype") else "", repr(complex(value))
    if is_numpy_scalar(value):
        return "typed", value.dtype.name, json.dumps(value.item())
    if value is None or isinstance(value, bool | int | float | str):
        return "constant", json.dumps(value)
    if isinstance(value, list | tuple):
        return "list", *(_constant_source(item, operands) for item in value)
    if not is_array(value) and (dtype := element_type(value)):
        return "dtype", dtype.name
    raise TypeError(f"it is or holds a {type(value).__name__}")


def _source(value: Any, operands: Operands, array_types: Any) -> Source:
    if isinstance(value, array_types):
        operands.arrays.append(value)
        return ARRAY
    if type(value) is int and -(2**63) <= value < 2**63:
        operands.integers.append(value)
        return INTEGER
    if type(value) is float or type(value).__name__ == "SymFloat":
        operands.reals.append(float(value))
        return REAL
    return _constant_source(value, operands)


def _value(source: Source, operands: dict[str, Iterator[Any]]) -> Any:
    kind = source[0]
    if kind in operands:
        return next(operands[kind])
    if kind == "list":
        return [_value(item, operands) for item in source[1:]]
    if kind == "dtype":
        return DType[source[1]]
    value = complex(source[-1]) if kind == "complex" else json.loads(source[-1])
    is_typed = kind != "constant" and source[1]
    return importlib.import_module("numpy").dtype(source[1]).type(value) if is_typed else value


def _likeness(operands: Operands) -> object:
    return tuple((array.dtype, len(array.shape)) for array in operands.arrays)


class Call:
    """`like` has, for a gradient, the array whose type and shape each result has."""

    def __init__(
        self,
        origin: _derived.Origin,
        keywords: tuple[str, ...],
        sources: tuple[Source, ...],
        like: tuple[int, ...] | None,
    ) -> None:
        self.kernel = Kernel(*origin)
        self.keywords, self.sources, self.like = keywords, sources, like
        self.text = json.dumps([origin, keywords, sources, like])
        self._results: dict[object, list[Result]] = {}
        self._forms: dict[object, Any] = {}

    def arguments(self, operands: Operands) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """As the kernel takes them."""
        arrays, integers, reals = operands
        pending = {"array": iter(arrays), "integer": iter(integers), "real": iter(reals)}
        values = [_value(source, pending) for source in self.sources]
        count = self.keywords.count("")
        return tuple(values[:count]), dict(zip(self.keywords[count:], values[count:], strict=True))

    def results(self, operands: Operands) -> list[Result]:
        """Of these, only the places, the element types and the ranks hold for other sizes."""
        key = _likeness(operands)
        if key not in self._results:
            outline = OpenCall(*self.arguments(operands)).outline(self.kernel._on("cpu"))
            self._results[key] = outline.results
        return self._results[key]

    def result_types(self, operands: Operands) -> list[tuple[DType, Shape]]:
        if self.like is not None:
            return [type_of(operands.arrays[index]) for index in self.like]
        return OpenCall(*self.arguments(operands)).result_types(self.kernel._on("cpu"))

    def is_elementwise(self, operands: Operands) -> bool:
        """Whether more leading axes on its arrays are just more elements to work on."""
        rank = max((len(array.shape) for array in operands.arrays), default=0)
        return self.kernel._is_elementwise and all(
            len(result.sizes) == rank for result in self.results(operands)
        )

    def regrouped(self, results: Sequence[Any], operands: Operands) -> Any:
        """As a plain call gives them."""
        key = _likeness(operands)
        if key not in self._forms:
            args, named = self.arguments(operands)
            self._forms[key] = self.kernel._result_places(*args, **named)
        return map_leaves(results.__getitem__, self._forms[key])

    def _usage(self, operands: Operands) -> _derived.Usage:
        if self.like is not None:
            places = tuple(f"[{index}]" for index in range(len(self.like)))
        else:
            places = tuple(result.place for result in self.results(operands))
        return _derived.Usage(self.kernel._origin, self.keywords, places)

    def vjp(self, operands: Operands, by: Sequence[int], weighted: Sequence[int]) -> "Call":
        """The gradients by those of the arrays. The cotangents of those results are more arrays."""
        complex_by = tuple(index for index in by if is_complex(operands.arrays[index]))
        return _vjp(self._usage(operands), self.sources, tuple(by), tuple(weighted), complex_by)

    def narrowed(self, operands: Operands, types: Sequence[DType | None], complaint: str) -> "Call":
        origin = _derived.narrowed(self._usage(operands), types, complaint)
        return _call(origin, ("",) * len(self.sources), self.sources, None)


_call = functools.lru_cache(maxsize=MAX_CALLS)(Call)


@functools.lru_cache(maxsize=MAX_CALLS)
def _vjp(
    usage: _derived.Usage,
    sources: tuple[Source, ...],
    by: tuple[int, ...],
    weighted: tuple[int, ...],
    complex_by: tuple[int, ...],
) -> Call:
    positions = [index for index, source in enumerate(sources) if source == ARRAY]
    origin = _derived.vjp(
        usage,
        [positions[index] for index in by],
        weighted,
        [positions[index] for index in complex_by],
    )
    sources += (ARRAY,) * len(weighted)
    return _call(origin, ("",) * len(sources), sources, by)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


@functools.lru_cache(maxsize=MAX_CALLS)
def parse(text: str) -> Call:
    origin, *rest = _frozen(json.loads(text))
    return _call(_derived.Origin(*origin), *rest)


def split(
    kernel: Kernel, args: Sequence[Any], named: dict[str, Any], array_types: Any
) -> tuple[Call, Operands]:
    operands = Operands([], [], [])
    sources = []
    for value in (*args, *named.values()):
        try:
            sources.append(_source(value, operands, array_types))
        except TypeError as problem:
            name = [*kernel.parameters[: len(args)], *named, ""][: len(sources) + 1][-1]
            raise Error(
                f"error: cannot take the argument '{name}': {problem}, and an operator takes its "
                "library's arrays, numbers, lists of numbers, strings, element types and None"
            ) from None
    keywords = ("",) * len(args) + tuple(named)
    return _call(kernel._origin, keywords, tuple(sources), None), operands


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise Error(f"error: an operator is made from a module's kernel or fn, not from {kernel!r}")
