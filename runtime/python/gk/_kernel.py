"""Modules and kernels. They belong to no device: each call goes where its arrays are."""

import builtins
import functools
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any

from . import _native
from ._array import Array
from ._contexts import context
from ._derived import Origin
from ._error import Error
from ._labels import Unlabelled, columns, has_labels
from ._libraries import Library, Queue, library_of, library_without_arrays, own_queue
from ._outline import OpenCall, result_types
from ._records import in_order, is_nested, leaves, map_leaves
from ._signature import signature
from ._types import ArrayType
from ._untraced import untraced
from ._vjp import Vjp

Texts = tuple[str, ...]
Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Resolver = Callable[[str], str | None]


def _home(values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Library, Queue]:
    """Of the first array."""
    if named:
        values = (*values, *named.values())
    for value in values:
        if library := library_of(value.__class__):
            return library, library.queue(value)
    if is_nested(values):
        return _home(tuple(leaves(values)), {})
    return library_without_arrays(values), own_queue(context(None).device)


class _Callable:
    parameters: Texts
    _on: Callable[[str], _native.Kernel]  # by the device's name
    _shortcut: _native.Shortcut | None = None  # to where the last call from PyTorch ran

    @untraced
    def __call__(self, /, *args: Any, out: Any = None, **named: Any) -> Any:
        """Gives an array, or a tuple or dict of them. With `out`, it writes those instead."""
        if self._shortcut is not None and out is None and not named:
            result = self._shortcut.call(args)
            if result is not None:
                return result
        try:
            if out is None:
                return self._call(args, named)
            outputs = tuple(out) if isinstance(out, tuple | list) else (out,)
            queue = _home(outputs + args, named)[1]
            kernel = self._on(queue.device)
            if is_nested(outputs):
                form = queue.native.result_places(kernel, args, named)
                outputs = tuple(in_order(out, form, "`out`"))
            queue.native.launch(kernel, args, named, outputs)
            return out
        except Error:
            # Labels are refused before anything runs, so other calls need not look for them.
            if not has_labels(args, named):
                raise
        bare = Unlabelled(self.parameters, args, named)
        if out is not None:
            return self(*bare.args, out=out, **bare.named)
        return bare.labelled(self._on("cpu"), self._call(bare.args, bare.named))

    def _bare(self, args: tuple[Any, ...], named: dict[str, Any]) -> Arguments:
        if not has_labels(args, named):
            return args, named
        bare = Unlabelled(self.parameters, args, named)
        return bare.args, bare.named

    def _call(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        library, queue = _home(args, named)
        kernel = self._on(queue.device)
        if queue.library is not None:
            result = queue.native.call(kernel, args, named)
            if result is not None:
                if queue.is_current is not None:
                    self._shortcut = _native.Shortcut(queue.native, kernel, queue.is_current)
                return result
            queue = own_queue(queue.device)
        result = queue.native.call(kernel, args, named)
        if isinstance(result, tuple | dict):
            return map_leaves(lambda part: library.adopt(Array(part)), result)
        return library.adopt(Array(result))


class Formula(_Callable):
    """Statements that end in an expression, as a kernel. `gk.formula` makes one."""

    def __init__(self, source: str, parameters: Texts, resolver: Resolver | None = None) -> None:
        self.parameters, self._origin = parameters, (source, parameters, resolver)
        self._on = lambda device: context(device).formula(source, parameters, resolver)
        if resolver is not None:
            self._on = functools.cache(self._on)  # a context keeps only those that import nothing

    @property
    def __signature__(self) -> inspect.Signature:
        return signature((name, "", "", False) for name in self.parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, self._origin


@functools.lru_cache(maxsize=256)
def _module_on(device: str, sources: Texts, names: Texts) -> _native.Module:
    return context(device).compile_sources(sources, names)


@functools.lru_cache(maxsize=1024)
def _kernel_on(sources: Texts, names: Texts, name: str, device: str) -> _native.Kernel:
    """Shared, so that a kernel that is unpickled for every task is checked and planned once."""
    return _module_on(device, sources, names).kernel(name)


class Kernel(_Callable):
    """A kernel or fn. It pickles as its source, with that of its imports."""

    def __init__(self, sources: Texts, names: Texts, name: str) -> None:
        self._origin = Origin(sources, names, name)
        self._on = functools.cache(functools.partial(_kernel_on, *self._origin))
        native = self._on("cpu")
        self.__name__ = name
        self.__doc__ = f"{native.signature}\n\n{native.help}".strip()
        self.parameters = tuple(native.parameters)

    @untraced
    def plan(self, /, *args: Any, **named: Any) -> str:
        """The launches of that call, and why each is there."""
        args, named = self._bare(args, named)
        queue = _home(args, named)[1]
        return queue.native.emit(self._on(queue.device), args, named, False)

    @untraced
    def cuda(self, /, *args: Any, **named: Any) -> str:
        """The CUDA C++ of that call; for arrays on the CPU, as it would be on an sm_90 GPU."""
        args, named = self._bare(args, named)
        queue = _home(args, named)[1]
        return queue.native.emit(self._on(queue.device), args, named, True)

    @untraced
    def result_types(self, /, *args: Any, **named: Any) -> list[ArrayType]:
        """What that call would give. Nothing is compiled or run.

        For an array, anything with its `shape` and `dtype` will do, such as an `ArrayType`.
        """
        return result_types(self._on("cpu"), *self._bare(args, named))

    def vjp(self, *by: str) -> Vjp:
        """The backward pass: `kernel.vjp()(*args, cotangent)` gives the gradients.

        They are by the named parameters, or else by every argument that is an array of floats, or
        a dict or tuple of those. For several results the cotangent has their form, with None where
        a result has none.
        """
        return Vjp(self, by)

    @functools.cached_property
    def _forms(self) -> list[tuple[str, str, str, bool]]:
        native = self._on("cpu")
        return [(name, *native.parameter_form(i)) for i, name in enumerate(self.parameters)]

    @functools.cached_property
    def _is_elementwise(self) -> bool:
        """Whether it is a fn that takes no array whole."""
        is_fn = self._on("cpu").signature.startswith("fn")
        return is_fn and not any("[" in annotation for _, annotation, _, _ in self._forms)

    @property
    def __signature__(self) -> inspect.Signature:
        return signature(self._forms)

    def _result_places(self, /, *args: Any, **named: Any) -> Any:
        """What that call would give, with its position in `result_types` for each array."""
        call = OpenCall(args, named)
        return own_queue("cpu").native.result_places(self._on("cpu"), call.args, call.named)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, tuple(self._origin)

    def __dask_tokenize__(self) -> object:
        return tuple(self._origin)

    def __repr__(self) -> str:
        return f"<gk {self._on('cpu').signature}>"


class Module:
    """A parsed script. Its kernels and fns, and the standard library's, are its attributes."""

    def __init__(self, sources: Texts, names: Texts) -> None:
        self._origin = (sources, names)

    @untraced
    def __getitem__(self, name: str) -> Kernel:
        return Kernel(*self._origin, name)

    @untraced
    def __getattr__(self, name: str) -> Kernel:
        try:
            kernel = self.__dict__[name] = self[name]
        except Error as error:
            raise AttributeError(str(error)) from None
        return kernel

    def __dir__(self) -> list[str]:
        return _module_on("cpu", *self._origin).definitions

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, self._origin


def _module(native: _native.Module) -> Module:
    return Module(tuple(native.sources), tuple(native.names))


@untraced
def compile(source: str, name: str = "<source>", *, resolver: Resolver | None = None) -> Module:
    """Parses gk source. Errors call it `name`, and its imports are files, relative to that.

    With a `resolver` it reads no file: that gives the text for an import's name, or None.
    """
    if resolver is not None:
        return _module(context("cpu").compile_with_resolver(source, name, resolver))
    return _module(context("cpu").compile(source, name))


@untraced
def compile_file(path: str | os.PathLike[str]) -> Module:
    """Parses a `.gk` file."""
    return _module(context("cpu").compile_file(os.fspath(path)))


@untraced
def eval(source: str, table: Any = None, /, *, out: Any = None, **variables: Any) -> Any:
    """Runs statements that end in an expression, as one fused kernel of the variables.

    Other names are the columns of `table`: a DataFrame, a Dataset or a mapping. It reaches no file,
    so an `import` is an error.
    """
    if table is not None:

        def names_read(known: list[str]) -> list[str]:
            others = [name for name in known if name not in variables]
            read = context("cpu").formula(source, [*others, *variables], None).names_read()
            return [name for name in read if name not in variables]

        variables = columns(table, names_read) | variables
    return Formula(source, tuple(variables))(*variables.values(), out=out)


@untraced
def formula(
    source: str, /, variables: Iterable[str] = (), *, resolver: Resolver | None = None
) -> Formula:
    """Parses a formula, whose `parameters` are then the names that it reads.

    Those are the `variables` that it uses, and any name that nothing defines. It imports only what
    `resolver` gives: the text for an import's name, or None.
    """
    if resolver is not None:
        resolver = functools.cache(resolver)  # every device gets the same text
    names = context("cpu").formula(source, list(variables), resolver).names_read()
    return Formula(source, tuple(names), resolver)


@untraced
def run(module: Module, /, *, allow_files: bool = True, **params: float | str) -> None:
    """Runs a module's top level on the default device, with these values for its `param`s.

    Without `allow_files`, `load`, `save` and a picture that goes to a file are errors.
    """
    words = [
        f"{name}={value if isinstance(value, str) else str(value).lower()}"
        for name, value in params.items()
    ]
    _module_on(context(None).device, *module._origin).run(builtins.print, words, allow_files)
