"""Whether a kernel's results for chunks are the chunks of its result, from its checked program."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ._error import Error
from ._kernel import Kernel
from ._libraries import CuPy, library_of, own_queue


class Unsplittable(Error, ValueError):
    """The result would depend on the chunks."""


@contextlib.contextmanager
def as_refusal() -> Iterator[None]:
    """Makes gk's word that a kernel cannot be split an `Unsplittable`."""
    try:
        yield
    except Error as error:
        if error.kind != "context":
            raise
        refusal = Unsplittable(*error.args)
        vars(refusal).update(vars(error))
        raise refusal from None


class Reach(NamedTuple):
    """As gk.h's `gk_reach`."""

    axis: int
    is_reduced: bool
    growth: int
    front: int
    back: int
    shape: list[int]


def stand_in(dtype: Any, shape: Sequence[float]) -> Any:
    """An array that takes no memory. Dask gives an unknown size as NaN."""
    return np.broadcast_to(
        np.zeros((), dtype), [int(size) if size == size else 1 for size in shape]
    )


def on_cpu(value: Any) -> Any:
    """The value, or a stand-in if it is Dask's or CuPy's array."""
    is_elsewhere = isinstance(value, da.Array) or isinstance(library_of(value.__class__), CuPy)
    return stand_in(value.dtype, value.shape) if is_elsewhere else value


def reach(
    kernel: Kernel,
    args: Sequence[Any],
    named: dict[str, Any],
    axes: Sequence[int],
    lengths: Sequence[float],
    *,
    result: int = 0,
    may_reduce: bool = False,
) -> Reach:
    """`axes` has each argument's axis that is cut, or -1. `lengths` has those that the kernel
    meets along it, from the shortest chunk's to the whole axis's, and NaN for one that is unknown.
    """
    is_known = all(length == length for length in lengths)
    least, most = (int(min(lengths)), int(max(lengths))) if is_known else (0, None)
    with as_refusal():
        return Reach(
            *own_queue("cpu").native.reach(
                kernel._on("cpu"), tuple(args), named, axes, least, most, may_reduce, result
            )
        )
