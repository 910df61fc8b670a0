"""Other people's code, run for real. Each test needs its library: pytest -m clients -k NAME."""

import gymnasium as gym
import numpy as np
import pytest

import planners
from tests.test_examples import run_script
from tests.worlds import make

pytestmark = [pytest.mark.clients, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
WORLDS = pytest.mark.parametrize("preset", ["obstacle-3x4", "book-grid", "teleport-5x5", "frozen-lake-8x8"])


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image"])
def test_sb3_checker(observation):
    from stable_baselines3.common.env_checker import check_env

    check_env(make(observation=observation, slip=0.1))


def test_sb3_cnn_and_monitor():
    from stable_baselines3 import PPO
    from stable_baselines3.common.monitor import Monitor

    env = Monitor(make(layout=["S.G"], observation="image"))
    agent = PPO("CnnPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
    policy, _ = agent.predict(env.unwrapped.observations(), deterministic=True)
    assert (planners.regret(env, policy)[1] == 0) == (policy[1] == 3)


def test_sb3_dqn_reaches_zero_regret(tmp_path):
    assert run_script(tmp_path, "dqn_regret").endswith("steps: 0\n")


@WORLDS
def test_quantecon(preset):
    from quantecon.markov import DiscreteDP

    env = make(preset=preset)
    T, R = planners.MDP.from_env(env).to_arrays()
    theirs = DiscreteDP(R.ravel(), T, env.gamma, *np.divmod(np.arange(R.size), env.nA)).solve(
        "vi", epsilon=1e-8, max_iter=9999
    )
    assert planners.solve(env).values == pytest.approx(theirs.v, abs=1e-6)


@WORLDS
def test_bettermdptools(preset):
    from bettermdptools.algorithms.planner import Planner

    env = make(preset=preset)
    theirs, _, _ = Planner(env.P).value_iteration(env.gamma, n_iters=5000, dtype=np.float64)
    assert planners.solve(env).values == pytest.approx(theirs, abs=1e-6)


def test_pygame_frames_of_another_env(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array")
    planners.rollout(env, planners.solve(env).policy).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 7


def test_moviepy_records_a_video(tmp_path):
    from moviepy import VideoFileClip

    env = gym.wrappers.RecordVideo(make(render_mode="rgb_array"), str(tmp_path / "videos"), lambda episode: True)
    planners.rollout(env, planners.solve(env).policy)
    env.close()
    with VideoFileClip(next((tmp_path / "videos").glob("*.mp4"))) as clip:
        assert (clip.size, clip.duration) == ([256, 256], 7 / 4)
