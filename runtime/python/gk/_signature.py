"""A kernel's parameters, as `inspect` shows them."""

import ast
import inspect
import keyword
from collections.abc import Iterable
from inspect import Parameter
from typing import Any


class _Text(str):
    """gk source that Python has no value for. It is shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _default(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return _Text(text)


def signature(forms: Iterable[tuple[str, str, str, bool]]) -> inspect.Signature:
    """Of each parameter's name, annotation and default, and whether it goes only by name."""
    parameters: list[Parameter] = []
    rest = []
    for name, annotation, default, is_name_only in forms:
        kind: Any = Parameter.KEYWORD_ONLY if is_name_only else Parameter.POSITIONAL_OR_KEYWORD
        # A name that Python cannot spell goes by position, or through **.
        if keyword.iskeyword(name) or not name.isidentifier():
            if is_name_only or not name.isidentifier():
                rest = [Parameter("named", Parameter.VAR_KEYWORD)]
                continue
            kind = Parameter.POSITIONAL_ONLY
            parameters = [earlier.replace(kind=kind) for earlier in parameters]
        parameters.append(
            Parameter(
                name,
                kind,
                default=_default(default) if default else Parameter.empty,
                annotation=_Text(annotation) if annotation else Parameter.empty,
            )
        )
    # In gk, a parameter without a default may follow one that has one.
    return inspect.Signature(parameters + rest, __validate_parameters__=False)
