import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import planners
from tests.worlds import make, newest


@pytest.mark.parametrize("observation", ["index", "coords", "onehot", "image"])
def test_any_encoding_and_wrapper(observation):
    env = gym.wrappers.FrameStackObservation(make(observation=observation, max_episode_steps=50), 2)
    episode = planners.rollout(env, planners.solve(env).policy)
    assert (episode.states[0], episode.states[-1], len(episode.states), episode.rewards) == (
        12,
        3,
        7,
        [-1] * 5 + [100],
    )


@pytest.mark.slow
def test_walking_into_a_wall_ends():
    for env, steps in [
        (make(), 1000),
        (make(max_steps=None), 100_000),
        (gym.make(newest("CliffWalking")), 100_000),
    ]:
        episode = planners.rollout(env, lambda state: 2)
        assert (len(episode.actions), episode.truncated, episode.terminated) == (steps, True, False)
    assert len(planners.rollout(make(), {12: 2}, max_steps=5).actions) == 5


def test_sampled_returns_agree_with_exact_evaluation():
    env, policy = make(layout=["XS.G"], slip=(0, 0, 0.3), moves="LR"), np.tile([0.3, 0.7], (4, 1))
    totals = [planners.rollout(env, policy, seed=seed).total_reward for seed in range(1500)]
    assert totals[:9] == [planners.rollout(env, policy, seed=seed).total_reward for seed in range(9)]
    assert abs(np.mean(totals) - planners.evaluate_policy(env, policy, 1).values[1]) < 4 * np.std(totals) / 1500**0.5


def test_frames_stay_within_the_budget(monkeypatch):
    env = make(shape=(1, 400), render_mode="rgb_array")
    env.reset()
    monkeypatch.setattr("planners.play.rollout.MAX_FRAME_BYTES", 20 * env.render().nbytes)
    frames = planners.rollout(env, [3] * 400).frames
    assert 10 <= len(frames) <= 20
    for frame, state in zip(frames, [*range(0, 399, 32), 399], strict=True):
        env.s = state
        assert (frame == env.render()).all()


def test_saving(tmp_path):
    env = make(render_mode="rgb_array")
    episode = planners.rollout(env, planners.solve(env).policy)
    episode.save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(6)
        assert gif.n_frames == 7
        assert abs(np.array(gif.convert("RGB"), int) - episode.frames[-1]).mean() < 2
    assert episode._repr_html_().startswith('<img src="data:image/gif')
    with pytest.raises(ValueError, match=r"must end in \.gif"):
        episode.save(tmp_path / "a.mp4")
    with pytest.raises(ValueError, match='render_mode="rgb_array"'):
        planners.rollout(make(), [0] * 16).save(tmp_path / "a.gif")


def test_a_policy_of_the_wrong_shape():
    with pytest.raises(ValueError, match="16 actions"):
        planners.rollout(make(), [0] * 15)
