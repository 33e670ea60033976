"""The Dask graph of a call's stages."""

import bisect
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from . import _stages
from ._array import LONG_NAMES

FAN_IN = 8  # partial results that one task combines: as few as Dask's own reductions hold at once
Span = tuple[int, int]
Tasks = dict[tuple[Any, ...], Any]


class Window(NamedTuple):
    """Along one cut, what a task reads and which of its results it keeps."""

    spans: tuple[Span, ...]  # of the cut. There are two if it needs the other end too
    skipped: int  # results before those that it keeps
    kept: Span  # their place in the whole


def _windows(cut: dict[str, Any], chunks: Sequence[int], surplus: int) -> list[Window]:
    """No input is longer than the cut by more than `surplus`."""
    length, least = cut["length"], cut["least"]
    if not cut["is_used"]:
        return [Window(((0, min(length, max(least, chunks[0]))),), 0, (0, 0))]
    total = length + cut["growth"]
    inner = {end for end in itertools.accumulate(chunks) if 0 < end < min(length, total)}
    windows = []
    for first, last in itertools.pairwise([0, *sorted(inner), total]):
        start, stop = first - cut["front"], last + cut["back"] - cut["growth"]
        needs_tail, needs_head = cut["wraps"] and start < 0, cut["wraps"] and stop > length
        start = max(0, min(start, length - least))
        stop = min(length, max(stop, start + least))
        spans: tuple[Span, ...] = ((start, stop),)
        skipped = first - start
        if (needs_tail and stop + surplus >= length - least) or (needs_head and start <= least):
            spans, skipped = ((0, length),), first
        elif needs_tail:
            spans = ((start, stop + surplus), (length - least, length))
        elif needs_head:
            spans, skipped = ((0, least), *spans), skipped + least
        windows.append(Window(spans, skipped, (first, last)))
    return windows


def _part(index: tuple[slice, ...], chunk: Any) -> Any:
    """A copy, which does not keep the whole chunk in memory."""
    return chunk[index].copy()


def _joined(axis: int, parts: Sequence[Any]) -> Any:
    return np.concatenate(parts, axis)


def _regrouped(array: Any, axis: int, groups: Sequence[Sequence[Span]]) -> Any:
    """The array whose chunks along the axis are those spans of this one, joined."""
    bounds = [0, *itertools.accumulate(array.chunks[axis])]
    if list(groups) == [[span] for span in itertools.pairwise(bounds)]:
        return array
    name = f"window-{tokenize(array, axis, groups)}"
    tasks: Tasks = {}
    counts = [len(groups) if own == axis else count for own, count in enumerate(array.numblocks)]
    for index in itertools.product(*map(range, counts)):
        keys: list[Any] = []
        for start, stop in groups[index[axis]]:
            first = min(bisect.bisect_right(bounds, start), len(bounds) - 1) - 1
            for block in range(first, max(bisect.bisect_left(bounds, stop), first + 1)):
                low, high = bounds[block : block + 2]
                key = (array.name, *index[:axis], block, *index[axis + 1 :])
                if start > low or stop < high:
                    part = (*[slice(None)] * axis, slice(max(start - low, 0), stop - low))
                    key, whole = (f"part-{name}", *index, len(keys)), key
                    tasks[key] = (functools.partial(_part, part), whole)
                keys.append(key)
        tasks[(name, *index)] = keys[0] if len(keys) == 1 else (_joined, axis, keys)
    lengths = tuple(sum(stop - start for start, stop in group) for group in groups)
    chunks = (*array.chunks[:axis], lengths, *array.chunks[axis + 1 :])
    graph = HighLevelGraph.from_collections(name, tasks, [array])
    return da.Array(graph, name, chunks, meta=array._meta)


def _kept(part: int, index: tuple[slice, ...], parts: Sequence[Any]) -> Any:
    return parts[part][index] if index else parts[part]


def _tree(tasks: Tasks, root: tuple[Any, ...], keys: list[Any], combine: Any) -> Any:
    """Adds tasks that combine the keys in order, and gives the last one's key."""
    level = 0
    while len(keys) > 1:
        groups = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = [(*root, level, number) for number in range(len(groups))]
        tasks.update((key, (combine, group)) for key, group in zip(keys, groups, strict=True))
        level += 1
    return keys[0]


