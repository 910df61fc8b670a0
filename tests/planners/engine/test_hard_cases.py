"""Small inputs on which planners are known to hang, cycle or give wrong numbers."""

import tracemalloc
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import planners
from gridworld_env import scatter
from planners import MDP, ConvergenceError
from tests import oracles
from tests.worlds import make, newest

NAMES = ["value_iteration", "policy_iteration", "modified_policy_iteration", "solve"]


@pytest.fixture(
    params=[(name, sweep) for name in NAMES for sweep in ("ordered", "in_place", "synchronous")], ids=" ".join
)
def solver(request):
    return partial(getattr(planners, request.param[0]), sweep=request.param[1])


THIRD = np.float32(1 / 3)
ONE_POLICY = {
    "values off by a constant": (
        [[[(0.75, 0, 0, False), (0.25, 1, 0, False)]], [[(0.25, 0, 2, False), (0.75, 1, 2, False)]]],
        0.99,
        [98.01980198, 101.98019802],
    ),
    "unfinished values look final": ([[[(1, 0, 1, False)]]], 0.99, [100]),
    "singular system": ([[[(1, 1, -1, False)]], [[(1, 1, 0, False)]]], 1, [-1, 0]),
    "stopping test cannot pass": ([[[(1, 0, 1, True)]]], 1, [1]),
    "rounding refused": ([[[(THIRD, state, 1, False) for state in range(3)]]] * 3, 0.9, [10] * 3),
    "repeated successors": ([[[(0.25, 0, 1, False), (0.25, 0, 1, False), (0.5, 0, 1, True)]]], 1, [2]),
    "loses forever": (
        [[[(0.5, 1, 0, False), (0.5, 0, 0, True)]], [[(1, 1, -1, False)]], [[(1, 2, 3, True)]]],
        1,
        [-np.inf, -np.inf, 3],
    ),
    "a fair bet forever": ([[[(0.1, 0, 9, False), (0.3, 0, -1, False), (0.6, 0, -1, False)]]], 1, [0]),
}


@pytest.mark.parametrize("case", ONE_POLICY)
def test_models_with_one_policy(solver, case):
    P, gamma, values = ONE_POLICY[case]
    assert solver(P, gamma).values == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "sweeps", "exact"])
@pytest.mark.parametrize("case", ONE_POLICY)
def test_evaluating_that_policy(method, case):
    P, gamma, values = ONE_POLICY[case]
    assert planners.evaluate_policy(P, [0] * len(P), gamma, method=method).values == pytest.approx(values, abs=1e-6)


def test_ties_do_not_cycle(solver):
    assert solver(gym.make("FrozenLake-v1"), 0.99).values[0] == pytest.approx(0.542025932, abs=1e-6)
    assert solver(gym.make("FrozenLake-v1"), 1).values[0] == pytest.approx(14 / 17, abs=1e-6)


def test_terminated_is_respected(solver):
    assert solver(gym.make(newest("CliffWalking")), 0.9).values[36] == pytest.approx(-7.458134172, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("sweep", ["ordered", "synchronous"])
def test_rounding_does_not_keep_a_periodic_chain_cycling(sweep):
    P = [[[(1, (state + 1) % 3, reward, False)]] for state, reward in enumerate([0.3, 1.1, -0.7])]
    assert planners.value_iteration(P, 0.9999, sweep=sweep, tol=1e-6).error_bound <= 1e-6


def test_a_cap_that_cuts_it_short_raises():
    with pytest.raises(ConvergenceError, match="max_iterations=10") as caught:
        planners.value_iteration([[[(1, 0, 1, False)]]], 0.99, sweep="synchronous", max_iterations=10)
    partial = caught.value.partial
    assert (partial.iterations, partial.values[0]) == (10, pytest.approx(100 * (1 - 0.99**10)))
    assert 100 - partial.values[0] <= partial.error_bound


def test_a_first_policy_that_never_ends(solver):
    options = {"initial_policy": [0]} if solver.func is planners.policy_iteration else {}
    solution = solver([[[(1, 0, -1, False)], [(1, 0, -5, True)]]], 1, **options)
    assert (solution.values[0], solution.policy[0]) == (pytest.approx(-5), 1)


def test_the_policy_arrives_where_all_actions_tie(solver):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    episode = planners.rollout(env, solver(env, 1).policy)
    assert (len(episode.actions), episode.total_reward) == (6, 1)


@pytest.mark.slow
def test_the_policy_arrives_where_values_round_alike(solver):
    env = make(shape=(1, 6000))
    assert planners.rollout(env, solver(env, 0.99).policy).actions == [3] * 5999


def test_sweeps_do_not_settle_on_a_wrong_value(solver):
    solution = solver({0: {0: [(1, 0, 0, False)], 1: [(1, 1, 1, False)]}, 1: {0: [(1, 1, -2, True)]}}, 1)
    assert (solution.values.tolist(), solution.policy[0]) == ([0, -2], 0)


def test_no_way_out(solver):
    solution = solver(make(layout=["S#G."]), 1)
    assert solution.values.tolist() == [-np.inf, 0, 0, 100]
    assert not np.isnan(solution.q).any()


@pytest.mark.parametrize(
    ("P", "problem"),
    [([[[(1, 0, 1, False)]]], "unbounded"), ([[[(1, 1, 1, False)]], [[(1, 0, -1, False)]]], "undefined")],
)
def test_totals_that_do_not_exist(solver, P, problem):
    with pytest.raises(ValueError, match=f"state 0 is {problem}.*use gamma below 1"):
        solver(P, 1)


def test_sparse_input_stays_sparse(solver):
    def run():
        return solver(MDP.from_arrays(sparse.identity(100_000), np.ones((100_000, 1))), 0.9).values

    run()  # compiling takes memory too
    tracemalloc.start()
    values, (_, peak) = run(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert abs(values - 10).max() <= 1e-6
    assert peak < 30e6


@pytest.mark.parametrize("actions", [{1: [(1, 0, -1, True)]}, {0: [], 1: [(1, 0, -1, True)]}])
def test_unavailable_actions(solver, actions):
    solution = solver({0: actions}, 0.9)
    assert (solution.values[0], solution.policy[0], solution.optimal_actions.tolist()) == (
        -1,
        1,
        [[False, True]],
    )


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 0.999999, 1])
@pytest.mark.parametrize("name", NAMES)
def test_any_discount_walks_the_shortest_way(name, gamma):
    env = make()
    solution = getattr(planners, name)(env, gamma)
    assert solution.values[12] == pytest.approx(100 * gamma**5 - sum(gamma**k for k in range(5)), abs=1e-6)
    assert len(planners.rollout(env, solution.policy).actions) == 6


