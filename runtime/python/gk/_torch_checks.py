"""Where PyTorch's idea of a tensor is more than the memory that gk would read."""

import importlib
import sys
from typing import Any


class TorchChecks:
    """Each refusal is a TypeError, whose text follows the argument's name."""

    def __init__(self) -> None:
        self.private = importlib.import_module("torch")._C
        self.forward_ad = importlib.import_module("torch.autograd.forward_ad")
        self.is_tracing = getattr(self.private, "_is_tracing", lambda: False)  # by torch.jit

    def is_watched(self) -> bool:
        """Whether PyTorch may be following the operations on tensors that look plain."""
        private = self.private
        return bool(
            self.forward_ad._current_level >= 0
            or self.is_tracing()
            or private._len_torch_dispatch_stack()
            or (
                private._len_torch_function_stack()
                and private._dispatch_tls_is_dispatch_key_included(private.DispatchKey.PreDispatch)
            )
        )

    def require_unwatched(self, array: Any) -> None:
        proxy = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if self.is_tracing() or (proxy and proxy.get_proxy_mode()):
            raise TypeError(
                "it is being traced, and the trace would keep this call's result as a constant; "
                "make an operator with gk.torch.op"
            )
        if self.forward_ad.unpack_dual(array).tangent is not None:
            raise TypeError("its tangent would be lost; make an operator with gk.torch.op")

    def require_storage(self, array: Any) -> None:
        try:
            storage = array.untyped_storage()
            held = storage.nbytes() // array.element_size() if storage.data_ptr() else 0
            last = sum(
                (size - 1) * step for size, step in zip(array.shape, array.stride(), strict=True)
            )
        except (RuntimeError, NotImplementedError):
            pass
        else:
            if array.numel() == 0 or array.storage_offset() + last < held:
                return
        raise TypeError(
            "it has no storage that holds its elements: that was freed, or the tensor is not "
            "dense, or it belongs to a torch.func transform, which needs gk.torch.op"
        )
