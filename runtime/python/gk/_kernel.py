"""Modules and kernels. They belong to no device: each call goes where its arrays are."""

import builtins
import functools
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import _native
from ._array import Array
from ._contexts import context
from ._error import Error
from ._libraries import Library, Queue, library_of, library_without_arrays, own_queue
from ._native import DType
from ._untraced import untraced

Texts = tuple[str, ...]
Resolver = Callable[[str], str | None]


class ResultType(NamedTuple):
    dtype: DType
    shape: tuple[int, ...] | None  # unless it depends on a branch or on elements


def _home(values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Library, Queue]:
    """Of the first array."""
    if named:
        values = (*values, *named.values())
    for value in values:
        if library := library_of(value.__class__):
            return library, library.queue(value)
    return library_without_arrays(values), own_queue(context(None).device)


class _Callable:
    _on: Callable[[str], _native.Kernel]  # by the device's name
    _shortcut: _native.Shortcut | None = None  # to where the last call from PyTorch ran

    @untraced
    def __call__(self, /, *args: Any, out: Any = None, **named: Any) -> Any:
        """Gives an array or a tuple of them. With `out`, it writes those and gives them back."""
        if out is not None:
            outputs = tuple(out) if isinstance(out, tuple | list) else (out,)
            queue = _home(outputs + args, named)[1]
            queue.native.launch(self._on(queue.device), args, named, outputs)
            return out
        if self._shortcut is not None and not named:
            result = self._shortcut.call(args)
            if result is not None:
                return result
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
        if isinstance(result, tuple):
            return tuple(library.adopt(Array(part)) for part in result)
        return library.adopt(Array(result))


class Formula(_Callable):
    """Statements that end in an expression, as a kernel. `gk.formula` makes one."""

    def __init__(self, source: str, parameters: Texts, resolver: Resolver | None = None) -> None:
        self.parameters = parameters
        self._on = lambda device: context(device).formula(source, parameters, resolver)
        if resolver is not None:
            self._on = functools.cache(self._on)  # a context keeps only those that import nothing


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
        self._origin = (sources, names, name)
        self._on = functools.cache(functools.partial(_kernel_on, *self._origin))
        native = self._on("cpu")
        self.__name__ = name
        self.__doc__ = f"{native.signature}\n\n{native.help}".strip()
        self.parameters: Texts = tuple(native.parameters)

    @untraced
    def plan(self, /, *args: Any, **named: Any) -> str:
        """The launches of that call, and why each is there."""
        queue = _home(args, named)[1]
        return queue.native.emit(self._on(queue.device), args, named, False)

    @untraced
    def cuda(self, /, *args: Any, **named: Any) -> str:
        """The CUDA C++ of that call; for arrays on the CPU, as it would be on an sm_90 GPU."""
        queue = _home(args, named)[1]
        return queue.native.emit(self._on(queue.device), args, named, True)

    @untraced
    def result_types(self, /, *args: Any, **named: Any) -> list[ResultType]:
        """What that call would give. Nothing is compiled or run."""
        queue = _home(args, named)[1]
        types = queue.native.result_types(self._on(queue.device), args, named)
        return [ResultType(DType[dtype], shape) for dtype, shape in types]

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, self._origin

    def __dask_tokenize__(self) -> object:
        return self._origin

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
def eval(source: str, /, *, out: Any = None, **variables: Any) -> Any:
    """Runs statements that end in an expression, as one fused kernel of the variables.

    It reaches no file, so an `import` is an error.
    """
    return Formula(source, tuple(variables))(out=out, **variables)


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
