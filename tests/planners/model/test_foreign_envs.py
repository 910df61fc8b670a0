"""Other people's envs are read as their authors mean them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete

import planners
from tests.worlds import make, newest


class Corridor(gym.Env):
    """Three states in a row, which start at the first and end at the last. It has no attribute `s`."""

    def __init__(self, first_state=0, first_action=0):
        self.observation_space, self.action_space = Discrete(3, start=first_state), Discrete(2, start=first_action)
        self.first, last, self.isd = first_state, first_state + 2, [1, 0, 0]
        self.P = {
            state: {
                first_action: [(1.0, max(state - 1, first_state), -1.0, False)],
                first_action + 1: [(1.0, min(state + 1, last), -1.0, state + 1 >= last)],
            }
            for state in range(first_state, last + 1)
        }

    def reset(self, *, seed=None, options=None):
        self.place = self.first
        return self.place, {}

    def step(self, action):
        ((_, self.place, reward, terminated),) = self.P[self.place][action]
        return self.place, reward, terminated, False, {}


@pytest.mark.parametrize(("first_state", "first_action"), [(0, 0), (0, 1), (1, 0), (5, 2)])
def test_spaces_that_start_above_0(first_state, first_action):
    env = Corridor(first_state, first_action)
    solution = planners.solve(env, 1)
    episode = planners.rollout(env, solution)
    assert solution.values[first_state] == episode.total_reward == -2
    assert episode.actions == [first_action + 1] * 2
    assert planners.outcomes(env, solution).endings[first_state + 2] == pytest.approx(1)


def test_a_list_for_states_that_start_at_1_is_ambiguous():
    env = Corridor(first_state=1)
    env.P = list(Corridor().P.values())
    with pytest.raises(ValueError, match="by place or by observation"):
        planners.solve(env)


def test_a_wrappers_observation_is_not_taken_for_the_state():
    base = Corridor()
    base.P[2] = {0: [(1.0, 2, 0.0, True)]}
    env = gym.wrappers.TransformObservation(base, lambda observation: 2 - observation, None)
    assert planners.rollout(env, planners.solve(env), max_steps=9).states == [0, 1, 2]
    assert env.env is base


def test_rollout_never_modifies_the_wrappers():
    base = Corridor()
    env = gym.wrappers.TransformObservation(base, lambda observation: (observation, env.env), None)
    episode = planners.rollout(env, agent=lambda observation: int(observation[1] is base), max_steps=9)
    assert episode.states == [0, 1, 2]


def test_a_state_that_wrappers_hide_needs_a_key():
    mirrored = gym.wrappers.TransformObservation(Corridor(), lambda observation: 2 - observation, None)
    env = gym.wrappers.TimeLimit(mirrored, 9)
    with pytest.raises(ValueError, match=r"TransformObservation may change observations.*key="):
        planners.rollout(env, [1, 1, 0])
    assert planners.rollout(env, [1, 1, 0], key=lambda env: env.unwrapped.place).states == [0, 1, 2]
    assert planners.rollout(env, agent=lambda observation: 1).states == [2, 1, 0]


class Tolled(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.P = {
            state: {action: [(p, t, 2 * r, ends) for p, t, r, ends in row] for action, row in actions.items()}
            for state, actions in env.P.items()
        }

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


def test_the_outermost_P_holds():
    env = gym.wrappers.TimeLimit(Tolled(Corridor()), 10)
    solution = planners.solve(env, 1)
    assert solution.values[0] == planners.rollout(env, solution).total_reward == -4
    changed = gym.wrappers.TransformReward(env, abs)
    with pytest.raises(ValueError, match=r"pass env.get_wrapper_attr\('P'\)"):
        planners.solve(changed)
    assert planners.solve(changed.get_wrapper_attr("P"), 1).values[0] == -4


def test_a_fickle_passenger_is_not_in_P():
    env = gym.make(newest("Taxi"), fickle_passenger=True)
    with pytest.raises(ValueError, match=r"fickle_passenger.*env\.unwrapped\.P"):
        planners.solve(env)
    assert (planners.solve(env.unwrapped.P).values == planners.solve(gym.make(newest("Taxi"))).values).all()


def test_a_chance_that_rounds_below_0():
    rest = 1.0 - 0.8 - 0.2
    P = [[[(0.8, 0, 1.0, False), (0.2, 0, 1.0, False), (rest, 1, 1e30, False)]], [[(1.0, 1, 0.0, False)]]]
    arrays = planners.MDP.from_arrays(np.array([[[1, rest]], [[rest, 1]]]), np.array([[1.0], [0.0]]))
    for model in (P, arrays):
        assert planners.solve(model, 0.5).values == pytest.approx([2, 0])
        assert planners.occupancy(model, [0, 0], 0.5, start=[1, rest]) == pytest.approx([2, 0])
    assert planners.evaluate_policy(make(), np.tile([0.8, rest, 0, 0.2], (16, 1))).values[12] > 0
    with pytest.raises(ValueError, match="the probability of next state 0 is -1e-07"):
        planners.solve([[[(1.0, 0, 0.0, False), (-1e-7, 0, 0.0, False)]]])


def test_a_list_for_actions_that_start_at_1_is_ambiguous():
    env = Corridor(first_action=1)
    env.P = [list(actions.values()) for actions in env.P.values()]
    with pytest.raises(ValueError, match="by place or by action"):
        planners.solve(env)


@pytest.mark.parametrize("isd", [0, {0: 1.0}])
def test_attributes_that_only_share_our_names(isd):
    env = Corridor()
    env.s, env.max_steps, env.isd = 0, lambda: 5, isd
    solution = planners.solve(env, 1)
    assert (planners.rollout(env, solution).states, solution.start_value) == ([0, 1, 2], -2)
