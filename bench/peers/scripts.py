"""The versions of workloads/scripts/."""

from typing import Any

from .libraries import Jax, Peer, Torch


def _spread(p: Peer, u: Any) -> Any:
    roll = p.xp.roll
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u


def _react(p: Peer, a: Any, b: Any) -> Any:
    made = a * b * b
    return a + 0.2 * _spread(p, a) - made + 0.04 * (1 - a), b + 0.1 * _spread(p, b) + made - 0.1 * b


def reaction(p: Peer, n: int, steps: int) -> Any:
    ripple = p.xp.sin(p.cast(p.count(n), "float32") / 16)
    b = 0.25 * (ripple[:, None] * ripple) ** 8
    return p.repeat(_react, (1 - 2 * b, b), steps)[0].mean()


def _swing(p: Peer, now: Any, before: Any) -> Any:
    u = p.pad(now)
    sides = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
    sides = sides + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
    return 2 * now - before + 0.1 * (sides - 6 * now), now


def wave(p: Peer, n: int, steps: int) -> Any:
    bump = p.xp.exp(-((p.cast(p.count(n), "float32") / n - 0.4) ** 2) * 200)
    start = bump[:, None, None] * bump[:, None] * bump
    return (p.repeat(_swing, (start, start + 0), steps)[0] ** 2).sum()


def _loss(p: Peer, w1: Any, w2: Any, x: Any, y: Any) -> Any:
    return ((p.xp.tanh(x @ w1) @ w2 - y) ** 2).mean()


def _descend(p: Torch | Jax, w1: Any, w2: Any, x: Any, y: Any) -> Any:
    loss, pull_back = p.vjp(lambda w1, w2: _loss(p, w1, w2, x, y), w1, w2)
    slope1, slope2 = pull_back(p.xp.ones_like(loss))
    return w1 - 0.05 * slope1, w2 - 0.05 * slope2


def _train(p: Torch | Jax, n: int, steps: int) -> Any:
    def table(rows: int, columns: int, rate: float) -> Any:
        return p.xp.sin(
            p.cast((p.count(rows)[:, None] + 1) * (p.count(columns) + 2), "float32") * rate
        )

    x, y = table(n, 32, 0.37), table(n, 8, 0.11)
    w1, w2 = p.repeat(_descend, (table(32, 64, 0.53) / 8, table(64, 8, 0.29) / 8), steps, x, y)
    return _loss(p, w1, w2, x, y)


training_torch = training_jax = _train
