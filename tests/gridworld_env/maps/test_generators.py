"""Seeded random layouts."""

import numpy as np
import pytest

import planners
from gridworld_env import maze, rooms, scatter
from tests.worlds import make


@pytest.mark.parametrize("generate", [maze, rooms, lambda shape, seed: scatter(shape, walls=0.5, pits=0.3, seed=seed)])
@pytest.mark.parametrize("shape", [(1, 3), (3, 2), (8, 8), (9, 17), (16, 25), (40, 33)])
def test_generated_maps_are_seeded_and_solvable(generate, shape):
    for seed in range(3):
        layout = generate(shape, seed=seed)
        assert layout == generate(shape, seed=seed)
        env = make(layout=layout, goal_reward=10_000, pit_reward=-10_000)
        assert env.shape == shape
        assert planners.solve(env, 1).values[env.reset()[0]] > 0
    assert min(shape) < 10 or layout != generate(shape, seed=9)


def test_a_maze_is_a_tree():
    env = make(layout=maze((41, 31), seed=0))
    floor = env.desc != b"#"
    assert (floor[1:] & floor[:-1]).sum() + (floor[:, 1:] & floor[:, :-1]).sum() == floor.sum() - 1
    assert np.isfinite(planners.solve(env, 1).values).all()
