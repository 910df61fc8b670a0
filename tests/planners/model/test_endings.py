"""An ending is what the model says it is."""

import numpy as np
import pytest
from scipy.special import logsumexp

import planners
from planners import MDP
from tests import oracles
from tests.worlds import make

T, R = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]]), np.array([[1, 0], [0, 0]])
TABLE = [[[(1, 0, 1)], [(1, 1, 0)]], [[(1, 1, 0)], [(1, 1, 0)]]]
WITHOUT_FLAGS = {
    "arrays": lambda: MDP.from_arrays(T, R),
    "rewards by outcome": lambda: MDP.from_arrays(T, R[..., None] * T),
    "mdptoolbox": lambda: MDP.from_mdptoolbox(T.swapaxes(0, 1), R),
    "pairs": lambda: MDP.from_pairs(T.reshape(4, 2), R.ravel(), [0, 0, 1, 1]),
    "table": lambda: MDP.from_P(TABLE),
    "function": lambda: MDP.from_function(lambda state, action: TABLE[state][action], 0, range(2)),
    "log": lambda: MDP.from_samples([0, 0, 1, 1], [0, 1, 0, 1], R.ravel(), [0, 1, 1, 1]),
}


@pytest.mark.parametrize("name", WITHOUT_FLAGS)
def test_an_inferred_ending_ends_a_rollout_and_changes_no_value(name):
    mdp = WITHOUT_FLAGS[name]()
    assert planners.backward_induction(mdp, 2, final_values=[0, 10]).values[0].tolist() == [11, 10]
    assert planners.bellman_backup(mdp, [0, 10], 0.5).tolist() == [5, 5]
    assert planners.bellman_backup(mdp, [0, 10], 0.5, policy={0: 1}).tolist() == [5, 5]
    assert planners.q_values(mdp, [0, 10], 0.5).tolist() == [[1, 5], [5, 5]]
    assert planners.greedy_policy(mdp, [0, 10], 0.5)[0] == 1
    soft = planners.soft_value_iteration(mdp, 0.5)
    assert soft.values == pytest.approx(logsumexp(R + 0.5 * T @ soft.values, axis=1), abs=1e-6)
    assert planners.rollout(mdp, [1, 0], options={"start": 0}).terminated
    assert planners.outcomes(mdp, [1, 0], start=0).endings.tolist() == [0, 1]


def test_a_flag_and_a_state_with_no_actions_cut_a_value_off():
    flagged = [[[(1, 0, 1)], [(1, 1, 0, True)]], [[(1, 1, 0)]]]
    assert planners.bellman_backup(flagged, [0, 10], 0.5).tolist() == [1, 5]
    assert planners.bellman_backup([TABLE[0], []], [0, 10], 0.5).tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(100))
def test_a_backup_is_the_textbooks_with_any_mix_of_flags(seed):
    P, rng = oracles.random_table(seed), np.random.default_rng(seed)
    mixed = {
        s: {a: [entry if entry[3] or rng.random() < 0.3 else entry[:3] for entry in row] for a, row in P[s].items()}
        for s in P
    }
    values = rng.normal(size=len(P))
    expected = [max(oracles.textbook_q(P, values, 0.5, s, a) for a in P[s]) for s in P]
    by_function = MDP.from_function(lambda s, a: mixed[s][a], list(P), mixed.__getitem__)
    for model in (P, mixed, by_function):
        assert planners.bellman_backup(model, values, 0.5) == pytest.approx(expected)


def test_a_state_that_stays_put_does_not_overrule_its_flags():
    env = make(layout=["S#G"], step_reward=0)
    for model in (env, MDP.from_env(env), MDP.from_P(env.P, start=0)):
        assert planners.outcomes(model, [0] * 3).never == 1
        assert not planners.rollout(model, [0] * 3, max_steps=5).terminated
        assert planners.solve(model).values.tolist() == [0, 0, 0]


def test_an_episode_ends_on_the_step_whose_flag_is_set():
    P = [[[(1, 1, 0, False)]], [[(1, 1, 0, True)]]]
    mdp = MDP.from_P(P, start=0)
    assert planners.outcomes(mdp, {0: 0}).expected_steps == len(planners.rollout(mdp, [0, 0]).actions) == 2


def test_a_reward_of_minus_infinity_forbids_an_action():
    def order(stock, amount):
        return [(1, stock + amount, -np.inf if stock + amount > 2 else amount)]

    mdp = MDP.from_function(order, 0, range(3))
    assert mdp.available.tolist() == [[True] * 3, [True, True, False], [True, False, False]]
    table = MDP.from_P([[[(0.5, 0, 9), (0.5, 0, -np.inf)], [(1, 0, 1), (0, 0, -np.inf)]]])
    assert (table.available.tolist(), planners.solve(table, 0).values[0]) == ([[False, True]], 1)
    with pytest.raises(ValueError, match="state 'cornered' has no available action"):
        MDP.from_P({"cornered": {"flee": [(1, "cornered", -np.inf)]}})


def test_a_state_with_no_actions_has_no_move():
    shop = MDP.from_P({"owned": {"sell": [(1, "sold", 8)]}, "sold": {}}, start="owned")
    log = MDP.from_samples(["owned"], ["sell"], [8], ["sold"], start="owned")
    for mdp in (shop, log):
        results = planners.solve(mdp), planners.backward_induction(mdp, 2), planners.q_learning(mdp, episodes=2)
        for result in (*results, planners.soft_value_iteration(mdp), planners.evaluate_policy(mdp, [0, 0])):
            assert (result.action("owned"), result.action("sold")) == ("sell", None)
        assert planners.rollout(mdp, results[0].action, options={"start": "sold"}).terminated
