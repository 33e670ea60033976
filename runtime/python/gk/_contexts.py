"""The process's one context on each device, opened at its first use."""

import functools
import importlib.util
import operator
import os
import threading

from ._error import Error
from ._native import Context

_lock = threading.Lock()
_contexts: dict[str, Context] = {}
_memory_limit = 0


def _renew_lock() -> None:
    """The thread that held it is not in a forked child."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)


def set_memory_limit(limit: int) -> None:
    """Bounds the bytes of the arrays that gk holds at one time on each device.

    It takes the place of GK_MEMORY_LIMIT, and must come before any other use of gk.
    """
    global _memory_limit
    if not 0 < operator.index(limit) < 2**64:
        raise Error(f"error: a memory limit is a positive number of bytes, not {limit}")
    with _lock:
        if _contexts and limit != _memory_limit:
            raise Error("error: the memory limit must be set before any other use of gk", "context")
        _memory_limit = operator.index(limit)


def open_devices() -> list[str]:
    return list(_contexts)


def nvrtc_dirs() -> str:
    """Where NVIDIA's wheels keep NVRTC and cuFFT, for CUDA 13 and 12."""
    spec = importlib.util.find_spec("nvidia")
    roots = spec.submodule_search_locations or [] if spec else []
    return ":".join(
        os.path.join(root, wheel, "lib")
        for root in roots
        for wheel in ("cu13", "cuda_nvrtc", "cufft")
    )


@functools.cache
def context(device: str | None) -> Context:
    """None is the device of GK_DEVICE, or else the best there is."""
    with _lock:
        if device in _contexts:
            return _contexts[device]
        main_thread = threading.main_thread().ident or 0
        opened = Context.open(device, nvrtc_dirs(), main_thread, _memory_limit)
        return _contexts.setdefault(opened.device, opened)


def stats() -> dict[str, dict[str, float]]:
    """The counters of `gk --stats`, for each device that has been used."""
    names = ("compiles", "compile_ms", "disk_hits", "launches", "peak_bytes")
    return {
        device: dict(zip(names, own.stats(), strict=True))
        for device, own in _contexts.copy().items()
    }
