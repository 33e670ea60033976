"""The versions of workloads/loops.gk."""

from typing import Any

from .libraries import Jax, Peer, Torch


def _around(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def _heat_step(p: Peer, u: Any) -> Any:
    later = u.clone()
    later[1:-1, 1:-1] = 0.25 * _around(u)
    return (later,)


def heat_torch(p: Torch, u: Any, steps: int) -> Any:
    return p.repeat(_heat_step, (u,), steps)[0]


def heat_jax(p: Jax, u: Any, steps: int) -> Any:
    return p.repeat(lambda _, u: (u.at[1:-1, 1:-1].set(0.25 * _around(u)),), (u,), steps)[0]


def _solver_step(p: Peer, x: Any, residual: Any, direction: Any, error: Any) -> Any:
    pushed = 4 * direction - _around(p.pad(direction))
    length = error / (direction * pushed).sum()
    x, residual = x + length * direction, residual - length * pushed
    later = (residual * residual).sum()
    return x, residual, residual + later / error * direction, later


def gradients_solver_torch(p: Torch, b: Any) -> Any:
    state, steps = (p.xp.zeros_like(b), b, b.clone(), (b * b).sum()), 0
    while state[3] > 1e-30 and steps < 200:
        state, steps = p.repeat(_solver_step, state, 1), steps + 1
    return state[0]


def gradients_solver_jax(p: Jax, b: Any) -> Any:
    _, state = p.jax.lax.while_loop(
        lambda now: (now[1][3] > 1e-30) & (now[0] < 200),
        lambda now: (now[0] + 1, _solver_step(p, *now[1])),
        (0, (p.xp.zeros_like(b), b, b, (b * b).sum())),
    )
    return state[0]
