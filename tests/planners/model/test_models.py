import copy
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from scipy import sparse

import planners
from planners import MDP
from tests.worlds import make, newest

FINE = [(1.0, 0, 0.0, True)]


def values(model):
    return planners.solve(model, 0.9).values


def test_every_form_of_a_model_gives_the_same_values():
    env = make(slip=0.2)
    expected, (T, R) = values(env), MDP.from_env(env).to_arrays()
    as_lists = [
        [[[np.float32(p), np.int8(s), r, np.bool_(t)] for p, s, r, t in row] for row in actions.values()]
        for actions in env.P.values()
    ]
    dense = T.toarray().reshape(16, 4, 16)
    forms = [env.P, dict(reversed(env.P.items())), json.loads(json.dumps(env.P)), as_lists]
    for form in [
        *forms,
        *(MDP.from_arrays(matrix, R) for matrix in (T, T.tocoo(), sparse.csc_matrix(T), dense, dense.tolist())),
    ]:
        assert values(form) == pytest.approx(expected, abs=1e-5)


def test_a_large_env_is_read_in_pieces_without_building_P():
    env = make(shape=(300, 300), slip=0.2, walls=[(250, 3)], goal=[(0, 0), (299, 299)])
    T, R = MDP.from_env(env).to_arrays()
    assert env._P is None
    expected = MDP.from_P(env.P).to_arrays()
    assert (expected[0] != T).nnz == 0
    assert (expected[1] == R).all()


def test_to_arrays_appends_an_absorbing_state_where_needed():
    mdp = MDP.from_env(gym.make(newest("CliffWalking")))
    T, R = mdp.to_arrays()
    assert (T.shape, R.shape) == ((49 * 4, 49), (49, 4))
    assert T.sum(axis=1) == pytest.approx(1)
    assert values(MDP.from_arrays(T, R))[:48] == pytest.approx(values(mdp))


def test_unavailable_actions_in_arrays():
    mdp = MDP.from_arrays([[[0.0], [1.0]]], [[np.nan, -1.0]], available=[[False, True]])
    assert values(mdp) == values(MDP.from_arrays(*mdp.to_arrays())) == pytest.approx([-10])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([(np.nan, 0, 0, False)], "probability of next state 0 is nan"),
        ([(-0.5, 0, 0, False), (1.5, 1, 0, False)], "is -0.5"),
        ([(0.5, 0, 0, False), (0.4999, 1, 0, True)], "add up to 0.9999, not 1"),
        ([(0, 0, 0, False)], "add up to 0, not 1"),
        ([(1, 2, 0, False)], "next state 2 is out of range"),
        ([(1, -1, 0, True)], "next state -1 is out of range"),
        ([(1, 0.5, 0, True)], "valid state number"),
        ([(1, 0, np.nan, False)], "reward is nan"),
        ([(1, 0, np.inf, False)], "reward is inf"),
        ([(1, 0)], "expected"),
        ([(1, 0, True, -3.0)], "true or false flag"),
        ((1, 0, 0, True), "expected a list"),
    ],
)
def test_bad_rows_are_named(row, message):
    with pytest.raises(ValueError, match=f"state 1, action 2: .*{message}"):
        MDP.from_P([[FINE], [FINE, FINE, row]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP.from_P({}), "no states"),
        (lambda: MDP.from_P({0: [[(1, 1, 0)]], 2: [FINE]}), "state 0, action 0 leads to 1, and P has no state 1"),
        (lambda: MDP.from_arrays(np.eye(2), [[0], [-np.inf]]), "state 1 has no available action"),
        (lambda: MDP.from_arrays(np.ones((2, 1, 2)), np.ones((2, 1))), "state 0, action 0: .*add up to 2"),
        (lambda: MDP.from_arrays(np.eye(2), [[0], [np.nan]]), "state 1, action 0: the reward is nan"),
        (lambda: MDP.from_arrays(np.eye(3), np.ones((2, 1))), "T must have shape"),
        (lambda: MDP.from_arrays(np.eye(2), np.ones((2, 3))), "R must have shape"),
        (lambda: values(gym.make("CartPole-v1")), "no transition table P"),
        (lambda: values(wrappers.ClipReward(make(), -1, 1)), "ClipReward .* env.unwrapped"),
        (
            lambda: values(wrappers.TimeLimit(wrappers.NormalizeReward(make()), 9)),
            "NormalizeReward .* env.unwrapped",
        ),
        (lambda: values(wrappers.StickyAction(make(), 0.5)), "StickyAction .* env.unwrapped"),
    ],
)
def test_bad_models(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_harmless_wrappers_are_looked_through():
    wrapped = wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(make(max_episode_steps=9)))
    assert (values(wrapped) == values(make())).all()


def test_every_form_of_a_policy_gives_the_same_values():
    env, actions = make(slip=0.2), np.arange(16) % 4
    expected = planners.evaluate_policy(env, actions).values
    live = {state: actions[state] for state in range(16) if state not in (3, 5)}
    for form in (
        actions.tolist(),
        actions * 1.0,
        np.eye(4)[actions],
        live,
        lambda s: s % 4,
        lambda s: np.eye(4)[s % 4],
        lambda s: {s % 4: 1},
    ):
        assert planners.evaluate_policy(env, form).values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (np.zeros(15), r"not of shape \(15,\)"),
        (np.zeros((4, 4)), r"not of shape \(4, 4\)"),
        ([0] * 15 + [4], "state 15 is 4"),
        ([0.5] * 16, "state 0 is 0.5"),
        (np.full((16, 4), 0.3), "state 0 must be at least 0 and add up to 1"),
        ({0: 1}, "no action for state 1"),
        ("up", "a policy must be"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(ValueError, match=message):
        planners.evaluate_policy(make(), policy)


def test_a_policy_may_not_take_an_unavailable_action():
    with pytest.raises(ValueError, match="action 0 in state 0, where it is not available"):
        planners.evaluate_policy([{1: [(1, 0, -1, True)]}], [0])


def test_inputs_are_never_modified():
    T, R = MDP.from_env(make(slip=0.2)).to_arrays()
    T.data *= 1 + 1e-7
    P, start, policy = make(preset="frozen-lake-4x4").P, np.ones(16), np.full((16, 4), 0.25 + 1e-8)
    before = copy.deepcopy((T.data, R, P, start, policy))
    for model in (MDP.from_arrays(T, R, available=R < 1000), MDP.from_P(P)):
        stored = copy.deepcopy(model.dynamics.rows)
        for gamma in (0.9, 1):
            planners.policy_iteration(model, gamma, initial_values=start, initial_policy=policy, sweep="in_place")
            planners.regret(model, policy, gamma)
        planners.outcomes(model, policy, start=0), model.to_arrays()[0].data.fill(0)
        np.testing.assert_equal(tuple(model.dynamics.rows), tuple(stored))
    np.testing.assert_equal((T.data, R, P, start, policy), before)
