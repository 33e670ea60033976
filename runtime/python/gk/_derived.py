"""Kernels that are written around another one, as gk source.

A derived kernel takes all its arguments by position, and gives a flat tuple. Its own work stands in
a file that imports nothing, where no name of the user's can hide the library's.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ._native import DType


class Origin(NamedTuple):
    """All that makes a kernel. The first source is its module's, and the rest are imports."""

    sources: tuple[str, ...]
    names: tuple[str, ...]
    name: str


class Usage(NamedTuple):
    """How a kernel is called, and what it then gives."""

    origin: Origin
    keywords: tuple[str, ...]  # for each argument, or "" for one by position
    places: tuple[str, ...]  # of the arrays in its result


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _tuple(items: Sequence[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


def _derive(
    usage: Usage, purpose: str, extra: Sequence[str], body: Sequence[str], first: Sequence[str] = ()
) -> Origin:
    """The body sees the arguments a0, a1, ..., the results r[0], r[1], ..., and `extra`. The lines
    `first` come before the call.
    """
    sources, names, callee = usage.origin
    name = f"{callee}_{purpose}"
    own = [f"a{index}" for index in range(len(usage.keywords))]
    passed = [f"{word}={a}" if word else a for word, a in zip(usage.keywords, own, strict=True)]
    parameters = ", ".join([*own, *extra])
    module = os.path.normpath(names[0])
    front = f"""import {_quoted(module)}
import "<{name}_body>"
kernel {name}_flat({", ".join(own)}) {{
    r = {callee}({", ".join(passed)})
    return {_tuple([f"r{place}" for place in usage.places])}
}}
kernel {name}({parameters}) {{ return {name}_body({name}_flat, {parameters}) }}
"""
    lines = [f"kernel {name}_body(f, {parameters}) {{", *first, f"r = f({', '.join(own)})", *body]
    return Origin(
        (front, "\n    ".join(lines) + "\n}\n", *sources),
        (f"<{name}>", f"<{name}_body>", module, *names[1:]),
        name,
    )


def vjp(
    usage: Usage, by: Sequence[int], weighted: Sequence[int], complex_by: Sequence[int]
) -> Origin:
    """After the arguments it takes a cotangent for each of the results `weighted`, and it gives
    the gradient by each of the arguments `by`, among which `complex_by` are complex. Each part of a
    complex cotangent or gradient is the derivative by that part, as in PyTorch.
    """
    cotangents = [
        f"broadcast_to(cast(cotangent{i}, dtype(r[{i}])), shape(r[{i}]))" for i in weighted
    ]
    terms = [
        f"f64(sum(real(r[{i}] * conj({cotangent})) if dtype(real(r[{i}])) != dtype(r[{i}]) "
        f"else r[{i}] * {cotangent}))"
        for i, cotangent in zip(weighted, cotangents, strict=True)
    ]
    parts = [
        f"p{i} = (real(a{i}), imag(a{i})); a{i} = complex(p{i}[0], p{i}[1])" for i in complex_by
    ]
    names = ", ".join(f"p{i}" if i in complex_by else f"a{i}" for i in by)
    gradients = [f"complex(g{i}[0], g{i}[1])" if i in complex_by else f"g{i}" for i in by]
    body = [
        f"total = {' + '.join(terms)}",
        f"{', '.join(f'g{i}' for i in by)} = grad(total, {names})",
        f"return {_tuple(gradients)}",
    ]
    return _derive(usage, "vjp", [f"cotangent{i}" for i in weighted], body, parts)


def narrowed(usage: Usage, types: Sequence[DType | None], complaint: str) -> Origin:
    """Casts each result that has a type here. An integer that does not fit is an error."""
    results = [f"{to.name}(r[{i}])" if to else f"r[{i}]" for i, to in enumerate(types)]
    checks = [
        f"assert(all({results[i]} == r[{i}]), {_quoted(complaint)})"
        for i, to in enumerate(types)
        if to in (DType.i32, DType.u32)
    ]
    return _derive(usage, "narrowed", [], [*checks, f"return {_tuple(results)}"])
