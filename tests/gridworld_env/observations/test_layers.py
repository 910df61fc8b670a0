"""Observations in worlds with layers."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gridworld_env import Tile
from tests.gridworld_env.helpers import EVERYTHING
from tests.worlds import make

LEFT, RIGHT, FORWARD = range(3)


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image", "view"])
def test_observations(observation):
    world = EVERYTHING | {
        "observation": observation,
        "random_layout": [["SK.", "$D+"], ["..C", "S$."]],
        "tiles": {"+": Tile(exit_reward=1)},
    }
    env = make(**world, render_mode="rgb_array")
    check_env(env)
    every = env.observations()
    assert all(map(env.observation_space.contains, every))
    assert observation == "view" or len({each.tobytes() for each in every}) == env.nS
    envs, numbers = (
        gym.make_vec("GridWorld-v0", 9, **world | {"observation": kind}) for kind in (observation, "index")
    )
    assert (envs.reset(seed=0)[0] == every[numbers.reset(seed=0)[0]]).all()
    env.reset(seed=0)
    for actions in np.random.default_rng(0).integers(3, size=(30, 9)):
        assert (envs.step(actions)[0] == every[numbers.step(actions)[0]]).all()
        env = pickle.loads(pickle.dumps(env))
        assert np.array_equal(env.step(actions[0])[0], every[env.s])


def test_the_view_turns_with_the_agent_and_shows_the_state():
    env = make(layout=["XKD", ".SG"], heading=True, observation="view", view_radius=1)
    seen = [env.reset()[0], env.step(LEFT)[0], env.step(FORWARD)[0]]
    assert [b" ".join(row.tobytes() for row in view) for view in seen] == [
        b"DG# K.# X.#",
        b"XKD ..G ###",
        b"### X.. ..G",
    ]
    assert make(observation="view").reset()[0].tobytes() == b"##.#." + b"##..." * 2 + b"#" * 10