def test_ties_go_to_the_best_paying_ending_and_then_the_soonest(solver):
    P = {
        0: {0: [(1, 0, 1, True)], 1: [(1, 1, -0.5, False)], 2: [(1, 2, -1, False)]},
        1: {0: [(1, 2, -0.5, False)]},
        2: {0: [(1, 2, 2, True)]},
    }
    assert solver(P, 1).policy[0] == 2


def test_a_way_into_a_free_loop_is_taken(solver):
    P = {
        0: {0: [(1, 0, 0, False)], 1: [(1, 1, 1, False)]},
        1: {0: [(1, 2, 0, False)]},
        2: {0: [(1, 1, 0, False)]},
    }
    assert solver(P, 1).policy[0] == 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("slip", [(0.1, 0.1, 0.1), 2 / 3])
def test_a_plateau_on_which_policies_can_dawdle_for_ages(name, slip):
    env = make(shape=(30, 30), slip=slip, step_reward=0, goal_reward=1)
    solution = getattr(planners, name)(env, 1)
    assert abs(np.delete(solution.values, 29) - 1).max() <= solution.error_bound <= 1e-6
    assert planners.outcomes(env, solution.policy).expected_steps < 200


@pytest.mark.parametrize("slip", [0, 0.2])
def test_the_policy_crosses_a_long_maze(maps, slip):
    env = make(map_file=maps / "movingai/maze512-1-0.map", start=(1, 1), goal=(511, 511), slip=slip)
    assert planners.rollout(env, planners.solve(env).policy, seed=0).rewards[-1] == 100


@pytest.mark.slow
@pytest.mark.parametrize("slip", [0, 0.2])
def test_the_policy_crosses_a_wide_field_of_pits(slip):
    env = make(layout=scatter((1500, 1500), walls=0, pits=0.03, seed=0), slip=slip)
    assert planners.rollout(env, planners.solve(env).policy, seed=0).rewards[-1] == 100


def test_values_never_overshoot_the_prize_where_waiting_is_free():
    letters = np.random.default_rng(2).choice(list(".#X"), (80, 80), p=[0.87, 0.1, 0.03])
    letters[0, -1], letters[-1, 0] = "GS"
    solution = planners.solve(make(layout=letters, slip=0.01, step_reward=0, goal_reward=1, pit_reward=0), 1)
    assert solution.values.max() - 1 <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("length", [100, pytest.param(500, marks=pytest.mark.slow)])
def test_episodes_too_long_for_float64_raise(name, length):
    env = make(layout=["G" + "." * length], moves="R", slip=(0, 0, 0.4))
    with pytest.raises(ConvergenceError, match="too long"):
        getattr(planners, name)(env, 1)
    with pytest.raises(ConvergenceError, match="too long"):
        planners.evaluate_policy(env, [0] * env.nS, 1)


@pytest.mark.parametrize("first_value", [1e30, -1e200])
def test_wild_first_values(solver, first_value):
    env = make(slip=0.2)
    assert solver(env, 1, initial_values=np.full(16, first_value)).values == pytest.approx(
        oracles.swept_values(env.P, 1)
    )


def test_a_bound_larger_than_the_values_is_no_answer():
    with pytest.raises(ConvergenceError, match="smaller gamma"):
        planners.solve(make(layout=["S#G"], slip=0.2), 1 - 1e-16)
