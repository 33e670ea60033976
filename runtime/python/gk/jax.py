"""Kernels as JAX functions. XLA calls them itself, on its own stream and into its own buffers."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from . import _native
from ._array import LONG_NAMES
from ._contexts import context
from ._error import Error
from ._kernel import Kernel
from ._libraries import own_queue
from ._native import DType
from ._outline import OpenCall, is_known
from ._symbols import algebra_of
from ._traced import INTEGER, REAL, Call, Operands, require_kernel, split
from ._types import ArrayType, type_of

__all__ = ["op"]

TARGET = "gk_call"
NARROW = {DType.i64: DType.i32, DType.u64: DType.u32, DType.f64: DType.f32, DType.c128: DType.c64}

jax.ffi.register_ffi_target(TARGET, _native.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(TARGET, _native.xla_handler(True), platform="CUDA")


@functools.cache
def _devices() -> list[str]:
    """Those that XLA may run a program on. Its threads cannot open them."""
    try:
        gpus = jax.local_devices(backend="cuda")
    except RuntimeError:
        gpus = []
    return ["cpu", *(f"cuda:{gpu.local_hardware_id}" for gpu in gpus)]


@functools.cache
def _registered(call: Call, arrays: tuple[Any, ...], results: tuple[Any, ...], whole: bool) -> str:
    """The name under which the handler finds the call, for arrays of these types and ranks."""
    key = hashlib.sha256(repr((call.text, arrays, results, whole)).encode()).hexdigest()
    stand_ins = [ArrayType(dtype, (1,) * rank) for dtype, rank in arrays]
    numbers = [0] * call.sources.count(INTEGER), [0.0] * call.sources.count(REAL)
    example = OpenCall(*call.arguments(Operands(stand_ins, *numbers)))
    devices = [(context(device), call.kernel._on(device)) for device in _devices()]
    _native.register_xla_call(
        key, own_queue("cpu").native, devices, example.args, example.named, results, whole
    )
    return key


def _aliases(
    donated: Sequence[int], arrays: Sequence[Any], results: Sequence[Any]
) -> dict[int, int]:
    """Each donated array goes to the first result of its type and shape that has none yet."""
    aliases: dict[int, int] = {}
    for index in donated:
        for place, result in enumerate(results):
            if type_of(result) == type_of(arrays[index]) and place not in aliases.values():
                aliases[index] = place
                break
    return aliases


def _custom_call(call: Call, operands: Operands, donated: Sequence[int]) -> list[Any]:
    types = call.result_types(operands)
    if not all(is_known(shape) for _, shape in types):
        raise Error(
            f"error: JAX needs the shapes of the results of '{call.kernel.__name__}' beforehand, "
            "and elements or a branch decide them",
            "shape",
        )
    arrays = operands.arrays
    is_elementwise = call.is_elementwise(operands)
    if is_elementwise:
        # The axes of vmap then line up, since they come in front.
        arrays = [jax.lax.broadcast_to_rank(array, len(types[0][1])) for array in arrays]
    if not jax.config.jax_enable_x64 and any(dtype in NARROW for dtype, _ in types):
        complaint = "a result needs 64 bits; set jax_enable_x64, or cast the result"
        call = call.narrowed(operands, [NARROW.get(dtype) for dtype, _ in types], complaint)
        types = [(NARROW.get(dtype, dtype), shape) for dtype, shape in types]
    key = _registered(
        call,
        tuple((type_of(array)[0], array.ndim) for array in arrays),
        tuple((dtype, len(shape)) for dtype, shape in types),
        is_elementwise,
    )
    numbers: dict[Any, Iterator[Any]] = {
        INTEGER: map(np.int64, operands.integers),
        REAL: map(np.float64, operands.reals),
    }
    attributes = {
        f"n{index}": next(numbers[source])
        for index, source in enumerate(call.sources)
        if source in numbers
    }
    results = [jax.ShapeDtypeStruct(shape, jnp.dtype(LONG_NAMES[to.name])) for to, shape in types]
    aliases = _aliases(donated, arrays, results)
    run = jax.ffi.ffi_call(
        TARGET,
        results,
        vmap_method="broadcast_all" if aliases else "expand_dims",
        input_output_aliases=aliases,
    )
    return list(run(*arrays, call=key, **attributes))


def _differentiable(call: Call, operands: Operands, donated: Sequence[int] = ()) -> list[Any]:
    numbers = operands.with_arrays([])  # so that no closure holds a tracer

    @jax.custom_vjp  # type: ignore[untyped-decorator]
    def function(*arrays: Any) -> list[Any]:
        return _custom_call(call, numbers.with_arrays(arrays), donated)

    def forward(*primals: Any) -> Any:
        arrays = [primal.value for primal in primals]
        # A dict's keys are not traced.
        by = {index: None for index, primal in enumerate(primals) if primal.perturbed}
        return _differentiable(call, numbers.with_arrays(arrays)), (arrays, by)

    def backward(saved: Any, cotangents: Any) -> tuple[Any, ...]:
        arrays, perturbed = saved
        by = [index for index in sorted(perturbed) if _is_inexact(arrays[index])]
        weighted = [
            index
            for index, cotangent in enumerate(cotangents)
            if not isinstance(cotangent, SymbolicZero) and _is_inexact(cotangent)
        ]
        if not by or not weighted:
            return (None,) * len(arrays)
        # JAX's complex cotangents are the conjugates of gk's.
        conjugates = _differentiable(
            call.vjp(numbers.with_arrays(arrays), by, weighted),
            numbers.with_arrays([*arrays, *(cotangents[index].conj() for index in weighted)]),
        )
        gradients = [each.conj() for each in conjugates]
        return tuple(map(dict(zip(by, gradients, strict=True)).get, range(len(arrays))))

    function.defvjp(forward, backward, symbolic_zeros=True)
    return list(function(*operands.arrays))


def _holds_floats(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.floating))


def _is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def _as_jax_takes_them(values: Sequence[Any]) -> list[Any]:
    """A Python number that `jit` has made an array still takes the type of the other arrays."""
    arrays = [value for value in values if isinstance(value, jax.Array)]
    firm = [array for array in arrays if not jax.typeof(array).weak_type and _holds_floats(array)]

    def converted(value: Any) -> Any:
        if algebra_of(value.__class__):
            raise Error("error: a symbolic size is no argument; read it from an array's shape")
        if isinstance(value, list | tuple):
            return [converted(item) for item in value]
        if type(value) is np.ndarray:
            return jnp.asarray(value)
        if firm and isinstance(value, jax.Array) and jax.typeof(value).weak_type:
            return value.astype(jnp.result_type(*firm)) if _holds_floats(value) else value
        return value

    return [converted(value) for value in values]


def op(kernel: Kernel, *, donate: str | Sequence[str] = ()) -> Callable[..., Any]:
    """Makes a function that is called as the kernel is, also under `jit`, `grad` and `vmap`.

    A result of the type and shape of a parameter in `donate` is written over that argument, if XLA
    no longer needs it, as when the argument was donated to `jit`.
    """
    require_kernel(kernel)
    donated_names = [donate] if isinstance(donate, str) else list(donate)
    for name in donated_names:
        if name not in kernel.parameters:
            raise Error(f"error: '{kernel.__name__}' has no parameter {name!r} to donate")

    def function(*args: Any, **named: Any) -> Any:
        values = _as_jax_takes_them([*args, *named.values()])
        named = dict(zip(named, values[len(args) :], strict=True))
        call, operands = split(kernel, values[: len(args)], named, jax.Array)
        given = dict(zip(kernel.parameters, values[: len(args)], strict=False)) | named
        names = [name for name, value in given.items() if isinstance(value, jax.Array)]
        donated = [names.index(name) for name in donated_names if name in names]
        return call.regrouped(_differentiable(call, operands, donated), operands)

    function.__name__ = function.__qualname__ = kernel.__name__
    function.__doc__ = kernel.__doc__
    vars(function)["__signature__"] = inspect.signature(kernel)
    return function
