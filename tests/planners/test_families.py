"""Seeded models of 150 to 30,000 states against Howard's method. FAMILY_MODELS=first:stop runs other seeds."""

import os
from functools import partial

import numpy as np
import pytest

import planners
from tests.families import FAMILIES, grid, pick
from tests.howard import IllConditioned, Oracle

SEEDS = range(*map(int, os.environ.get("FAMILY_MODELS", "0:120").split(":")))
TURNS = [*FAMILIES, *[grid] * 4]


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


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("check", [check_solver, check_evaluation])
def test_agrees_with_howards_method(check, seed):
    if check(seed) == "unchecked":
        pytest.skip("the oracle's LU cannot evaluate this policy")


def test_the_interpreter_agrees_too(python):
    printed = python("""
        import planners.jit
        from tests.planners.test_families import TURNS, check_solver
        planners.jit._is_interpreted = lambda size, elements: True
        planners.jit._compile = None
        print(sum(check_solver(seed, most_states=200) != "unchecked" for seed in range(len(TURNS))))
    """)
    assert int(printed) == len(TURNS)
