"""Models whose numbers differ by many orders of magnitude, and models that are hard for the last rung."""

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import sparse
from scipy.sparse.linalg import spsolve

import planners
from planners import MDP, ConvergenceError
from planners.engine.driver import pose_model
from planners.engine.rungs import direct, evaluator
from planners.engine.rungs.attempt import Attempt, Budget
from planners.engine.solver import Solver
from tests import families
from tests.howard import Oracle
from tests.planners.engine.test_families import distance
from tests.worlds import make

SOLVERS = planners.solve, planners.value_iteration, planners.policy_iteration, planners.modified_policy_iteration


def day(stock, order):
    for demand in (0, 1, 2):
        sold = min(stock + order, demand)
        left = stock + order - sold
        yield 1 / 3, left, 5 * sold - 3 * (order > 0) - 0.5 * left


SHOP = MDP.from_function(day, 0, lambda stock: range(7 - stock), gamma=0.95)


def shop_with(penalty):
    """The same shop, where an order that overfills it is not left out, but ruins it for good."""

    def risky_day(stock, order):
        if stock == "ruined":
            return [(1, stock, -penalty)]
        return [(1, "ruined", 0)] if stock + order > 6 else day(stock, order)

    return MDP.from_function(risky_day, 0, range(7), gamma=0.95)


def assert_as_without_the_penalty(result, plain, tolerance=1e-6):
    assert [result.action(stock) for stock in range(7)] == [plain.action(stock) for stock in range(7)]
    assert [result.value(stock) for stock in range(7)] == pytest.approx(list(map(plain.value, range(7))), abs=tolerance)


@pytest.mark.parametrize("penalty", [1e8, 1e16, 1e20, 1e90])
@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_penalty_spoils_no_other_state(solver, history, penalty):
    solution = solver(shop_with(penalty), history=history)
    assert (round(solution.start_value, 4), solution.action(0)) == (60.1411, 4)
    assert_as_without_the_penalty(solution, planners.solve(SHOP, tol=1e-9))
    assert abs(solution.value("ruined") + penalty / (1 - 0.95)) <= solution.error_bound


@pytest.mark.parametrize("penalty", [1e8, 1e20])
def test_nor_under_the_other_criteria(penalty):
    shop = shop_with(penalty)
    assert_as_without_the_penalty(planners.backward_induction(shop, 50), planners.backward_induction(SHOP, 50))
    assert_as_without_the_penalty(planners.soft_value_iteration(shop), planners.soft_value_iteration(SHOP), 2e-6)
    assert_as_without_the_penalty(planners.soft_value_iteration(shop, None, 1e-6), planners.solve(SHOP), 1e-4)
    average, plain = planners.relative_value_iteration(shop), planners.relative_value_iteration(SHOP)
    assert_as_without_the_penalty(average, plain, 1e-5)
    assert average.gain == pytest.approx(plain.gain, abs=1e-6)
    timid = dict.fromkeys(shop.states, 0) | {0: 2}
    assert planners.regret(shop, timid, start=0) == pytest.approx(planners.regret(SHOP, timid, start=0), abs=1e-6)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_nor_on_a_slippery_map(gamma):
    """Only the cells beside the pit can slip into it, and no other cell need ever enter those."""
    layout = ["S........G", "..........", "..........", "..........", "....#.#...", "....#X#..."]
    mild, ruinous = (planners.solve(make(layout=layout, slip=0.2, pit_reward=pay), gamma) for pay in (-1e3, -1e20))
    assert ruinous.values[:10] == pytest.approx(mild.values[:10], abs=1e-5)
    assert (ruinous.policy[:9] == mild.policy[:9]).all()


def queue(places):
    length = np.arange(places + 1)
    successors = (length[:, None, None] + np.array([1, -1, 0])).clip(0, places).repeat(2, axis=1)
    return families.from_outcomes(successors, [[0.4, 0.45, 0.15], [0.4, 0.6, 0]], -(length[:, None] ** 2.0 + [0, 50]))


def test_the_gain_of_a_long_queue_is_that_of_a_short_one():
    short, long = (planners.relative_value_iteration(queue(places)) for places in (1000, 100_000))
    assert round(short.gain, 4) == -28.8265
    assert long.gain == pytest.approx(short.gain, abs=1e-6)
    assert (long.policy[:1000] == short.policy[:1000]).all()


def test_it_does_not_matter_which_end_of_the_queue_comes_first():
    T, R = queue(20_000).to_arrays()
    rows = (np.arange(len(R))[::-1, None] * 2 + np.arange(2)).ravel()
    assert round(planners.relative_value_iteration(MDP.from_arrays(T[rows][:, ::-1], R[::-1])).gain, 4) == -28.8265


