"""`from_afterstates` and `with_rewards`. The same model with every transition written out is the oracle."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import planners
from planners import MDP
from tests.families import pick
from tests.seeds import seeds


def arrays(seed, n_states=None):
    rng = np.random.default_rng(seed)
    S = n_states or pick(rng, 1, 5, 40, 300)
    A = pick(rng, 1, 3, 7)
    K = pick(rng, 2, S, 2 * S)
    T = rng.random((K, S)) * (rng.random((K, S)) < pick(rng, 3 / S, 0.5))
    T[np.arange(K), rng.integers(S, size=K)] += 0.1
    R = -rng.random((S, A))
    R[:, 1:][rng.random((S, A - 1)) < pick(rng, 0, 0.4)] = -np.inf
    afterstates = rng.integers(K, size=(S, A))
    if seed % 2:  # state 0 is absorbing, and every afterstate may lead there
        T[:, 0] += 0.05
        T[0] = np.eye(S)[0]
        afterstates[0] = 0
        R[0] = np.where(R[0] > -np.inf, 0, -np.inf)
    return T / T.sum(axis=1, keepdims=True), R, afterstates


def both(seed, **keywords):
    T, R, afterstates = arrays(seed)
    given = sparse.csr_array(T) if seed % 3 else T
    return MDP.from_afterstates(given, R, afterstates, **keywords), MDP.from_arrays(T[afterstates], R, **keywords)


@pytest.mark.parametrize("seed", seeds(40, quick=10))
def test_every_planner_agrees_with_the_transitions_written_out(seed):
    shared, listed = both(seed, start=np.random.default_rng(seed).dirichlet(np.ones(len(arrays(seed)[1]))))
    uniform = listed.available / listed.available.sum(axis=1, keepdims=True)
    for gamma in (0, 0.9, 0.9999, 1)[: 3 + seed % 2]:
        best = planners.solve(listed, gamma)
        for planner in (planners.solve, planners.policy_iteration):
            solution = planner(shared, gamma)
            assert abs(solution.values - best.values).max() <= solution.error_bound + best.error_bound
            assert solution.error_bound <= max(1e-6, 10 * best.error_bound)
            assert planners.regret(listed, solution.policy, gamma).max() <= max(1e-6, solution.error_bound)
        for policy in (best.policy, uniform):
            one, other = (planners.evaluate_policy(model, policy, gamma) for model in (shared, listed))
            assert abs(one.values - other.values).max() <= one.error_bound + other.error_bound
    questions = [
        lambda model: planners.value_iteration(model, 0.8, history=True).history.values[:2],
        lambda model: planners.value_iteration(model, 0.9).q,
        lambda model: planners.soft_value_iteration(model, 0.9).probabilities,
        lambda model: planners.backward_induction(model, 4, final_values=np.arange(model.n_states)).values,
        lambda model: planners.relative_value_iteration(model).gain,
        lambda model: planners.occupancy(model, uniform, 0.9),
        lambda model: planners.outcomes(model, uniform, horizon=5).endings,
        lambda model: planners.outcomes(model, uniform).expected_steps,
        lambda model: model.to_arrays()[0].toarray(),
    ]
    for question in questions:
        np.testing.assert_allclose(question(shared), question(listed), atol=1e-5)


def test_a_slow_chain_of_afterstates():
    n = 3000
    ahead = np.minimum(np.arange(n) + 1, n - 1)
    T = sparse.csr_array((np.full(2 * n, 0.5), (np.tile(np.arange(n), 2), np.append(ahead, np.arange(n)))))
    R = np.column_stack([-np.arange(n) / n, np.full(n, -300.0)])
    afterstates = np.column_stack([np.arange(n), np.zeros(n, int)])
    solution = planners.solve(MDP.from_afterstates(T, R, afterstates), 0.9999)
    listed = planners.solve(MDP.from_arrays(T[afterstates.ravel()], R), 0.9999)
    assert abs(solution.values - listed.values).max() <= 2e-6


def test_memory_follows_the_three_arrays():
    T, R, afterstates = arrays(0, n_states=300)
    mdp = MDP.from_afterstates(T, R, afterstates)
    assert len(mdp.dynamics.rows.successor) <= np.count_nonzero(T) + R.size
    assert planners.solve(mdp, 0.9).stats.rungs == ("afterstates",)


def test_labels():
    mdp = MDP.from_afterstates([[1, 0], [0, 1]], [[0, 1], [5, 0]], [[0, 1], [1, 0]], states="ab", actions=["x", "y"])
    assert [planners.solve(mdp, 0.9).action(state) for state in "ab"] == ["y", "x"]


GOOD = {"T": [[1, 0], [0.5, 0.5]], "R": [[0, 1], [2, 1]], "afterstates": [[0, 1], [1, 1]]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": [[1, 0], [0.5, 0.4]]}, "^afterstate 1: the probabilities add up to 0.9, not 1"),
        ({"T": [[1, 0], [-0.5, 1.5]]}, "^afterstate 1: the probability of next state 0 is -0.5"),
        ({"T": [[1, 0, 0]]}, r"T must have shape \(K, S\)"),
        ({"T": "abc"}, "T must be an array of numbers"),
        ({"R": [[0, np.nan], [2, 1]]}, "^state 0, action 1: the reward is nan"),
        ({"R": [[0, 1], [-np.inf, -np.inf]]}, "^state 1 has no available action"),
        ({"R": [1, 2, 3]}, "they have"),
        ({"afterstates": [[0, 2], [1, 1]]}, r"afterstates\[0, 1\] is 2, but T has rows 0 to 1"),
        ({"afterstates": [[0, -1], [1, 1]]}, r"afterstates\[0, 1\] is -1"),
        ({"afterstates": [[0, 0.5], [1, 1]]}, "whole numbers"),
        ({"afterstates": [[0], [1, 1]]}, "rows differ in length"),
        ({"states": ["a"]}, "states must list 2 labels"),
        ({"actions": ["a", "a"]}, "actions must list distinct"),
    ],
)
def test_bad_arrays(change, message):
    with pytest.raises(ValueError, match=message) as caught:
        MDP.from_afterstates(**GOOD | change)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_unavailable_action_needs_no_afterstate():
    mdp = MDP.from_afterstates(GOOD["T"], [[0, -np.inf], [2, 1]], [[0, -1], [1, 1]])
    assert mdp.available.tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize("seed", range(20))
def test_other_rewards(seed):
    T, R, afterstates = arrays(seed)
    rng = np.random.default_rng(seed)
    new = rng.normal(size=pick(rng, R.shape, len(R)))
    if seed % 4 == 1:
        new[0] = 0
    masked = np.where(-np.inf < R, new if new.ndim == 2 else new[:, None], -np.inf)
    expected = planners.solve(MDP.from_arrays(T[afterstates], masked), 0.9).values
    for mdp in both(seed, gamma=0.9):
        before = planners.solve(mdp).values
        np.testing.assert_allclose(planners.solve(mdp.with_rewards(new)).values, expected, atol=2e-6)
        assert (planners.solve(mdp).values == before).all()


def test_other_rewards_share_the_transitions_and_not_the_array():
    forest, R = planners.problems.forest(), np.ones((3, 2))
    other = forest.with_rewards(R)
    R[:] = 5
    assert other.dynamics.rows.probability is forest.dynamics.rows.probability
    assert (other.actions, planners.solve(other).start_value) == (forest.actions, pytest.approx(10))


def test_other_rewards_leave_a_stated_ending_at_nothing_and_pay_a_state_that_stays():
    P = [[[(1.0, 1, 0, True)], [(1.0, 2, 0, False)]], [[(1.0, 1, 0, True)]], [[(1.0, 2, 0, False)]]]
    mdp = MDP.from_P(P, gamma=0.5).with_rewards([1, 7, 3])
    assert planners.solve(mdp).values == pytest.approx([4, 0, 6])
    assert mdp.to_env().P[0][0] == [(1.0, 1, 1.0, True)]


@pytest.mark.parametrize(
    ("R", "message"),
    [
        (np.ones(2), r"R must have shape \(3,\) or \(3, 2\)"),
        ([[0, 0], [0, np.nan], [0, 0]], "state 1, action 'cut': the reward is nan"),
        ([[0, 0], [0, -np.inf], [0, 0]], "cannot make an action unavailable"),
        ({0: 1}, "R must be an array of numbers"),
    ],
)
def test_bad_rewards(R, message):
    with pytest.raises(ValueError, match=message):
        planners.problems.forest().with_rewards(R)


def test_a_fault_is_named_by_the_users_labels():
    with pytest.raises(ValueError, match="state 'full', action 'wait': the reward is nan"):
        MDP.from_afterstates([[1, 0]], [[0], [np.nan]], [[0], [0]], states=["empty", "full"], actions=["wait"])


def test_masked_rewards_are_refused():
    with pytest.raises(ValueError, match="R has masked entries"):
        planners.problems.forest().with_rewards(np.ma.array([0, 0, 5.0], mask=[0, 0, 1]))


@pytest.mark.slow
def test_small_models_give_the_same_bits_without_loading_numba(python):
    code = """
        import sys, planners
        {before}
        own = planners.MDP.from_afterstates([[1, 0], [0.5, 0.5]], [[0, 1], [2, 3]], [[0, 1], [1, 0]], gamma=0.9)
        print(planners.solve(own).q.tolist(), planners.value_iteration(own, history=True).values.tolist())
        print(planners.backward_induction(own, 3).values.tolist(), "numba" in sys.modules)
    """
    interpreted = python(code.format(before=""), NUMBA_CACHE_DIR="empty")
    assert interpreted.endswith("False\n")
    assert interpreted.replace("False", "True") == python(
        code.format(before="planners.runtime.jit.stop_interpreting()")
    )
