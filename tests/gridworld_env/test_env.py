import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import planners
from gridworld_env import PRESETS, Tile
from tests.gridworld_env.helpers import BUSY, DOWN, LEFT, RIGHT, UP
from tests.worlds import distribution, make


def play(env, steps=60):
    return [env.step(step % env.unwrapped.nA)[:4] for step in range(steps)]


@pytest.mark.parametrize("env_id", ["GridWorld-v0", "gridworld_env/GridWorld-v0", "GridWorldOneHot-v0"])
def test_every_id_passes_the_checker(env_id):
    check_env(gym.make(env_id))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_passes_the_checker(preset):
    check_env(make(preset=preset), skip_render_check=True)


@pytest.mark.parametrize("handed_out", [False, True])
@pytest.mark.parametrize(("state", "action"), [(1, RIGHT), (9, 5), (4, UP), (10, UP)])
def test_step_frequencies_match_P(handed_out, state, action):
    env, draws = make(**BUSY, max_steps=None), 6000
    expected = distribution((env if handed_out else make(**BUSY)).P[state][action])
    env.reset(seed=0)
    seen = Counter()
    for _ in range(draws):
        env.s = state
        seen[env.step(action)[:3]] += 1
    assert set(seen) == set(expected)
    for outcome, chance in expected.items():
        assert abs(seen[outcome] / draws - chance) <= 4.5 * np.sqrt(abs(chance * (1 - chance)) / draws) + 1e-12


def test_a_seed_fixes_the_episode_whether_or_not_P_was_built():
    env = make(layout=["S.C..", "S....", "....."], slip=0.5)
    runs = []
    for seed in (0, 0, 1, 0):
        env.reset(seed=seed)
        runs.append(play(env))
        assert len(runs) < 3 or env.P
    assert runs[0] == runs[1] == runs[3] != runs[2]


@pytest.mark.parametrize("action", [np.array(1), np.int64(1), np.uint8(1)])
def test_numpy_actions(action):
    env = make(start=(0, 0))
    env.reset()
    assert env.step(action)[0] == 4


@pytest.mark.parametrize("action", [-1, 4, 1.5, "U", None, np.array([0, 1])])
def test_bad_actions(action):
    env = make()
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 3"):
        env.step(action)


def test_step_needs_a_reset():
    with pytest.raises(gym.error.ResetNeeded):
        make().step(0)


def test_truncation():
    assert (make().max_steps, make(shape=(20, 20), walls=[(1, 1)]).max_steps) == (1000, 3990)
    env = make(max_steps=3)
    env.reset()
    assert [env.step(LEFT)[3:] for _ in range(3)] == [
        (is_last, {"is_success": False}) for is_last in (False, False, True)
    ]


@pytest.mark.parametrize(("letter", "success"), [("G", True), ("X", False), ("+", True), ("-", False)])
def test_is_success(letter, success):
    env = make(layout=["S" + letter], goal_reward=None, tiles={"+": Tile(exit_reward=1), "-": Tile(exit_reward=-1)})
    assert env.reset() == (0, {"is_success": False})
    info = next(step[4] for step in map(env.step, [RIGHT] * 2) if step[2])
    assert info == {"is_success": success}


def test_starts():
    env = make(layout=["..#", "X.G"])
    assert env.initial_state_distrib.tolist() == [1 / 3, 1 / 3, 0, 0, 1 / 3, 0]
    assert {env.reset(seed=seed)[0] for seed in range(40)} == {0, 1, 4}
    assert env.reset(options={"start": (1, 1)})[0] == 4
    env.initial_state_distrib = np.eye(6)[1]
    assert {env.reset(seed=seed)[0] for seed in range(9)} == {1}
    with pytest.raises(ValueError, match=r"start \(0, 2\) is in a wall"):
        env.reset(options={"start": (0, 2)})


@pytest.mark.parametrize(
    ("arguments", "state"), [({"start": (0, 3)}, 3), ({"goal": (3, 0)}, 12), ({"shape": (1, 1)}, 0)]
)
def test_the_start_may_be_the_goal(arguments, state):
    env = make(**arguments)
    assert env.initial_state_distrib[state] == 1
    assert (env.reset()[0], env.step(DOWN)[:3]) == (state, (state, 0.0, True))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("render_mode", ["rgb_array", "ansi", "human"])
def test_a_copy_goes_on_identically(clone, render_mode):
    env = make(layout=["S....", "....."], slip=0.4, render_mode=render_mode)
    if render_mode != "ansi":
        env.set_overlay(trail=True)
    env.reset(seed=3)
    play(env, 7)
    env.render()
    twin = clone(env)
    assert play(twin) == play(env)
    np.testing.assert_array_equal(twin.render(), env.render())


def test_a_pickle_holds_the_map_and_not_the_table():
    env = make(shape=(300, 300), slip=0.2, render_mode="rgb_array")
    env.reset(), env.step(0), env.render(), planners.MDP.from_env(env)
    assert len(pickle.dumps(env)) < 2 * env.nS
