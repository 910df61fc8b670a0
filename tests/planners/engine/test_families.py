"""Seeded models of 150 to 30,000 states against Howard's method. FAMILY_MODELS=first:stop runs other seeds."""

import os
from functools import partial

import numpy as np
import pytest
from scipy import optimize, sparse, special

import planners
from planners import MDP
from tests.families import FAMILIES, grid, pick, several_classes, with_costs_of_every_size
from tests.howard import IllConditioned, Oracle

SEEDS = range(*map(int, os.environ.get("FAMILY_MODELS", "0:120").split(":")))
TURNS = [*FAMILIES, *[grid] * 4]
SLOW = [] if "FAMILY_MODELS" in os.environ else [pytest.mark.slow]


def slow_after_one_turn(seeds):
    return [*seeds[: len(TURNS)], *(pytest.param(seed, marks=SLOW) for seed in seeds[len(TURNS) :])]


def case(seed, most_states=30_000):
    rng, family = np.random.default_rng(seed), TURNS[seed % len(TURNS)]
    n_states = int(150 * (min(FAMILIES[family], most_states) / 150) ** rng.random())
    return rng, family(rng, n_states), pick(rng, 0, 0.5, 0.9, 0.99, 0.9999, 0.999999, 1, 1, 1, 1)


def distance(values, exact):
    exact = exact[: len(values)]
    assert ((values == -np.inf) == (exact == -np.inf)).all()
    return abs(values[exact > -np.inf] - exact[exact > -np.inf]).max(initial=0)


def is_beyond_float64(evaluate):
    """Whether the oracle cannot give four digits either."""
    try:
        values, error = evaluate()
    except IllConditioned:
        return True
    return error > 1e-5 * abs(values[values > -np.inf]).max(initial=0)


def check_solver(seed, most_states=30_000):
    rng, mdp, gamma = case(seed, most_states)
    oracle = Oracle(mdp, gamma)
    by_sweeps = [planners.value_iteration] * (mdp.n_states < 1500 or gamma <= 0.99)
    solver = pick(rng, *[planners.solve] * 4, planners.policy_iteration, *by_sweeps)
    first = pick(rng, None, None, None, np.zeros(mdp.n_states), rng.normal(0, 1000, mdp.n_states))
    try:
        solution = solver(mdp, gamma, initial_values=first)
    except planners.ConvergenceError as refusal:
        starts = oracle.proper_policy(), refusal.partial.policy
        assert any(is_beyond_float64(partial(oracle.optimise, policy)) for policy in starts)
        return "refused"
    try:
        own, own_error = oracle.evaluate(solution.policy)
        exact, error = oracle.optimise(solution.policy)
    except IllConditioned:
        return "unchecked"
    assert distance(solution.values, exact) <= solution.error_bound + error
    assert distance(own, exact) <= max(solution.error_bound, 1e-6) + error + own_error
    # The oracle's error is in proportion to the horizon, as float64's finest bound is, and a twentieth of it.
    assert solution.error_bound <= max(1e-6, 1e5 * error) or (gamma == 1 and solution.error_bound <= 1e-2)
    return solution


def check_evaluation(seed, most_states=30_000):
    rng, mdp, gamma = case(seed, most_states)
    weights = mdp.available * rng.random((mdp.n_states, mdp.n_actions))
    policy = pick(rng, weights.argmax(axis=1), weights / weights.sum(axis=1, keepdims=True))
    oracle = Oracle(mdp, gamma)
    try:
        evaluation = planners.evaluate_policy(mdp, policy, gamma, method=pick(rng, "auto", "auto", "exact"))
    except planners.ConvergenceError:
        assert is_beyond_float64(lambda: oracle.evaluate(policy))
        return "refused"
    try:
        exact, error = oracle.evaluate(policy)
    except IllConditioned:
        return "unchecked"
    assert distance(evaluation.values, exact) <= evaluation.error_bound + error
    return evaluation


def check_own_scale(seed, most_states=3000):
    """All rewards are costs, so nothing cancels, and each value can be had to a share of itself."""
    rng, mdp, gamma = case(seed, most_states)
    mdp, gamma = with_costs_of_every_size(rng, mdp), min(gamma, 0.9999) if gamma < 1 else 1
    oracle = Oracle(mdp, gamma)
    solver = pick(rng, planners.solve, planners.solve, planners.policy_iteration)
    try:
        solution = solver(mdp, gamma)
    except planners.ConvergenceError as refusal:
        starts = oracle.proper_policy(), refusal.partial.policy
        assert any(is_beyond_float64(partial(oracle.optimise, policy)) for policy in starts)
        return "refused"
    try:
        own, error = oracle.evaluate(solution.policy)
    except IllConditioned:
        return "unchecked"
    assert distance(solution.values, own) <= 2 * max(solution.error_bound, 1e-6) + error
    finite = own > -np.inf
    room = 1e-5 + 1e-12 * max(oracle.steps, 100) * abs(own[finite])
    assert (abs(solution.values[finite] - own[finite]) <= room).all()
    if gamma:
        best = (oracle.R + gamma * (oracle.T @ own).reshape(oracle.R.shape)).max(axis=1)
        assert (best[finite] - own[finite] <= room).all()
    return solution


