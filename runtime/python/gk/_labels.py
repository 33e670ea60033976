"""The labelled arrays of pandas and xarray: their elements go in, and their labels come back.

An axis of a result gets the labels of the argument's axis whose length it has, by the kernel's own
formula for that length. So a length that is equal only by chance gets none.
"""

import functools
import importlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from . import _native
from ._error import Error
from ._outline import MAX_RANK, OpenCall, Outline, likeness
from ._records import is_nested, map_leaves
from ._symbols import Algebra

MAX_OUTLINES = 256
Dims = tuple[Hashable | None, ...]  # for each axis of an array, the name of its labels


class _Length(int):
    """That of a labelled axis, plus `offset`. Any other arithmetic gives a plain number."""

    dim: Hashable
    offset: int

    def __new__(cls, value: int, dim: Hashable, offset: int = 0) -> "_Length":
        made = super().__new__(cls, value)
        made.dim, made.offset = dim, offset
        return made

    def __add__(self, other: int) -> int:
        if isinstance(other, _Length):
            return int(self) + int(other)
        return _Length(int(self) + other, self.dim, self.offset + other)

    __radd__ = __add__

    def __sub__(self, other: int) -> int:
        return int(self) - int(other) if isinstance(other, _Length) else self + -other


class _Lengths(Algebra):
    """Of two that are equal, it keeps the one that has labels."""

    def minimum(self, a: Any, b: Any) -> Any:
        return min(a, b, key=lambda size: (size, _dim_of(size) is None))

    def maximum(self, a: Any, b: Any) -> Any:
        return max(a, b, key=lambda size: (size, _dim_of(size) is not None))


def _dim_of(size: Any) -> Hashable | None:
    return size.dim if isinstance(size, _Length) and not size.offset else None


def _refuse(name: str, problem: str, kind: str = "argument") -> Error:
    return Error(f"error: cannot take the argument '{name}': {problem}", kind)


def _common_name(arrays: Sequence[Any]) -> Hashable | None:
    first, *others = (getattr(array, "name", None) for array in arrays)
    return first if all(other is first or other == first for other in others) else None


class _Pandas:
    """A Series lines up with the columns or the index of the DataFrames, whichever it has."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        self.pandas, self.numpy = map(importlib.import_module, ("pandas", "numpy"))
        self.labels: dict[Hashable, Any] = {}
        series = [array for array in arrays.values() if array.ndim == 1]
        self.name = _common_name(series) if len(series) == len(arrays) else None
        self.bare: dict[str, tuple[Any, Dims]] = {}
        for name, array in sorted(arrays.items(), key=lambda item: -item[1].ndim):
            dims = ("index", "columns")[: array.ndim]
            if array.ndim == 1 and array.index.equals(self.labels.get("columns")):
                dims = ("columns",)
            for dim, labels in zip(dims, array.axes, strict=True):
                if not self.labels.setdefault(dim, labels).equals(labels):
                    raise _refuse(
                        name,
                        f"the labels of its {dim} differ from another argument's; "
                        "align() them, or pass its to_numpy()",
                        "value",
                    )
            self.bare[name] = self._elements(name, array), dims

    def _elements(self, name: str, array: Any) -> Any:
        if array.ndim == 2:
            if all(self._is_plain(dtype) for dtype in array.dtypes) and array.dtypes.nunique() < 2:
                return array.to_numpy()
            columns = [self._elements(name, column) for _, column in array.items()]
            return self.numpy.stack(columns, axis=1)
        dtype = getattr(array.dtype, "numpy_dtype", array.dtype)  # of a nullable type
        if not self._is_plain(dtype):
            raise _refuse(name, f"gk has no element type for {array.dtype}", "type")
        if dtype is array.dtype:
            return array.to_numpy()
        if dtype.kind == "f":
            return array.to_numpy(dtype, na_value=self.numpy.nan)
        if array.hasnans:
            raise _refuse(
                name,
                f"{dtype} cannot hold its missing values; fillna(), or cast to floats",
                "value",
            )
        return array.to_numpy(dtype)

    def _is_plain(self, dtype: Any) -> bool:
        return isinstance(dtype, self.numpy.dtype) and dtype.kind in "biufc"

    def labelled(self, result: Any, dims: Dims) -> Any:
        axes = [self.labels.get(dim) for dim in dims]
        if result.ndim > 2 or all(labels is None for labels in axes):
            return result
        if result.ndim == 1:
            return self.pandas.Series(result, *axes, name=self.name, copy=False)
        return self.pandas.DataFrame(result, *axes, copy=False)


class _Xarray:
    """As under a ufunc, axes line up by their names, in the order of their first appearance."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        self.xarray = importlib.import_module("xarray")
        self.name = _common_name(list(arrays.values()))
        order = list(dict.fromkeys(dim for array in arrays.values() for dim in array.dims))
        self.bare: dict[str, tuple[Any, Dims]] = {}
        self.coordinates = self.xarray.Dataset()
        earlier: list[Any] = []
        for name, array in arrays.items():
            try:
                self.xarray.align(*earlier, array, join="exact", copy=False)
            except ValueError as problem:
                raise _refuse(
                    name, f"its labels differ from another argument's: {problem}", "value"
                ) from None
            earlier.append(array)
            self.coordinates = self.coordinates.coords.merge(array.coords)
            first = min(map(order.index, array.dims), default=len(order))
            dims = tuple(dim if dim in array.dims else None for dim in order[first:])
            elements = array.variable.transpose(*(dim for dim in dims if dim is not None)).data
            if None in dims:
                elements = elements[tuple(None if dim is None else slice(None) for dim in dims)]
            self.bare[name] = elements, dims
        self.taken = {*order, *self.coordinates.coords}

    def labelled(self, result: Any, dims: Dims) -> Any:
        names: list[Hashable] = []
        for axis, dim in enumerate(dims):
            if dim is None or dim in names:
                dim = f"dim_{axis}"
                while dim in self.taken:
                    dim = f"{dim}_"
            names.append(dim)
        gone = [dim for dim in self.coordinates.dims if dim not in names]
        coordinates = self.coordinates.drop_dims(gone).coords
        return self.xarray.DataArray(result, coordinates, names, self.name)


