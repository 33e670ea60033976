"""The versions of workloads/memory.gk."""

from typing import Any

from .libraries import Jax, Peer, Torch

EAST = (0, 1, 0, -1, 0, 1, -1, -1, 1)
NORTH = (0, 0, 1, 0, -1, 1, 1, -1, -1)
WEIGHTS = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)


def _rms_norm_torch(p: Torch, x: Any, w: Any) -> Any:
    return p.functional.rms_norm(x, w.shape, w, 1e-6)


def _rms_norm_jax(p: Jax, x: Any, w: Any) -> Any:
    wide = x.astype("float32")
    return (wide * p.jax.lax.rsqrt((wide**2).mean(-1, keepdims=True) + 1e-6) * w).astype(x.dtype)


def rms_residual_torch(p: Torch, x: Any, residual: Any, w: Any) -> Any:
    h = x + residual
    return _rms_norm_torch(p, h, w), h


def rms_residual_jax(p: Jax, x: Any, residual: Any, w: Any) -> Any:
    return _rms_norm_jax(p, x + residual, w), x + residual


def rms_grad_torch(p: Torch, x: Any, w: Any, upstream: Any) -> Any:
    return p.vjp(lambda x, w: _rms_norm_torch(p, x, w), x, w)[1](upstream)


def rms_grad_jax(p: Jax, x: Any, w: Any, upstream: Any) -> Any:
    return p.vjp(lambda x, w: _rms_norm_jax(p, x, w), x, w)[1](upstream)


def _rotated(a: Any, b: Any, cosines: Any, sines: Any) -> Any:
    c, s = cosines[:, None], sines[:, None]
    return [a * c - b * s, b * c + a * s]


def rope_halves(p: Peer, x: Any, cosines: Any, sines: Any) -> Any:
    half = x.shape[-1] // 2
    return p.xp.concatenate(_rotated(x[..., :half], x[..., half:], cosines, sines), -1)


def rope_pairs(p: Peer, x: Any, cosines: Any, sines: Any) -> Any:
    return p.xp.stack(_rotated(x[..., 0::2], x[..., 1::2], cosines, sines), -1).reshape(x.shape)


def quantise_rows(p: Peer, x: Any) -> Any:
    scale = p.cast(p.xp.amax(abs(x), -1, keepdims=True), "float32") / 127
    return p.cast((p.cast(x, "float32") / scale).round(), "int8"), scale


def quantise_blocks(p: Peer, x: Any) -> Any:
    codes, scale = quantise_rows(p, x.reshape(len(x), -1, 128))
    return codes.reshape(x.shape), scale


def vocabulary_loss_torch(p: Torch, logits: Any, labels: Any) -> Any:
    return p.functional.cross_entropy(logits, labels)


def long_log_softmax_torch(p: Torch, x: Any) -> Any:
    return x.log_softmax(-1)


def decode_softmax_torch(p: Torch, x: Any) -> Any:
    return x.softmax(-1)


def causal_softmax_torch(p: Torch, x: Any) -> Any:
    i = p.count(x.shape[-1])
    return p.xp.where(i <= i[:, None], x * 0.125, -p.xp.inf).softmax(-1)


def batch_norm_torch(p: Torch, x: Any, w: Any, b: Any) -> Any:
    return p.functional.batch_norm(x, None, None, w, b, True)


def group_norm_silu_torch(p: Torch, x: Any, w: Any, b: Any) -> Any:
    return p.functional.silu(p.functional.group_norm(x, 32, w, b))


