import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from gridworld_env import Tile
from tests.worlds import distribution, make

CERTAIN = {"layout": ["S.G", "X+C"], "tiles": {"+": Tile(exit_reward=2)}, "max_steps": 5}


def make_vec(count=4, **arguments):
    return gym.make_vec("GridWorld-v0", count, **arguments)


def play(envs, seed=0, steps=40):
    actions = np.random.default_rng(seed).integers(4, size=(steps, envs.num_envs))
    return [envs.step(row) for row in actions]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image"])
def test_it_behaves_as_gymnasiums_own_vector_env(mode, observation):
    arguments = {**CERTAIN, "observation": observation, "render_mode": "ansi"}
    ours = make_vec(autoreset_mode=mode, **arguments)
    theirs = make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **arguments)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(4, size=(60, 4)):
        mine, expected = ours.step(actions), theirs.step(actions)
        assert data_equivalence(mine, expected), (mine, expected)
        assert ours.render() == theirs.render()
        ended = mine[2] | mine[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            assert data_equivalence(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))


def test_frequencies_match_P():
    arguments = {"layout": ["S.C", ".X.", "S.."], "slip": (0.1, 0.2, 0.3)}
    envs = make_vec(20_000, **arguments)
    envs.reset(seed=0, options={"start": (0, 1)})
    seen = Counter(zip(*(array.tolist() for array in envs.step(np.full(20_000, 3))[:3]), strict=True))
    assert {outcome: count / 20_000 for outcome, count in seen.items()} == pytest.approx(
        distribution(make(**arguments).P[1][3]), abs=0.015
    )


def test_seeding():
    envs, runs = make_vec(preset="frozen-lake-4x4"), []
    for seed in (5, [5, 6, 7, 8], 6):
        envs.reset(seed=seed)
        runs.append(np.array([envs.step(np.ones(4, int))[0] for _ in range(40)]))
    assert (runs[0] == runs[1]).all()
    assert (runs[0][:, 1:] == runs[2][:, :-1]).all()
    assert len({column.tobytes() for column in runs[0].T}) == 4


def test_later_steps_leave_earlier_results_alone():
    envs = make_vec(**CERTAIN)
    first = envs.reset(), envs.step(np.array([1, 1, 3, 0]))
    kept = copy.deepcopy(first)
    play(envs)
    assert data_equivalence(first, kept)


def test_max_episode_steps():
    envs = make_vec(max_episode_steps=2)
    envs.reset()
    assert [envs.step(np.full(4, 2))[3].all() for _ in range(5)] == [False, True, False, False, True]


def test_a_goal_on_the_last_allowed_step_is_flagged_as_by_time_limit():
    envs = make_vec(layout=["SG"], max_episode_steps=1)
    envs.reset()
    assert np.all(envs.step(np.full(4, 3))[2:4])


def test_wrappers():
    counted = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(make_vec(layout=["S.G"])))
    listed = wrappers.DictInfoToList(make_vec(layout=["S.G"]))
    for envs in (counted, listed):
        envs.reset()
        envs.step(np.full(4, 3))
    observations, *_, infos = counted.step(np.full(4, 3))
    assert observations[0].tolist() == [0, 0, 1]
    assert (infos["episode"]["r"][0], infos["episode"]["l"][0]) == (99, 2)
    assert listed.step(np.full(4, 3))[4][0] == {"is_success": True}


def test_a_copy_goes_on_identically():
    envs = make_vec(slip=0.5, render_mode="rgb_array")
    envs.reset(seed=1)
    play(envs)
    assert [frame.shape for frame in envs.render()] == [(256, 256, 3)] * 4
    twins = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    expected = play(envs)
    assert all(data_equivalence(play(twin), expected) for twin in twins)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_async(context):
    envs = make_vec(2, vectorization_mode="async", vector_kwargs={"context": context}, slip=0.3)
    reference = make_vec(2, vectorization_mode="sync", slip=0.3)
    envs.reset(seed=0), reference.reset(seed=0)
    assert data_equivalence(play(envs), play(reference))
    envs.close()


def test_misuse():
    envs = make_vec(autoreset_mode="Disabled", layout=["SG"])
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros(4, int))
    envs.reset()
    for actions in ([0, 0, -1, 0], [0, 0, 4, 0], [0.0] * 4, [0]):
        with pytest.raises(ValueError, match="action"):
            envs.step(actions)
    envs.step([0, 3, 0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="copy 1 has ended"):
        envs.step([0, 0, 0, 0])
