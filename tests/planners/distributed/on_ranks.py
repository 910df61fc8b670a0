"""Run under mpiexec by test_distributed.py. Every rank checks its own share."""

import sys
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest

import planners
from gridworld_env import Tile, maze
from planners import distributed
from planners.engine.rungs import window
from tests import families
from tests.planners.algorithms.test_solvers import random_arrays
from tests.planners.model.test_afterstates import cliffs
from tests.worlds import make

comm = distributed.world()


def my_block(T, R, shares):
    bounds = np.cumsum([0, *shares[: comm.size]])
    first, stop = list(pairwise(bounds * len(R) // bounds[-1]))[comm.rank]
    return T[first * R.shape[1] : stop * R.shape[1]], R[first:stop]


def check(block, model, gamma):
    part, whole = distributed.solve(block, gamma), planners.solve(model, gamma)
    assert comm.allgather(part.error_bound) == [part.error_bound] * comm.size
    assert part.error_bound <= 1e-6
    assert abs(part.values - whole.values[part.states]).max(initial=0) <= part.error_bound + whole.error_bound
    for state in part.states[:1]:
        assert (part.value(state), part.action(state)) == (part.values[0], part.policy[0])
    if not isinstance(block, tuple):
        assert part.start_value == pytest.approx(whole.start_value, abs=2e-6)
    gathered = part.gather()
    assert (gathered is None) == (comm.rank > 0)
    policy = comm.bcast(gathered and gathered.policy)
    assert planners.regret(model, policy, gamma).max() <= 1e-6
    return policy


env = make(layout=maze((61, 61), seed=0), slip=0.2)
for gamma in (0.9, 0.999):  # at 0.9 far values round alike, and only the second look at ties arrives
    assert planners.rollout(env, check(env, env, gamma), seed=0).terminated
for preset in ("book-grid", "teleport-5x5"):
    check(make(preset=preset), make(preset=preset), None)
falling = make(layout=cliffs(30, 0), slip=0.2)
assert falling.n_afterstates
check(falling, falling, 0.99)
check(make(layout=["SG"]), make(layout=["SG"]), 0.5)
one_state = np.ones((1, 1)), np.ones((1, 1))
with np.errstate(invalid="raise"):  # all blocks but one are empty
    check(my_block(*one_state, [1, 0, 0]), planners.MDP.from_arrays(*one_state), 0)
for shares in ([1, 1, 1], [5, 1, 2], [1, 0, 1], [1, 3, 0]):
    arrays = planners.MDP.from_env(env).to_arrays()
    assert planners.rollout(env, check(my_block(*arrays, shares), env, 0.9), seed=0).terminated
    for arrays in (random_arrays(20_000), random_arrays(300, absorbing=5)):
        check(my_block(*arrays, shares), planners.MDP.from_arrays(*arrays), 0.95)
corridor = make(layout=["S" + "." * 999 + "G" + "#" * 999])  # with two ranks, only the other one leads to the goal
assert planners.rollout(
    corridor, check(my_block(*planners.MDP.from_env(corridor).to_arrays(), [1] * 3), corridor, 0.9)
).terminated

# The better prize is walled off from the start, so ties there must go to the lesser one.
two_prizes = make(
    layout=["S" + "." * 400 + "B", "#" * 402, "." * 401 + "G"], tiles={"B": Tile(reward=50, terminal=True)}
)
assert len(planners.rollout(two_prizes, check(two_prizes, two_prizes, 0.9)).actions) == 401
for seed, family in enumerate(families.FAMILIES):  # between them, they climb every rung
    model = planners.MDP.from_arrays(*family(np.random.default_rng(seed), 600).to_arrays())
    check(my_block(*model.to_arrays(), [2, 1, 1]), model, 0.999)
T, R = random_arrays(300)
R[7] = -1e20
T = T.tolil()
T[7 * R.shape[1] : 8 * R.shape[1]] = np.arange(300) == 7
ruinous = planners.MDP.from_arrays(T.tocsr(), R)
part = distributed.solve(my_block(T.tocsr(), R, [1] * 3), 0.9)
assert part.values == pytest.approx(planners.solve(ruinous, 0.9).values[part.states], rel=1e-9, abs=2e-6)

last = comm.rank == comm.size - 1
T, R = random_arrays(30)
R[29, 1] = np.nan
with pytest.raises(ValueError, match="state 29, action 1: the reward is nan"):
    distributed.solve(my_block(T, R, [1] * 3))
with pytest.raises(ValueError, match="needs gamma below 1"):
    distributed.solve(env, 1 if last else 0.9)
with pytest.raises(OSError, match=r"missing\.txt"):
    distributed.solve(lambda: make(map_file="missing.txt") if last else env, 0.99)
with pytest.raises(SystemExit if last else RuntimeError, match="3"):
    distributed.solve(lambda: sys.exit(3) if last else env, 0.99)
with pytest.raises(planners.ConvergenceError, match="max_iterations"):
    distributed.solve(make(preset="frozen-lake-8x8"), max_iterations=1)
failing = mock.Mock(side_effect=MemoryError("no room")) if last else window.slide_window
with mock.patch.object(window, "slide_window", failing), pytest.raises(MemoryError, match="no room"):
    distributed.solve(env, 0.99)
print("rank passed")
