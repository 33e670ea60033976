"""Kernels as PyTorch operators, with their backward passes from gk's `grad`.

Every call comes down to the one operator `gk::call`, whose text holds the kernel's source. So an
exported program needs only this module, and a compiled one is cached under the source that it runs.
"""

import functools
import hashlib
import inspect
import itertools
import json
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch.autograd import forward_ad

from ._array import LONG_NAMES
from ._error import Error
from ._kernel import Kernel
from ._libraries import torch_library
from ._native import DType
from ._outline import Shape, is_known
from ._records import leaves
from ._traced import MAX_CALLS, Call, Operands, parse, require_kernel, split
from ._types import ArrayType
from ._untraced import untraced

__all__ = ["Operator", "op"]

Autocast = Literal["keep", "half", "f32"]
Tensors = Sequence[Any]

_library = torch.library.Library("gk", "DEF")
# The first `batch` axes of every array and result are those of `vmap`.
_library.define(
    "call(Tensor[] arrays, SymInt[] integers, float[] reals, str text, int batch) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout),
)
_call = torch.ops.gk.call.default


def _one_example(operands: Operands, batch: int) -> Operands:
    return operands.with_arrays([ArrayType(a.dtype, a.shape[batch:]) for a in operands.arrays])


def _empty(arrays: Tensors, batch: int, types: Sequence[tuple[DType, Shape]]) -> list[Any]:
    leading = arrays[0].shape[:batch]
    return [
        arrays[0].new_empty((*leading, *shape), dtype=getattr(torch, LONG_NAMES[dtype.name]))
        for dtype, shape in types
    ]


def _refuse_ragged(call: Call) -> Error:
    return Error(
        f"error: elements decide the shape of a result of '{call.kernel.__name__}', "
        "so vmap cannot stack them",
        "shape",
    )


@functools.lru_cache(maxsize=MAX_CALLS)
def _known_types(call: Call, *operands: tuple[Any, ...]) -> list[tuple[DType, Shape]]:
    return call.result_types(Operands(*map(list, operands)))


@untraced
def _run(arrays: Tensors, integers: list[int], reals: list[float], text: str, batch: int) -> Any:
    call = parse(text)
    operands = Operands([a.detach() if a.requires_grad else a for a in arrays], integers, reals)
    # PyTorch's rules keep an operator's tensors for its stream. A reference of gk's would only
    # hold memory, which a pool of CUDA graphs takes for a leak.
    queue = torch_library().queue(arrays[0], holds_arguments=False)
    kernel = call.kernel._on(queue.device)
    if not batch:
        results = queue.native.call(kernel, *call.arguments(operands))
        if results is not None:
            return list(leaves([results]))
    types = _known_types(call, *map(tuple, _one_example(operands, batch)))
    if not all(is_known(shape) for _, shape in types):
        if batch:
            raise _refuse_ragged(call)
        args, named = call.arguments(operands)
        return list(leaves([call.kernel(*args, **named)]))
    results = _empty(arrays, batch, types)
    for index in itertools.product(*map(range, arrays[0].shape[:batch])):
        example = operands.with_arrays([array[index] for array in operands.arrays])
        outputs = tuple(result[index] for result in results)
        queue.native.launch(kernel, *call.arguments(example), outputs)
    return results


def _fake(arrays: Tensors, integers: list[Any], reals: list[float], text: str, batch: int) -> Any:
    call = parse(text)
    types = call.result_types(_one_example(Operands(list(arrays), integers, reals), batch))
    if batch and not all(is_known(shape) for _, shape in types):
        raise _refuse_ragged(call)

    def filled(size: Any) -> Any:
        return torch.library.get_ctx().new_dynamic_size() if size is None else size

    return _empty(arrays, batch, [(dtype, tuple(map(filled, shape))) for dtype, shape in types])


def _mapped(
    info: Any,
    axes: Any,
    arrays: Tensors,
    integers: list[Any],
    reals: list[float],
    text: str,
    batch: int,
) -> Any:
    arrays = [
        array.expand(info.batch_size, *array.shape) if axis is None else array.movedim(axis, 0)
        for array, axis in zip(arrays, axes[0], strict=True)
    ]
    example = _one_example(Operands(arrays, integers, reals), 1)
    if not batch and parse(text).is_elementwise(example):
        rank = max(array.ndim for array in arrays)
        arrays = [array[(slice(None), *[None] * (rank - array.ndim))] for array in arrays]
    else:
        batch += 1
    results = _call(arrays, integers, reals, text, batch)
    return results, [0] * len(results)


