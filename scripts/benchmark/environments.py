"""The env against its peers, and whole programs against a bare import."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial

import gymnasium as gym
import numpy as np
from timing import best_time, check_close, duration, header, in_fresh_process, row, times

from gridworld_env import scatter

STEPPING = "import gymnasium as gym, gridworld_env; env = gym.make('GridWorld-v0'); env.reset(); env.step(0)"
README_EXAMPLE = """
import gymnasium as gym, gridworld_env
from planners import value_iteration, rollout
env = gym.make("GridWorld-v0", render_mode="rgb_array")
env.P[12][0]
rollout(env, value_iteration(env, gamma=0.99).policy, seed=0).save("rollout.gif")
"""


def play(env, actions) -> float:
    """Returns the share of steps that end an episode, by which the envs are checked against each other."""
    env.reset(seed=0)
    endings = 0
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            endings += 1
            env.reset()
    return endings / len(actions)


def play_many(envs, actions) -> float:
    envs.reset()
    return sum(np.count_nonzero(envs.step(batch)[2]) for batch in actions) / actions.size


def make_and_step(env_id: str, **arguments) -> None:
    env = gym.make(env_id, **arguments)
    env.reset()
    env.step(0)


def envs(options: Namespace) -> None:
    import envpool

    header("task", "ours", "peer", "its figure", "lead")
    rng, lake = np.random.default_rng(options.seed), {"preset": "frozen-lake-8x8", "max_steps": 200}

    def rates(task, count, unit, mine, peer, theirs) -> None:
        mine, theirs = best_time(mine), best_time(theirs)
        if unit == "steps":
            check_close(task, mine.result, theirs.result, 0.003)
        row(
            task,
            f"{count / mine.seconds:,.0f} {unit}/s",
            peer,
            f"{count / theirs.seconds:,.0f} {unit}/s",
            times(theirs.seconds / mine.seconds),
        )

    actions = rng.integers(4, size=100_000).tolist()
    single = gym.make("GridWorld-v0", **lake), gym.make("FrozenLake8x8-v1")
    rates(
        "one env",
        len(actions),
        "steps",
        partial(play, single[0], actions),
        "FrozenLake8x8-v1",
        partial(play, single[1], actions),
    )
    batches = rng.integers(4, size=(300, 4096))
    many = (
        gym.make_vec("GridWorld-v0", 4096, **lake),
        envpool.make_gymnasium("FrozenLake8x8-v1", num_envs=4096),
    )
    rates(
        "4096 envs",
        batches.size,
        "steps",
        partial(play_many, many[0], batches),
        "envpool",
        partial(play_many, many[1], batches),
    )

    def film(env):
        env.reset()
        assert env.render().shape == (512, 512, 3)
        return lambda: sum(env.render().size for _ in range(50))

    drawn = (
        gym.make("GridWorld-v0", render_mode="rgb_array", **lake),
        gym.make("FrozenLake8x8-v1", render_mode="rgb_array"),
    )
    rates("a 512 x 512 frame", 50, "frames", film(drawn[0]), "FrozenLake8x8-v1", film(drawn[1]))

    desc = [
        line.replace(".", "F").replace("X", "H") for line in scatter((512, 512), walls=0, pits=0.1, seed=options.seed)
    ]
    mine = best_time(partial(make_and_step, "GridWorld-v0", preset="frozen-lake-8x8", layout=desc))
    theirs = best_time(partial(make_and_step, "FrozenLake-v1", desc=desc))
    row(
        "making a 512 x 512 world, to its first step",
        duration(mine.seconds),
        "FrozenLake-v1",
        duration(theirs.seconds),
        times(theirs.seconds / mine.seconds),
    )


def processes(options: Namespace) -> None:
    header("whole process", "time", "against `import gymnasium`")

    def run(code: str, fresh_cache: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if fresh_cache else {}
            subprocess.run([sys.executable, "-c", code], check=True, cwd=folder, env=os.environ | cache)

    mid_size = STEPPING + "; import planners; planners.solve(gym.make('GridWorld-v0', shape=(100, 100), slip=0.2))"
    bare = best_time(partial(run, "import gymnasium", False), most=20).seconds
    for name, code, fresh_cache in [
        ("import, make and step", STEPPING, False),
        ("the README's example", README_EXAMPLE, False),
        ("the same, on its very first run", README_EXAMPLE, True),
        ("solving a 100 x 100 world", mid_size, False),
        ("the same, on its very first run", mid_size, True),
    ]:
        seconds = best_time(partial(run, code, fresh_cache), budget=6, most=20).seconds
        row(name, duration(seconds), f"{seconds / bare:.2f}x")


def command(options: Namespace) -> None:
    if options.maps is None:
        return
    header("Berlin_0_1024.map, 8 moves, slip 0.1", "time", "against its solve")
    with tempfile.TemporaryDirectory() as folder:
        world = f"{options.maps}/movingai/Berlin_0_1024.map --start 3,19 --goal 1002,1005 --moves 8 --slip 0.1"
        line = [sys.executable, "-m", "gridworld_env", "solve", *world.split(), "--json", "--plot", f"{folder}/a.png"]
        runs = [best_time(partial(in_fresh_process, line), most=1) for _ in range(7)]
    whole = min(runs, key=lambda timed: timed.seconds)
    own = whole.result["methods"][0]["seconds"]
    row("the whole command, with a plot", duration(whole.seconds), times(whole.seconds / own))
    row("its solve, with loading numba and reading the model", duration(own), "")
