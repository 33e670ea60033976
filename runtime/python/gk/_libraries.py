"""What gk knows of each array library: its streams, and how arrays come from it and go to it.

Where a library has a current stream and can allocate, a call runs on that stream into that
library's arrays. Otherwise it runs on gk's own stream, and DLPack orders the two. No library is
imported here before one of its arrays has been seen.
"""

import atexit
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, cast

from . import _native
from ._array import CPU, CUDA_HOST, LEGACY_STREAM, LONG_NAMES, NOT_IN_NUMPY, Array
from ._contexts import context, open_devices
from ._error import Error
from ._native import DType
from ._torch_checks import TorchChecks
from ._types import element_type
from ._untraced import untraced

Sizes = tuple[int, ...]
Allocate = Callable[[Sizes, Sizes, int], Any]
TYPE_NAMES = [LONG_NAMES[dtype.name] for dtype in DType]
MAX_QUEUES = 64


class Queue:
    """One library's stream on one device, or gk's own."""

    is_current: Callable[[], bool] | None = None  # where the library's calls have a shortcut

    def __init__(
        self,
        device: str,
        library: "Library | None" = None,
        stream: int = 0,
        allocate: Allocate | None = None,
        keep: object = None,
        plain: type | None = None,
        holds_arguments: bool = True,
    ) -> None:
        """PyTorch's tensors of the type `plain` are read without a look by `export`."""
        self.device, self.library, self._keep = device, library, keep
        self.stream = stream or context(device).stream
        self.native = _native.Queue(
            context(device), stream, self._convert, allocate, plain, holds_arguments
        )

    def _convert(self, value: Any, is_output: bool) -> Any:
        if library := library_of(value.__class__):
            return library.export(value, self, is_output)
        if isinstance(value, DType):
            return value
        if hasattr(type(value), "__array__"):
            raise TypeError(_would_lose(value, "numpy.asarray() of it"))
        if dtype := element_type(value):
            return dtype
        raise TypeError(
            f"it is a {type(value).__name__}, and no array, number, list, string or element type"
        )


def _would_lose(value: Any, remedy: str) -> str:
    return (
        f"it is a {type(value).__name__}, and gk would lose what that adds to its elements, such "
        f"as units or labels; if they alone matter, pass {remedy}"
    )


_queues: dict[object, Queue] = {}


def _keep(key: object, queue: Queue) -> Queue:
    if len(_queues) >= MAX_QUEUES:
        _queues.clear()
    return _queues.setdefault(key, queue)


def own_queue(device: str) -> Queue:
    return _queues.get(device) or _keep(device, Queue(device))


@untraced
def synchronize() -> None:
    """Waits for all of gk's work, and raises a bad index or a failed assertion in it."""
    for device in open_devices():
        own_queue(device).native.synchronize()


def _raise_late_errors(process: int) -> None:
    """Python prints one that nobody waited for. A forked child has no use of its parent's GPUs."""
    if os.getpid() == process and any(device != "cpu" for device in open_devices()):
        synchronize()


atexit.register(_raise_late_errors, os.getpid())


class Library:
    """Any that has DLPack."""

    def queue(self, array: Any) -> Queue:
        kind, index = array.__dlpack_device__()
        return own_queue("cpu" if kind in (CPU, CUDA_HOST) else f"cuda:{index}")

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        if any(getattr(array, name, None) is not None for name in ("unit", "units")):
            raise TypeError(_would_lose(array, "its bare values"))
        if queue.device == "cpu" or array.__dlpack_device__()[0] in (CPU, CUDA_HOST):
            return array
        return array.__dlpack__(stream=queue.stream)

    def adopt(self, result: Array) -> Any:
        return result


class Own(Library):
    def export(self, array: Array, queue: Queue, is_output: bool) -> Any:
        return array._native if queue.library is None else super().export(array, queue, is_output)


class NumPyScalars(Library):
    """For a call that has those and no array, such as one on an earlier call's 0-d result."""

    def adopt(self, result: Array) -> Any:
        return result if result.shape or result.dtype in NOT_IN_NUMPY else result.__array__()[()]


