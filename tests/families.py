"""Seeded families of models, large enough for every rung to run. Each takes a generator and a number of states."""

import numpy as np
from scipy import sparse

from gridworld_env import Tile, maze, rooms, scatter
from planners import MDP
from tests.worlds import make


def pick(rng, *options):
    return options[rng.integers(len(options))]


def from_outcomes(successors, chances, R, endings=()):
    """From (S, A, k) successors and weights. The `endings` become absorbing and pay nothing."""
    successors, R, endings = np.array(successors), np.array(R, float), np.array(endings, int)
    chances = np.broadcast_to(chances, successors.shape)
    chances = chances / chances.sum(axis=2, keepdims=True)
    successors[endings], R[endings] = endings[:, None, None], 0
    starts = np.arange(0, chances.size + 1, chances.shape[2])
    return MDP.from_arrays(sparse.csr_array((chances.ravel(), successors.ravel(), starts), (R.size, len(R))), R)


def assemble(rng, successors, endings, chances=None, available=True):
    """With random chances unless given, and one of several kinds of reward."""
    shape = successors.shape[:2]
    chances = rng.dirichlet(np.full(successors.shape[2], 3.0), shape) if chances is None else chances
    chances = np.broadcast_to(chances, successors.shape)
    prize = (np.isin(successors, endings[:1]) * chances).sum(axis=2) / chances.sum(axis=2)
    R = pick(
        rng,
        -np.ones(shape),
        -rng.random(shape),
        -(10 ** rng.uniform(-2, 2, shape)),
        -1.0 * (rng.random(shape) < 0.2),
        prize,
    )
    return from_outcomes(successors, chances, np.where(available, R, -np.inf), endings)


def _states(n):
    return np.arange(n)[:, None, None]


def grid(rng, n):
    side = int(n**0.5) | 1
    shape, seed = (side, side), int(rng.integers(1000))
    layout = pick(
        rng,
        lambda: maze(shape, seed=seed),
        lambda: rooms(shape, room_size=int(rng.integers(3, 9)), seed=seed),
        lambda: scatter(shape, walls=rng.uniform(0, 0.3), seed=seed),
        lambda: scatter(shape, walls=0.1, pits=rng.uniform(0, 0.12), seed=seed),
    )()
    letters = np.array([list(row) for row in layout])
    rules = {
        "moves": pick(rng, 4, 4, 8, ["U", "D", "L", "R", "STAY"]),
        "slip": pick(rng, 0, 0.001, 0.01, 0.1, 0.3, 2 / 3, 0.9, (0.1, 0.1, 0.3)),
    }
    rules |= pick(
        rng,
        {},
        {"goal_reward": None},
        {"costs": 10 ** rng.uniform(-2, 2, shape)},
        {"step_reward": 0, "bump_reward": -1},
        {"step_reward": 0, "goal_reward": 1, "pit_reward": 0},
    )
    if rng.random() < 0.2:
        rules["wind"] = rng.integers(-1, 2, side)
    if rng.random() < 0.3:
        special = (letters == ".") & (rng.random(shape) < 0.03)
        letters[special] = rng.choice(list("CIMTE>"), special.sum())
        rules["tiles"] = {
            "I": Tile(slip=0.8),
            "M": Tile(reward=-7),
            "T": Tile(teleport="S"),
            "E": Tile(exit_reward=3),
            ">": Tile(one_way="R"),
        }
    return MDP.from_env(make(layout=letters, **rules))


def chain(rng, n):
    """A birth-death process, whose actions drift one way, the other, or not at all."""
    successors = (_states(n) + np.arange(-1, 2)).clip(0, n - 1).repeat(3, axis=1)
    drift = pick(rng, 0.001, 0.05, 0.3) * np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]])
    return assemble(rng, successors, pick(rng, [0], [0, n - 1], []), 1 / 3 + drift)


def ring(rng, n):
    successors = (_states(n) + rng.integers(-3, 4, (n, 2, 3))) % n
    return assemble(rng, successors, pick(rng, [0], rng.integers(n, size=5), []))


def rare_jumps(rng, n, unit_costs=False, chances=(0.5, 0.5)):
    """Each action goes to states within three places on a ring, and very rarely anywhere."""
    chances = np.insert(np.broadcast_to(chances, (n, 2, np.shape(chances)[-1])), 0, 1e-9, axis=2)
    successors = (_states(n) + rng.integers(-3, 4, chances.shape)) % n
    successors[:, :, 0] = rng.integers(n, size=(n, 2))
    R = -np.ones((n, 2)) if unit_costs else -rng.random((n, 2))
    return from_outcomes(successors, chances, R, [0] if unit_costs else [])


def tree(rng, n):
    """Actions mostly go up, or down to a child."""
    parent = (np.arange(n) * rng.uniform(pick(rng, 0, 0.9), 1, n)).astype(int)
    child = np.arange(n)
    child[parent] = np.arange(n)
    successors = np.stack([parent, child], axis=1)[:, None].repeat(2, axis=1)
    return assemble(rng, successors, pick(rng, [0], [n - 1, 0]), [[0.9, 0.1], [0.3, 0.7]])


def acyclic(rng, n):
    successors = (_states(n) - rng.integers(pick(rng, 0, 1), pick(rng, 4, 100), (n, 3, 3))).clip(0)
    return assemble(rng, successors, [1, 0])


def retries(rng, n):
    """Like a protocol: mostly forward, and now and then back to try again."""
    successors = (_states(n) - rng.integers(1, 20, (n, 2, 2))).clip(0)
    again = np.flatnonzero(rng.random(n) < 0.01)
    successors[again, :, 1] = (again + rng.integers(0, 30, len(again))).clip(max=n - 1)[:, None]
    return assemble(rng, successors, [1, 0])