def swiglu_torch(p: Torch, x: Any) -> Any:
    return p.functional.silu(x[:, : x.shape[1] // 2]) * x[:, x.shape[1] // 2 :]


def swiglu_jax(p: Jax, x: Any) -> Any:
    return p.jax.nn.silu(x[:, : x.shape[1] // 2]) * x[:, x.shape[1] // 2 :]


def dropout_norm_torch(p: Torch, x: Any, residual: Any, w: Any, b: Any) -> Any:
    return p.functional.layer_norm(residual + p.functional.dropout(x, 0.1), w.shape, w, b)


def embedding_torch(p: Torch, table: Any, ids: Any) -> Any:
    return p.functional.embedding(ids, table)


def max_pool_torch(p: Torch, x: Any) -> Any:
    return p.functional.max_pool2d(x, 3, 2)


def max_pool_jax(p: Jax, x: Any) -> Any:
    return p.jax.lax.reduce_window(x, -p.xp.inf, p.jax.lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "VALID")


def to_channels_last_torch(p: Torch, x: Any) -> Any:
    return x.permute(0, 2, 3, 1).contiguous() * 2


def to_channels_last_jax(p: Jax, x: Any) -> Any:
    return x.transpose(0, 2, 3, 1) * 2


def causal_conv_torch(p: Torch, x: Any, w: Any) -> Any:
    return p.functional.silu(
        p.functional.conv1d(p.functional.pad(x, (3, 0)), w[:, None], groups=len(w))
    )


def _then(first: Any, second: Any) -> Any:
    return first[0] * second[0], second[0] * first[1] + second[1]


def linear_scan_torch(p: Torch, a: Any, b: Any) -> Any:
    from torch._higher_order_ops.associative_scan import associative_scan

    mode = "pointwise" if p.compiles and p.device != "cpu" else "generic"
    return associative_scan(_then, (a, b), -1, combine_mode=mode)[1]


def linear_scan_jax(p: Jax, a: Any, b: Any) -> Any:
    return p.jax.lax.associative_scan(_then, (a, b), axis=-1)[1]


def n_body(p: Peer, places: Any, masses: Any) -> Any:
    d = places[None] - places[:, None]
    return (d * (masses * ((d * d).sum(-1) + 0.01) ** -1.5)[..., None]).sum(1)


def laplacian(p: Peer, u: Any) -> Any:
    sides = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
    return sides + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * u[1:-1, 1:-1, 1:-1]


def life(p: Peer, cells: Any) -> Any:
    columns = cells + p.xp.roll(cells, 1, 0) + p.xp.roll(cells, -1, 0)
    count = columns + p.xp.roll(columns, 1, 1) + p.xp.roll(columns, -1, 1) - cells
    return p.cast((count == 3) | ((count == 2) & (cells == 1)), "uint8")


def boltzmann(p: Peer, f: Any) -> Any:
    east, north, weights = (p.array(list(each))[:, None, None] for each in (EAST, NORTH, WEIGHTS))
    f = p.xp.stack([p.xp.roll(f[i], (NORTH[i], EAST[i]), (0, 1)) for i in range(9)])
    density = f.sum(0)
    ux, uy = (f * east).sum(0) / density, (f * north).sum(0) / density
    along = 3 * (east * ux + north * uy)
    balance = weights * density * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
    return f + 1.2 * (balance - f)


def filter_7x7(p: Peer, image: Any, weights: Any) -> Any:
    rows, columns = (size - len(weights) + 1 for size in image.shape)
    places = range(len(weights))
    return sum(image[i : i + rows, j : j + columns] * weights[i, j] for i in places for j in places)


def filter_7x7_torch(p: Torch, image: Any, weights: Any) -> Any:
    return p.functional.conv2d(image[None, None], weights[None, None])[0, 0]


def fir_torch(p: Torch, x: Any, taps: Any) -> Any:
    return p.functional.conv1d(x[None, None], taps.flip(0)[None, None])[0, 0]


def power_spectra(p: Peer, x: Any, window: Any) -> Any:
    return abs(p.xp.fft.rfft(x * window)) ** 2


def grey(p: Peer, image: Any) -> Any:
    return p.cast((p.cast(image, "float32") * p.array([0.299, 0.587, 0.114])).sum(-1), "uint8")


def table_search_torch(p: Torch, table: Any, x: Any) -> Any:
    return p.xp.searchsorted(table, x)


def moments(p: Peer, x: Any) -> Any:
    return x.mean(0), x.std(0)


def moments_torch(p: Torch, x: Any) -> Any:
    return x.mean(0), x.std(0, correction=0)
