"""Models whose actions share their transitions, against a few lines of numpy."""

from argparse import Namespace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from timing import best_time, check_close, duration, header, peak_bytes, row, times

import planners


class Model(NamedTuple):
    """A state is a level and a shock. The action is the next level, and the shock follows its own chain."""

    rewards: np.ndarray  # (levels, shocks, levels)
    shocks: np.ndarray  # (shocks, shocks)
    gamma: float


def tauchen(n: int, rho: float, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    grid = np.linspace(-3, 3, n) * sigma / np.sqrt(1 - rho**2)
    edges = np.r_[-np.inf, (grid[1:] + grid[:-1]) / 2, np.inf]
    return grid, np.diff(stats.norm.cdf((edges - rho * grid[:, None]) / sigma))


def investment(seed: int, n_levels: int = 100, n_shocks: int = 150) -> Model:
    """A monopolist pays to adjust its output."""
    adjusting = 25 * np.random.default_rng(seed).uniform(0.9, 1.1)
    shock, chain = tauchen(n_shocks, 0.9, 1)
    output = np.linspace(0, 20, n_levels)
    now = output[:, None, None]
    return Model((10 - now + shock[:, None] - 1) * now - adjusting * (output - now) ** 2, chain, 1 / 1.01)


def savings(seed: int, n_levels: int = 150, n_shocks: int = 100) -> Model:
    """A household with a risky income and a risk aversion of 2 chooses its assets."""
    interest = 0.01 * np.random.default_rng(seed).uniform(0.9, 1.1)
    log_income, chain = tauchen(n_shocks, 0.9, 0.1)
    assets = np.linspace(0.01, 5, n_levels)
    consumed = (1 + interest) * assets[:, None, None] + np.exp(log_income)[:, None] - assets
    return Model(np.where(consumed > 0, -1 / consumed.clip(1e-300), -np.inf), chain, 0.98)


def by_numpy(model: Model) -> np.ndarray:
    """Modified policy iteration, with 50 sweeps a round and MacQueen's stop."""
    R, Q, gamma = model
    V = np.zeros(R.shape[:2])
    shock = np.arange(len(Q))
    while True:
        q = R + gamma * (V @ Q.T).T
        policy = q.argmax(axis=2)
        new = np.take_along_axis(q, policy[..., None], 2)[..., 0]
        lowest, highest = (new - V).min(), (new - V).max()
        if (highest - lowest) * gamma / (1 - gamma) < 1e-6:
            return (new + (lowest + highest) / 2 * gamma / (1 - gamma)).ravel()
        V, reward = new, np.take_along_axis(R, policy[..., None], 2)[..., 0]
        for _ in range(50):
            V = reward + gamma * (V @ Q.T)[policy, shock]


def as_arrays(model: Model) -> tuple:
    n_levels, n_shocks, _ = model.rewards.shape
    T = sparse.kron(sparse.identity(n_levels), model.shocks, format="csr")
    shock = np.arange(n_levels * n_shocks) % n_shocks
    return T, model.rewards.reshape(-1, n_levels), np.arange(n_levels) * n_shocks + shock[:, None]


def ours(arrays: tuple, gamma: float) -> np.ndarray:
    return planners.solve(planners.MDP.from_afterstates(*arrays), gamma).values


def afterstates(options: Namespace) -> None:
    header("levels x shocks", "`from_afterstates` and `solve`", "numpy", "lead", "peak memory of its arrays")
    for build, sizes in (
        (investment, (100, 150)),
        (savings, (150, 100)),
        (investment, (200, 60)),
        (savings, (400, 15)),
    ):
        model = build(options.seed, *sizes)
        work = partial(ours, as_arrays(model), model.gamma)
        work()  # compiles
        mine, peer = best_time(work, budget=1.5), best_time(partial(by_numpy, model), budget=1.5)
        check_close(build.__name__, peer.result, mine.result, 2e-6)
        cells = duration(mine.seconds), duration(peer.seconds), times(peer.seconds / mine.seconds)
        row(f"{build.__name__}, {sizes[0]} x {sizes[1]}", *cells, f"{peak_bytes(work) / 1e6:,.0f} MB")
