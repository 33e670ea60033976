"""The versions of workloads/products.gk."""

from typing import Any

from .libraries import Peer, Torch


def product_torch(p: Torch, a: Any, b: Any) -> Any:
    return a @ b


def product_tn_torch(p: Torch, a: Any, b: Any) -> Any:
    return a.T @ b


def product_nt_torch(p: Torch, a: Any, b: Any) -> Any:
    return a @ b.T


def product_tt_torch(p: Torch, a: Any, b: Any) -> Any:
    return a.T @ b.T


def convolution_torch(p: Torch, images: Any, filters: Any) -> Any:
    return p.functional.conv2d(
        images.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1), padding=1
    ).permute(0, 2, 3, 1)


def gram_torch(p: Torch, x: Any) -> Any:
    return x.T @ x


def small_products(p: Peer, a: Any, b: Any) -> Any:
    return (a[..., None] * b[:, None]).sum(-2)


def thin_network_torch(p: Torch, x: Any, w1: Any, w2: Any) -> Any:
    return (x @ w1).relu() @ w2


def best_match_torch(p: Torch, queries: Any, documents: Any) -> Any:
    return (queries @ documents.T).amax(1)


def attention_torch(p: Torch, q: Any, keys: Any, v: Any) -> Any:
    return p.functional.scaled_dot_product_attention(q[None], keys[None], v[None])[0]


def causal_attention_torch(p: Torch, q: Any, keys: Any, v: Any) -> Any:
    return p.functional.scaled_dot_product_attention(q[None], keys[None], v[None], is_causal=True)[
        0
    ]


def attention_grad_torch(p: Torch, q: Any, keys: Any, v: Any, upstream: Any) -> Any:
    y, pull_back = p.vjp(lambda *given: causal_attention_torch(p, *given), q, keys, v)
    return y, *pull_back(upstream)


def _squared_distances(x: Any, y: Any) -> Any:
    """With many features, a product is much faster, though it loses digits."""
    if x.shape[1] < 32:
        return ((x[:, None] - y[None]) ** 2).sum(-1)
    return (x * x).sum(1)[:, None] - 2 * x @ y.T + (y * y).sum(1)


def nearest_torch(p: Torch, x: Any, centres: Any) -> Any:
    return _squared_distances(x, centres).argmin(1)


def gaussian_torch(p: Torch, x: Any, y: Any, weights: Any) -> Any:
    return (-_squared_distances(x, y) / 128).exp() @ weights


def sinkhorn_half_torch(p: Torch, x: Any, y: Any, offsets: Any) -> Any:
    return (offsets - _squared_distances(x, y) / 0.1).logsumexp(-1)


def small_solves(p: Peer, a: Any, b: Any) -> Any:
    return p.xp.linalg.solve(a, b)


def large_cholesky(p: Peer, a: Any) -> Any:
    return p.xp.linalg.cholesky(a)
