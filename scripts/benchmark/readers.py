"""Models from functions and from logs, against the least that reading them could cost."""

import tracemalloc
from argparse import Namespace
from functools import partial
from math import isqrt

import numpy as np
from timing import best_time, duration, header, row, times

from planners import MDP


def two_queues(n_states: int):
    side = isqrt(n_states)

    def serve(state, action):
        first, second = state
        yield 0.3, (min(first + 1, side - 1), second), -first - second
        yield 0.3, (first, min(second + 1, side - 1)), -first - second
        yield 0.4, (first, max(second - 1, 0)) if action else (max(first - 1, 0), second), -first - second

    return serve, (0, 0), (0, 1)


def long_chain(n_states: int):
    """The cheapest function, and a search that finds one state at a time."""

    def age(state, action):
        return [(1.0, 0, 1.0)] if action else [(0.1, 0, 0.0), (0.9, min(state + 1, n_states - 1), 0.0)]

    return age, 0, (0, 1)


def scattered(n_states: int):
    """Every successor is far from the last, so that each look-up of a state misses the cache."""

    def jump(state, action):
        number = state[0] * 1000 + state[1]
        yield 0.5, divmod((31 * number + action + 7) % n_states, 1000), 1.0
        yield 0.5, divmod((3 * number + 1) % n_states, 1000), 0.0

    return jump, (0, 0), (0, 1)


def call_bare(transitions, states, actions) -> None:
    for state in states:
        for action in actions:
            list(transitions(state, action))


def log(n_samples: int, n_states: int, seed: int):
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(n_states, size=n_samples), rng.integers(4, size=n_samples)
    next_states = (states + actions + rng.integers(3, size=n_samples)) % n_states
    return states, actions, rng.normal(size=n_samples), next_states, rng.random(n_samples) < 0.01


def peak_bytes(work) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def readers(options: Namespace) -> None:
    header("`from_function`", "states", "time", "the bare calls", "ratio", "peak bytes a state")
    for family in (two_queues, long_chain, scattered):
        for size in (100_000, 1_000_000):
            transitions, start, actions = family(size)
            read = best_time(work := partial(MDP.from_function, transitions, start, actions), budget=5)
            bare = best_time(partial(call_bare, transitions, read.result.states, actions)).seconds
            name, n_states = family.__name__.replace("_", " "), read.result.n_states
            row(
                name,
                f"{n_states:,}",
                duration(read.seconds),
                duration(bare),
                times(read.seconds / bare),
                peak_bytes(work) // n_states,
            )

    header("`from_samples`: transitions", "states", "time", "`np.sort`", "ratio", "peak bytes a transition")
    for n_samples, n_states in [(10**6, 10**4), (10**7, 10**5), (10**7, 10**3), (10**7, 10**6)]:
        columns = log(n_samples, n_states, options.seed)
        read = best_time(work := partial(MDP.from_samples, *columns)).seconds
        sort = best_time(partial(np.sort, (columns[0] * 4 + columns[1]) * n_states + columns[3])).seconds
        row(
            f"{n_samples:,}",
            f"{n_states:,}",
            duration(read),
            duration(sort),
            times(read / sort),
            peak_bytes(work) // n_samples,
        )