def library_without_arrays(values: Iterable[Any]) -> Library:
    numpy = sys.modules.get("numpy")
    if numpy and any(isinstance(value, numpy.number | numpy.bool_) for value in values):
        return NumPyScalars()
    return Library()


class NumPy(Library):
    def __init__(self) -> None:
        numpy = importlib.import_module("numpy")
        self.plain_types = (numpy.ndarray, numpy.memmap)

    def queue(self, array: Any) -> Queue:
        return own_queue("cpu")

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        if type(array) not in self.plain_types:
            if hasattr(array, "mask"):
                raise TypeError("its mask would be lost; pass its filled()")
            raise TypeError(_would_lose(array, "numpy.asarray() of it"))
        # Arrays that have come over a network may lie at any address.
        return array if array.flags.aligned or is_output else array.copy()

    def adopt(self, result: Array) -> Any:
        return result.__array__() if result.shape else result.__array__()[()]


class Labelled(Library):
    """A kernel's call takes the labels off, but only those of its arguments."""

    def queue(self, array: Any) -> Queue:
        return own_queue("cpu")

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        raise TypeError(_would_lose(array, "its to_numpy()"))


class Jax(Library):
    def queue(self, array: Any) -> Queue:
        try:
            return super().queue(array)
        except (AttributeError, BufferError):
            return own_queue("cpu")  # where `export` says why, with the argument's name

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        if is_output:
            raise TypeError("a JAX array cannot be written")
        if isinstance(array, importlib.import_module("jax.core").Tracer):
            raise TypeError("it is being traced; make a function with gk.jax.op")
        return super().export(array, queue, is_output)

    def adopt(self, result: Array) -> Any:
        has_64_bits = importlib.import_module("jax").config.jax_enable_x64
        if not has_64_bits and result.dtype in (DType.i64, DType.u64):
            result = self._narrowed(result)
        return importlib.import_module("jax.dlpack").from_dlpack(result)

    @staticmethod
    def _narrowed(result: Array) -> Array:
        """In 32 bits, which JAX itself would take by wrapping. It waits for the elements."""
        narrow = "i32" if result.dtype is DType.i64 else "u32"
        source = f"({narrow}(x), all({narrow}(x) == x))"
        kernel = context(result.device).formula(source, ("x",), None)
        narrowed, fits = own_queue(result.device).native.call(kernel, (result,), {})
        if not Array(fits):
            raise Error(
                "error: a result needs 64 bits, and JAX would wrap it to 32; "
                "set jax_enable_x64, or cast the result",
                "type",
            )
        return Array(narrowed)


