"""An option is obeyed or refused, and a stated limit is true."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

import planners
from tests.worlds import make

LEFT = 2


def make_vec(**arguments):
    return gym.make_vec("GridWorld-v0", 3, **arguments)


@pytest.mark.parametrize("build", [make, make_vec])
@pytest.mark.parametrize("options", [{"goal": (2, 0)}, {"strat": (0, 0)}, {"start": (0, 0), "slip": 0.1}, [(0, 0)]])
def test_reset_refuses_what_it_would_drop(build, options):
    with pytest.raises(ValueError, match="'start'"):
        build().reset(options=options)


def test_an_unknown_argument_is_refused_in_pythons_words():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frame_skip'"):
        make(frame_skip=1)


def test_text_is_not_taken_for_true():
    with pytest.raises(ValueError, match="corner_cutting must be True or False"):
        make(moves=8, corner_cutting="false")


@pytest.mark.parametrize(
    ("limits", "steps"),
    [
        ({}, 1000),
        ({"max_episode_steps": -1}, 1000),
        ({"max_episode_steps": 1500}, 1500),
        ({"max_episode_steps": 7}, 7),
        ({"max_episode_steps": 1500, "max_steps": 1000}, 1000),
    ],
)
def test_time_limits(limits, steps):
    assert len(planners.rollout(make(**limits), np.full(16, LEFT)).actions) == steps
    for mode in ("vector_entry_point", "sync"):
        envs = make_vec(vectorization_mode=mode, **limits)
        envs.reset()
        assert [envs.step(np.full(3, LEFT))[3].all() for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_a_time_limit_of_your_own_holds_only_under_it():
    env = gym.wrappers.TimeLimit(make(), 1200)
    assert [len(planners.rollout(each, np.full(16, LEFT)).actions) for each in (env, env.unwrapped)] == [1200, 1000]


def walk(envs, **seed):
    return [envs.reset(**seed)[0].tolist()] + [envs.step(np.ones(3, int))[0].tolist() for _ in range(30)]


def test_the_vector_env_follows_its_generator():
    walks = []
    for seed in (0, 0, 1):
        envs = make_vec(shape=(9, 9), start=[(0, 4), (1, 4)], slip=0.6)
        envs.np_random = np.random.default_rng(seed)
        walks.append(walk(envs))
    assert walks[0] == walks[1] != walks[2]


def test_the_vector_envs_own_seed_repeats_its_first_run():
    envs = make_vec(shape=(9, 9), start=(0, 4), slip=0.6)
    assert walk(envs) == walk(envs, seed=envs.np_random_seed) != walk(envs)


def test_P_is_refused_by_its_entries():
    env = make(layout=["C" + "." * 9] * 2500)  # a step off the cliff leads to any of 22,500 starts
    with pytest.raises(ValueError, match="25,000,000 lists and entries"):
        env.P  # noqa: B018


@pytest.mark.parametrize("slip", [0, 0.2])
def test_P_takes_no_more_memory_than_stated(slip):
    env = make(shape=(200, 200), slip=slip)
    tracemalloc.start()
    size = sum(1 + len(row) for actions in env.P.values() for row in actions.values())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 160 * size