class StageGraph:
    """`results` has a Dask array for each of the call's."""

    def __init__(self, label: str, plan: bytes, arrays: Sequence[Any]) -> None:
        self._label, self._plan = label, plan
        self._like = next(array._meta for array in arrays if isinstance(array, da.Array))
        self._arrays = [
            array if isinstance(array, da.Array) else da.from_array(array, -1) for array in arrays
        ]
        self._token = tokenize(plan, self._arrays)
        self._values: list[list[Any]] = []  # the parts of each stage's
        self.results = []
        for index, stage in enumerate(_stages.stages_on("cpu", plan)):
            self._values.append(self._stage(index, stage.description, stage.combine is not None))
            if stage.description["result"] is not None:
                self.results.append(self._values[-1][0])

    def _input(self, form: dict[str, Any], cuts: dict[int, Any]) -> Any:
        if "array" in form:
            array = self._arrays[form["array"]]
        elif "stage" in form:
            array = self._values[form["stage"]][form["part"]]
        else:
            longest = max(self._chunks(cuts[form["cuts"][0]]))
            array = da.arange(form["positions"], chunks=longest, dtype="i8", like=self._like)
        if form["pick"]:
            axis, start, step, count = form["pick"]
            places = range(start, start + step * count, step)
            stop = places.stop if places.stop >= 0 else None
            array = array[(*[slice(None)] * axis, slice(start, stop, step) if count else slice(0))]
        return array

    def _chunks(self, cut: dict[str, Any]) -> Any:
        array, axis = cut["like"]
        return self._arrays[array].chunks[axis]

    def _windowed(self, stage: dict[str, Any]) -> tuple[dict[int, list[Window]], list[Any]]:
        """The windows of each cut, and the inputs with a chunk for each."""
        cuts = {cut["id"]: cut for cut in stage["cuts"]}
        inputs = [self._input(form, cuts) for form in stage["inputs"]]
        axes = [
            (index, axis, cut)
            for index, form in enumerate(stage["inputs"])
            for axis, cut in enumerate(form["cuts"])
        ]
        windows = {}
        for cut, form in cuts.items():
            longest = max(inputs[index].shape[axis] for index, axis, own in axes if own == cut)
            windows[cut] = _windows(form, self._chunks(form), longest - form["length"])
        for index, axis, cut in axes:
            length = inputs[index].shape[axis]
            groups = [[(0, length)]]
            if cut is not None:
                surplus = length - cuts[cut]["length"]
                groups = [
                    [*spans[:-1], (spans[-1][0], spans[-1][1] + surplus)]
                    for spans, _, _ in windows[cut]
                ]
            inputs[index] = _regrouped(inputs[index], axis, groups)
        return windows, inputs

    def _stage(self, index: int, stage: dict[str, Any], reduces: bool) -> list[Any]:
        cuts = {cut["id"]: cut for cut in stage["cuts"]}
        windows, inputs = self._windowed(stage)
        along = {form["axis"]: cut for cut, form in cuts.items()}
        kept_cuts = [along.get(axis) for axis in range(len(stage["shape"]))]
        name = f"{self._label}-{tokenize(self._token, index)}"

        tasks: Tasks = {}
        runs: dict[tuple[int, ...], list[Any]] = {}  # for each block of the value
        for places in itertools.product(*(range(len(own)) for own in windows.values())):
            place = dict(zip(cuts, places, strict=True))
            chosen = [windows[cut][place[cut]] for cut in cuts] if reduces else []
            numbers = [n for _, skipped, (a, b) in chosen for n in (skipped, b - a, a)]
            tasks[(name, *places, 0)] = (
                functools.partial(_stages.run, self._plan, index, numbers),
                *(
                    (array.name, *(place.get(cut, 0) for cut in form["cuts"]))
                    for array, form in zip(inputs, stage["inputs"], strict=True)
                ),
            )
            block = tuple(0 if cut is None else place[cut] for cut in kept_cuts)
            runs.setdefault(block, []).append((name, *places, 0))
        combine = functools.partial(_stages.combine, self._plan, index)
        ends = {
            block: _tree(tasks, (f"combine-{name}", *block), keys, combine)
            for block, keys in runs.items()
        }
        graph = HighLevelGraph.from_collections(name, tasks, inputs)
        axes = [
            [Window((), 0, (0, size))] if cut is None else windows[cut]
            for cut, size in zip(kept_cuts, stage["shape"], strict=True)
        ]
        return [
            self._array(graph, name, part, LONG_NAMES[dtype], ends, axes, crops=not reduces)
            for part, dtype in enumerate(stage["types"])
        ]

    def _array(
        self,
        graph: Any,
        layer: str,
        part: int,
        dtype: str,
        ends: dict[tuple[int, ...], Any],
        axes: list[list[Window]],
        *,
        crops: bool,
    ) -> Any:
        """One part of a stage's value, from the layer's task that `ends` each block."""
        name = f"{self._label}-{tokenize(layer, part)}"
        tasks: Tasks = {}
        for block, key in ends.items():
            chosen = [own[place] for own, place in zip(axes, block, strict=True)] if crops else []
            index = tuple(slice(skipped, skipped + b - a) for _, skipped, (a, b) in chosen)
            tasks[(name, *block)] = (functools.partial(_kept, part, index), key)
        whole = HighLevelGraph({**graph.layers, name: tasks}, {**graph.dependencies, name: {layer}})
        chunks = tuple(tuple(b - a for _, _, (a, b) in own) for own in axes)
        meta = da.utils.meta_from_array(self._like, len(axes), dtype)
        return da.Array(whole, name, chunks, meta=meta)
