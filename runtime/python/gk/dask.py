"""gk kernels over the chunks of Dask arrays. The chunks may be NumPy's or CuPy's.

Each function refuses a kernel whose result would depend on how the arrays are cut.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from ._array import LONG_NAMES, Array
from ._error import Error
from ._kernel import Kernel
from ._labels import has_labels
from ._reach import Reach, Unsplittable, as_refusal, on_cpu, reach, stand_in
from ._records import leaves, map_leaves
from ._stage_graph import StageGraph
from ._stages import plan_of
from ._types import is_array

__all__ = ["apply", "elementwise", "reduction", "stencil"]


def _refusal(problem: str, kind: str = "context") -> Unsplittable:
    return Unsplittable(f"error: {problem}", kind)


def apply(kernel: Kernel, /, *args: Any, **named: Any) -> Any:
    """What the kernel gives for the whole arrays, as Dask arrays that are made chunk by chunk.

    One of the arrays at least is Dask's. The kernel itself shows which of their axes line up, how
    many neighbours a chunk needs, and how the chunks of its reductions combine.
    """
    arrays = [value for value in leaves([args, named]) if is_array(value)]
    if not any(isinstance(array, da.Array) for array in arrays):
        raise Error("error: gk.dask.apply needs a Dask array among its arguments")
    if has_labels(arrays, {}):
        raise Error("error: gk.dask.apply would lose labels; pass a DataArray's data", "type")
    if any(math.isnan(size) for array in arrays for size in array.shape):
        raise _refusal("an array's size is unknown; call its compute_chunk_sizes()", "shape")
    kernel.result_types(*args, **named)  # which checks the sizes
    with as_refusal():
        results = StageGraph(kernel.__name__, plan_of(kernel, args, named), arrays).results
    return map_leaves(results.__getitem__, kernel._result_places(*args, **named))


def _meta(like: Any, dtype: Any, rank: int) -> Any:
    """An empty array, of the library of `like`'s chunks."""
    return da.utils.meta_from_array(like._meta, rank, LONG_NAMES[dtype.name])


def _is_cut(chunks: Sequence[float]) -> bool:
    """An axis of unknown length counts too, since nothing may be taken for granted about it."""
    return len(chunks) > 1 or math.isnan(chunks[0])


def _lengths(chunks: Sequence[float], halo: int = 0) -> list[float]:
    return [length + 2 * halo for length in (*chunks, sum(chunks))]


def _results(kernel: Kernel, fixed: dict[int, Any], named: dict[str, Any], *chunks: Any) -> Any:
    rest = iter(chunks)
    args = (fixed[i] if i in fixed else next(rest) for i in range(len(fixed) + len(chunks)))
    found = kernel(*args, **named)
    parts = leaves([found])
    # A 0-d chunk is a scalar, so such a call may have had no array to say whose the results are.
    return tuple(np.asarray(part) if isinstance(part, Array) else part for part in parts)


def _item(index: int, results: Any) -> Any:
    while isinstance(results, list):  # one for each axis that the result does not have
        (results,) = results
    return results[index]


def _require_elementwise(kernel: Kernel, found: Reach) -> None:
    if found.growth or found.front or found.back:
        raise _refusal(
            f"{kernel.__name__} reads neighbours, or changes the length, along an axis that is cut "
            "into chunks; use gk.dask.stencil, or put that axis in one chunk"
        )


def _result(together: Any, index: int, shape: list[int], cuts: dict[int, int], meta: Any) -> Any:
    """One of the results in each chunk's tuple. `cuts` gives the place of each of its cut axes."""
    places = range(-together.ndim, 0)
    if together.ndim:
        # Along the other places, every chunk has the same result.
        wanted = (slice(None) if place in cuts.values() else 0 for place in places)
        together = together.blocks[tuple(wanted)]
    whole = {
        axis: size if size >= 0 else math.nan for axis, size in enumerate(shape) if axis not in cuts
    }
    labels = tuple(cuts.get(axis, axis) for axis in range(len(shape)))
    work = functools.partial(_item, index)
    return da.blockwise(
        work, labels, together, tuple(places), new_axes=whole, align_arrays=False, meta=meta
    )


