"""The one episode loop of all learners: sampling, exploring and the limit on the steps.

Q has an entry for each of the model's rows, which are its available pairs of a state and an action.

The random numbers are drawn in this order: one for the start; two for each choice of action, to decide whether to
explore and then which action; one for each transition, and another if it passes an afterstate; and then those of the
learner's own update.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..model.dynamics import Dynamics
from ..model.export import transitions_of
from ..runtime.arrays import Array
from ..runtime.jit import helper, long_kernel, signed, unsigned

NOT_CHOSEN = -1
"""In place of the pair to take next, from a learner that leaves the choice until after its update."""


class Simulator(NamedTuple):
    """A model's transitions, in the form that is quickest to sample. Its rows include those of any afterstates."""

    first_row: Array  # (states + afterstates + 1,)
    first_entry: Array  # (rows + 1,)
    threshold: Array  # (entries,) the chance of this transition or an earlier one of its row
    successor: Array
    reward: Array
    terminated: Array
    start_threshold: Array  # (states,) likewise, for the starts

    @classmethod
    def of(cls, dynamics: Dynamics, start: Array) -> Simulator:
        listed = transitions_of(dynamics)
        widths = np.diff(listed.first_entry)
        total = np.append(0, listed.probability.cumsum())
        total_before_row = total[listed.first_entry[:-1]].repeat(widths)
        total_of_row = np.diff(total[listed.first_entry]).repeat(widths)
        start_total = start.cumsum()
        return cls(
            first_row=listed.first_row,
            first_entry=listed.first_entry.astype(np.int64),
            threshold=(total[1:] - total_before_row) / total_of_row,
            successor=listed.successor.astype(np.int32),
            reward=listed.reward.astype(np.float64),
            terminated=listed.terminated,
            start_threshold=start_total / start_total[-1],
        )


class Lessons(NamedTuple):
    """An entry for each episode: two settings, and three records."""

    alpha: Array
    epsilon: Array
    returns: Array
    steps: Array
    truncated: Array


class Place(NamedTuple):
    """Where a run has got to. An episode that has taken no steps has no state yet."""

    episode: int = 0
    state: int = -1
    pair: int = NOT_CHOSEN


class Agent(NamedTuple):
    """What every update needs, with this episode's settings."""

    world: Simulator
    Q: Array
    gamma: float
    alpha: float
    epsilon: float


class Step(NamedTuple):
    """The book's S, A, R, S'."""

    time: int  # from 0 in each episode
    state: int
    pair: int
    reward: float
    next_state: int
    is_over: bool  # whether S' is terminal, and so worth 0
    is_last: bool  # whether it is, or else the time limit has come


@helper
def pick(threshold: Array, first: int, stop: int, draw: float) -> int:
    """The first entry whose threshold is above the draw."""
    stop -= 1
    while first < stop:
        middle = (first + stop) // 2
        if draw < threshold[unsigned(middle)]:
            stop = middle
        else:
            first = middle + 1
    return first


@helper
def pairs_of(world: Simulator, state: int) -> tuple[int, int]:
    """The first of a state's pairs, and where they stop."""
    return signed(world.first_row[unsigned(state)]), signed(world.first_row[unsigned(state + 1)])


@helper
def best(world: Simulator, Q: Array, state: int) -> float:
    """max over a of Q(S, a)"""
    highest = -np.inf
    for row in range(world.first_row[unsigned(state)], world.first_row[unsigned(state + 1)]):
        highest = max(highest, Q[row])
    return highest


@helper
def any_best(world: Simulator, Q: Array, state: int, draw: float) -> int:
    """argmax over a of Q(S, a), where the draw breaks ties."""
    first, stop = pairs_of(world, state)
    highest = best(world, Q, state)
    n_best = 0
    for row in range(first, stop):
        n_best += Q[unsigned(row)] == highest
    chosen = first
    skip = int(draw * n_best)
    for row in range(first, stop):  # with no early exit, so that there is no branch to mispredict
        chosen = row if skip >= 0 else chosen
        skip -= Q[unsigned(row)] == highest
    return chosen


@helper
def epsilon_greedy(agent: Agent, memory: Any, state: int, rng: np.random.Generator) -> int:
    """Any pair of the state if the agent explores, and otherwise any of the best."""
    explores = rng.random() < agent.epsilon
    draw = rng.random()
    if not explores:
        return any_best(agent.world, agent.Q, state, draw)
    first, stop = pairs_of(agent.world, state)
    return first + int(draw * (stop - first))


@helper
def _sample(world: Simulator, pair: int, rng: np.random.Generator) -> tuple[float, int, bool]:
    """The reward, the next state, and whether the episode is over."""
    entry = pick(world.threshold, world.first_entry[pair], world.first_entry[pair + 1], rng.random())
    reward = world.reward[entry]
    if world.successor[entry] >= len(world.start_threshold):  # an afterstate, which leads on at once
        row = signed(world.first_row[world.successor[entry]])
        entry = pick(world.threshold, world.first_entry[row], world.first_entry[row + 1], rng.random())
    return reward, signed(world.successor[entry]), world.terminated[entry]


type Episodes = Callable[..., Place]


def episodes_with(update: Callable[..., int], choose: Callable[..., int] = epsilon_greedy) -> Episodes:
    """The compiled loop of one learner.

    `update(agent, memory, step, rng)` learns from a step. It returns the pair that it has chosen to take next, or
    NOT_CHOSEN. `memory` is whatever else it keeps.
    """

    def run_episodes(
        world: Simulator,
        Q: Array,
        memory: Any,
        lessons: Lessons,
        place: Place,
        stop: int,
        gamma: float,
        max_steps: int,
        steps_left: int,
        rng: np.random.Generator,
    ) -> Place:
        """Up to episode `stop`, or until it has no `steps_left`."""
        state = place.state
        pair = place.pair
        for episode in range(place.episode, stop):
            if steps_left == 0:  # before a start is drawn, which the next call would draw again
                return Place(episode, state, pair)
            agent = Agent(world, Q, gamma, lessons.alpha[episode], lessons.epsilon[episode])
            total = lessons.returns[episode]
            time = lessons.steps[episode]
            if time == 0:
                state = pick(world.start_threshold, 0, len(world.start_threshold), rng.random())
                pair = NOT_CHOSEN
            is_over = is_last = False
            while steps_left and not is_last:
                if pair == NOT_CHOSEN:
                    pair = choose(agent, memory, state, rng)
                reward, next_state, is_over = _sample(world, pair, rng)
                is_last = is_over or time + 1 == max_steps
                pair = update(agent, memory, Step(time, state, pair, reward, next_state, is_over, is_last), rng)
                state = next_state
                total += reward
                time += 1
                steps_left -= 1

            lessons.returns[episode] = total
            lessons.steps[episode] = time
            lessons.truncated[episode] = not is_over
            if not is_last:
                return Place(episode, state, pair)
        return Place(stop, -1, NOT_CHOSEN)

    run_episodes.__name__ = f"episodes_with_{update.__name__}"  # which names its files in the cache
    return long_kernel(run_episodes)