_Maker = Callable[[dict[str, Any]], _Pandas | _Xarray]
_KINDS: dict[tuple[str, str], _Maker] = {
    ("pandas", "Series"): _Pandas,
    ("pandas", "DataFrame"): _Pandas,
    ("xarray", "DataArray"): _Xarray,
}


@functools.lru_cache(maxsize=256)
def _kind_of(kind: type) -> _Maker | None:
    bases = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((_KINDS[base] for base in bases if base in _KINDS), None)


def has_labels(args: Sequence[Any], named: dict[str, Any]) -> bool:
    return any(_kind_of(value.__class__) for value in (*args, *named.values()))


_outlines: dict[object, Outline] = {}


class Unlabelled:
    """A call's arguments, with bare arrays in place of the labelled ones."""

    def __init__(
        self, parameters: Sequence[str], args: Sequence[Any], named: dict[str, Any]
    ) -> None:
        names = [*parameters, *map(str, range(len(parameters), len(args)))][: len(args)]
        if twice := [name for name in named if name in names]:
            raise Error(f"error: the argument '{twice[0]}' is given twice")
        given = dict(zip(names, args, strict=True)) | named
        arrays = {name: value for name, value in given.items() if _kind_of(value.__class__)}
        kind, *others = {_kind_of(value.__class__) for value in arrays.values()}
        if others or kind is None:
            raise Error("error: a call takes the labels of pandas or of xarray, and not of both")
        self._library = kind(arrays)
        bare = [self._library.bare.get(name, (value, ())) for name, value in given.items()]
        self._values = [value for value, _ in bare]
        self._dims = [dims for _, dims in bare]
        self.args = tuple(self._values[: len(args)])
        self.named = dict(zip(named, self._values[len(args) :], strict=True))

    def labelled(self, kernel: _native.Kernel, results: Any) -> Any:
        dims = iter(self._result_dims(kernel))
        return map_leaves(lambda result: self._library.labelled(result, next(dims)), results)

    def _result_dims(self, kernel: _native.Kernel) -> list[Dims]:
        lengths: dict[Hashable, _Length] = {}
        places: list[int] = []
        key: list[object] = [kernel, *self.named]
        for value, dims in zip(self._values, self._dims, strict=True):
            own = [-1] * MAX_RANK
            for axis, dim in enumerate(dims):
                if dim is not None:
                    lengths.setdefault(dim, _Length(value.shape[axis], dim))
                    own[axis] = list(lengths).index(dim)
            places += own
            sizes = None if dims else getattr(value, "shape", None)
            key.append((likeness(value), tuple(own), sizes, _numbers_in(value)))
        outline = _outlines.get(tuple(key))
        if outline is None:
            if len(_outlines) >= MAX_OUTLINES:
                _outlines.clear()
            example = OpenCall(self.args, self.named)
            outline = _outlines[tuple(key)] = Outline(kernel, example.args, example.named, places)
        shapes = outline.shapes(list(lengths.values()), _Lengths())
        return [tuple(map(_dim_of, shape)) for shape in shapes]


def _numbers_in(value: Any) -> object:
    """All that the sizes of results may depend on, beside those of a lone array."""
    if is_nested([value]):
        return repr(map_leaves(lambda item: getattr(item, "shape", None) or item, value))
    return repr(value) if isinstance(value, int | float) else None


def columns(table: Any, names_read: Callable[[list[str]], Sequence[str]]) -> dict[str, Any]:
    """Those that are read, of a DataFrame, a Dataset or a mapping."""
    if not hasattr(table, "keys") or getattr(table, "ndim", 2) != 2:
        raise Error(
            f"error: a table is a DataFrame, a Dataset or a mapping, not a {type(table).__name__}"
        )
    keys = table.variables if hasattr(type(table), "variables") else table.keys()
    known = [key for key in keys if isinstance(key, str) and key.isidentifier()]
    wanted = [name for name in names_read(list(dict.fromkeys(known))) if name in known]
    for name in wanted:
        if known.count(name) > 1:
            raise Error(f"error: the table has {known.count(name)} columns named '{name}'", "name")
    return {name: table[name] for name in wanted}
