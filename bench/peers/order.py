"""The versions of workloads/order.gk."""

from typing import Any

from .libraries import Jax, Peer, Torch


def sorted(p: Peer, x: Any) -> Any:
    return p.xp.sort(x)


def sorted_torch(p: Torch, x: Any) -> Any:
    return x.sort()[0]


def positions(p: Peer, x: Any) -> Any:
    return p.xp.argsort(x, stable=True)


def top_torch(p: Torch, x: Any, k: int) -> Any:
    return tuple(x.topk(k))


def top_jax(p: Jax, x: Any, k: int) -> Any:
    return p.jax.lax.top_k(x, k)


def top_8_experts_torch(p: Torch, x: Any) -> Any:
    return tuple(x.softmax(-1).topk(8))


def top_8_experts_jax(p: Jax, x: Any) -> Any:
    return p.jax.lax.top_k(p.jax.nn.softmax(x), 8)


def middle_torch(p: Torch, x: Any) -> Any:
    return x.median()


def median_5x5_torch(p: Torch, image: Any) -> Any:
    return image.unfold(0, 5, 1).unfold(1, 5, 1).flatten(2).median(-1)[0]


def neighbours_10_torch(p: Torch, x: Any, y: Any) -> Any:
    return ((x[:, None] - y[None]) ** 2).sum(-1).topk(10, largest=False)[1]


def distinct_torch(p: Torch, x: Any) -> Any:
    return x.unique()


def keep_positive_torch(p: Torch, x: Any) -> Any:
    return x[x > 0]


def sparse_product_torch(p: Torch, starts: Any, columns: Any, values: Any, x: Any) -> Any:
    return p.xp.sparse_csr_tensor(starts, columns, values, (len(x), len(x))) @ x


def group_sum_torch(p: Torch, keys: Any, values: Any, groups: int) -> Any:
    if values.dtype == p.xp.float64:
        return p.xp.bincount(keys, values, groups)
    return values.new_zeros(groups).index_add_(0, keys, values)


def group_moments_torch(p: Torch, keys: Any, x: Any, groups: int) -> Any:
    count, first, second = (
        x.new_zeros(groups).double().index_add_(0, keys, terms.double())
        for terms in (p.xp.ones_like(x), x, x * x)
    )
    return (first / count).float(), (second / count - (first / count) ** 2).float()


def embedding_grad_torch(p: Torch, table: Any, ids: Any, upstream: Any) -> Any:
    return p.xp.zeros_like(table).index_add_(0, ids, upstream)


def average_torch(p: Torch, x: Any, width: int) -> Any:
    totals = p.functional.pad(x.double().cumsum(0), (1, 0))
    return ((totals[width:] - totals[:-width]) / width).float()
