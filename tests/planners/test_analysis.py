from itertools import product

import numpy as np
import pytest

import planners
from gridworld_env import scatter
from tests import oracles
from tests.worlds import make


def test_regret():
    env = make(layout=["S.G#."])
    assert planners.regret(env, [3] * 5, 1).tolist() == [0] * 5
    assert planners.regret(env, [2, 3, 0, 0, 0], 1).tolist() == [np.inf, 0, 0, 0, 0]
    assert planners.regret(env, [2, 3, 0, 0, 0], 0.5) == pytest.approx([49 + 2, 0, 0, 0, 0])


@pytest.mark.parametrize("length", [10, 600])
def test_a_random_walk_in_closed_form(length):
    env = make(layout=["X" + "." * (length - 1) + "G"], moves="LR", start=(0, 3))
    result = planners.outcomes(env, np.full((length + 1, 2), 0.5))
    assert result.endings[[0, -1]] == pytest.approx([1 - 3 / length, 3 / length])
    assert (result.never, result.expected_steps) == (0, pytest.approx(3 * (length - 3)))


def test_never_ending():
    P = [
        [[(0.25, 1, 0), (0.25, 0, 0), (0.5, 2, 0)]],
        [[(1, 1, -1)]],
        [[(1, 2, 0)]],
    ]
    result = planners.outcomes(P, [0] * 3, start=0)
    assert (result.never, result.endings[2], result.expected_steps) == pytest.approx((1 / 3, 2 / 3, np.inf))
    assert planners.occupancy(P, [0] * 3, 1, start=0) == pytest.approx([4 / 3, np.inf, 0])
    assert planners.outcomes(P, [0] * 3, start=2).expected_steps == 0


def test_exit_cells_are_told_apart():
    env = make(preset="aima-4x3", step_reward=-0.04)
    solution = planners.solve(env)
    result = planners.outcomes(env, solution.policy)
    total = result.ended_from[3] - result.ended_from[7] - 0.04 * (result.expected_steps - 1)
    assert (result.endings[12], total) == pytest.approx((1, solution.values[8]))


@pytest.mark.parametrize("seed", range(40))
def test_occupancy_matches_a_dense_solve(seed):
    P = oracles.random_table(seed)
    policy = {state: dict.fromkeys(actions, 1 / len(actions)) for state, actions in P.items()}
    moves, rewards, _ = (np.array(part, float) for part in oracles.chain_of(P, policy))
    start = np.random.default_rng(seed).dirichlet(np.ones(len(P)))
    visits, live = planners.occupancy(P, policy, 0.9, start=start), ~planners.MDP.from_P(P).dynamics.ended
    assert visits[live] == pytest.approx(np.linalg.solve(np.eye(len(P)) - 0.9 * moves.T, start)[live])
    assert visits @ rewards == pytest.approx(start @ np.array(oracles.policy_values(P, policy, 0.9), float))


def test_occupancy_prices_a_policy_on_a_larger_map():
    env = make(layout=scatter((80, 80), pits=0.02, seed=0), slip=0.3)
    policy = 0.7 * np.eye(4)[planners.solve(env).policy] + 0.075
    rewards = planners.bellman_backup(env, np.zeros(env.nS), policy=policy)
    assert planners.occupancy(env, policy) @ rewards == pytest.approx(
        planners.evaluate_policy(env, policy).values[env.reset()[0]]
    )


def test_episodes_too_long_to_count_are_refused():
    with pytest.raises(planners.ConvergenceError, match="too long"):
        planners.outcomes(make(shape=(1, 60), slip=(0, 0, 0.1)), [2] * 60)


@pytest.mark.parametrize("start", [None, 16, -1, (3, 0), np.ones(16)])
def test_bad_starts(start):
    with pytest.raises(ValueError, match="start"):
        planners.outcomes(make().P, [0] * 16, start=start)


@pytest.mark.parametrize("seed", range(10))
def test_what_can_reach_a_target(seed):
    rng = np.random.default_rng(seed)
    successors, ends = rng.integers(30, size=(30, 2)), rng.random((30, 2)) < 0.4
    P = [[[(1.0, int(successors[s, a]), -1.0, bool(ends[s, a]))] for a in range(2)] for s in range(30)]
    for policy, actions in ((None, [0, 1]), ([1] * 30, [1])):
        found = {3, 4}
        for _ in range(30):
            for s, a in product(range(30), actions):
                if successors[s, a] in ({3, 4} if ends[s, a] else found):
                    found.add(s)
        assert set(np.flatnonzero(planners.can_reach(P, [3, 4], policy))) == found
        assert set(np.flatnonzero(planners.can_reach(P, np.isin(range(30), [3, 4]), policy))) == found


@pytest.mark.parametrize(("targets", "message"), [([True, False, True], "numpy mask"), (np.ones(2, bool), "shape")])
def test_targets_that_are_unclear(targets, message):
    with pytest.raises(ValueError, match=message):
        planners.can_reach(planners.problems.forest(), targets)
