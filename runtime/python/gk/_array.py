"""gk's own arrays, and the other libraries' names for its element types."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from . import _native
from ._contexts import context
from ._error import Error
from ._native import DType
from ._untraced import untraced

CPU, CUDA, CUDA_HOST = 1, 2, 3  # DLPack's kinds of device
LEGACY_STREAM = 1

_KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex"}
_ODD_NAMES = {"bool": "bool", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}
LONG_NAMES = {
    name: _ODD_NAMES.get(name) or _KINDS[name.rstrip("0123456789")] + name.lstrip("iubfc")
    for name in DType.__members__
}
COMPLEX = (DType.c64, DType.c128)
NOT_IN_NUMPY = (DType.bf16, DType.f8e4m3, DType.f8e5m2)


def _rounded(number: float, dtype: DType) -> float:
    """To the nearest value of a float type. Beside an 8-bit float, a number is an f32."""
    if dtype in (DType.f64, DType.c128) or not math.isfinite(number):
        return number
    if dtype is DType.bf16:
        fraction, exponent = math.frexp(number)
        return round(fraction * 256) / 128 * 2.0 ** (exponent - 1)
    code = "e" if dtype is DType.f16 else "f"
    try:
        return float(struct.unpack(code, struct.pack(code, number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _shortest(number: float, dtype: DType) -> float:
    forms = (float(f"{number:.{digits}e}") for digits in range(17))
    return next((form for form in forms if _rounded(form, dtype) == number), number)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["Array", Any], Any]:
    def method(self: "Array", other: Any) -> Any:
        if isinstance(other, Array):
            return compare(self.item(), other.item())
        if other is None or hasattr(other, "__array__"):
            return NotImplemented
        own = self.item()
        # Python's numbers are untyped, so they take the array's type.
        if isinstance(own, float) and isinstance(other, int | float):
            other = _rounded(float(other), self.dtype)
        elif isinstance(own, complex) and isinstance(other, int | float | complex):
            other = complex(_rounded(other.real, self.dtype), _rounded(other.imag, self.dtype))
        return compare(own, other)

    return method


class Array:
    """A dense array on one of gk's devices. Other libraries take it with their `from_dlpack`.

    One of a single element compares, formats and rounds as a number does.
    """

    def __init__(self, native: _native.Array) -> None:
        self._native = native
        self.dtype: DType = native.dtype
        self.shape: tuple[int, ...] = tuple(native.shape)
        self.device: str = native.device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @untraced
    def tolist(self) -> Any:
        """Waits, and gives the elements as nested lists."""
        items = self._elements()
        for axis in reversed(range(self.ndim)):
            size = self.shape[axis]
            items = [
                items[row * size : (row + 1) * size] for row in range(math.prod(self.shape[:axis]))
            ]
        return items[0]

    def _elements(self) -> list[Any]:
        if self.dtype in COMPLEX:
            parts = memoryview(self._native.read(DType.c128)).cast("d")
            return list(map(complex, parts[::2], parts[1::2]))
        codes = {"bool": "?", "u64": "Q"}
        code: Any = codes.get(self.dtype.name, "d" if "f" in self.dtype.name else "q")
        wide = self.dtype if self.dtype.name in codes else DType.f64 if code == "d" else DType.i64
        return list(memoryview(self._native.read(wide)).cast(code))

    def item(self) -> Any:
        """Waits, and gives the only element."""
        if self.size != 1:
            raise Error(f"error: an array of {self.size} elements is no single number", "shape")
        value = self.tolist()
        for _ in self.shape:
            (value,) = value
        return value

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __index__(self) -> int:
        if self.shape or "f" in self.dtype.name or self.dtype in COMPLEX:
            raise TypeError(f"{self!r} is no single integer")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __str__(self) -> str:
        """A float has the fewest digits that give it back in its type."""
        if self.shape:
            return repr(self)
        value = self.item()
        if isinstance(value, complex):
            value = complex(_shortest(value.real, self.dtype), _shortest(value.imag, self.dtype))
        return str(_shortest(value, self.dtype) if isinstance(value, float) else value)

    @untraced
    def __reduce__(self) -> tuple[Any, ...]:
        elements = bytes(self._native.read(self.dtype))
        return _unpickled, (self.device, self.dtype.name, self.shape, elements)

    def __repr__(self) -> str:
        elements = f": {self.tolist()}" if self.size <= 100 else ""
        return f"<gk.Array {self.dtype.name}{list(self.shape)} on {self.device}{elements}>"

    @untraced
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Shares the CPU's memory, and copies a GPU's."""
        import numpy

        if self.dtype in NOT_IN_NUMPY:
            raise Error(
                f"error: NumPy has no {self.dtype.name}; cast the result with f32()", "type"
            )
        own = numpy.dtype(LONG_NAMES[self.dtype.name])
        if self.device == "cpu" and self.size > 0 and not copy:
            shared = numpy.asarray(_Memory(self._native, own.str))
        else:
            shared = numpy.frombuffer(self._native.read(self.dtype), own).reshape(self.shape)
        return shared if dtype is None else shared.astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CPU, 0) if self.device == "cpu" else (CUDA, int(self.device.partition(":")[2]))

    @untraced
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: object = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("gk shares an array on its own device, and makes no copy")
        needs_order = self.device != "cpu" and stream != -1
        return self._native.to_capsule(stream or LEGACY_STREAM if needs_order else 0)


def _unpickled(device: str, dtype: str, shape: tuple[int, ...], elements: bytes) -> Array:
    """On the device that it came from, or on the default one if this process has no such."""
    try:
        home = context(device)
    except Error as error:
        if error.kind != "unavailable":
            raise
        home = context(None)
    return Array(home.from_bytes(DType[dtype], shape, elements))


class _Memory:
    """NumPy takes a DLPack tensor as read-only, and this as writable."""

    def __init__(self, native: _native.Array, typestr: str) -> None:
        self.owner = native
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(native.shape),
            "typestr": typestr,
            "data": (native.address, False),
        }