def elementwise(kernel: Kernel, /, *args: Any, **named: Any) -> Any:
    """Applies a kernel or fn to each chunk, and gives a Dask array or a tuple or dict of them.

    The arrays among `args`, of which one at least is Dask's, are lined up as for broadcasting.
    Numbers and named arguments go to every chunk as they are. Along an axis that has several
    chunks the kernel must be elementwise; along the others it may do anything.
    """
    examples = [on_cpu(value) for value in args]
    constants = {name: on_cpu(value) for name, value in named.items()}
    types = kernel.result_types(*examples, **constants)
    # Broadcasting lines axes up by their places from the end: -1, -2 and so on.
    places = {
        i: tuple(range(-value.ndim, 0))
        for i, value in enumerate(args)
        if isinstance(value, da.Array) or getattr(value, "ndim", 0) > 0
    }
    chunks, unified = da.unify_chunks(
        *(x for i in places for x in (da.asarray(args[i]), places[i]))
    )
    arrays = dict(zip(places, unified, strict=True))
    like = max(unified, key=lambda array: array.ndim)

    def reach_along(place: int | None, result: int) -> Reach:
        axes = [-1] * len(args)
        for i, array in arrays.items():
            if place in places[i] and _is_cut(array.chunks[place]):
                axes[i] = array.ndim + place
        found = reach(
            kernel, examples, constants, axes, _lengths(chunks.get(place, ())), result=result
        )
        _require_elementwise(kernel, found)
        return found

    fixed = {i: value for i, value in enumerate(args) if i not in places}
    together = da.blockwise(
        functools.partial(_results, kernel, fixed, named),
        tuple(range(-like.ndim, 0)),
        *(x for i in places for x in (arrays[i], places[i])),
        align_arrays=False,
        token=kernel.__name__,
        meta=like._meta,
    )
    results = []
    for i, (dtype, _) in enumerate(types):
        axes = {reach_along(place, i).axis: place for place in chunks if _is_cut(chunks[place])}
        cuts = {axis: place for axis, place in axes.items() if axis >= 0}
        shape = reach_along(None, i).shape
        results.append(_result(together, i, shape, cuts, _meta(like, dtype, len(shape))))
    form = kernel._result_places(*examples, **constants)
    return results[0] if form == (0,) else map_leaves(results.__getitem__, form)


def _axis_argument(kernel: Kernel, axes: tuple[int, ...]) -> dict[str, Any]:
    return {"axis": axes} if "axis" in kernel.parameters else {}


