"""Policies, values, starts and logs are read by label, in every form that they come in."""

import json
import pickle
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gridworld_env
import planners
from planners import MDP
from tests import oracles
from tests.seeds import seeds
from tests.worlds import make

ROBOT = {
    "high": {"search": [(0.7, "high", 4), (0.3, "low", 4)], "wait": [(1, "high", 1)]},
    "low": {"search": [(0.4, "low", 4), (0.6, "flat", -9)], "wait": [(1, "low", 1)], "recharge": [(1, "high", 0)]},
    "flat": {},
}
NAMINGS = [str, lambda n: f"n{n}", lambda n: (n % 2, n // 2), lambda n: 10 - 3 * n, lambda n: n / 4 + 0.125, int]


def renamed(P, rng, state, action):
    """With the states, and each one's actions, in a random order."""
    return {
        state(s): {
            action(a): [(p, state(to), reward, ends) for p, to, reward, ends in P[s][a]]
            for a in rng.permutation(list(P[s])).tolist()
        }
        for s in rng.permutation(len(P)).tolist()
    }


def labelled_forms(by_label):
    series = pd.Series(list(by_label.values()), pd.Index(list(by_label), tupleize_cols=False))
    return by_label, by_label.__getitem__, series


@pytest.mark.parametrize("seed", seeds(40, quick=10))
def test_renaming_and_reordering_change_no_answer(seed):
    """Each answer is compared with that for the numbered model, whose arguments are bare arrays."""
    rng, P = np.random.default_rng(seed), oracles.random_table(seed)
    # With distinct rewards no two actions tie, so that every result has one right policy.
    P = {s: {a: [(p, to, r + rng.random(), ends) for p, to, r, ends in P[s][a]] for a in P[s]} for s in P}
    state, action = NAMINGS[seed % 6], NAMINGS[1 + seed // 6 % 5]
    plain = MDP.from_P(P, gamma=0.8)
    mdp, twin = (MDP.from_P(renamed(P, rng, state, action), gamma=0.8) for _ in range(2))
    order = [mdp.index(state(s)) for s in P]

    def same(array, expected):
        assert np.asarray(array)[order] == pytest.approx(expected, abs=5e-6)

    def same_result(result, expected):
        assert [result.value(state(s)) for s in P] == pytest.approx([expected.value(s) for s in P], abs=5e-6)
        assert [result.action(state(s)) for s in P] == [action(expected.action(s)) for s in P]

    chances = rng.dirichlet(np.ones(len(P)))
    starts = [form for form in labelled_forms({state(s): chances[s] for s in P}) if not callable(form)]
    weights = plain.available * rng.random((len(P), plain.n_actions))
    weights /= weights.sum(axis=1, keepdims=True)
    mixed = {state(s): {action(a): weights[s, a] for a in P[s]} for s in P}
    frame = pd.DataFrame(list(mixed.values()), pd.Index(list(mixed), tupleize_cols=False)).fillna(0)
    best, soft = planners.solve(plain), planners.soft_value_iteration(plain)
    policies = [(form, best.policy) for form in labelled_forms({state(s): action(best.action(s)) for s in P})]
    policies += [(form, weights) for form in (mixed, mixed.get, frame)]
    policies += [(planners.solve(twin), best.policy), (planners.soft_value_iteration(twin), soft.probabilities)]

    for policy, array in policies:
        same(planners.evaluate_policy(mdp, policy).values, planners.evaluate_policy(plain, array).values)
        same(planners.regret(mdp, policy, horizon=3), planners.regret(plain, array, horizon=3))
        same(
            planners.bellman_backup(mdp, [0] * len(P), policy=policy),
            planners.bellman_backup(plain, 0 * chances, policy=array),
        )
        same_result(planners.policy_iteration(mdp, initial_policy=policy), best)
        for start in starts:
            same(planners.occupancy(mdp, policy, start=start), planners.occupancy(plain, array, start=chances))
            ends = planners.outcomes(mdp, policy, start=start, horizon=4)
            same(ends.endings, planners.outcomes(plain, array, start=chances, horizon=4).endings)
        if array is best.policy:
            episode = planners.rollout(mdp, policy, max_steps=4)
            assert episode.actions == [action(best.action(order.index(mdp.index(s)))) for s in episode.states[:-1]]

    for values in (*labelled_forms({state(s): best.value(s) for s in P}), planners.solve(twin)):
        same(planners.bellman_backup(mdp, values), planners.bellman_backup(plain, best.values))
        same(planners.q_values(mdp, values).max(axis=1), best.values)
        assert [mdp.actions[a] for a in planners.greedy_policy(mdp, values)[order]] == list(
            map(action, best.policy.tolist())
        )
        same_result(planners.backward_induction(mdp, 2, 0.8, final_values=values), best)
        same(planners.value_iteration(mdp, initial_values=values, history=True).history.values[0], best.values)

    plan = planners.backward_induction(twin, 3)
    same(planners.evaluate_policy(mdp, plan, horizon=3).values, planners.backward_induction(plain, 3).values[0])
    same_result(planners.modified_policy_iteration(mdp), best)
    same_result(planners.soft_value_iteration(mdp), soft)
    average = planners.relative_value_iteration(mdp, start=starts[1])
    same(average.gains, planners.relative_value_iteration(plain, start=chances).gains)
    for groups in labelled_forms({state(s): s // 2 for s in P}):
        same(planners.aggregate(mdp, groups).groups, np.arange(len(P)) // 2)
    features = pd.DataFrame(np.eye(len(P)), pd.Index(list(map(state, P)), tupleize_cols=False))
    same_result(planners.fitted_value_iteration(mdp, features, sample=list(map(state, P))), best)


def test_a_crosstab_of_a_log_is_a_policy():
    log = pd.DataFrame({"s": ["low", "low", "high"], "a": ["wait", "recharge", "search"]})
    by_hand = {"high": "search", "low": {"wait": 0.5, "recharge": 0.5}}
    crosstab = pd.crosstab(log.s, log.a, normalize="index")
    assert planners.regret(ROBOT, crosstab).tolist() == planners.regret(ROBOT, by_hand).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: planners.q_values(ROBOT, {"high": 1}), "no entry for state 'low'.*defaultdict"),
        (lambda: planners.q_values(ROBOT, pd.Series([1, 2, 3])), "no entry for state 'high'"),
        (lambda: planners.q_values(ROBOT, pd.Series([1, 2], ["low", "low"])), "lists 'low' more than once"),
        (lambda: planners.q_values(ROBOT, planners.solve([[[(1, 0, 0)]]] * 3)), "read by label"),
        (lambda: planners.regret({0: {None: [(1, 0, 0)], "go": [(1, 0, 1)]}}, {}), "no action for state 0"),
        (lambda: planners.regret(ROBOT, np.zeros((3, 3))), "no action for state 'high'; its probabilities"),
        (lambda: planners.regret({0: {(0, 1): [(1, 0, 0)], (1, 0): [(1, 0, 1)]}}, lambda _: [0, 1]), "action or prob"),
        (lambda: planners.solve(ROBOT, True), "gamma must be a number"),
        (
            lambda: planners.bellman_backup(ROBOT, planners.solve(ROBOT, 0.5), None, planners.solve(ROBOT)),
            "0.5 and 0.99",
        ),
        (lambda: planners.rollout(make()), "either a policy"),
        (lambda: planners.rollout(make(), agent=lambda _: (0, None)), "must give one action of Discrete"),
    ],
)
def test_what_could_be_misread_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_labelled_values_may_leave_out_endings_or_have_a_default():
    assert planners.bellman_backup(ROBOT, {"high": 0, "low": 0}).tolist() == [4, 1, 0]
    assert planners.bellman_backup(ROBOT, defaultdict(float)).tolist() == [4, 1, 0]


def test_a_result_brings_its_gamma():
    lake = gym.make("FrozenLake-v1")
    best, plan = planners.solve(lake, 0.9), planners.backward_induction(lake, 100)
    assert planners.regret(lake, best, start=0) == 0 < planners.regret(lake, best, 0.99, start=0)
    assert planners.evaluate_policy(lake, plan, horizon=100).start_value == pytest.approx(0.744190288)
    assert planners.occupancy(lake, best) == pytest.approx(planners.occupancy(lake, best.policy, 0.9))
    assert planners.bellman_backup(lake, best) == pytest.approx(best.values, abs=1e-6)
    assert planners.backward_induction(lake, 5, final_values=best).values[0] == pytest.approx(best.values, abs=1e-6)
    assert planners.solve(lake, initial_values=best).gamma == 0.99  # a first guess does not change the question


def test_every_result_has_a_start_value_a_value_and_an_action():
    forest = planners.problems.forest()
    results = [planners.soft_value_iteration(forest, temperature=0.01), planners.relative_value_iteration(forest)]
    results += [planners.q_learning(forest, episodes=50, seed=0), planners.evaluate_policy(forest, [0, 0, 0])]
    for result in results + pickle.loads(pickle.dumps(results)):
        assert (result.start_value, result.value(2), result.action(2)) == (result.values[0], result.values[2], "wait")
        assert planners.regret(forest, result.action, start=0) == 0


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_probabilities_need_not_decide_where_the_episode_is_over(nothing):
    lake, uniform = gym.make("FrozenLake-v1"), np.full((16, 4), 0.25)
    counted = np.where(np.isin(lake.unwrapped.desc.reshape(16, 1), [b"H", b"G"]), nothing, uniform)
    assert planners.regret(lake, counted).tolist() == planners.regret(lake, uniform).tolist()
    assert planners.rollout(lake, counted, seed=0).states == planners.rollout(lake, uniform, seed=0).states


@pytest.mark.parametrize("observation", ["coords", "onehot"])
def test_an_agent_sees_the_observation(observation):
    env = gym.wrappers.TransformObservation(make(observation=observation), lambda seen: -seen, None)
    best, shown = planners.solve(env), -env.unwrapped.observations()
    episode = planners.rollout(env, agent=lambda seen: best.policy[(shown == seen).all(axis=1).argmax()])
    assert (episode.states, episode.actions) == (vars(planners.rollout(env, best))["states"], [0, 0, 0, 3, 3, 3])


def test_an_agent_of_a_named_model_deals_in_numbers():
    episode = planners.rollout(MDP.from_P(ROBOT, start="low"), agent=lambda number: np.array(1 + number), max_steps=2)
    assert episode.actions == ["recharge", "wait"]


def test_json_keeps_apart_what_was_apart():
    assert MDP.from_P({0: {"01": [(1, 0, 1)], "1": [(1, 0, 2)]}}).actions == ("01", "1")
    P = {-1: {-1: [(1, -1, 0)], 1: [(1, 2, 3)]}, 2: {}}
    mdp = MDP.from_P(json.loads(json.dumps(P)))
    assert (mdp.states, mdp.actions) == ((-1, 2), (-1, 1))


@pytest.mark.parametrize("labels", [[0.25, 0.75], [True, False], [1.0, 0.0]])
def test_labels_that_could_be_chances_are_refused(labels):
    P = {label: {"stay": [(1, label, float(label))]} for label in labels}
    with pytest.raises(ValueError, match="may list the states or give a chance for each"):
        MDP.from_P(P, start=labels)
    mdp = MDP.from_P(P, gamma=0, start=dict(zip(labels, map(float, labels), strict=True)))
    assert planners.solve(mdp).start_value == sum(label**2 for label in labels)


def test_fractions_that_cannot_be_chances_are_states():
    P = {label: {"stay": [(1, label, label)]} for label in (0.1, 0.2)}
    assert MDP.from_P(P, start=[0.1, 0.2]).initial_state_distrib.tolist() == [0.5, 0.5]


# Logs

LOG = pd.DataFrame({"tank": [1, 2, 1], "shift": ["day", "night", "day"], "a": [0, 1, 0], "r": [1.0, 2, 3]})


@pytest.mark.parametrize(("columns", "first"), [(["tank", "shift"], (1, "day")), (["shift"], ("day",)), ("tank", 1)])
def test_a_frame_of_states_whose_last_next_state_is_a_hole(columns, first):
    mdp = MDP.from_samples(LOG[columns], LOG.a, LOG.r, LOG[columns].shift(-1), [False, False, True])
    assert first in mdp.states
    assert planners.solve(mdp, 1).value(first) == pytest.approx(6)  # v = (1 + 2 + v) / 2 + 3 / 2
    with pytest.raises(ValueError, match="row 2 of next_states is missing"):
        MDP.from_samples(LOG[columns], LOG.a, LOG.r, LOG[columns].shift(-1))


def test_a_frame_beside_a_column_is_refused():
    with pytest.raises(ValueError, match="pass both as frames, or both as columns"):
        MDP.from_samples(LOG[["shift"]], LOG.a, LOG.r, LOG["shift"])


def test_dates_stay_dates():
    days = pd.Series(pd.date_range("2020-01-01", periods=3).as_unit("ns"))
    mdp = MDP.from_samples(days[:2], [0, 0], [1, 2], days[1:], [False, True], start=days[0])
    assert planners.solve(mdp, 1).start_value == 3


def test_true_and_false_in_a_table_are_no_chances():
    with pytest.raises(ValueError, match="may list the states or give a chance for each"):
        MDP.from_P({True: {0: [(1, True, 1)]}, False: {0: [(1, False, 0)]}}, start=[True, False])


@pytest.mark.parametrize(
    "column",
    [
        ["a", None],
        ["a", np.nan],
        [(1, 2), (1, np.nan)],
        ["a", pd.NA],
        pd.Series([1, None], dtype="Int64"),
        np.array([[1, 2], [3, np.nan]]),
    ],
)
@pytest.mark.parametrize("name", ["states", "actions", "next_states"])
def test_any_other_hole_is_refused_with_its_row(name, column):
    with pytest.raises(ValueError, match=f"row 1 of {name} is missing"):
        MDP.from_samples(
            **{"states": [0, 1], "actions": [0, 0], "rewards": [0, 0], "next_states": [1, 0], name: column}
        )


def test_a_log_with_labels_of_mixed_kinds():
    mdp = MDP.from_samples([0, (1, 2), (3, None)], [0] * 3, [1, 1, 1], [(1, 2), (3, None), "out"])
    assert (mdp.states, planners.solve(mdp, 1).value(0)) == ((0, (1, 2), (3, None), "out"), 3)


def test_a_log_that_missed_states():
    lake, log = gym.make("FrozenLake8x8-v1"), ([0, 1], [2, 2], [0, 0], [1, 2])
    with pytest.raises(ValueError, match="pass n_states= and n_actions="):
        planners.regret(lake, planners.solve(MDP.from_samples(*log)))
    mdp = MDP.from_samples(*log, n_states=64, n_actions=4)
    policy = np.where(np.arange(64) < 2, 2, 0)
    assert planners.regret(lake, planners.solve(mdp)).tolist() == planners.regret(lake, policy).tolist()
    with pytest.raises(ValueError, match="has the state 2, but n_states=2"):
        MDP.from_samples(*log, n_states=2)


# Plots


def corridor(actions):
    def step(position, move):
        col = min(max(position[1] + (-1 if move == "L" else 1), 0), 3)
        yield 1, (0, col), -1, col == 0

    return planners.solve(MDP.from_function(step, (0, 3), actions, gamma=1))


def test_a_plot_goes_by_label():
    env, solution = make(layout=["G..S"], moves="LR"), corridor(["L", "R"])
    by_position = {position: solution.value(position) for position in solution.states}
    for values in (
        solution,
        by_position,
        pd.Series(by_position),
        pd.Series([-3, -2, -1, 0], [3, 2, 1, 0]),
        lambda s: -s,
    ):
        assert env.to_grid(values).tolist() == [[0, -1, -2, -3]]
        texts = gridworld_env.plot_values(env, values).texts
        assert [text.get_text() for text in texts] == [f"\N{MINUS SIGN}{steps}" for steps in (1, 2, 3)]
    assert make(layout=["G..S"]).route(solution) == [3, 2, 1, 0]
    assert env.route(pd.Series(["L"] * 3, [3, 2, 1])) == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: gridworld_env.plot_values(env, planners.solve(ROBOT)), "'high' is no state of this world"),
        (lambda env: gridworld_env.plot_policy(env, {1: "up"}), "'up' is no action of this world"),
        (lambda env: gridworld_env.plot_trajectory(env, planners.solve(env)), r"env.route\(solution\).*rollout"),
        (lambda env: env.waypoints(planners.solve(env)), r"env.route\(solution\).*rollout"),
    ],
)
def test_what_a_plot_could_misread_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(make(layout=["G..S"], moves="LR"))


