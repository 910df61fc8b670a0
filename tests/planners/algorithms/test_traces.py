"""A history is the one that a student's own loop would make."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

import planners
from tests import oracles
from tests.worlds import make

WORLDS = {
    "slippery": ({"slip": 0.3}, 0.9),
    "undiscounted": ({"preset": "aima-4x3"}, 1),
    "free steps": ({"layout": ["S...G"], "step_reward": 0}, 1),
    "undiscounted lake": ({"preset": "frozen-lake-4x4"}, 1),
}


def q_table(P, values, gamma):
    return np.array([[oracles.textbook_q(P, values, gamma, state, action) for action in P[state]] for state in P])


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("sweep", [None, "in_place", "synchronous"])
def test_value_iteration_matches_a_plain_loop_sweep_by_sweep(name, sweep):
    P, gamma = make(**WORLDS[name][0]).P, WORLDS[name][1]
    solution = planners.value_iteration(P, gamma, sweep=sweep, history=True)
    history, V = solution.history, [0.0] * len(P)
    assert len(history.values) == len(history.policies) == len(history.residuals) + 1 == solution.iterations + 1 > 4
    for k, residual in enumerate(history.residuals):
        assert history.values[k] == pytest.approx(V, abs=1e-12)
        read = V if sweep == "in_place" else V.copy()
        for state in P:
            V[state] = max(oracles.textbook_q(P, read, gamma, state, action) for action in range(4))
        assert residual == pytest.approx(abs(history.values[k] - V).max(), abs=1e-12)


def test_solve_with_a_history_is_value_iteration():
    ours, books = (plan(make(slip=0.2), history=True).history for plan in (planners.solve, planners.value_iteration))
    assert np.array_equal(ours.values, books.values)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1"])
def test_policy_iteration_matches_a_plain_loop_round_by_round(name):
    P = gym.make(name).unwrapped.P
    history, states = planners.policy_iteration(P, 0.95, history=True).history, range(len(P))
    assert len(history.values) > 4
    assert not history.policies[0].any()
    assert [np.array_equal(*pair) for pair in pairwise(history.policies)].index(True) == len(history.values) - 2
    for values, policy, improved in zip(history.values, history.policies, history.policies[1:], strict=False):
        q = q_table(P, exact := oracles.swept_values(P, 0.95, policy), 0.95)
        assert values == pytest.approx(exact, abs=1e-6)
        assert q[states, improved] == pytest.approx(q.max(axis=1), abs=1e-7)
        assert np.array_equal(improved == policy, q[states, policy] > q.max(axis=1) - 1e-9)  # a tie keeps its action


@pytest.mark.parametrize("first", [0, 1, 2, 3])
@pytest.mark.parametrize("world", [{"preset": "frozen-lake-4x4"}, {"layout": ["S..", ".X.", "..G"], "step_reward": 0}])
def test_policy_iteration_keeps_to_the_book_where_steps_are_free(world, first):
    P = make(**world).P
    history = planners.policy_iteration(P, 1, initial_policy=[first] * len(P), history=True).history
    assert (history.policies[0] == first).all()
    assert [np.array_equal(*pair) for pair in pairwise(history.policies)].index(True) == len(history.values) - 2
    for values, policy, improved in zip(history.values, history.policies, history.policies[1:], strict=False):
        exact = [float(value) for value in oracles.policy_values(P, policy.tolist(), 1)]
        q, states = q_table(P, exact, 1), range(len(P))
        assert values == pytest.approx(exact, abs=1e-9)
        assert q[states, improved] == pytest.approx(q.max(axis=1), abs=1e-9)
        assert np.array_equal(improved == policy, q[states, policy] > q.max(axis=1) - 1e-9)


def test_policy_iteration_finds_a_free_loop_that_the_book_would_miss():
    """Leaving costs 1, so under the policy that leaves, the loop ties with it."""
    P = {state: {0: [(1.0, state, -1.0, True)], 1: [(1.0, 1 - state, 0.0, False)]} for state in (0, 1)}
    solution = planners.policy_iteration(P, 1, history=True)
    assert (solution.history.values[0].tolist(), solution.values.tolist()) == ([-1, -1], [0, 0])
    assert solution.policy.tolist() == [1, 1]


def test_the_first_policy_is_uniform_where_the_first_action_would_lose_forever():
    history = planners.policy_iteration(make(preset="corners-4x4"), history=True).history
    assert history.values[0, :4] == pytest.approx([0, -14, -20, -22])
    assert (history.policies[0] == -1).all()


def test_modified_policy_iteration_makes_all_its_sweeps_in_every_row():
    P = make(preset="frozen-lake-4x4").P
    history = planners.modified_policy_iteration(P, 1, history=True).history
    for before, policy, after in zip(history.values, history.policies, history.values[1:], strict=False):
        V = before
        for _ in range(11):
            V = q_table(P, V, 1)[range(16), policy]
        assert abs(after - V).max() <= 1e-13


def test_a_stochastic_first_policy_is_evaluated_as_it_is():
    """Sutton and Barto, Figure 4.1."""
    env, uniform = make(preset="corners-4x4"), np.full((16, 4), 0.25)
    values = planners.policy_iteration(env, initial_policy=uniform, history=True).history.values
    assert values[:2, :4] == pytest.approx(np.array([[0, -14, -20, -22], [0, -1, -2, -3]]), abs=1e-5)
    values = planners.evaluate_policy(env, uniform, history=True).history.values
    assert values[[1, 2, 3, 10], :4] == pytest.approx(
        np.array([[0, -1, -1, -1], [0, -1.7, -2, -2], [0, -2.4, -2.9, -3], [0, -6.1, -8.4, -9]]), abs=0.051
    )


def test_modified_policy_iteration_spans_both_algorithms():
    def history(solver, **options):
        return solver(make(slip=0.2), 0.9, history=True, **options).history.values

    assert (history(planners.modified_policy_iteration, evaluation_sweeps=0) == history(planners.value_iteration)).all()
    many = history(planners.modified_policy_iteration, evaluation_sweeps=400)
    assert many[1] == pytest.approx(history(planners.policy_iteration, initial_values=np.zeros(16))[0])


@pytest.mark.parametrize("plan", [planners.value_iteration, planners.policy_iteration, planners.solve])
def test_a_history_has_the_seconds_of_each_row(plan):
    solution = plan(make(slip=0.2), 0.9, history=True)
    seconds = solution.history.seconds
    assert seconds.shape == (solution.iterations + 1,)
    assert (np.diff(seconds) > 0).all()
    assert 0 < seconds[0] < seconds[-1] < solution.stats.seconds


def test_ordered_sweeps_are_the_fast_ones_with_a_history_too():
    env = make(layout=["S..", "SCG"], slip=0.2, gamma=1)
    ordered, in_place = (planners.value_iteration(env, sweep=sweep, history=True) for sweep in ("ordered", "in_place"))
    assert ordered.iterations < in_place.iterations / 4
    assert ordered.values == pytest.approx(in_place.values, abs=2e-6)


def test_an_improvement_never_loses_forever_where_it_need_not():
    P = [[[(1, 1, -1, False)], [(1, 2, -5, True)]], [[(1, 1, -1, False)]] * 2, [[(1, 2, 0, True)]] * 2]
    history = planners.policy_iteration(P, 1, initial_policy=np.full((3, 2), 0.5), history=True).history
    assert history.values[:, 0].tolist() == [-np.inf, -5, -5]