class _Step:
    """A call without its arrays. It is no tuple, which torch.func would look into."""

    def __init__(self, call: Call, integers: list[Any], reals: list[float], batch: int) -> None:
        self.call, self.numbers, self.batch = call, (integers, reals), batch

    def dispatch(self, arrays: Tensors) -> Any:
        return _call(arrays, *self.numbers, self.call.text, self.batch)

    def __call__(self, arrays: Tensors) -> Any:
        if torch._C._are_functorch_transforms_active():
            return _Transformable.apply(self, *arrays)
        return self.dispatch(arrays)

    def vjp(self, arrays: Tensors, by: Sequence[int], weighted: Sequence[int]) -> "_Step":
        example = _one_example(Operands(list(arrays), *self.numbers), self.batch)
        return _Step(self.call.vjp(example, by, weighted), *self.numbers, self.batch)


def _is_inexact(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def _remember(context: Any, inputs: Sequence[Any], results: Tensors) -> None:
    context.step, *arrays = inputs
    context.types = [ArrayType(result.dtype, result.shape) for result in results]
    context.set_materialize_grads(False)
    context.mark_non_differentiable(*(each for each in results if not _is_inexact(each.dtype)))
    context.save_for_backward(*arrays)
    context.save_for_forward(*arrays)


def _floats(context: Any) -> list[int]:
    return [index for index, (dtype, _) in enumerate(context.types) if _is_inexact(dtype)]


def _spread(values: Tensors, places: Sequence[int], count: int) -> tuple[Any, ...]:
    return tuple(map(dict(zip(places, values, strict=True)).get, range(count)))


def _backward(context: Any, *cotangents: Any) -> Any:
    arrays = context.saved_tensors
    by = [index for index, is_needed in enumerate(context.needs_input_grad[1:]) if is_needed]
    weighted = [index for index in _floats(context) if cotangents[index] is not None]
    if not weighted:
        return (None,) * (1 + len(arrays))
    step = context.step.vjp(arrays, by, weighted)
    return None, *_spread(step([*arrays, *(cotangents[i] for i in weighted)]), by, len(arrays))


def _jvp(context: Any, _: None, *tangents: Any) -> Any:
    """The vjp is linear in its cotangents, so its own vjp by them is the jvp."""
    arrays, floats = list(context.saved_tensors), _floats(context)
    by = [
        index
        for index, tangent in enumerate(tangents)
        if tangent is not None and _is_inexact(arrays[index].dtype)
    ]
    if not floats or not by:
        return (None,) * len(context.types)
    backward = context.step.vjp(arrays, by, floats)
    places = range(len(arrays), len(arrays) + len(floats))
    for dtype, shape in (context.types[index] for index in floats):
        arrays.append(torch.zeros((), dtype=dtype, device=arrays[0].device).expand(shape))
    step = backward.vjp(arrays, places, range(len(by)))
    return _spread(step([*arrays, *(tangents[i] for i in by)]), floats, len(context.types))


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, step: _Step, *arrays: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            results = tuple(step.dispatch(arrays))
        _remember(context, (step, *arrays), results)
        return results

    backward, jvp = staticmethod(_backward), staticmethod(_jvp)


class _Transformable(torch.autograd.Function):  # type: ignore[misc]
    """The same in the form that torch.func needs, which costs a call more."""

    generate_vmap_rule = True

    @staticmethod
    def forward(step: _Step, *arrays: Any) -> Any:
        return tuple(step.dispatch(arrays))

    setup_context = staticmethod(_remember)
    backward, jvp = staticmethod(_backward), staticmethod(_jvp)


def _autograd(arrays: Tensors, integers: Any, reals: Any, text: str, batch: int) -> Any:
    if (torch.is_grad_enabled() and any(array.requires_grad for array in arrays)) or (
        forward_ad._current_level >= 0
        and any(forward_ad.unpack_dual(array).tangent is not None for array in arrays)
    ):
        return list(_Differentiable.apply(_Step(parse(text), integers, reals, batch), *arrays))
    with torch._C._AutoDispatchBelowAutograd():
        return _call(arrays, integers, reals, text, batch)


_library.impl("call", _run, "CompositeExplicitAutograd")
_library.impl("call", untraced(_autograd), "Autograd")
torch.library.register_fake(_call, _fake, lib=_library)
torch.library.register_vmap(_call, _mapped, lib=_library)


def _cast(operands: Operands, dtype: Any) -> Operands:
    """As autocast does, which leaves f64 alone."""
    return operands.with_arrays(
        [
            array.to(dtype) if array.is_floating_point() and array.dtype != torch.float64 else array
            for array in operands.arrays
        ]
    )


def _under_autocast(call: Call, operands: Operands, policy: Autocast) -> Operands:
    device = operands.arrays[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return operands
    if policy == "half":
        return _cast(operands, torch.get_autocast_dtype(device))
    if policy == "keep":
        try:
            call.results(operands)
            return operands
        except Error as error:
            if error.kind != "type":
                raise
    return _cast(operands, torch.float32)


@functools.lru_cache(maxsize=MAX_CALLS)
def _kernel(origin: str) -> Kernel:
    sources, names, name = json.loads(origin)
    return Kernel(tuple(sources), tuple(names), name)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _apply(origin: str, autocast: Autocast, args: Sequence[Any], named: dict[str, Any]) -> Any:
    """The kernel comes as a text, which torch.compile guards. It would not guard a closure."""
    kernel = _kernel(origin)
    call, operands = split(kernel, args, named, torch.Tensor)
    if not operands.arrays:
        raise Error(f"error: the operator '{kernel.__name__}' needs a tensor for its device")
    operands = _under_autocast(call, operands, autocast)
    step = _Step(call, operands.integers, operands.reals, 0)
    return call.regrouped(step(operands.arrays), operands)


class Operator(torch.library.CustomOpDef):  # type: ignore[misc]
    """A kernel as an operator. `op` makes one."""

    def __init__(self, kernel: Kernel, autocast: Autocast) -> None:
        # The base would register a fixed schema, and a kernel's parameter may take any type.
        self.kernel, self.autocast = kernel, autocast
        self.__name__, self.__doc__ = kernel.__name__, kernel.__doc__
        self.__signature__ = inspect.signature(kernel)
        self._origin = json.dumps(kernel._origin)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        return _apply(self._origin, self.autocast, args, named)

    @functools.cached_property
    def _opoverload(self) -> Any:
        """Where `torch.library.opcheck` looks. It gives the results as a list."""
        digest = hashlib.sha256((self._origin + self.autocast).encode()).hexdigest()
        name = f"kernel_{digest[:16]}"
        if not hasattr(torch.ops.gk, name):
            _define_overload(name, self)
        return getattr(torch.ops.gk, name).default

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self.kernel, self.autocast)

    def __repr__(self) -> str:
        return f"<PyTorch operator of {self.kernel!r}>"


def _define_overload(name: str, operator: Operator) -> None:
    names = operator.kernel.parameters
    _library.define(f"{name}({', '.join(f'Any? {each}=None' for each in names)}) -> Tensor[]")

    def decomposed(*values: Any) -> Any:
        given = {
            each: value for each, value in zip(names, values, strict=False) if value is not None
        }
        return list(leaves([operator(**given)]))

    # Tensors of the type Any bring no autograd key, so it must also come apart above every mode.
    for key in ("CompositeImplicitAutograd", "PythonTLSSnapshot"):
        _library.impl(name, decomposed, key)


def op(kernel: Kernel, *, autocast: Autocast = "keep") -> Operator:
    """Makes an operator that is called as the kernel is, and that PyTorch can see through.

    Under `torch.autocast`, "keep" passes floats as they come, or as f32 if the kernel's annotations
    refuse them. "half" casts them to autocast's type, and "f32" to f32.
    """
    require_kernel(kernel)
    if autocast not in ("keep", "half", "f32"):
        raise Error(f'error: autocast is "keep", "half" or "f32", not {autocast!r}', "value")
    return Operator(kernel, autocast)
