"""The learners against bettermdptools', with its own default schedules, and on other models."""

import contextlib
import io
from argparse import Namespace
from functools import partial

import gymnasium as gym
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