def check_analysis(seed, most_states=8000):
    """Visits are the adjoint of values: any reward, summed over the visits, is its value at the start."""
    rng, mdp, gamma = case(seed, most_states)
    weights = mdp.available * rng.random((mdp.n_states, mdp.n_actions))
    policy = pick(rng, weights.argmax(axis=1), weights / weights.sum(axis=1, keepdims=True))
    (T, R), start = mdp.to_arrays(), int(rng.choice(np.flatnonzero(~mdp.dynamics.ended)))
    is_live = np.append(~mdp.dynamics.ended, np.zeros(len(R) - mdp.n_states, bool))
    toll = is_live * rng.uniform(0.5, 1, len(R))
    oracle = Oracle(MDP.from_arrays(T, np.where(-np.inf < R, -toll[:, None], R)), gamma)
    try:
        visits = planners.occupancy(mdp, policy, gamma, start=start)
        ends = planners.outcomes(mdp, policy, start=start) if gamma == 1 else None
    except planners.ConvergenceError as refusal:
        assert "too long" in str(refusal)  # noqa: PT017
        oracle.R[:] = np.where(-np.inf < R, 0.0, R)  # so that steps toward an endless loop are counted too
        assert is_beyond_float64(lambda: oracle.evaluate(policy)) or oracle.steps > 1e6
        return "refused"
    try:
        values, _ = oracle.evaluate(policy)
    except IllConditioned:
        return "unchecked"
    assert visits[visits > 0] @ toll[: mdp.n_states][visits > 0] == pytest.approx(-values[start], rel=1e-5)
    if ends is not None:
        assert ends.endings.sum() + ends.never == pytest.approx(1, abs=1e-5)
        assert ends.expected_steps == pytest.approx(visits.sum())
    return "agrees"


def check_soft_values_and_horizons(seed, most_states=8000):
    rng, mdp, gamma = case(seed, most_states)
    T, R = mdp.to_arrays()
    mdp = MDP.from_arrays(T, R)

    def q(values, discount):
        return R + discount * (T @ values).reshape(R.shape)

    temperature, discount = pick(rng, 0.001, 0.1, 10), min(gamma, 0.9999)
    soft = planners.soft_value_iteration(mdp, discount, temperature)
    backed_up = temperature * special.logsumexp(q(soft.values, discount) / temperature, axis=1)
    assert abs(backed_up - soft.values).max() <= 2 * soft.error_bound * (1 - discount) + 1e-12
    assert soft.error_bound <= max(1e-6, 1e-12 * abs(soft.values).max() / (1 - discount))

    values = rng.normal(0, 10, len(R))
    plan = planners.backward_induction(mdp, 20, gamma, final_values=values)
    for step in reversed(range(20)):
        chosen = np.take_along_axis(q(values, gamma), plan.policy[step, :, None], axis=1).ravel()
        values = q(values, gamma).max(axis=1)
        assert max(abs(plan.values[step] - values).max(), abs(chosen - values).max()) <= 3 * plan.error_bound
    return soft


def check_gains(seed):
    """Against the linear program of a multichain model: the least g with g >= Pg and g + h >= r + Ph."""
    rng = np.random.default_rng(seed)
    mdp = several_classes(rng, int(rng.integers(20, 150)))
    T, R = mdp.to_arrays()
    own = sparse.kron(sparse.identity(len(R)), np.ones((R.shape[1], 1)), format="csr")

    def best_gains(rows):
        constraints = sparse.bmat([[(T - own)[rows], None], [-own[rows], (T - own)[rows]]])
        limits, mean_gain = np.append(np.zeros(len(rows)), -R.ravel()[rows]), np.repeat([1, 0], len(R))
        return optimize.linprog(mean_gain, constraints, limits, bounds=(None, None)).x[: len(R)]

    solution = planners.relative_value_iteration(mdp, start=range(len(R)))
    exact = best_gains(np.arange(R.size))
    assert solution.error_bound <= 1e-6
    assert solution.gains == pytest.approx(exact, abs=solution.error_bound + 1e-6)
    assert best_gains(np.arange(len(R)) * R.shape[1] + solution.policy) == pytest.approx(exact, abs=3e-6)
    return solution


@pytest.mark.parametrize("seed", slow_after_one_turn(SEEDS[: 2 * len(TURNS)] if SLOW else SEEDS))
@pytest.mark.parametrize("check", [check_own_scale, check_analysis, check_soft_values_and_horizons, check_gains])
def test_the_other_questions_agree_with_their_oracles(check, seed):
    if check(seed) == "unchecked":
        pytest.skip("the oracle's LU cannot evaluate this policy")


@pytest.mark.parametrize("seed", slow_after_one_turn(SEEDS))
@pytest.mark.parametrize("check", [check_solver, check_evaluation])
def test_agrees_with_howards_method(check, seed):
    if check(seed) == "unchecked":
        pytest.skip("the oracle's LU cannot evaluate this policy")


@pytest.mark.slow
def test_the_interpreter_agrees_too(python):
    printed = python("""
        import planners.runtime.jit
        from tests.planners.engine.test_families import TURNS, check_solver
        planners.runtime.jit._WITH_A_CACHE = planners.runtime.jit._Budget(float("inf"), float("inf"))
        planners.runtime.jit._MOST_INTERPRETED_ELEMENTS = float("inf")
        planners.runtime.jit._compile = None
        print(sum(check_solver(seed, most_states=200) != "unchecked" for seed in range(len(TURNS))))
    """)
    assert int(printed) == len(TURNS)


@pytest.mark.slow
@pytest.mark.parametrize(("check", "seed"), [(check_evaluation, 499), (check_analysis, 1741), (check_analysis, 2605)])
def test_mixtures_that_defeat_the_cheap_incomplete_lu(check, seed):
    assert check(seed) not in ("refused", "unchecked")
