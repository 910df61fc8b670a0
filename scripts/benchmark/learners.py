"""The learners against bettermdptools', with its own default schedules, and on other models."""

import contextlib
import io
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import best_time, duration, header, row, times

import planners
from gridworld_env import rooms

EPISODES = 10_000


def learners(options: Namespace) -> None:
    from bettermdptools.algorithms.rl import RL

    lake = gym.make("FrozenLake8x8-v1")
    schedules = {
        "alpha": RL.decay_schedule(0.5, 0.01, 0.5, EPISODES),
        "epsilon": RL.decay_schedule(1, 0.1, 0.9, EPISODES),
    }
    header("FrozenLake8x8, 10,000 episodes", "bettermdptools", "ours", "lead", "ours, graded 20 times", "lead")
    for name in ("q_learning", "sarsa"):
        ours = partial(getattr(planners, name), lake, 0.99, episodes=EPISODES, **schedules)
        seconds = {"theirs": 0.0, 0: 0.0, 20: 0.0}
        for seed in range(options.seed, options.seed + options.seeds):
            with contextlib.redirect_stderr(io.StringIO()):  # its progress bar
                theirs = best_time(partial(getattr(RL(lake), name), n_episodes=EPISODES, seed=seed), most=1)
            seconds["theirs"] += theirs.seconds / options.seeds
            for checkpoints in (0, 20):
                mine = best_time(partial(ours, seed=seed, checkpoints=checkpoints), most=10)
                seconds[checkpoints] += mine.seconds / options.seeds
            assert mine.result.regret[-1] < planners.regret(lake, theirs.result[2], 0.99, start=0) + 0.15
        cells = [text for n in (0, 20) for text in (duration(seconds[n]), times(seconds["theirs"] / seconds[n]))]
        row(f"`{name}`", duration(seconds["theirs"]), *cells)

    header("updates a second, with reading the model", "states", "`q_learning`", "`sarsa`", "`dyna_q`")
    for name, model in {
        "Blackjack": planners.problems.blackjack(),
        "car rental": planners.problems.car_rental(),
        "rooms 512 x 512, slip 0.1": gym.make("GridWorld-v0", layout=rooms((512, 512), seed=options.seed), slip=0.1),
    }.items():
        cells, episodes = [], 1_000_000 if name == "Blackjack" else 2000
        for learn, updates in [(planners.q_learning, 1), (planners.sarsa, 1), (planners.dyna_q, 6)]:
            timed = best_time(partial(learn, model, 0.99, episodes=episodes, max_steps=1000, seed=0, checkpoints=0))
            cells.append(f"{updates * timed.result.steps.sum() / timed.seconds / 1e6:.0f} million")
        row(name, f"{len(timed.result.q):,}", *cells)


def plain_learners(options: Namespace) -> None:
    """Against the tests' learners in plain Python, which make the very same updates."""
    sys.path.append(str(Path(__file__).parents[2]))
    from tests.plain_learners import Plain

    lake = gym.make("GridWorld-v0", preset="frozen-lake-8x8")
    mdp, uniform, episodes = planners.MDP.from_env(lake), np.full((64, 4), 0.25), 3000
    header("the slippery 8x8 lake, 3,000 episodes", "plain Python", "ours", "lead")
    for name, own in [
        ("q_learning", {}),
        ("sarsa", {}),
        ("sarsa", {"n_steps": 4}),
        ("expected_sarsa", {}),
        ("double_q_learning", {}),
        ("monte_carlo", {}),
        ("dyna_q", {}),
        ("prioritized_sweeping", {}),
        ("td_prediction", {"policy": uniform}),
    ]:
        settings = own if "policy" in own else {"epsilon": 0.1, **own}
        play = getattr(Plain(lake.P, lake.initial_state_distrib, 0.99, options.seed, 1000), name)
        plain = best_time(lambda play=play, each=settings: [play(0.1, **each) for _ in range(episodes)], most=1)
        limits = {"episodes": episodes, "max_steps": 1000, "checkpoints": 0}
        ours = partial(getattr(planners, name), mdp, alpha=0.1, seed=options.seed, **limits, **settings)
        ours()  # compiles
        mine = best_time(ours, budget=0.5)
        label = f"`{name}`, 4 steps" if "n_steps" in own else f"`{name}`"
        row(label, duration(plain.seconds), duration(mine.seconds), times(plain.seconds / mine.seconds))
