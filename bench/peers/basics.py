"""The versions of workloads/basics.gk."""

from typing import Any

from .libraries import Function, Jax, Peer, Torch


def saxpy(p: Peer, x: Any, y: Any) -> Any:
    return 2.5 * x + y


def bias_gelu(p: Peer, x: Any, b: Any) -> Any:
    x = x + b
    return 0.5 * x * (1 + p.erf(x * 0.70710678))


def bias_gelu_torch(p: Torch, x: Any, b: Any) -> Any:
    return p.functional.gelu(x + b)


def bias_gelu_jax(p: Jax, x: Any, b: Any) -> Any:
    return p.jax.nn.gelu((x + b).astype("float32"), approximate=False).astype(x.dtype)


def black_scholes(p: Peer, spot: Any, strike: Any, t: Any) -> Any:
    vt = 0.3 * p.xp.sqrt(t)
    d1 = (p.xp.log(spot / strike) + 0.065 * t) / vt
    pv = strike * p.xp.exp(-0.02 * t)
    call = spot * (0.5 + 0.5 * p.erf(d1 * 0.70710678)) - pv * (
        0.5 + 0.5 * p.erf((d1 - vt) * 0.70710678)
    )
    return call, call - spot + pv


def adam(p: Peer, w: Any, g: Any, m: Any, v: Any) -> Any:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return w - 1e-3 * m / (p.xp.sqrt(v) + 1e-8), m, v


def transpose_add(p: Peer, a: Any, b: Any) -> Any:
    return a + b.T


def sobel(p: Peer, a: Any) -> Any:
    gx = a[:-2, 2:] + 2 * a[1:-1, 2:] + a[2:, 2:] - a[:-2, :-2] - 2 * a[1:-1, :-2] - a[2:, :-2]
    gy = a[2:, :-2] + 2 * a[2:, 1:-1] + a[2:, 2:] - a[:-2, :-2] - 2 * a[:-2, 1:-1] - a[:-2, 2:]
    return p.xp.sqrt(gx * gx + gy * gy)


def run_sum(p: Peer, x: Any) -> Any:
    return x.sum()


def run_dot(p: Peer, x: Any, y: Any) -> Any:
    return p.xp.dot(x, y)


def stats(p: Peer, x: Any) -> Any:
    return x.mean(), x.var(), x.min(), x.max()


def run_argmax(p: Peer, x: Any) -> Any:
    return x.argmax()


def column_sum(p: Peer, x: Any) -> Any:
    return x.sum(0)


def row_norm(p: Peer, x: Any) -> Any:
    return p.xp.sqrt((x * x).sum(-1))


def run_softmax(p: Peer, x: Any) -> Any:
    e = p.xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def run_softmax_torch(p: Torch, x: Any) -> Any:
    return x.softmax(-1)


def run_softmax_jax(p: Jax, x: Any) -> Any:
    return p.jax.nn.softmax(x.astype("float32")).astype(x.dtype)


def layernorm(p: Peer, x: Any, w: Any, b: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / p.xp.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + b


def layernorm_torch(p: Torch, x: Any, w: Any, b: Any) -> Any:
    return p.functional.layer_norm(x, x.shape[-1:], w, b)


def layernorm_jax(p: Jax, x: Any, w: Any, b: Any) -> Any:
    y = x.astype("float32")
    scale = p.jax.lax.rsqrt(y.var(-1, keepdims=True) + 1e-5)
    return ((y - y.mean(-1, keepdims=True)) * scale * w + b).astype(x.dtype)


def run_cumsum(p: Peer, x: Any) -> Any:
    return p.xp.cumsum(x, 0)


def run_histogram(p: Peer, x: Any) -> Any:
    return p.xp.histogram(x, 256, (0, 1))[0]


def run_histogram_torch(p: Torch, x: Any) -> Any:
    return x.histc(256, 0, 1)


def run_histogram_jax(p: Jax, x: Any) -> Any:
    return p.xp.bincount((x * 256).astype("int32"), length=256)


def kde(p: Peer, x: Any, y: Any) -> Any:
    return p.xp.exp(-((x[:, None] - y[None]) ** 2).sum(-1)).sum(1)


def kmeans_assign(p: Peer, x: Any, centres: Any) -> Any:
    return ((x[:, None] - centres[None]) ** 2).sum(-1).argmin(1)


def _payoff(p: Peer, z: Any) -> Any:
    return (100 * p.xp.exp(0.03 + 0.2 * z) - 100).clip(0).mean()


def monte_carlo(p: Peer, n: int, seed: int) -> Any:
    return _payoff(p, p.xp.random.default_rng(seed).standard_normal(n, dtype="float32"))


def monte_carlo_torch(p: Torch, n: int, seed: int) -> Any:
    return _payoff(p, p.xp.randn(n, device=p.device))


def monte_carlo_jax(p: Jax, n: int, seed: int) -> Any:
    return _payoff(p, p.jax.random.normal(p.jax.random.key(seed), (n,), "float32"))


def with_gradients(
    p: Torch | Jax, function: Function, arguments: list[Any], upstream: Any = None
) -> Any:
    value, pull_back = p.vjp(function, *arguments)
    return value, *pull_back(p.xp.ones_like(value) if upstream is None else upstream)


def cross_entropy_grad_torch(p: Torch, logits: Any, labels: Any) -> Any:
    return with_gradients(p, lambda x: p.functional.cross_entropy(x, labels), [logits])


def cross_entropy_grad_jax(p: Jax, logits: Any, labels: Any) -> Any:
    def loss(x: Any) -> Any:
        return -p.xp.take_along_axis(p.jax.nn.log_softmax(x), labels[:, None], 1).mean()

    return with_gradients(p, loss, [logits])


def layernorm_grad_torch(p: Torch, x: Any, w: Any, b: Any, upstream: Any) -> Any:
    return with_gradients(p, lambda *given: layernorm_torch(p, *given), [x, w, b], upstream)


def layernorm_grad_jax(p: Jax, x: Any, w: Any, b: Any, upstream: Any) -> Any:
    return with_gradients(p, lambda *given: layernorm_jax(p, *given), [x, w, b], upstream)


def bias_gelu_grad_torch(p: Torch, x: Any, b: Any, upstream: Any) -> Any:
    return with_gradients(p, lambda *given: bias_gelu_torch(p, *given), [x, b], upstream)


def bias_gelu_grad_jax(p: Jax, x: Any, b: Any, upstream: Any) -> Any:
    return with_gradients(p, lambda *given: bias_gelu_jax(p, *given), [x, b], upstream)


def kde_grad_torch(p: Torch, x: Any, y: Any) -> Any:
    return with_gradients(p, lambda points: kde(p, points, y).sum(), [x])
