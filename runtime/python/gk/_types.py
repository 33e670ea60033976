"""Arrays without their elements, and what each library calls an element type."""

from typing import Any, NamedTuple

from ._array import COMPLEX, LONG_NAMES
from ._error import Error
from ._native import DType

_BY_NAME = {name: DType[short] for short, long in LONG_NAMES.items() for name in (short, long)}


class ArrayType(NamedTuple):
    """An element type and a shape. A size may be a symbol of PyTorch, JAX or SymPy."""

    dtype: Any  # a DType, or in an argument also a name or another library's type
    shape: tuple[Any, ...] | None  # in a result, None if elements decide it


def element_type(value: Any) -> DType | None:
    """What `gk.DType.f32`, `np.float32`, `torch.float32` and "f32" all stand for."""
    if isinstance(value, DType):
        return value
    name = value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")
    return _BY_NAME.get(name.rstrip("_"))


def is_inexact(dtype: DType | None) -> bool:
    """Whether it is a float or a complex number."""
    return dtype is not None and dtype.name.startswith(("f", "bf", "c"))


def is_complex(value: Any) -> bool:
    """Whether it is an array of complex numbers."""
    return is_array(value) and element_type(value.dtype) in COMPLEX


def is_numpy_scalar(value: Any) -> bool:
    return any(
        base.__name__ == "generic" and base.__module__ == "numpy" for base in type(value).__mro__
    )


def is_array(value: Any) -> bool:
    """Whether it is an array, or stands for one."""
    return (
        hasattr(value, "shape")
        and hasattr(value, "dtype")
        and not isinstance(value, type)
        and not is_numpy_scalar(value)
    )


def type_of(array: Any) -> tuple[DType, tuple[Any, ...]]:
    dtype = element_type(array.dtype)
    if dtype is None:
        raise Error(f"error: gk has no element type for {array.dtype}", "type")
    if array.shape is None:
        raise Error("error: an argument's shape cannot be None", "shape")
    return dtype, tuple(array.shape)
