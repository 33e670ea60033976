"""A kernel's backward pass, which is written for each way that it is called."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _derived
from ._error import Error
from ._outline import OpenCall, likeness
from ._records import has_dict, in_order, leaves
from ._types import element_type, is_array, is_complex, is_inexact
from ._untraced import untraced

if TYPE_CHECKING:
    from ._kernel import Kernel

MAX_FORMS = 64  # as many as a kernel keeps variants


def _flattened(value: Any) -> Iterator[Any]:
    """The items of nested tuples. A list is one cotangent."""
    if isinstance(value, tuple):
        for item in value:
            yield from _flattened(item)
    else:
        yield value


def _has_only_floats(value: Any) -> bool:
    """Whether it is an array of floats or complex numbers, or a dict or tuple of nothing else."""
    parts = list(leaves([value]))
    return bool(parts) and all(is_array(x) and is_inexact(element_type(x.dtype)) for x in parts)


class Vjp:
    """A kernel's vector-Jacobian product. `Kernel.vjp` makes one."""

    def __init__(self, kernel: "Kernel", by: tuple[str, ...]) -> None:
        for name in by:
            if name not in kernel.parameters:
                raise Error(f"error: '{kernel.__name__}' has no parameter {name!r}")
        self._kernel, self._by = kernel, by
        self._forms: dict[object, Kernel] = {}

    @untraced
    def __call__(self, /, *args: Any, out: Any = None, **named: Any) -> Any:
        """Takes the kernel's arguments, with the cotangent as the last one by position."""
        kernel, values = self._bind(args, named)
        gradients = kernel(*values, out=out)
        return gradients[0] if out is None and len(gradients) == 1 else gradients

    @untraced
    def plan(self, /, *args: Any, **named: Any) -> str:
        """The launches of that call, and why each is there."""
        kernel, values = self._bind(args, named)
        return kernel.plan(*values)

    def _bind(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple["Kernel", list[Any]]:
        if not args:
            raise Error(f"error: the vjp of '{self._kernel.__name__}' needs a cotangent")
        args, cotangent = args[:-1], args[-1]
        cotangents = list(
            in_order(cotangent, self._kernel._result_places(*args, **named), "the cotangent")
            if has_dict(cotangent)
            else _flattened(cotangent)
        )
        values = [*args, *named.values()]
        key = (*named, *map(likeness, values), tuple(each is None for each in cotangents))
        kernel = self._forms.get(key)
        if kernel is None:
            if len(self._forms) >= MAX_FORMS:
                self._forms.clear()
            kernel = self._forms[key] = self._write(args, named, cotangents)
        return kernel, [*values, *(each for each in cotangents if each is not None)]

    def _write(
        self, args: tuple[Any, ...], named: dict[str, Any], cotangents: list[Any]
    ) -> "Kernel":
        kernel, name = self._kernel, self._kernel.__name__
        results = OpenCall(args, named).outline(kernel._on("cpu")).results
        if len(cotangents) != len(results):
            raise Error(
                f"error: '{name}' has {len(results)} results, and is given {len(cotangents)} "
                "cotangents; pass them as one tuple, with None for a result that has none"
            )
        weighted = [i for i, cotangent in enumerate(cotangents) if cotangent is not None]
        if not weighted or not all(is_inexact(results[i].dtype) for i in weighted):
            raise Error(
                f"error: the vjp of '{name}' needs a cotangent for a result of floats, "
                "and None for each result that is not of floats",
                "type",
            )
        given = dict(zip(kernel.parameters, args, strict=False)) | named
        by = self._by or [each for each in kernel.parameters if _has_only_floats(given.get(each))]
        if not by:
            raise Error(
                f"error: '{name}' is given no array of floats to take a gradient by", "type"
            )
        for each in by:
            if each not in given:
                raise Error(f"error: the gradient by '{each}' needs that argument")
        usage = _derived.Usage(
            kernel._origin, ("",) * len(args) + tuple(named), tuple(each.place for each in results)
        )
        places = [list(given).index(each) for each in by]
        complex_by = [list(given).index(each) for each in by if is_complex(given[each])]
        return type(kernel)(*_derived.vjp(usage, places, weighted, complex_by))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vjp, (self._kernel, self._by)

    def __repr__(self) -> str:
        return f"<vjp of {self._kernel!r}>"
