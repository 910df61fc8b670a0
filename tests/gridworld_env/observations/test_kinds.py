"""Each kind of observation."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tests.gridworld_env.helpers import BUSY
from tests.worlds import make


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image"])
@pytest.mark.parametrize("arguments", [BUSY, {"shape": (1, 3)}])
def test_observations(observation, arguments):
    env = make(observation=observation, **arguments)
    check_env(env, skip_render_check=True)
    everything = env.observations()
    assert len({row.tobytes() for row in everything}) == env.nS
    assert all(env.observation_space.contains(row) for row in everything)
    env.reset(seed=0)
    for action in range(env.nA):
        np.testing.assert_array_equal(env.step(action)[0], everything[env.s])
    np.testing.assert_array_equal(env.observations([2, 0]), everything[[2, 0]])
