"""Times the workloads in one of gk's peers, and prints a line for each: name, µs, first call in ms.

    python3 bench/peers.py torch|torch.compile|jax|cupy|numpy|numexpr [WORKLOAD...]

Each peer runs its array-level API with default settings. CuPy fuses what it can, and has f16 in
place of bf16.
"""

import csv
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Function = Callable[..., Any]
GPU_PEERS = ("torch", "torch.compile", "jax", "cupy")
CPU_PEERS = ("numpy", "numexpr")


def workloads() -> list[dict[str, str]]:
    with open(Path(__file__).with_name("workloads.tsv")) as file:
        return list(csv.DictReader(file, delimiter="\t"))


class NumPy:
    """The workloads in NumPy's spelling. Other peers change what they spell otherwise."""

    library = "numpy"
    special = "scipy.special"

    def __init__(self) -> None:
        self.xp = importlib.import_module(self.library)
        self.erf = importlib.import_module(self.special).erf

    def random(self, shape: list[int], is_normal: bool) -> Any:
        generator = self.xp.random.default_rng()
        return (generator.standard_normal if is_normal else generator.random)(
            shape, dtype="float32"
        )

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype.replace("bfloat", "float"))

    def argument(self, text: str) -> Any:
        """Makes a number, or an array that is written as "normal:f32[64,3]"."""
        if ":" not in text:
            return int(text)
        kind, dtype, sizes = text.replace("[", ":").rstrip("]").split(":")
        x = self.random([int(size) for size in sizes.split(",")], kind == "normal")
        x = x + 1 if kind == "positive" else x * 1000 if kind == "labels" else x
        return self.cast(x, {"f32": "float32", "bf16": "bfloat16", "i64": "int64"}[dtype])

    def prepared(self, kernel: str) -> Function | None:
        function: Function | None = getattr(self, kernel, None)
        return function

    def wait(self, result: Any) -> None:
        pass

    def saxpy(self, x: Any, y: Any) -> Any:
        return 2.5 * x + y

    def bias_gelu(self, x: Any, b: Any) -> Any:
        x = x + b
        return 0.5 * x * (1 + self.erf(x * 0.70710678))

    def black_scholes(self, s: Any, k: Any, t: Any) -> Any:
        vt = 0.3 * self.xp.sqrt(t)
        d1 = (self.xp.log(s / k) + 0.065 * t) / vt
        pv = k * self.xp.exp(-0.02 * t)
        call = s * (0.5 + 0.5 * self.erf(d1 * 0.70710678)) - pv * (
            0.5 + 0.5 * self.erf((d1 - vt) * 0.70710678)
        )
        return call, call - s + pv

    def adam(self, p: Any, g: Any, m: Any, v: Any) -> Any:
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 1e-3 * m / (self.xp.sqrt(v) + 1e-8), m, v

    def transpose_add(self, a: Any, b: Any) -> Any:
        return a + b.T

    def sobel(self, a: Any) -> Any:
        gx = a[:-2, 2:] + 2 * a[1:-1, 2:] + a[2:, 2:] - a[:-2, :-2] - 2 * a[1:-1, :-2] - a[2:, :-2]
        gy = a[2:, :-2] + 2 * a[2:, 1:-1] + a[2:, 2:] - a[:-2, :-2] - 2 * a[:-2, 1:-1] - a[:-2, 2:]
        return self.xp.sqrt(gx * gx + gy * gy)

    def run_sum(self, x: Any) -> Any:
        return x.sum()

    def run_dot(self, x: Any, y: Any) -> Any:
        return self.xp.dot(x, y)

    def stats(self, x: Any) -> Any:
        return x.mean(), x.var(), x.min(), x.max()

    def run_argmax(self, x: Any) -> Any:
        return x.argmax()

    def column_sum(self, x: Any) -> Any:
        return x.sum(0)

    def row_norm(self, x: Any) -> Any:
        return self.xp.sqrt((x * x).sum(-1))

    def run_softmax(self, x: Any) -> Any:
        e = self.xp.exp(x - x.max(-1, keepdims=True))
        return e / e.sum(-1, keepdims=True)

    def layernorm(self, x: Any, w: Any, b: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return centred / self.xp.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + b

    def run_cumsum(self, x: Any) -> Any:
        return self.xp.cumsum(x, 0)

    def run_histogram(self, x: Any) -> Any:
        return self.xp.histogram(x, 256, (0, 1))[0]

    def kde(self, x: Any, y: Any) -> Any:
        return self.xp.exp(-((x[:, None] - y[None]) ** 2).sum(-1)).sum(1)

    def kmeans_assign(self, x: Any, centres: Any) -> Any:
        return ((x[:, None] - centres[None]) ** 2).sum(-1).argmin(1)

    def monte_carlo(self, n: int, seed: int) -> Any:
        return (100 * self.xp.exp(0.03 + 0.2 * self.random([n], True)) - 100).clip(0).mean()

    def power_spectra(self, x: Any, window: Any) -> Any:
        return abs(self.xp.fft.rfft(x * window)) ** 2


class NumExpr(NumPy):
    """Only what it can express as one formula."""

    def prepared(self, kernel: str) -> Function | None:
        evaluate = importlib.import_module("numexpr").evaluate
        one = self.xp.float32(1)
        formulas: dict[str, Function] = {
            "saxpy": lambda x, y: evaluate("k * x + y", {"k": 2.5 * one, "x": x, "y": y}),
            "transpose_add": lambda x, y: evaluate("x + y", {"x": x, "y": y.T}),
            "run_sum": lambda x: evaluate("sum(x)", {"x": x}),
            "run_dot": lambda x, y: evaluate("sum(x * y)", {"x": x, "y": y}),
            "column_sum": lambda x: evaluate("sum(x, 0)", {"x": x}),
        }
        return formulas.get(kernel)


class CuPy(NumPy):
    library = "cupy"
    special = "cupyx.scipy.special"

    def random(self, shape: list[int], is_normal: bool) -> Any:
        draw = self.xp.random.standard_normal if is_normal else self.xp.random.random
        return draw(shape, dtype="float32")

    def prepared(self, kernel: str) -> Function | None:
        self.xp.get_default_memory_pool().free_all_blocks()
        function = getattr(self, kernel, None)
        if function and kernel in ("saxpy", "bias_gelu", "black_scholes", "adam"):
            function = self.xp.fuse(kernel_name=kernel)(
                lambda *arguments: getattr(self, kernel)(*arguments)
            )
        return function

    def wait(self, result: Any) -> None:
        self.xp.cuda.Device().synchronize()


class Differentiating(NumPy):
    """Values with their gradients, for the peers that take them."""

    vjp: Function
    cross_entropy: Function

    def with_gradients(self, function: Function, arguments: list[Any], upstream: Any = None) -> Any:
        value, pull_back = self.vjp(function, *arguments)
        return value, *pull_back(self.xp.ones_like(value) if upstream is None else upstream)

    def cross_entropy_grad(self, logits: Any, labels: Any) -> Any:
        return self.with_gradients(lambda x: self.cross_entropy(x, labels), [logits])

    def layernorm_grad(self, x: Any, w: Any, b: Any, upstream: Any) -> Any:
        return self.with_gradients(self.layernorm, [x, w, b], upstream)

    def bias_gelu_grad(self, x: Any, b: Any, upstream: Any) -> Any:
        return self.with_gradients(self.bias_gelu, [x, b], upstream)

    def kde_grad(self, x: Any, y: Any) -> Any:
        return self.with_gradients(lambda points: self.kde(points, y).sum(), [x])


class Torch(Differentiating):
    library = special = "torch"

    def random(self, shape: list[int], is_normal: bool) -> Any:
        return (self.xp.randn if is_normal else self.xp.rand)(shape, device="cuda")

    def cast(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(self.xp, dtype))

    def wait(self, result: Any) -> None:
        self.xp.cuda.synchronize()

    def bias_gelu(self, x: Any, b: Any) -> Any:
        return self.xp.nn.functional.gelu(x + b)

    def run_softmax(self, x: Any) -> Any:
        return x.softmax(-1)

    def layernorm(self, x: Any, w: Any, b: Any) -> Any:
        return self.xp.nn.functional.layer_norm(x, x.shape[-1:], w, b)

    def run_histogram(self, x: Any) -> Any:
        return x.histc(256, 0, 1)

    def cross_entropy(self, logits: Any, labels: Any) -> Any:
        return self.xp.nn.functional.cross_entropy(logits, labels)

    def vjp(self, function: Function, *arguments: Any) -> Any:
        return self.xp.func.vjp(function, *arguments)


class TorchCompile(Torch):
    def prepared(self, kernel: str) -> Function | None:
        function = super().prepared(kernel)
        return function and self.xp.compile(function, dynamic=False)


class Jax(Differentiating):
    library = "jax.numpy"
    special = "jax.scipy.special"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__()
        self.jax = importlib.import_module("jax")

    def random(self, shape: list[int], is_normal: bool) -> Any:
        draw = self.jax.random.normal if is_normal else self.jax.random.uniform
        return draw(self.jax.random.key(time.time_ns() % 2**31), shape)

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype.replace("int64", "int32"))

    def prepared(self, kernel: str) -> Function | None:
        # It does not finish compiling the kernel sum.
        if kernel.startswith("kde"):
            return None
        function: Function = self.jax.jit(
            getattr(self, kernel), static_argnums=0 if kernel == "monte_carlo" else ()
        )
        return function

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def bias_gelu(self, x: Any, b: Any) -> Any:
        return self.jax.nn.gelu((x + b).astype("float32"), approximate=False).astype(x.dtype)

    def run_softmax(self, x: Any) -> Any:
        return self.jax.nn.softmax(x.astype("float32")).astype(x.dtype)

    def layernorm(self, x: Any, w: Any, b: Any) -> Any:
        y = x.astype("float32")
        scale = self.jax.lax.rsqrt(y.var(-1, keepdims=True) + 1e-5)
        return ((y - y.mean(-1, keepdims=True)) * scale * w + b).astype(x.dtype)

    def run_histogram(self, x: Any) -> Any:
        return self.xp.bincount((x * 256).astype("int32"), length=256)

    def cross_entropy(self, logits: Any, labels: Any) -> Any:
        return -self.xp.take_along_axis(self.jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def vjp(self, function: Function, *arguments: Any) -> Any:
        return self.jax.vjp(function, *arguments)

    def monte_carlo(self, n: int, seed: int) -> Any:
        z = self.jax.random.normal(self.jax.random.key(seed), (n,))
        return self.jax.nn.relu(100 * self.xp.exp(0.03 + 0.2 * z) - 100).mean()


PEERS = dict(
    zip(GPU_PEERS + CPU_PEERS, (Torch, TorchCompile, Jax, CuPy, NumPy, NumExpr), strict=True)
)


def seconds(peer: NumPy, function: Function, arguments: list[Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        result = function(*arguments)
    peer.wait(result)
    return (time.perf_counter() - start) / calls


def main(name: str, *only: str) -> None:
    peer = PEERS[name]()
    for row in workloads():
        function = peer.prepared(row["kernel"]) if not only or row["name"] in only else None
        if function is None:
            continue
        texts = row["gpu_arguments" if name in GPU_PEERS else "cpu_arguments"].split()
        arguments = [peer.argument(text) for text in texts]
        peer.wait(arguments)
        first = seconds(peer, function, arguments, 1)
        calls = 20 if seconds(peer, function, arguments, 1) < 0.01 else 1
        median = statistics.median(seconds(peer, function, arguments, calls) for _ in range(5))
        print(f"{row['name']}\t{median * 1e6:.1f}\t{first * 1e3:.0f}", flush=True)
        del arguments


if __name__ == "__main__":
    main(*sys.argv[1:])
