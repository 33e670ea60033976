"""The process's one context on each device, opened at its first use."""

import functools
import importlib.util
import os
import threading

from ._native import Context

_lock = threading.Lock()
_contexts: dict[str, Context] = {}


def nvrtc_dirs() -> str:
    """Where NVIDIA's wheels keep NVRTC 13 and 12."""
    spec = importlib.util.find_spec("nvidia")
    roots = spec.submodule_search_locations or [] if spec else []
    return ":".join(
        os.path.join(root, wheel, "lib") for root in roots for wheel in ("cu13", "cuda_nvrtc")
    )


@functools.cache
def context(device: str | None) -> Context:
    """None is the device of GK_DEVICE, or else the best there is."""
    with _lock:
        if device in _contexts:
            return _contexts[device]
        opened = Context.open(device, nvrtc_dirs(), threading.main_thread().ident or 0)
        return _contexts.setdefault(opened.device, opened)


def stats() -> dict[str, dict[str, float]]:
    """The counters of `gk --stats`, for each device that has been used."""
    names = ("compiles", "compile_ms", "disk_hits", "launches", "peak_bytes")
    return {
        device: dict(zip(names, own.stats(), strict=True))
        for device, own in _contexts.copy().items()
    }
