"""Trains a small transformer block with gk's operators and with PyTorch's own, and times a step.

Both start from the same weights and see the same data, so their losses must agree.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gk
import gk.torch
import torch
from torch.nn import functional

module = gk.compile("""
kernel add_and_norm(x, update, weight) {
    total = x + update
    return total, rms_norm(total, weight)
}
fn bias_gelu(x, bias) { return gelu(x + bias) }
kernel causal_softmax(scores: T[..., n, n], scale) {
    return softmax(where(arange(n) <= arange(n)[:, None], scale * scores, -inf))
}
""")


class Parts(NamedTuple):
    """The work around the block's matrix products, which are PyTorch's in both."""

    norm: Callable[..., Any]
    add_and_norm: Callable[..., Any]
    bias_gelu: Callable[..., Any]
    causal_softmax: Callable[..., Any]


def norm(x: Any, weight: Any) -> Any:
    return functional.rms_norm(x, weight.shape, weight, 1e-6)


def add_and_norm(x: Any, update: Any, weight: Any) -> Any:
    total = x + update
    return total, norm(total, weight)


def bias_gelu(x: Any, bias: Any) -> Any:
    return functional.gelu(x + bias)


def causal_softmax(scores: Any, scale: float) -> Any:
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    return (scale * scores).masked_fill(future, -torch.inf).softmax(-1)


PLAIN = Parts(norm, add_and_norm, bias_gelu, causal_softmax)
FUSED = Parts(
    *(gk.torch.op(module[name]) for name in ("rms_norm", *Parts._fields[1:])),
)


class Block(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.first_gain = torch.nn.Parameter(torch.ones(width))
        self.second_gain = torch.nn.Parameter(torch.ones(width))
        self.bias = torch.nn.Parameter(torch.zeros(4 * width))
        self.qkv = torch.nn.Linear(width, 3 * width, bias=False)
        self.mix = torch.nn.Linear(width, width, bias=False)
        self.up = torch.nn.Linear(width, 4 * width, bias=False)
        self.down = torch.nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Any, target: Any, parts: Parts) -> Any:
        qkv = self.qkv(parts.norm(x, self.first_gain))
        q, k, v = qkv.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = parts.causal_softmax(q @ k.mT, q.shape[-1] ** -0.5) @ v
        update = self.mix(attended.transpose(1, 2).flatten(2))
        x, normed = parts.add_and_norm(x, update, self.second_gain)
        x = x + self.down(parts.bias_gelu(self.up(normed), self.bias))
        return functional.mse_loss(x, target)


def train(
    block: Any, parts: Parts, x: Any, options: Any, compiled: bool
) -> tuple[list[float], float]:
    """The loss at each step, and the median milliseconds of a step in the later half."""
    block = copy.deepcopy(block)
    optimiser = torch.optim.Adam(block.parameters(), 1e-3)
    model = torch.compile(block, fullgraph=True, backend=options.backend) if compiled else block
    target = x.roll(1, 1)
    losses, times = [], []
    for _ in range(options.steps):
        start = time.perf_counter()
        optimiser.zero_grad()
        with torch.autocast(x.device.type, torch.bfloat16, enabled=options.autocast):
            loss = model(x, target, parts)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())  # which waits for the whole step
        times.append(1000 * (time.perf_counter() - start))
    return losses, statistics.median(times[len(times) // 2 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--autocast", action="store_true", help="to bf16")
    parser.add_argument("--tiny", action="store_true", help="only to see that the losses agree")
    options = parser.parse_args()
    batch, length, width, heads = (2, 8, 16, 2) if options.tiny else (32, 512, 512, 8)
    torch.manual_seed(1)
    block = Block(width, heads).to(options.device)
    x = torch.randn(batch, length, width, device=options.device)

    print(f"batch {batch}, length {length}, width {width}, {heads} heads, on {options.device}")
    print(f"{'':24}{'first loss':>12}{'last loss':>12}{'ms a step':>12}")
    curves = []
    for name, parts in (("PyTorch", PLAIN), ("gk", FUSED)):
        for compiled in (False, True):
            losses, milliseconds = train(block, parts, x, options, compiled)
            curves.append(losses)
            label = f"{name}, {'compiled' if compiled else 'eager'}"
            print(f"{label:24}{losses[0]:12.6f}{losses[-1]:12.6f}{milliseconds:12.3f}")
    # Rounding differs, and training lets that grow: to a few of bf16's steps of 2^-8 at most.
    tolerance = 1e-2 if options.autocast else 1e-3
    gap = (torch.tensor(curves) / torch.tensor(curves[0]) - 1).abs().max().item()
    if not gap <= tolerance or curves[0][-1] >= curves[0][0]:
        sys.exit(f"the losses do not fall together: they differ by {gap:.1e} of their size")
    print(f"the losses agree at every step, to {gap:.1e} of their size")


if __name__ == "__main__":
    main()
