"""The models that the solvers are timed on, as CSR arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from gridworld_env import scatter
from planners import MDP


class Workload(NamedTuple):
    T: sparse.csr_array
    R: np.ndarray
    gamma: float


def grid(layout: list[str], gamma: float, **rules: Any) -> Workload:
    return without_walls(gym.make("GridWorld-v0", layout=layout, **rules), gamma)


def without_walls(env: Any, gamma: float) -> Workload:
    """Wall states would only slow the peers down."""
    return reordered(Workload(*MDP.from_env(env).to_arrays(), gamma), np.flatnonzero(env.desc != b"#"))


def reordered(workload: Workload, states: np.ndarray) -> Workload:
    T, R, gamma = workload
    rows = (states[:, None] * R.shape[1] + np.arange(R.shape[1])).ravel()
    T = T[rows][:, states]
    T.sort_indices()
    return Workload(T, R[states], gamma)


def shuffled(workload: Workload, seed: int) -> Workload:
    return reordered(workload, np.random.default_rng(seed).permutation(len(workload.R)))


def to_last_corner(layout: list[str]) -> list[str]:
    return layout[::-1]


def tandem_queues(places: int, gamma: float) -> Workload:
    """Jobs pass through two queues. Each server runs slow or fast; waiting and speed both cost."""
    arrival, slow, fast = 0.3, 0.25, 0.35
    first, second = np.divmod(np.arange(places**2), places)
    state = first * places + second
    after_arrival = np.where(first < places - 1, state + places, state)
    after_first = np.where((first > 0) & (second < places - 1), state - places + 1, state)
    after_second = np.where(second > 0, state - 1, state)
    speeds = np.array([(one, two) for one in (slow, fast) for two in (slow, fast)])
    chances = np.column_stack([np.full(4, arrival), speeds, 1 - arrival - speeds.sum(axis=1)]).clip(0)
    successors = np.column_stack([after_arrival, after_first, after_second, state]).repeat(4, axis=0)
    R = -(first + 1.5 * second)[:, None] / places - (speeds == fast).sum(axis=1) * 0.1
    return Workload(from_outcomes(np.tile(chances, (len(state), 1)), successors, len(state)), R, gamma)


def random_model(n_states: int, gamma: float, seed: int, pieces: Sequence[int] = (0,), n_pieces: int = 1) -> Workload:
    """Ten actions with ten successors each. `pieces` picks some of `n_pieces` equal blocks of the states."""
    matrices, rewards, size = [], [], n_states // n_pieces
    for piece in pieces:
        rng = np.random.default_rng([seed, piece])
        chances = rng.dirichlet(np.ones(10), size * 10)
        matrices.append(from_outcomes(chances, rng.integers(n_states, size=chances.shape, dtype=np.int32), n_states))
        rewards.append(rng.random((size, 10)))
    return Workload(sparse.vstack(matrices, format="csr"), np.concatenate(rewards), gamma)


def from_outcomes(chances: np.ndarray, successors: np.ndarray, n_states: int) -> sparse.csr_array:
    starts = np.arange(0, chances.size + 1, chances.shape[1], dtype=np.int32)
    T = sparse.csr_array((chances.ravel(), successors.ravel().astype(np.int32), starts), (len(chances), n_states))
    T.sum_duplicates()
    T.eliminate_zeros()
    return T


def field(side: int, seed: int) -> list[str]:
    return to_last_corner(scatter((side, side), walls=0.2, seed=seed))


def lake(side: int, seed: int) -> Workload:
    layout = to_last_corner(scatter((side, side), walls=0, pits=0.03, seed=seed))
    return grid(layout, 0.999, slip=2 / 3, step_reward=0, goal_reward=1, pit_reward=0)


def spanning_tree_maze(side: int, seed: int) -> list[str]:
    """The minimum spanning tree of random weights. Depth-first mazes have longer paths, which slow the peers more."""
    junction = np.arange(side**2).reshape(side, side)[::2, ::2]
    one = np.append(junction[:-1], junction[:, :-1])
    other = np.append(junction[1:], junction[:, 1:])
    weights = 1 + np.random.default_rng(seed).random(len(one))
    tree = minimum_spanning_tree(sparse.csr_matrix((weights, (one, other)), (side**2,) * 2)).tocoo()
    cells = np.full(side**2, "#")
    cells[junction] = cells[(tree.row + tree.col) // 2] = "."
    cells[0], cells[-1] = "S", "G"
    return ["".join(row) for row in cells.reshape(side, side)]


def maze_257(seed: int) -> Workload:
    return grid(spanning_tree_maze(257, seed), 0.999, slip=0.2)


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "field 256": lambda seed: grid(field(256, seed), 0.99, slip=0.2),
    "field 512": lambda seed: grid(field(512, seed), 0.999, slip=0.2),
    "field 512, no slip": lambda seed: grid(field(512, seed), 0.999),
    "maze 257": maze_257,
    "maze 257, shuffled": lambda seed: shuffled(maze_257(seed + 1), seed),
    "lake 200": lambda seed: lake(200, seed),
    "two queues": lambda _: tandem_queues(200, 0.999),
    "random": lambda seed: random_model(50_000, 0.99, seed),
    "field 512, gamma 1": lambda seed: grid(field(512, seed), 1.0, slip=0.2, goal_reward=None),
}
