"""The cell magic `%%gk`, for IPython and Jupyter."""

import builtins
import shlex
from typing import Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError
from IPython.display import Image, display

from . import _native
from ._array import NOT_IN_NUMPY, Array
from ._contexts import context
from ._error import Error
from ._kernel import Kernel, Module, compile
from ._libraries import library_of, own_queue
from ._records import map_leaves


class Shown:
    """A cell's last value, as gk prints it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def _names(words: list[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name]


def _in_python(value: Any) -> Any:
    if not isinstance(value, _native.Array):
        return value
    array = Array(value)
    return array if array.dtype in NOT_IN_NUMPY else array.__array__()[()]


class Notebook:
    """The top level that a shell's cells share."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._session: _native.Session | None = None
        self._bound: dict[str, Kernel] = {}

    @magic_arguments.magic_arguments("gk")  # type: ignore[untyped-decorator]
    @magic_arguments.argument(  # type: ignore[untyped-decorator]
        "-i", "--input", action="append", default=[], help="Python's variables to take, as in x,y"
    )
    @magic_arguments.argument(  # type: ignore[untyped-decorator]
        "-o", "--output", action="append", default=[], help="the variables to give to Python"
    )
    @magic_arguments.argument(  # type: ignore[untyped-decorator]
        "params", nargs="*", help="values for the cell's params, as in n=20"
    )
    def cell(self, line: str, cell: str) -> Shown | None:
        """Runs the cell in gk, and shows its last value.

        Cells share their definitions and variables. Kernels and fns become Python's too.
        """
        try:
            options = self.cell.parser.parse_intermixed_args(shlex.split(line))
        except ValueError as problem:
            raise UsageError(str(problem)) from None
        try:
            return self._run(cell, options)
        except Error as error:
            # IPython shows this in place of a traceback, and still stops at the cell.
            vars(error)["_render_traceback_"] = str(error).splitlines
            raise

    def _run(self, cell: str, options: Any) -> Shown | None:
        device = context(None).device
        if self._session is None:
            self._session = _native.Session(context(None))
        variables = self._shell.user_ns
        for name in _names(options.input):
            if name not in variables:
                raise UsageError(f"Python has no variable '{name}'")
            moved = map_leaves(lambda value: _on(device, value), variables[name])
            self._session.set(own_queue(device).native, {name: moved})
        # The magic's own line counts, so that an error's line is the editor's.
        text, defined = self._session.run(
            "\n" + cell,
            "<cell>",
            options.params,
            builtins.print,
            lambda png: display(Image(png)),
        )
        self._bind(compile(self._session.definitions(), "<notebook>"), defined)
        for name in _names(options.output):
            variables[name] = map_leaves(_in_python, self._session.get(name))
        return None if text is None else Shown(text)

    def _bind(self, module: Module, just_defined: list[str]) -> None:
        """A kernel follows its helpers as they change, unless Python has reused its name."""
        variables = self._shell.user_ns
        for name in dir(module):
            if name in just_defined or variables.get(name) is self._bound.get(name, module):
                variables[name] = self._bound[name] = module[name]


def _on(device: str, value: Any) -> Any:
    """An array of another device goes through the host."""
    library = library_of(value.__class__)
    source = device if library is None else library.queue(value).device
    if source == device:
        return value
    copy = own_queue(source).native.call(context(source).formula("x", ("x",), None), (value,), {})
    return Array(context(device).from_bytes(copy.dtype, copy.shape, bytes(copy.read(copy.dtype))))
