"""A fused PyTorch activation whose backward pass comes from gk's `grad`."""

import gk
import gk.torch
import torch

module = gk.compile("fn bias_gelu(x, bias) { return gelu(x + bias) }")
bias_gelu = gk.torch.op(module.bias_gelu)

if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    options = {"dtype": torch.float64, "device": device, "requires_grad": True}
    arguments = torch.randn(4, 6, **options), torch.randn(6, **options)
    print("agrees with finite differences:", torch.autograd.gradcheck(bias_gelu, arguments))
