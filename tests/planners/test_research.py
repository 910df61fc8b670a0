"""Soft plans, policies that change with time, chains and the long run, against dense linear algebra."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logsumexp

import planners
from planners import MDP, problems
from tests import families
from tests.worlds import make


def dense(mdp):
    T, R = mdp.to_arrays()
    return T.toarray().reshape(*R.shape, -1), R


def random_policy(rng, mdp, *steps):
    weights = mdp.available * rng.random((*steps, mdp.n_states, mdp.n_actions))
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("gamma", [1, 0.7])
@pytest.mark.parametrize("mdp", [problems.forest(), problems.car_rental(max_cars=3)], ids=repr)
def test_a_soft_plan(mdp, gamma):
    T, R = dense(mdp)
    plan = planners.soft_value_iteration(mdp, gamma, temperature=2, horizon=6)
    V = np.zeros(mdp.n_states)
    for t in reversed(range(6)):
        q = R + gamma * T @ V
        V = 2 * logsumexp(q / 2, axis=1)
        assert abs(plan.values[t] - V).max() <= plan.error_bound <= 1e-9
        np.testing.assert_allclose(plan.probabilities[t], np.exp((q - V[:, None]) / 2), atol=1e-12)
    kept = pickle.loads(pickle.dumps(plan))
    assert (kept.start_value, kept.to_dict()) == (plan.start_value, plan.to_dict())


def test_a_long_soft_plan_is_the_soft_solution_and_earns_nothing_after_the_end():
    env = make(layout=["S.X", "..G"], slip=0.1)
    plan, solution = (planners.soft_value_iteration(env, 0.8, 30, horizon=horizon) for horizon in (150, None))
    np.testing.assert_allclose(plan.values[0], solution.values, atol=2e-6)
    np.testing.assert_allclose(plan.probabilities[0], solution.probabilities, atol=1e-6)


def test_a_policy_for_each_step():
    mdp, rng = problems.car_rental(max_cars=3), np.random.default_rng(0)
    (T, R), policy = dense(mdp), random_policy(rng, mdp, 5)
    present, visits, total = mdp.initial_state_distrib, 0, 0
    for t, table in enumerate(policy):
        visits = visits + 0.9**t * present
        total += 0.9**t * present @ (table * np.where(mdp.available, R, 0)).sum(axis=1)
        present = np.einsum("s,sa,saj->j", present, table, T)
    np.testing.assert_allclose(planners.occupancy(mdp, policy, horizon=5), visits)
    assert planners.evaluate_policy(mdp, policy, horizon=5).start_value == pytest.approx(total)
    best = planners.backward_induction(mdp, 5, 0.9).start_value
    assert planners.regret(mdp, policy, horizon=5, start=mdp.initial_state_distrib) == pytest.approx(best - total)
    assert planners.outcomes(mdp, policy, horizon=5).expected_steps == pytest.approx(5)
    assert len(planners.rollout(mdp, policy, seed=0).actions) == 5
    with pytest.raises(ValueError, match="pass horizon="):
        planners.occupancy(mdp, policy)


@pytest.mark.parametrize("model", [make(preset="frozen-lake-4x4"), make(preset="aima-4x3"), problems.car_rental(3)])
def test_a_chain_gives_the_policys_values(model):
    mdp = model if isinstance(model, MDP) else MDP.from_env(model)
    policy = random_policy(np.random.default_rng(0), mdp)
    P, r = planners.markov_chain(model, policy)
    values = np.linalg.solve(np.eye(mdp.n_states) - 0.9 * P.toarray(), r)
    np.testing.assert_allclose(values, planners.evaluate_policy(model, policy, 0.9).values, atol=1e-6)
    np.testing.assert_allclose(P.sum(axis=1), 1)


def test_an_ending_in_a_state_that_goes_on_has_no_entry():
    P, r = planners.markov_chain([[[(0.25, 0, 4, True), (0.75, 0, 0, False)]]], [0])
    assert (P.toarray().tolist(), r.tolist()) == ([[0.75]], [1])


@pytest.mark.parametrize("seed", range(24))
def test_the_long_run_is_the_limit_of_the_lazy_chain(seed):
    rng = np.random.default_rng(seed)
    build = [families.several_classes, families.periodic, families.mixing, lambda *_: problems.car_rental(4)][seed % 4]
    mdp = build(rng, 150)
    policy = random_policy(rng, mdp)
    policy = policy if seed % 3 else policy.argmax(axis=1)
    start = rng.dirichlet(np.ones(mdp.n_states))
    P, r = planners.markov_chain(mdp, policy)
    limit = (np.eye(mdp.n_states) + P.toarray()) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    found = planners.long_run(mdp, policy, start=start)
    np.testing.assert_allclose(found.distribution, start @ limit, atol=1e-8)
    assert found.gain == pytest.approx(start @ limit @ r, abs=1e-7)


def test_a_queue_whose_first_state_is_all_but_never_visited():
    n = 2000
    T = sparse.diags_array([0.3, 0.7], offsets=[-1, 1], shape=(n, n)).tolil()
    T[0, 0], T[-1, -1] = 0.3, 0.7
    found = planners.long_run(MDP.from_arrays(T.tocsr(), np.arange(n)), np.zeros(n, int), start=0)
    np.testing.assert_allclose(found.distribution[::-1][:20], 4 / 7 * (3 / 7) ** np.arange(20), atol=1e-9)


def test_the_columns_of_a_result():
    mdp = MDP.from_P({"a": {"go": [(1, "end", 2)]}, "end": {}}, start="a")
    results = [
        planners.solve(mdp),
        planners.backward_induction(mdp, 2),
        planners.evaluate_policy(mdp, {"a": "go"}),
        planners.q_learning(mdp, alpha=1, episodes=1),
        planners.td_prediction(mdp, {"a": "go"}, alpha=1, episodes=1),
    ]
    for result in results:
        assert result.to_dict() == {"state": ["a", "end"], "value": [2, 0], "action": ["go", None]}
    assert pd.DataFrame(results[0].to_dict()).shape == (2, 3)


def test_the_error_at_max_iterations_names_the_partial_result():
    with pytest.raises(planners.ConvergenceError, match=r"\.partial") as caught:
        planners.value_iteration(make(preset="frozen-lake-4x4"), history=True, max_iterations=5)
    assert len(caught.value.partial.history.values) == 6


def seldom_switching(chance):
    return planners.MDP.from_arrays([[[1 - chance, chance]], [[3 * chance, 1 - 3 * chance]]], [1, 0], start=1)


def test_the_long_run_of_a_slow_chain_is_right_or_refused():
    assert planners.long_run(seldom_switching(1e-9), [0, 0]).gain == pytest.approx(0.75, abs=1e-6)
    for chance in (1e-14, 2**-50, 1e-25):
        with pytest.raises(planners.ConvergenceError, match="mixes too slowly"):
            planners.long_run(seldom_switching(chance), [0, 0])


@pytest.mark.parametrize("form", [list, np.array])
def test_whole_numbers_that_could_be_steps_or_chances(form):
    mdp = planners.MDP.from_arrays(np.eye(2)[[[0, 1], [0, 1]]], [[0, 1], [2, 3]])
    with pytest.raises(ValueError, match="actions by step or probabilities"):
        planners.evaluate_policy(mdp, form([[0, 1], [1, 0]]), 1, horizon=2)
    assert planners.evaluate_policy(mdp, form([[0, 1], [1, 0]]), 0).values.tolist() == [1, 2]
    assert planners.evaluate_policy(mdp, form([[0, 1], [1, 0], [0, 0]]), 1, horizon=2).values.tolist() == [1, 5]


def test_bad_chances_are_named_by_their_step():
    policy = np.full((2, 3, 2), 0.5)
    policy[1, 2] = 0.4
    with pytest.raises(ValueError, match="at step 1 in state 2"):
        planners.evaluate_policy(planners.problems.forest(), policy, horizon=2)
