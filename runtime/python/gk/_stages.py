"""A call on chunked arrays as the stages of gk.h's `gk_kernel_stages`, and the tasks of those."""

import dataclasses
import functools
import json
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._array import Array
from ._contexts import context
from ._kernel import _Callable
from ._libraries import library_of, own_queue, synchronize
from ._native import DType
from ._outline import MAX_RANK
from ._records import leaves, map_leaves
from ._types import is_array, type_of

MAX_PLANS = 64


@dataclasses.dataclass(frozen=True)
class _Hole:
    """Stands for an array among a call's arguments."""

    dtype: str
    shape: tuple[int, ...]
    chunk: tuple[int, ...]  # the longest along each axis, or 0 where it is in one piece


def _hole(value: Any) -> Any:
    if not is_array(value):
        return value
    dtype, shape = type_of(value)
    chunks = getattr(value, "chunks", ())
    return _Hole(dtype.name, shape, tuple(max(own) if len(own) > 1 else 0 for own in chunks))


def plan_of(kernel: Any, args: tuple[Any, ...], named: dict[str, Any]) -> bytes:
    """A call without its arrays, from which each worker works out the same stages."""
    return pickle.dumps((kernel, map_leaves(_hole, (args, named))))


_unpickled = functools.lru_cache(maxsize=MAX_PLANS)(pickle.loads)


def _call_with(plan: bytes, fill: Callable[[_Hole], Any]) -> tuple[Any, Any, Any]:
    kernel, call = _unpickled(plan)
    args, named = map_leaves(lambda each: fill(each) if isinstance(each, _Hole) else each, call)
    return kernel, args, named


class Stage(NamedTuple):
    description: dict[str, Any]
    work: _native.Kernel | None
    combine: _native.Kernel | None


@functools.lru_cache(maxsize=MAX_PLANS)
def stages_on(device: str, plan: bytes) -> list[Stage]:
    chunks: list[int] = []

    def stand_in(hole: _Hole) -> Array:
        chunks.extend((*hole.chunk, *[0] * MAX_RANK)[:MAX_RANK])
        return Array(context(device).stand_in(DType[hole.dtype], hole.shape))

    kernel, args, named = _call_with(plan, stand_in)
    found = own_queue(device).native.stages(kernel._on(device), args, named, chunks)
    return [Stage(json.loads(text), work, combine) for text, work, combine in found]


class _StageKernel(_Callable):
    parameters = ()

    def __init__(self, plan: bytes, index: int, role: str) -> None:
        self._on = lambda device: getattr(stages_on(device, plan)[index], role)


def _arrays(values: Sequence[Any]) -> list[Any]:
    """A 0-d chunk may be a scalar, and the result of a call without arrays is gk's own."""
    return [np.asarray(each) if isinstance(each, np.generic | Array) else each for each in values]


def run(plan: bytes, index: int, numbers: Sequence[int], *windows: Any) -> list[Any]:
    """The parts of a stage's value for one window of each input."""
    stage = stages_on("cpu", plan)[index]
    arrays = _arrays(windows)
    if stage.work is not None:
        parts = _StageKernel(plan, index, "work")(*arrays, *numbers)
    else:
        # The stage's inputs are in the order of the parameters.
        order = [each["array"] for each in stage.description["inputs"]]
        given = iter([arrays[order.index(index)] for index in range(len(order))])
        kernel, args, named = _call_with(plan, lambda _: next(given))
        parts = [list(leaves([kernel(*args, **named)]))[stage.description["result"]]]
    parts = _arrays(parts)
    library = library_of(parts[0].__class__)
    if library is not None and library.queue(parts[0]).device != "cpu":
        synchronize()  # so that a bad index or a failed assertion fails this task
    return parts


def combine(plan: bytes, index: int, partials: Sequence[Sequence[Any]]) -> list[Any]:
    stacked = [np.stack(parts) for parts in zip(*partials, strict=True)]
    return _arrays(_StageKernel(plan, index, "combine")(*stacked))