def periodic(rng, n):
    period = pick(rng, 2, 3, 50)
    n = n // period * period
    successors = rng.integers(n // period, size=(n, 2, 2)) * period + (_states(n) + 1) % period
    return assemble(rng, successors, pick(rng, [0], []))


def nearly_decomposable(rng, n):
    size = pick(rng, 10, 50)
    n = n // size * size
    successors = _states(n) // size * size + rng.integers(size, size=(n, 2, 4))
    successors[:, :, 3] = (successors[:, :, 3] + size * rng.choice([-1, 1], (n, 2))) % n
    return assemble(rng, successors, pick(rng, [0], []), [0.5, 0.3, 0.2, pick(rng, 1e-2, 1e-4, 1e-6)])


def few_available(rng, n):
    available = rng.random((n, 30)) < 0.05
    available[np.arange(n), rng.integers(30, size=n)] = True
    successors = (_states(n) + rng.integers(-8, 6, (n, 30, 3))).clip(0, n - 1)
    return assemble(rng, successors, pick(rng, [0], [0, n // 2], []), available=available)


def mixing(rng, n):
    return assemble(rng, rng.integers(n, size=(n, 3, pick(rng, 1, 2, 5, 80))), pick(rng, np.arange(n // 50), []))


def cube(rng, n):
    """A 3-D grid, where each of six moves mostly goes its own way."""
    side = round(n ** (1 / 3))
    places = np.indices((side,) * 3).reshape(3, -1).T
    moves = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    successors = (places[:, None] + moves).clip(0, side - 1) @ [side**2, side, 1]
    chances = np.ones((6, 6)) + pick(rng, 0.1, 3, 30) * np.eye(6)
    return assemble(rng, successors[:, None].repeat(6, axis=1), pick(rng, [0], [0, side**3 // 2], []), chances)


def sparse_graph(rng, n):
    """So few successors that it mixes slowly enough for a linear solve, and so scattered that an LU fills in."""
    return assemble(rng, rng.integers(n, size=(n, 2, pick(rng, 2, 2, 3))), pick(rng, [0], [0, 1, 2], []))


def walk_and_graph(rng, n, drift=0.01):
    """A walk to the ending, and a random graph with one way into the walk's far end."""
    half = n // 2
    successors = rng.integers(half, n, (n, 2, 2))
    successors[:half] = (_states(half) + np.array([-1, 1])).clip(0, half - 1)
    successors[half, :, 0] = half - 1
    chances = np.full((n, 2, 2), 0.5)
    chances[:half] += drift * np.array([[1, -1], [-1, 1]])
    return from_outcomes(successors, chances, -rng.random((n, 2)), [0])


def mixture(rng, n):
    """Two families side by side. A few moves of the second lead into the first, and maybe a few lead back."""
    if rng.random() < 0.25:
        return walk_and_graph(rng, n, drift=pick(rng, 0.01, 0.1))
    kinds = chain, ring, tree, acyclic, retries, cube, sparse_graph
    (T1, R1), (T2, R2) = (pick(rng, *kinds)(rng, n // 2).to_arrays() for _ in range(2))
    n_actions = min(R1.shape[1], R2.shape[1])
    blocks = [T[np.arange(R.size) % R.shape[1] < n_actions] for T, R in ((T1, R1), (T2, R2))]
    T, R = sparse.block_diag(blocks, format="lil"), np.concatenate([R1[:, :n_actions], R2[:, :n_actions]])
    bridges = [(len(R1) + rng.integers(2, len(R2)), rng.integers(len(R1))) for _ in range(pick(rng, 1, 5))]
    bridges += [(rng.integers(2, len(R1)), len(R1) + rng.integers(len(R2))) for _ in range(pick(rng, 0, 2))]
    for state, target in bridges:
        for row in range(state * n_actions, (state + 1) * n_actions):
            T.data[row] = [chance / 2 for chance in T.data[row]]
            T[row, target] += 0.5
    return MDP.from_arrays(T.tocsr(), -abs(R))


def with_costs_of_every_size(rng, mdp):
    """Some states or actions cost up to 1e20 times as much as the others."""
    T, R = mdp.to_arrays()
    is_dear = rng.random(pick(rng, R.shape, (len(R), 1))) < pick(rng, 0.002, 0.02, 0.3)
    factor = 10 ** pick(rng, 20.0, 12.0, rng.uniform(0, 20, R.shape))
    return MDP.from_arrays(T, -abs(R) * np.where(is_dear, factor, 1.0))


def several_classes(rng, n):
    """Small blocks whose actions mostly stay within them, and otherwise lead on to earlier blocks."""
    size = pick(rng, 1, 3, 10)
    n = n // size * size
    first = _states(n) // size * size
    successors = first + rng.integers(size, size=(n, 3, 2))
    leaves = (rng.random((n, 3, 2)) < pick(rng, 0.02, 0.2)) & (rng.random((n // size, 1, 1)) < 0.8).repeat(size, 0)
    successors = np.where(leaves, (rng.random((n, 3, 2)) * (first + size)).astype(int), successors)
    R = rng.normal(size=(n, 3)) + rng.normal(size=(n // size, 1)).repeat(size, axis=0)
    return from_outcomes(successors, rng.dirichlet([2, 2], (n, 3)), pick(rng, R, R.round()), pick(rng, [], [0]))


# With the most states of each that the oracle's LU can take in good time.
FAMILIES = {
    grid: 30_000,
    chain: 30_000,
    ring: 30_000,
    rare_jumps: 1500,
    tree: 30_000,
    acyclic: 30_000,
    retries: 30_000,
    periodic: 1500,
    nearly_decomposable: 10_000,
    few_available: 30_000,
    mixing: 1200,
    cube: 9000,
    sparse_graph: 4000,
    mixture: 8000,
}
