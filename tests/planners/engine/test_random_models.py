"""Seeded random models against exact enumeration. RANDOM_MODELS=first:stop runs other seeds."""

import os

import numpy as np
import pytest

import planners
from tests import oracles

SEEDS = range(*map(int, os.environ.get("RANDOM_MODELS", "0:400").split(":")))
SLOW = [] if "RANDOM_MODELS" in os.environ else [pytest.mark.slow]
BATCHES = pytest.mark.parametrize(
    "seeds",
    [SEEDS[:40], *(pytest.param(SEEDS[first : first + 180], marks=SLOW) for first in range(40, len(SEEDS), 180))],
    ids=str,
)
GAMMAS = [1, 0, 0.5, 1, 0.9, 0.99, 1, 0.999999]
SOLVERS = [
    planners.value_iteration,
    planners.policy_iteration,
    planners.modified_policy_iteration,
    planners.solve,
]
SWEEPS = ["ordered", "in_place", "synchronous"]


def case(seed):
    gamma = GAMMAS[seed % len(GAMMAS)]
    # Textbook sweeps need tens of millions of passes this close to 1.
    return oracles.random_table(seed), gamma, "ordered" if gamma == 0.999999 else SWEEPS[seed // 8 % 3]


def check_solvers(seed):
    table, gamma, sweep = case(seed)
    try:
        exact = oracles.optimal_values(table, gamma)
    except oracles.Refused:
        for solver in SOLVERS:
            with pytest.raises(ValueError, match=r"state \d+ is (unbounded|undefined)"):
                solver(table, gamma, sweep=sweep)
        return
    size = max(abs(value) for value in [1, *exact] if value > -np.inf)
    for solver in SOLVERS:
        solution = solver(table, gamma, sweep=sweep)
        assert oracles.distance(solution.values, exact) <= solution.error_bound
        if gamma < 0.999:
            assert solution.error_bound <= 1e-6
        assert solution.error_bound <= (1e-6 if gamma < 1 else 1e-3) * size
        own = oracles.policy_values(table, solution.policy.tolist(), gamma)
        assert oracles.distance(own, exact) <= max(1e-6, solution.error_bound)
        for state, actions in table.items():
            for action in actions:
                q = oracles.textbook_q(table, [float(value) if gamma else 0 for value in exact], gamma, state, action)
                assert solution.optimal_actions[state, action] or q < exact[state]


def check_evaluation(seed):
    table, gamma, sweep = case(seed)
    rng = np.random.default_rng(seed)
    policy = {}
    for state, actions in table.items():
        first, second = rng.choice(list(actions), 2).tolist()
        policy[state] = first if first == second or seed % 2 else {first: 0.25, second: 0.75}
    try:
        exact = oracles.policy_values(table, policy, gamma)
    except oracles.Refused:
        with pytest.raises(ValueError, match=r"state \d+ is (unbounded|undefined)"):
            planners.evaluate_policy(table, policy, gamma)
        return
    for method in ("auto", "sweeps", "exact"):
        evaluation = planners.evaluate_policy(
            table, policy, gamma, method=method, sweep="ordered" if method == "exact" else sweep
        )
        assert oracles.distance(evaluation.values, exact) <= evaluation.error_bound
        assert evaluation.error_bound <= 1e-6 or gamma > 0.999


def check_progress(seed):
    table, gamma, sweep = case(seed)
    try:
        exact = np.array(oracles.optimal_values(table, gamma), float)
    except oracles.Refused:
        return
    first = [max(actions) for actions in table.values()]
    history = planners.policy_iteration(table, gamma, sweep=sweep, initial_policy=first, history=True).history
    slack = 1e-9 * max(1, abs(history.values[np.isfinite(history.values)]).max(initial=0))
    assert (history.values[1:] >= history.values[:-1] - slack).all()
    for values, policy in zip(history.values, history.policies, strict=True):
        assert oracles.distance(values, oracles.policy_values(table, policy.tolist(), gamma)) <= slack
    if gamma <= 0.9:
        values = planners.value_iteration(table, gamma, sweep="synchronous", history=True).history.values
        errors = abs(values - exact).max(axis=1)
        assert (errors <= gamma ** np.arange(len(errors)) * errors[0] + 1e-10).all()


def check_gain(seed):
    table = oracles.random_table(seed)
    gains = oracles.best_of_all_policies(table, lambda policy: oracles.policy_gains(table, policy))
    solution = planners.relative_value_iteration(table, start=range(len(table)), max_iterations=3000)
    assert oracles.distance(solution.gains, gains) <= solution.error_bound <= 1e-6
    assert oracles.distance([solution.gain], [sum(gains) / len(gains)]) <= solution.error_bound
    assert oracles.distance(oracles.policy_gains(table, solution.policy.tolist()), gains) <= 2 * solution.error_bound


def check_own_scale(seed):
    """Some rows cost up to 1e20. That must not spoil the states that can avoid them."""
    table, gamma, sweep = case(seed)
    rng = np.random.default_rng(seed)
    for actions in table.values():
        for action, row in actions.items():
            if rng.random() < 0.3:
                penalty = 2.0 ** rng.integers(20, 67)
                actions[action] = [(chance, to, -penalty, ends) for chance, to, _, ends in row]
    try:
        exact = oracles.optimal_values(table, gamma)
    except oracles.Refused:
        return
    for solver in SOLVERS:
        solution = solver(table, gamma, sweep=sweep)
        assert oracles.distance(solution.values, exact) <= solution.error_bound
        own = oracles.policy_values(table, solution.policy.tolist(), gamma)
        for best, *found in zip(exact, solution.values, own, strict=True):
            assert found == pytest.approx([best] * 2, abs=1e-5 if gamma < 0.999 else 1e-2, rel=1e-8)


@BATCHES
@pytest.mark.parametrize("check", [check_solvers, check_evaluation, check_progress, check_gain, check_own_scale])
def test_agrees_with_enumeration(check, seeds):
    for seed in seeds:
        try:
            check(seed)
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