def test_moves_go_by_their_names():
    env, other = make(layout=["G..S"], moves="LR"), make(layout=["G..S"], moves="RL")
    table = {
        s: {a: [(1, np.clip(s + (a == "R") - (a == "L"), 0, 3), -1, (s, a) == (1, "L"))] for a in "RL"}
        for s in range(4)
    }
    for policy in (
        planners.solve(table, 1),
        planners.solve(other),
        planners.solve(other, 0.99),
        dict.fromkeys(range(4), "L"),
    ):
        assert planners.regret(env, policy, 0.99, start=3) == 0
        assert planners.rollout(env, policy).states == env.route(policy) == [3, 2, 1, 0]


def test_a_result_of_another_size_is_refused():
    small, large = gym.make("FrozenLake-v1"), planners.solve(gym.make("FrozenLake8x8-v1"))
    for call in planners.regret, planners.evaluate_policy, planners.rollout, planners.bellman_backup:
        with pytest.raises(ValueError, match="a model with 64 states, and this one has 16"):
            call(small, large)


def test_convergence_is_measured_by_label():
    run = planners.value_iteration(ROBOT, 0.5, history=True)
    exact = planners.solve(dict(reversed(ROBOT.items())), 0.5)
    assert gridworld_env.plot_convergence({"run": run}, 0.5, exact).lines[0].get_ydata()[-1] < 2e-6
