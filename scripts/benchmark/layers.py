"""Worlds with layers: stepping against Minigrid, and solving against a plain world of as many states."""

from argparse import Namespace
from functools import partial

import gymnasium as gym
import numpy as np
from environments import play, play_many
from timing import best_time, duration, header, row, times

import planners
from gridworld_env import maze, scatter


def with_coins(count: int, seed: int) -> np.ndarray:
    cells = np.array([list(line) for line in scatter((32, 32), walls=0.1, seed=seed)])
    cells.flat[np.random.default_rng(seed).choice(np.flatnonzero(cells == "."), count, replace=False)] = "$"
    return cells


def layers(options: Namespace) -> None:
    import minigrid  # noqa: F401

    header("a door and a key, with a 7 x 7 view", "ours", "Minigrid's DoorKey-8x8", "lead")
    rng, theirs = np.random.default_rng(options.seed), "MiniGrid-DoorKey-8x8-v0"
    ours = {"preset": "door-key", "observation": "view", "view_radius": 3}
    one = partial(play, gym.make("GridWorld-v0", **ours)), partial(play, gym.make(theirs))
    many = gym.make_vec("GridWorld-v0", 1024, **ours), gym.make_vec(theirs, 1024, vectorization_mode="sync")
    for task, players, sizes in [
        ("one env", [lambda actions, each=each: each(actions.tolist()) for each in one], (100_000, 5000)),
        ("1,024 copies", [partial(play_many, envs) for envs in many], ((1000, 1024), (30, 1024))),
    ]:
        mine, peer = (
            np.prod(size) / best_time(partial(player, rng.integers(3, size=size))).seconds
            for player, size in zip(players, sizes, strict=True)
        )
        row(task, f"{mine:,.0f} steps/s", f"{peer:,.0f} steps/s", times(mine / peer))

    header(
        "slip 0.1, from `gym.make` to the solution", "states", "gamma 0.99", "against plain", "gamma 1", "against plain"
    )
    plain: list[float] = []
    for name, world in {
        "plain, 1024 x 1024": lambda seed: {"layout": scatter((1024, 1024), walls=0.1, seed=seed)},
        "32 x 32, 10 coins": lambda seed: {"layout": with_coins(10, seed)},
        "32 x 32, 8 coins, a heading": lambda seed: {"layout": with_coins(8, seed), "heading": True},
        "32 x 32, any goal": lambda seed: {"layout": with_coins(0, seed), "random_goal": True},
        "1,000 mazes of 33 x 33": lambda seed: {"random_layout": [maze((33, 33), seed=seed + i) for i in range(1000)]},
    }.items():
        worlds = [world(options.seed + seed) for seed in range(options.seeds)]
        seconds = [
            max(best_time(partial(make_and_solve, each, gamma), most=3).seconds for each in worlds)
            for gamma in (0.99, 1)
        ]
        plain = plain or seconds
        cells = [
            text for own, usual in zip(seconds, plain, strict=True) for text in (duration(own), times(own / usual))
        ]
        row(name, f"{gym.make('GridWorld-v0', **worlds[0]).nS:,}", *cells)


def make_and_solve(world: dict, gamma: float) -> None:
    assert planners.solve(gym.make("GridWorld-v0", slip=0.1, **world), gamma).error_bound <= 1e-6
