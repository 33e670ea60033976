"""Keeps torch.compile out of gk's own Python: it breaks its graph at a call, and runs the call."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_set_frame_hook: Callable[[Any], Any] | None = None


def untraced(function: Function) -> Function:
    """As `torch.compiler.disable`, but it imports no PyTorch and costs a call much less."""

    def call(*args: Any, **named: Any) -> Any:
        global _set_frame_hook
        if _set_frame_hook is None:
            frames: Any = sys.modules.get("torch._dynamo.eval_frame")
            if not hasattr(frames, "skip_code"):
                return function(*args, **named)
            frames.skip_code(call.__code__)
            _set_frame_hook = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame
            return call(*args, **named)  # in a frame that is not being traced
        hook = _set_frame_hook(None)
        try:
            return function(*args, **named)
        finally:
            _set_frame_hook(hook)

    vars(call)["_torchdynamo_disable"] = True
    return cast(Function, functools.wraps(function)(call))
