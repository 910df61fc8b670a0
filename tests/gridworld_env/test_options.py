"""An option is obeyed or refused, and a stated limit is true."""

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


def test_an_overlay_needs_pictures():
    with pytest.raises(ValueError, match='render_mode="rgb_array"'):
        make(render_mode="ansi").set_overlay(values=np.zeros(16))


def test_a_tile_for_a_moving_ai_letter_is_obeyed(tmp_path):
    (tmp_path / "wood.map").write_text("type octile\nheight 1\nwidth 4\nmap\n.T.@\n")
    env = make(map_file=tmp_path / "wood.map", start=(0, 0), goal=(0, 2), tiles={"T": {"step_reward": -7}})
    assert (env.P[0][3], env.desc[0, 3]) == ([(1.0, 1, -7.0, False)], b"#")


def test_policy_iteration_begins_and_sweeps_as_told():
    env, up = make(slip=0.2), np.zeros(16, int)
    work = [
        planners.policy_iteration(env, initial_policy=up, sweep=sweep).stats.backups
        for sweep in ("in_place", "synchronous")
    ]
    known = planners.evaluate_policy(env, up).values
    warm = planners.policy_iteration(env, initial_policy=up, initial_values=known, sweep="in_place")
    assert warm.stats.backups < work[0] < work[1]


def test_staying_alone():
    assert make(moves="STAY").moves == ("STAY",)