def _reduce(kernel: Kernel, chunk: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    sizes = [
        1 if i in axis else size for i, size in enumerate(chunk.shape) if keepdims or i not in axis
    ]
    return kernel(chunk, **_axis_argument(kernel, axis)).reshape(sizes)


def _require_reduction(kernel: Kernel, dtype: Any, array: Any, axes: tuple[int, ...]) -> None:
    """It may not use lengths or positions along the cut axes, as `mean` and `argmax` do."""
    named = _axis_argument(kernel, axes)
    if not named and len(axes) < array.ndim:
        raise ValueError(f"{kernel.__name__} needs a parameter 'axis' to reduce along some axes")
    example = stand_in(dtype, array.shape)
    for axis, chunks in enumerate(array.chunks):
        if not _is_cut(chunks):
            continue
        # Partial results are combined in groups of any size.
        lengths = [*_lengths(chunks), 1] if axis in axes else _lengths(chunks)
        found = reach(kernel, [example], named, [axis], lengths, may_reduce=axis in axes)
        _require_elementwise(kernel, found)
        if axis in axes and not found.is_reduced:
            raise _refusal(f"{kernel.__name__} does not reduce axis {axis}")


def _require_agreement(
    per_chunk: Kernel, combine: Kernel, array: Any, axes: tuple[int, ...]
) -> None:
    """Refuses a pair that a few numbers show to depend on the chunks, such as a maximum of sums.

    The programs cannot show that: a norm of norms is right, and squares of squares are not.
    """
    cut = next((axis for axis in axes if _is_cut(array.chunks[axis])), None)
    if cut is None:
        return
    line = np.array([2, 0, 3, 1, 5, 4, 7]).astype(array.dtype)
    sample = line.reshape([-1 if axis == cut else 1 for axis in range(array.ndim)])

    def reduced(kernel: Kernel, *parts: Any) -> Any:
        return _reduce(kernel, np.concatenate(parts, cut), axes, keepdims=True)

    try:
        a, b, c = (reduced(per_chunk, part) for part in np.split(sample, [2, 6], cut))
        in_parts = reduced(combine, reduced(combine, a, b), reduced(combine, c))
        at_once = reduced(combine, reduced(per_chunk, sample))
    except Error:
        return  # kernels that do not take these numbers show nothing by them
    # The tolerance covers the rounding of f16.
    if not np.allclose(in_parts, at_once, rtol=0.01, atol=0, equal_nan=True):
        raise _refusal(
            f"{combine.__name__} does not combine the results of {per_chunk.__name__}: "
            f"{line.tolist()} gives {at_once.item()} in one chunk, and {in_parts.item()} in three"
        )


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
        _require_reduction(kernel, meta.dtype, array, axes)
        example = stand_in(meta.dtype, array.chunksize)
        (result,) = kernel.result_types(example, **_axis_argument(kernel, axes))
        meta = _meta(array, result.dtype, array.ndim)
    _require_agreement(per_chunk, combine, array, axes)
    work = (functools.partial(_reduce, kernel) for kernel in (per_chunk, combine))
    return da.reduction(array, *work, axis=axes, dtype=meta.dtype, meta=meta)


def _require_stencil(
    kernel: Kernel, array: Any, depths: list[int], padded: Any, named: dict[str, Any]
) -> None:
    wrong_shape = _refusal(
        f"{kernel.__name__} must keep its array's shape, or lose {depths} on every side", "shape"
    )
    shape = reach(kernel, [padded], named, [-1], [0]).shape
    if tuple(shape) not in (padded.shape, stand_in(bool, array.shape).shape):
        raise wrong_shape
    for axis, (chunks, depth) in enumerate(zip(array.chunks, depths, strict=True)):
        if not depth and not _is_cut(chunks):
            continue
        found = reach(kernel, [padded], named, [axis], _lengths(chunks, depth))
        if found.axis != axis or found.growth != shape[axis] - padded.shape[axis]:
            raise wrong_shape
        needed = max(found.front, found.back) - found.growth // 2
        if needed > depth:
            raise _refusal(
                f"{kernel.__name__} reaches {needed} along axis {axis}, and the depth is {depth}"
            )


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
    `boundary` is as for `map_overlap`, but "none" only along an axis whose depth is 0.
    """
    depths = [operator.index(own) for own in np.broadcast_to(depth, array.ndim)]
    boundaries = da.overlap.coerce_boundary(array.ndim, boundary)
    for axis, own in enumerate(depths):
        if own < 0:
            raise _refusal(f"a depth cannot be {own}", "value")
        if own and boundaries.get(axis) in (None, "none"):
            raise _refusal(
                f'a stencil needs a boundary along axis {axis}: a number, "reflect", "periodic" '
                'or "nearest"',
                "value",
            )
    array = array.rechunk(tuple(map(da.overlap.ensure_minimum_chunksize, depths, array.chunks)))
    padded = stand_in(
        array.dtype, [size + 2 * own for size, own in zip(array.shape, depths, strict=True)]
    )
    constants = {name: on_cpu(value) for name, value in named.items()}
    (result,) = kernel.result_types(padded, **constants)
    _require_stencil(kernel, array, depths, padded, constants)
    work = functools.partial(_inner_part, kernel, depths, named)
    return da.map_overlap(
        work,
        array,
        depth=tuple(depths),
        boundary=boundary,
        trim=False,
        chunks=array.chunks,
        meta=_meta(array, result.dtype, array.ndim),
    )


def _inner_part(kernel: Kernel, depths: list[int], named: dict[str, Any], chunk: Any) -> Any:
    result = kernel(chunk, **named)
    if result.shape != chunk.shape:
        return result
    return result[
        tuple(slice(own, size - own) for own, size in zip(depths, chunk.shape, strict=True))
    ]
