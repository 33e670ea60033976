"""The versions of workloads/fields.gk."""

from typing import Any

from .libraries import Jax, Peer, Torch


def haversine(p: Peer, north1: Any, east1: Any, north2: Any, east2: Any) -> Any:
    sin, cos = p.xp.sin, p.xp.cos
    h = sin((north2 - north1) / 2) ** 2 + cos(north1) * cos(north2) * sin((east2 - east1) / 2) ** 2
    return 12742 * p.xp.arcsin(p.xp.sqrt(h))


def greenest(p: Peer, red: Any, infrared: Any) -> Any:
    red, infrared = p.cast(red, "float32"), p.cast(infrared, "float32")
    return p.xp.amax((infrared - red) / (infrared + red + 1), 0)


def gc_content(p: Peer, reads: Any) -> Any:
    return p.cast((reads == 1) | (reads == 2), "float32").mean(1)


def _kmers(p: Peer, bases: Any) -> Any:
    return sum(p.cast(bases[i : len(bases) - 5 + i], "int32") * 4 ** (5 - i) for i in range(6))


def kmer_counts(p: Peer, bases: Any) -> Any:
    return p.xp.bincount(_kmers(p, bases), minlength=4096)


def kmer_counts_jax(p: Jax, bases: Any) -> Any:
    return p.xp.bincount(_kmers(p, bases), length=4096)


def allele_frequencies(p: Peer, calls: Any) -> Any:
    is_known = calls < 3
    return p.cast((calls * is_known).sum(0), "float32") / p.cast(2 * is_known.sum(0), "float32")


def max_drawdown_torch(p: Torch, prices: Any) -> Any:
    return (1 - prices / prices.cummax(1)[0]).amax(1)


def max_drawdown_jax(p: Jax, prices: Any) -> Any:
    return (1 - prices / p.jax.lax.cummax(prices, 1)).max(1)


def volatility_torch(p: Torch, prices: Any) -> Any:
    return prices.log().diff().unfold(1, 20, 1).std(-1, correction=0)


def volatility_jax(p: Jax, prices: Any) -> Any:
    returns = p.xp.diff(p.xp.log(prices))
    return p.xp.stack([returns[:, i : returns.shape[1] - 19 + i] for i in range(20)]).std(0)


def lennard_jones(p: Peer, places: Any) -> Any:
    d = places[:, None] - places[None]
    squared = ((d - d.round()) ** 2).sum(-1)
    closeness = (1e-4 / (squared + 1e-4)) ** 3
    return p.xp.where(squared < 0.04, closeness * closeness - closeness, 0).sum(1)


def mel_bands(p: Peer, power: Any, filters: Any) -> Any:
    return p.xp.log(power @ filters + 1e-6)


def turned(p: Peer, image: Any) -> Any:
    h, w = image.shape
    i, j = p.cast(p.count(h), "float32")[:, None], p.cast(p.count(w), "float32")
    y, x = (0.984375 * i + 0.125 * j).clip(0, h - 2), (0.984375 * j - 0.125 * i).clip(0, w - 2)
    top, left = p.cast(y, "int32"), p.cast(x, "int32")
    down, right = y - p.xp.floor(y), x - p.xp.floor(x)
    upper = image[top, left] * (1 - right) + image[top, left + 1] * right
    lower = image[top + 1, left] * (1 - right) + image[top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


def blend(p: Peer, front: Any, back: Any) -> Any:
    cover = p.cast(front[..., 3:], "int32")
    mixed = p.cast(front[..., :3], "int32") * cover + p.cast(back, "int32") * (255 - cover)
    return p.cast((mixed + 127) // 255, "uint8")


def best_overlap(p: Peer, a: Any, b: Any) -> Any:
    a, b = a[:, None], b[None]
    far = p.xp.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = (far - p.xp.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return p.xp.amax(shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared + 1e-9), 1)


def skinning(p: Peer, vertices: Any, bones: Any, weights: Any, poses: Any) -> Any:
    pose = (poses[bones] * weights[..., None, None]).sum(1)
    return (pose[..., :3] * vertices[:, None]).sum(-1) + pose[..., 3]


def hadamard(p: Peer, state: Any) -> Any:
    low, high = state[:, 0], state[:, 1]
    return p.xp.stack([low + high, low - high], 1) * 0.70710678


def two_hops(p: Peer, lengths: Any) -> Any:
    return p.xp.amin(lengths[:, :, None] + lengths[None], 1)


def anomalies(p: Peer, x: Any) -> Any:
    return x - x.mean(0)


def revenue(p: Peer, days: Any, discounts: Any, quantities: Any, prices: Any) -> Any:
    counts = (
        (days >= 365) & (days < 730) & (discounts >= 0.5) & (discounts <= 0.7) & (quantities < 24)
    )
    return p.xp.where(counts, prices * discounts, 0).sum()


def chebyshev(p: Peer, x: Any, series: Any) -> Any:
    last = before = p.xp.zeros_like(x)
    for place in range(len(series) - 1, 0, -1):
        last, before = series[place] + 2 * x * last - before, last
    return series[0] + x * last - before


def responsibilities(p: Peer, x: Any, centres: Any, widths: Any) -> Any:
    scores = -(((x[:, None] - centres) / widths) ** 2 / 2 + p.xp.log(widths)).sum(-1)
    e = p.xp.exp(scores - p.xp.amax(scores, -1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def face_normals(p: Peer, vertices: Any, faces: Any) -> Any:
    a, b, c = vertices[faces[:, 0]], vertices[faces[:, 1]], vertices[faces[:, 2]]
    normals = p.xp.linalg.cross(b - a, c - a)
    return normals / (p.xp.sqrt((normals * normals).sum(-1, keepdims=True)) + 1e-3)