class Torch(Library):
    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.to_dlpack = importlib.import_module("torch.utils.dlpack").to_dlpack
        # What PyTorch's own compiled code calls: the public forms take as long as a launch.
        self.private = self.torch._C
        self.checks = TorchChecks()
        self.plain_types = (self.torch.Tensor, self.torch.nn.Parameter)
        self._as_torch_stream = functools.cache(self.torch.cuda.ExternalStream)

    def queue(self, array: Any, holds_arguments: bool = True) -> Queue:
        if type(array) not in self.plain_types:
            return own_queue("cpu")  # where `export` says why, with the argument's name
        key = self._key(array.get_device() if array.is_cuda else None, holds_arguments)
        return _queues.get(key) or _keep(key, self._new_queue(*key[1:]))

    def _key(self, index: int | None, holds: bool) -> tuple[Library, int | None, int, bool, bool]:
        stream = 0 if index is None else self._stream(index)
        return self, index, stream, self.checks.is_watched(), holds

    def _stream(self, index: int) -> int:
        return self.private._cuda_getCurrentRawStream(index) or LEGACY_STREAM

    def _new_queue(self, index: int | None, stream: int, is_watched: bool, holds: bool) -> Queue:
        name = "cpu" if index is None else f"cuda:{index}"
        types = [getattr(self.torch, name, None) for name in TYPE_NAMES]
        maker = "_empty_strided_cpu" if index is None else "_empty_strided_cuda"
        empty = getattr(self.private._dynamo.guards, maker, None)  # on the current device

        def allocate(shape: Sizes, strides: Sizes, dtype: int) -> Any:
            if empty and (index is None or self.private._cuda_getDevice() == index):
                return empty(shape, strides, types[dtype])
            with self.private._DisableFuncTorch():
                return self.torch.empty_strided(shape, strides, dtype=types[dtype], device=name)

        plain = None if is_watched else self.torch.Tensor
        queue = Queue(name, self, stream, allocate, plain=plain, holds_arguments=holds)
        queue.is_current = lambda: _queues.get(self._key(index, holds)) is queue
        return queue

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        if type(array) not in self.plain_types:
            raise TypeError(
                f"it is a {type(array).__name__}, and gk takes only plain tensors: a subclass may "
                "hold no elements, or add to them, as units do"
            )
        if self.checks.is_watched():
            self.checks.require_unwatched(array)
        if array.requires_grad:
            if self.torch.is_grad_enabled():
                raise TypeError(
                    "it requires a gradient; detach() it, or make an operator with gk.torch.op"
                )
            array = array.detach()
        self.checks.require_storage(array)
        if array.is_neg():
            raise TypeError("it is negated lazily; pass its resolve_neg()")
        if array.is_conj():
            raise TypeError("it is conjugated lazily; pass its resolve_conj()")
        if is_output and not array.is_inference():
            self.torch.autograd.graph.increment_version(array)
        if queue.library is self:
            return self.to_dlpack(array)
        if queue.library is not None or queue.device != f"cuda:{array.get_device()}":
            return super().export(array, queue, is_output)
        # This is what `__dlpack__` does, in a fraction of its time.
        self._as_torch_stream(queue.stream, array.get_device()).wait_stream(
            self.torch.cuda.current_stream(array.get_device())
        )
        return self.to_dlpack(array)

    def adopt(self, result: Array) -> Any:
        kind, index = result.__dlpack_device__()
        if kind in (CPU, CUDA_HOST):
            return self.torch.from_dlpack(result)
        return self.torch.from_dlpack(result.__dlpack__(stream=self._stream(index)))


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")

    def queue(self, array: Any) -> Queue:
        device = array.device
        stream = self.cupy.cuda.get_current_stream(device.id)

        def allocate(shape: Sizes, strides: Sizes, dtype: int) -> Any:
            with self.cupy.cuda.Device(device.id):
                return self.cupy.empty(shape, TYPE_NAMES[dtype])

        key = (self, device.id, stream.ptr)
        return _queues.get(key) or _keep(
            key,
            Queue(f"cuda:{device.id}", self, stream.ptr or LEGACY_STREAM, allocate, keep=stream),
        )

    def export(self, array: Any, queue: Queue, is_output: bool) -> Any:
        if type(array) is not self.cupy.ndarray:
            raise TypeError(_would_lose(array, "its view(type=cupy.ndarray)"))
        return (
            array.__dlpack__(stream=-1)
            if queue.library is self
            else super().export(array, queue, is_output)
        )

    def adopt(self, result: Array) -> Any:
        with self.cupy.cuda.Device(result.__dlpack_device__()[1]):
            return self.cupy.from_dlpack(result)


_BY_PACKAGE = {"gk": Own, "numpy": NumPy, "jax": Jax, "jaxlib": Jax, "torch": Torch, "cupy": CuPy}


@functools.cache
def _only(kind: type[Library]) -> Library:
    return kind()


def torch_library() -> Torch:
    return cast(Torch, _only(Torch))


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> Library | None:
    """None for what is no array."""
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    if hasattr(kind, "to_numpy") and not {"pandas", "xarray"}.isdisjoint(packages):
        return _only(Labelled)
    if not hasattr(kind, "__dlpack__") and not any(
        "Tracer" in base.__name__ for base in kind.__mro__
    ):
        return None
    return _only(next((_BY_PACKAGE[name] for name in packages if name in _BY_PACKAGE), Library))
