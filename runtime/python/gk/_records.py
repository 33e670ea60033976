"""Dicts and tuples of arrays, which are records and tuples to gk."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._error import Error

MAX_NESTING = 64  # as in the native module, which refuses what lies deeper


def leaves(values: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    """What the values hold, through dicts, tuples and lists."""
    for value in values:
        if not isinstance(value, dict | tuple | list):
            yield value
        elif depth == MAX_NESTING:
            raise Error("error: an argument's tuples, lists and dicts nest too deep")
        else:
            yield from leaves(value.values() if isinstance(value, dict) else value, depth + 1)


def map_leaves(change: Callable[[Any], Any], result: Any) -> Any:
    if isinstance(result, dict):
        return {name: map_leaves(change, item) for name, item in result.items()}
    if isinstance(result, tuple | list):
        items = [map_leaves(change, item) for item in result]
        return items if isinstance(result, list) else tuple(items)
    return change(result)


def is_nested(values: Iterable[Any]) -> bool:
    return any(isinstance(value, dict | tuple | list) for value in values)


def has_dict(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, tuple) and any(map(has_dict, value)))


def in_order(given: Any, form: Any, role: str) -> Iterator[Any]:
    """What `given` holds for each array of a result, whatever order its dicts have."""
    if isinstance(form, dict) and isinstance(given, dict) and given.keys() == form.keys():
        for name, item in form.items():
            yield from in_order(given[name], item, role)
    elif isinstance(form, tuple) and isinstance(given, tuple | list) and len(given) == len(form):
        for part, item in zip(given, form, strict=True):
            yield from in_order(part, item, role)
    elif isinstance(form, dict | tuple):
        wanted = f"a dict of {list(form)}" if isinstance(form, dict) else f"a tuple of {len(form)}"
        raise Error(f"error: {role} must have the result's form, and that has {wanted}")
    else:
        yield given
