"""gk kernels over the chunks of Dask arrays. The chunks may be NumPy's or CuPy's."""

import functools
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from ._array import LONG_NAMES
from ._kernel import Kernel

__all__ = ["elementwise", "reduction", "stencil"]


def _stand_in(dtype: Any, shape: Sequence[float]) -> Any:
    """An array that takes no memory. Dask gives an unknown size as NaN."""
    return np.broadcast_to(
        np.zeros((), dtype), [int(size) if size == size else 1 for size in shape]
    )


def _meta(kernel: Kernel, like: Any, *args: Any, **named: Any) -> list[Any]:
    """An empty array, of the library of `like`'s chunks, for each result."""
    types = kernel.result_types(*args, **named)
    return [like._meta.astype(LONG_NAMES[result.dtype.name]) for result in types]


def _call_with(kernel: Kernel, fixed: dict[int, Any], named: dict[str, Any], *chunks: Any) -> Any:
    rest = iter(chunks)
    count = len(fixed) + len(chunks)
    return kernel(*(fixed[i] if i in fixed else next(rest) for i in range(count)), **named)


def elementwise(kernel: Kernel, /, *args: Any, **named: Any) -> Any:
    """Applies an elementwise kernel or fn, and gives a Dask array or a tuple of them.

    The arrays among `args`, of which one at least is Dask's, broadcast together. Numbers and
    named arguments go to every chunk as they are.
    """
    fixed = {
        i: value
        for i, value in enumerate(args)
        if not getattr(value, "ndim", 0) and not isinstance(value, da.Array)
    }
    arrays = [da.asarray(value) for i, value in enumerate(args) if i not in fixed]
    stand_ins = (
        value if i in fixed else _stand_in(value.dtype, value.shape) for i, value in enumerate(args)
    )
    metas = _meta(kernel, max(arrays, key=lambda array: array.ndim), *stand_ins, **named)
    signature = ",".join(["()"] * len(arrays)) + "->" + ",".join(["()"] * len(metas))
    work = functools.partial(_call_with, kernel, fixed, named)
    return da.apply_gufunc(
        work,
        signature,
        *arrays,
        allow_rechunk=True,
        meta=tuple(metas) if len(metas) > 1 else metas[0],
    )


def _reduce(kernel: Kernel, chunk: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    result = kernel(chunk, axis=axis) if "axis" in kernel.parameters else kernel(chunk)
    sizes = [
        1 if i in axis else size for i, size in enumerate(chunk.shape) if keepdims or i not in axis
    ]
    return result.reshape(sizes)


def reduction(
    per_chunk: Kernel, combine: Kernel, array: Any, *, axis: int | Sequence[int] | None = None
) -> Any:
    """Reduces each chunk with `per_chunk`, and then those results, in a tree, with `combine`.

    Each takes one array, and a parameter `axis` unless the whole array is reduced.
    """
    axes = (
        tuple(range(array.ndim))
        if axis is None
        else tuple(np.arange(array.ndim)[np.atleast_1d(axis)].tolist())
    )
    meta = array._meta
    for kernel in (per_chunk, combine):
        if "axis" not in kernel.parameters and len(axes) < array.ndim:
            raise ValueError(
                f"{kernel.__name__} needs a parameter 'axis' to reduce along some axes"
            )
        named = {"axis": axes} if "axis" in kernel.parameters else {}
        (meta,) = _meta(kernel, array, _stand_in(meta.dtype, array.chunksize), **named)
    work = (functools.partial(_reduce, kernel) for kernel in (per_chunk, combine))
    return da.reduction(array, *work, axis=axes, dtype=meta.dtype, meta=meta)


def stencil(
    kernel: Kernel,
    array: Any,
    /,
    *,
    depth: int | Sequence[int],
    boundary: Any = "reflect",
    **named: Any,
) -> Any:
    """Applies a kernel to each chunk with `depth` neighbours on every side, by `map_overlap`.

    The kernel gives either the shape that it is given, or that without the neighbours.
    `boundary` is as for `map_overlap`, but not "none".
    """
    depths = np.broadcast_to(depth, array.ndim).tolist()
    if boundary in (None, "none"):
        raise ValueError('a stencil needs a boundary: a number, "reflect", "periodic" or "nearest"')
    array = array.rechunk(tuple(map(da.overlap.ensure_minimum_chunksize, depths, array.chunks)))
    padded = _stand_in(
        array.dtype, [size + 2 * own for size, own in zip(array.chunksize, depths, strict=True)]
    )
    (meta,) = _meta(kernel, array, padded, **named)
    if kernel.result_types(padded, **named)[0].shape not in (None, padded.shape, array.chunksize):
        raise ValueError(
            f"{kernel.__name__} must keep its array's shape, or lose {depth} on every side"
        )
    work = functools.partial(_inner_part, kernel, depths, named)
    return da.map_overlap(
        work,
        array,
        depth=tuple(depths),
        boundary=boundary,
        trim=False,
        chunks=array.chunks,
        meta=meta,
    )


def _inner_part(kernel: Kernel, depths: list[int], named: dict[str, Any], chunk: Any) -> Any:
    result = kernel(chunk, **named)
    if result.shape != chunk.shape:
        return result
    return result[
        tuple(slice(own, size - own) for own, size in zip(depths, chunk.shape, strict=True))
    ]
