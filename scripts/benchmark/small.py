"""What a student waits for: a first run, and models of a few states."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial

import gymnasium as gym
import numpy as np
from timing import best_time, check_close, duration, geometric_mean, header, row, times

import gridworld_env
import planners

GAMMA = 0.95
SIZES = (5, 16, 50, 100, 200)
LESSON = """
import gymnasium as gym, gridworld_env, planners
env = gym.make({})
solution = planners.solve(env)
planners.evaluate_policy(env, solution)
planners.rollout(env, solution, seed=0)
"""


def race(n_states: int, seed: int) -> list[float]:
    """The seconds of our whole job, of quantecon's, of `solve` alone, and of `evaluate_policy`."""
    from quantecon.markov import DiscreteDP

    rng = np.random.default_rng(seed)
    T, R = rng.dirichlet(np.ones(n_states), (n_states, 4)), rng.random((n_states, 4))
    mdp = planners.MDP.from_arrays(T, R)
    policy = planners.solve(mdp, GAMMA).policy
    jobs = [
        lambda: planners.solve(planners.MDP.from_arrays(T, R), GAMMA).values,
        lambda: DiscreteDP(R, T, GAMMA).solve("policy_iteration").v,
        lambda: planners.solve(mdp, GAMMA).values,
        lambda: planners.evaluate_policy(mdp, policy, GAMMA).values,
    ]
    for job in jobs:
        check_close("a small model", job(), jobs[1](), 2e-6)
    return [best_time(job, budget=0.3, most=1000).seconds for job in jobs]


def small(options: Namespace) -> None:
    planners.runtime.jit.stop_interpreting()  # as a loop over models does after its first moments
    header("states", "`from_arrays` and `solve`", "quantecon", "lead", "`solve` alone", "`evaluate_policy`")
    leads = []
    for n_states in SIZES:
        races = [race(n_states, options.seed + step) for step in range(options.seeds)]
        mine, peer, solving, evaluating = map(geometric_mean, np.transpose(races))
        leads.append(peer / mine)
        row(n_states, duration(mine), duration(peer), times(leads[-1]), duration(solving), duration(evaluating))
    row("geometric mean", "", "", f"**{times(geometric_mean(leads))}**", "", "")


def first_run(*arguments: str) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run([sys.executable, *arguments], check=True, env=environment, stdout=subprocess.DEVNULL)

    return best_time(run, most=3).seconds


def first_runs(options: Namespace) -> None:
    bare = first_run("-c", "import gymnasium")
    presets = [name for name in gridworld_env.PRESETS if gym.make("GridWorld-v0", preset=name).nS <= 1000]
    toys = [spec.id for spec in gym.registry.values() if "toy_text" in str(spec.entry_point) and "Black" not in spec.id]
    command = partial(first_run, "-m", "gridworld_env", "solve")
    by_job = {
        "the command on a preset": {name: command("--preset", name) for name in presets},
        "the command on a toy text env": {name: command("--env", name) for name in toys},
        "a script on a preset": {
            name: first_run("-c", LESSON.format(f"'GridWorld-v0', preset={name!r}")) for name in presets
        },
        "a script on a toy text env": {name: first_run("-c", LESSON.format(repr(name))) for name in toys},
    }
    header("a first run", "the slowest", "its time", "against `import gymnasium`")
    for job, seconds in by_job.items():
        slowest = max(seconds, key=seconds.get)
        row(job, f"`{slowest}`", duration(seconds[slowest]), times(seconds[slowest] / bare))
