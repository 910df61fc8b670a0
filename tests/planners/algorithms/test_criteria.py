from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import planners
from planners import MDP
from tests import oracles
from tests.worlds import make


def test_a_time_limit_lowers_the_lakes_value():
    plan = planners.backward_induction(gym.make("FrozenLake-v1"), 100)
    assert plan.values[0, 0] == pytest.approx(0.744190288, abs=1e-9)
    assert (plan.values.shape, plan.policy.shape, plan.error_bound < 1e-12) == ((101, 16), (100, 16), True)


@pytest.mark.parametrize(("gamma", "horizon", "final"), [(0.1, 30, 1e12 / 3), (0.9, 100, 1000 / 3), (1, 50, 0)])
def test_the_bound_of_backward_induction_covers_every_step(gamma, horizon, final):
    plan = planners.backward_induction({0: {0: [(1.0, 0, 0.1, False)]}}, horizon, gamma, final_values=[final])
    exact = Fraction(final)
    for t in reversed(range(horizon)):
        exact = Fraction(0.1) + Fraction(gamma) * exact
        assert abs(Fraction(plan.values[t, 0]) - exact) <= plan.error_bound <= 1e-12 * max(final, 1)


@pytest.mark.parametrize("seed", range(20))
def test_backward_induction_matches_a_plain_loop(seed):
    P, gamma = oracles.random_table(seed), [1, 0.7][seed % 2]
    V = [float(state) for state in P]
    plan = planners.backward_induction(P, 6, gamma, final_values=V)
    for t in reversed(range(6)):
        q = [{a: oracles.textbook_q(P, V, gamma, s, a) for a in P[s]} for s in P]
        V = [max(row.values()) for row in q]
        assert (
            plan.values[t] == pytest.approx(V) == [row[action] for row, action in zip(q, plan.policy[t], strict=True)]
        )


def test_a_rollout_follows_a_plan():
    env = make(layout=["XS...G"], pit_reward=1)
    endings = {
        horizon: planners.rollout(env, planners.backward_induction(env, horizon).policy).states[-1]
        for horizon in (3, 4)
    }
    assert endings == {3: 0, 4: 5}
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    assert len(planners.rollout(lake, planners.backward_induction(lake, 50)).actions) == 6
    assert planners.rollout(make(), planners.backward_induction(make(), 2).policy).truncated


def test_average_reward():
    first = [[0.25, 0.25, 0.5], [0.75, 0, 0.25], [0.5, 0.5, 0]]
    second = [[0, 0.25, 0.75], [0.25, 0, 0.75], [0.25, 0.25, 0.5]]
    mdp = MDP.from_arrays(np.stack([first, second], axis=1), [[0.55, 0.75], [1, 0.8], [1.2, 1]])
    solution = planners.relative_value_iteration(mdp)
    assert (solution.gain, solution.policy.tolist()) == (pytest.approx(0.975675676, abs=1e-6), [1, 0, 0])


def test_average_reward_of_a_periodic_world_with_walls():
    solution = planners.relative_value_iteration(make(preset="teleport-5x5", walls=[(4, 4)]))
    assert abs(solution.gain - 2) <= solution.error_bound <= 1e-6
    assert np.flatnonzero(np.isnan(solution.values)).tolist() == [24]


def test_unequal_gains_need_a_start():
    P = [[[(1, 0, 1, False)]], [[(1, 1, 2, False)]], [[(0.5, 0, 0, False), (0.5, 1, 0, False)]]]
    assert planners.relative_value_iteration(P, start=1).gain == pytest.approx(2)
    solution = planners.relative_value_iteration(P, start=2)
    assert (solution.gain, solution.gains) == (pytest.approx(1.5), pytest.approx([1, 2, 1.5]))
    with pytest.raises(ValueError, match="2 from state 1 and 1 from state 0; pass start="):
        planners.relative_value_iteration(P)


@pytest.mark.parametrize("temperature", [1e-9, 0.5, 1e4])
def test_soft_values_match_a_plain_loop(temperature):
    P, V = make(slip=0.2, goal_reward=1e4).P, np.zeros(16)
    for _ in range(150):
        q = np.array([[oracles.textbook_q(P, V, 0.8, s, a) for a in range(4)] for s in P])
        V = temperature * logsumexp(q / temperature, axis=1)
        V[[3, 5]] = 0
    solution = planners.soft_value_iteration(P, 0.8, temperature)
    assert abs(solution.values - V).max() - 1e-9 <= solution.error_bound <= 1e-6
    assert solution.probabilities == pytest.approx(softmax(q / temperature, axis=1), abs=1e-5)


def test_soft_values_in_closed_form():
    P = [{0: [(1, 0, 1, False)], 2: [(1, 0, 1, False)]}]
    solution = planners.soft_value_iteration(P, 0.9999, 2)
    assert solution.values[0] == pytest.approx((1 + 2 * np.log(2)) / (1 - 0.9999), abs=1e-6)
    assert solution.probabilities.tolist() == [[0.5, 0, 0.5]]
    with pytest.raises(ValueError, match="needs gamma below 1"):
        planners.soft_value_iteration(P, 1, 2)
