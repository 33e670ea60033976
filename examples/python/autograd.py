"""A fused PyTorch activation whose backward pass comes from gk's `grad`."""

from typing import Any

import gk
import torch

module = gk.compile("""
kernel forward(x, bias) { return gelu(x + bias) }
kernel backward(x, bias, upstream) { return grad(sum(forward(x, bias) * upstream), x, bias) }
""")


class BiasGelu(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Any, bias: Any) -> Any:
        context.save_for_backward(x, bias)
        return module.forward(x, bias)

    @staticmethod
    def backward(context: Any, upstream: Any) -> Any:
        return module.backward(*context.saved_tensors, upstream)


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    options = {"dtype": torch.float64, "device": device, "requires_grad": True}
    arguments = torch.randn(4, 6, **options), torch.randn(6, **options)
    print("agrees with finite differences:", torch.autograd.gradcheck(BiasGelu.apply, arguments))