def two_wells(last):
    """By symmetry about its middle, a detailed balance gives the upper well 0.7 of the time."""
    place = np.arange(last + 1)
    up = np.where(place < last // 2, 0.3, 0.7)
    successors = (place[:, None, None] + np.array([1, -1])).clip(0, last)
    return families.from_outcomes(successors, np.c_[up, 1 - up][:, None], (place > last // 2)[:, None] * 1.0)


def test_a_gain_is_right_or_refused():
    slow = planners.relative_value_iteration(two_wells(50))
    assert abs(slow.gain - 0.7) <= slow.error_bound <= 1e-4
    failing = [[[(1 - 1e-12, 0, 0), (1e-12, 1, 0)]], [[(1 - 1e-12, 1, 1), (1e-12, 0, 1)]]]
    assert planners.relative_value_iteration(failing).gain == pytest.approx(0.5, abs=1e-3)
    for last in (70, 90):
        with pytest.raises(ConvergenceError, match="mix too slowly") as refusal:
            planners.relative_value_iteration(two_wells(last))
        assert abs(refusal.value.partial.gain - 0.7) <= refusal.value.partial.error_bound


def test_a_gain_beside_an_ending():
    P = {"run": {"go": [(1, "run", 3)], "scrap": [(1, "gone", 10)]}, "gone": {}}
    best = planners.relative_value_iteration(P, start="run")
    assert (best.gain, best.action("run"), best.action("gone")) == (pytest.approx(3), "go", None)
    assert (best.gains.tolist(), best.start_value) == (pytest.approx([3, 0]), 0)


def test_max_iterations_stops_the_average_reward():
    with pytest.raises(ConvergenceError, match="max_iterations=1"):
        planners.relative_value_iteration(two_wells(50), max_iterations=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_transpose_of_a_random_graph(seed):
    successors = default_rng(seed).integers(2500, size=(2500, 1, 2))
    endless = families.from_outcomes(successors, 1, np.ones((2500, 1)))
    assert planners.occupancy(endless, [0] * 2500, 0.99, start=0).sum() == pytest.approx(100)
    ending = families.from_outcomes(successors, 1, np.ones((2500, 1)), successors[:5, 0, 1])
    steps = spsolve(sparse.csc_matrix(sparse.identity(2500) - ending.dynamics.rows.matrix()), ending.to_arrays()[1])
    assert planners.outcomes(ending, [0] * 2500, start=9).expected_steps == pytest.approx(steps[9])


def test_the_transpose_of_a_large_cube():
    rng = default_rng(0)
    mdp = families.cube(rng, 39**3)
    assert planners.occupancy(mdp, rng.integers(6, size=39**3), 0.99, start=39**3 - 1).sum() == pytest.approx(100)


@pytest.mark.slow
def test_a_walk_behind_a_random_graph():
    mdp = families.walk_and_graph(default_rng(0), 14_000)
    solution = planners.solve(mdp, 1)
    assert solution.stats.backups <= 5000
    assert solution.error_bound <= 1e-6
    assert abs(planners.bellman_backup(mdp, solution) - solution.values).max() <= 1e-8


def test_the_last_rung_keeps_below_the_optimum_while_its_solves_fail(monkeypatch):
    mdp = families.walk_and_graph(default_rng(0), 400, drift=0.1)
    exact, _ = Oracle(mdp, 1).optimise(planners.solve(mdp, 1).policy)
    solve, calls = evaluator.correct, []

    def unreliable(problem, chain, values, *arguments):
        if problem.gamma == 1:
            calls.append(len(calls) % 3 == 0)
            if calls[-1]:
                return evaluator.Correction(np.full(len(values), 1e9), 0.9, 0)
        return solve(problem, chain, values, *arguments)

    monkeypatch.setattr(evaluator, "correct", unreliable)
    problem = pose_model(mdp.dynamics, 1.0, Solver()).problem
    attempts = list(direct.direct(problem, Attempt(problem.start(0.0)), Budget(0.0)))
    assert all((attempt.values <= exact + 1e-6).all() for attempt in attempts)
    assert sum(calls) > 1
    assert distance(attempts[-1].values, exact) < distance(attempts[0].values, exact) / 2


def test_float64_is_not_blamed_for_a_solver_that_stalls(monkeypatch):
    mdp = families.walk_and_graph(default_rng(0), 400, drift=0.1)
    monkeypatch.setattr("planners.algorithms.modified_policy_iteration.LADDER", (lambda *_: iter(()),))
    with pytest.raises(ConvergenceError, match="stopped making progress"):
        planners.solve(mdp, 1)


@pytest.mark.parametrize("n_states", [2000, 16_000])
def test_soft_values_up_a_long_river(n_states):
    successors = (np.arange(n_states)[:, None, None] + np.array([1, 0, -1])).clip(0, n_states - 1).repeat(2, axis=1)
    R = np.zeros((n_states, 2))
    R[0, 0], R[-1, 1] = 0.005, 1
    river = families.from_outcomes(successors, [[0, 0, 1], [0.35, 0.6, 0.05]], R)
    soft = planners.soft_value_iteration(river, 0.9999, 0.01)
    assert soft.stats.backups <= 600
    assert abs(0.01 * np.logaddexp.reduce(soft.q / 0.01, axis=1) - soft.values).max() <= 1e-9


def test_a_proof_for_large_values_on_short_episodes_needs_no_lu(monkeypatch):
    T, R = families.retries(default_rng(3), 3000).to_arrays()
    mdp = MDP.from_arrays(T, np.where(R < 0, -1e4, 0) * default_rng(0).integers(2, size=R.shape) - 3e3 * (R < 0))
    monkeypatch.setattr(evaluator, "complete_lu", None)
    solution = planners.solve(mdp, 1)
    exact, error = Oracle(mdp, 1).optimise(solution.policy)
    assert distance(solution.values, exact) - error <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_an_optimal_policy_has_no_regret_where_large_numbers_cancel(seed):
    rng = np.random.default_rng(seed)
    T = rng.random((40, 40)) * (rng.random((40, 40)) < 0.1) + 0.1 * np.roll(np.eye(40), 1, 1)
    T /= T.sum(axis=1, keepdims=True)
    values = np.append(0, rng.normal(size=39) * 1e9)
    R = values - 0.99 * T @ values
    twins = MDP.from_arrays(np.stack([T, T], 1), np.stack([R, R], 1))
    assert not planners.regret(twins, np.tile([0.3, 0.7], (40, 1)), 0.99).any()
