"""Results cannot change, and can be passed back in."""

import pickle
import tracemalloc

import numpy as np
import pytest

import planners
from tests.worlds import make


def test_no_array_of_a_result_can_be_written():
    env = make(slip=0.1)
    solution = planners.value_iteration(env, history=True)
    results = [solution, solution.history, planners.evaluate_policy(env, solution), planners.outcomes(env, solution)]
    results += [planners.soft_value_iteration(env), planners.backward_induction(env, 3)]
    results += [planners.relative_value_iteration(env), planners.aggregate(env, np.arange(16))]
    for result in results + pickle.loads(pickle.dumps(results)):
        arrays = [array for name in dir(result) if isinstance(array := getattr(result, name), np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)


def test_a_result_stands_for_its_policy_or_its_values():
    env = make(slip=0.1)
    best, soft = planners.solve(env), planners.soft_value_iteration(env)
    assert not planners.regret(env, best).any()
    assert planners.occupancy(env, soft) == pytest.approx(planners.occupancy(env, soft.probabilities), rel=1e-12)
    assert planners.bellman_backup(env, best, policy=best) == pytest.approx(best.values)
    assert planners.policy_iteration(env, initial_policy=best, initial_values=best).iterations <= 1
    plan = planners.backward_induction(env, 3)
    with pytest.raises(ValueError, match=r"plan\.policy\[0\]"):
        planners.regret(env, plan)
    assert planners.regret(env, plan.policy[0]).min() == 0
    with pytest.raises(ValueError, match="greedy_policy"):
        planners.regret(env, evaluation := planners.evaluate_policy(env, best))
    assert not planners.regret(env, planners.greedy_policy(env, evaluation)).any()


def test_regret_leaves_out_the_states_that_cannot_start():
    env = make(preset="cliff")
    policy = planners.solve(env).policy.copy()
    policy[0] = 0
    assert planners.regret(env, policy, start=env.initial_state_distrib) == 0
    assert planners.regret(env, policy, start=0) == planners.regret(env, policy, start={0: 0.5, 36: 0.5}) == np.inf


def test_an_exact_evaluation_refuses_a_sweep_order():
    with pytest.raises(ValueError, match="leave out sweep="):
        planners.evaluate_policy(make(), np.zeros(16, int), method="exact", sweep="synchronous")


def test_a_history_is_never_held_twice(monkeypatch):
    mdp = planners.MDP.from_env(make(layout=["." * 40] * 40))
    planners.value_iteration(mdp, 0.5, sweep="synchronous", history=True)
    tracemalloc.start()
    history = planners.value_iteration(mdp, 0.95, sweep="synchronous", history=True).history
    peak, size = tracemalloc.get_traced_memory()[1], history.values.nbytes + history.policies.nbytes
    tracemalloc.stop()
    assert peak < 1.25 * size
    monkeypatch.setattr("planners.algorithms.history.MAX_HISTORY_BYTES", size - 1)
    with pytest.raises(ValueError, match="the history passed its limit"):
        planners.value_iteration(mdp, 0.95, sweep="synchronous", history=True)
