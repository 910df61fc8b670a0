"""The one episode loop of all learners. Q has an entry for each of the model's rows, which are its available pairs.

The random numbers are drawn in this order: one for the start; two for each choice of action, to decide whether to
explore and then which action; one for each transition, and another if it passes an afterstate; and two for each
planning step.
"""

from typing import NamedTuple

import numpy as np

from ..model.dynamics import Dynamics
from ..model.export import transitions_of
from ..runtime.arrays import Array
from ..runtime.jit import helper, kernel, signed, unsigned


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
    def of(cls, dynamics: Dynamics, start: Array) -> "Simulator":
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


class Memory(NamedTuple):
    """Dyna's model: the last transition of each pair that has been tried."""

    successor: Array  # (rows,) -1 until the pair is tried, and past the states for an ending
    reward: Array  # (rows,)
    tried: Array  # (rows,) each state's tried rows, at the front of its own
    n_tried: Array  # (states + 1,) and last, the number of states in `visited`
    visited: Array  # (states,)

    @classmethod
    def empty(cls, n_states: int, n_rows: int) -> "Memory":
        return cls(
            successor=np.full(n_rows, -1, np.int32),
            reward=np.empty(n_rows),
            tried=np.empty(n_rows, np.int32),
            n_tried=np.zeros(n_states + 1, np.int32),
            visited=np.empty(n_states, np.int32),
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
    pair: int = -1  # that SARSA has chosen to take next


@helper
def _pick(threshold: Array, first: int, stop: int, draw: float) -> int:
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
def _best(world: Simulator, Q: Array, state: int) -> float:
    """max over a of Q(S, a)"""
    best = -np.inf
    for row in range(world.first_row[unsigned(state)], world.first_row[unsigned(state + 1)]):
        best = max(best, Q[row])
    return best


@helper
def _choose(world: Simulator, Q: Array, state: int, explores: bool, draw: float) -> int:
    """Any row of the state if it explores, and otherwise any of the best."""
    first = signed(world.first_row[unsigned(state)])
    stop = signed(world.first_row[unsigned(state + 1)])
    if explores:
        return first + int(draw * (stop - first))
    best = _best(world, Q, state)
    n_best = 0
    for row in range(first, stop):
        n_best += Q[unsigned(row)] == best
    chosen = first
    skip = int(draw * n_best)
    for row in range(first, stop):  # with no early exit, so that there is no branch to mispredict
        chosen = row if skip >= 0 else chosen
        skip -= Q[unsigned(row)] == best
    return chosen


@helper
def _remember(world: Simulator, model: Memory, state: int, row: int, successor: int, reward: float) -> None:
    if model.successor[row] < 0:
        if model.n_tried[state] == 0:
            model.visited[model.n_tried[-1]] = state
            model.n_tried[-1] += 1
        model.tried[signed(world.first_row[state]) + model.n_tried[state]] = row
        model.n_tried[state] += 1
    model.successor[row] = successor
    model.reward[row] = reward


@kernel
def run_episodes(
    world: Simulator,
    Q: Array,
    model: Memory,
    lessons: Lessons,
    place: Place,
    stop: int,
    gamma: float,
    is_on_policy: bool,
    planning_steps: int,
    max_steps: int,
    limit: int,
    rng: np.random.Generator,
) -> Place:
    """Sutton and Barto's boxes of sections 6.4, 6.5 and 8.2, up to episode `stop`, or until `limit` updates are made.

    `pair` is their (S, A). An ending is worth 0, and a time limit is no ending.
    """
    n_states = len(world.start_threshold)
    state = place.state
    pair = place.pair
    for episode in range(place.episode, stop):
        alpha = lessons.alpha[episode]
        epsilon = lessons.epsilon[episode]
        total = lessons.returns[episode]
        steps = lessons.steps[episode]
        if steps == 0:
            state = _pick(world.start_threshold, 0, n_states, rng.random())
            pair = -1
        is_over = False
        while not is_over and steps < max_steps:
            if pair < 0:
                pair = _choose(world, Q, state, rng.random() < epsilon, rng.random())
            entry = _pick(world.threshold, world.first_entry[pair], world.first_entry[pair + 1], rng.random())
            reward = world.reward[entry]
            if world.successor[entry] >= n_states:  # an afterstate, which leads on at once
                row = signed(world.first_row[world.successor[entry]])
                entry = _pick(world.threshold, world.first_entry[row], world.first_entry[row + 1], rng.random())
            next_state = signed(world.successor[entry])
            is_over = world.terminated[entry]

            next_pair = -1
            if is_over:
                Q[pair] += alpha * (reward - Q[pair])
            elif is_on_policy:  # SARSA
                next_pair = _choose(world, Q, next_state, rng.random() < epsilon, rng.random())
                Q[pair] += alpha * (reward + gamma * Q[next_pair] - Q[pair])
            else:  # Q-learning
                Q[pair] += alpha * (reward + gamma * _best(world, Q, next_state) - Q[pair])

            if planning_steps:  # Dyna-Q
                _remember(world, model, state, pair, n_states if is_over else next_state, reward)
            for _ in range(planning_steps):
                past = model.visited[int(rng.random() * model.n_tried[-1])]
                pair = signed(model.tried[signed(world.first_row[past]) + int(rng.random() * model.n_tried[past])])
                later = 0.0 if model.successor[pair] == n_states else _best(world, Q, model.successor[pair])
                Q[pair] += alpha * (model.reward[pair] + gamma * later - Q[pair])

            state = next_state
            pair = next_pair
            total += reward
            steps += 1
            limit -= 1 + planning_steps
            if limit <= 0:
                break

        lessons.returns[episode] = total
        lessons.steps[episode] = steps
        lessons.truncated[episode] = not is_over
        if limit <= 0:
            is_finished = is_over or steps == max_steps
            return Place(episode + 1 if is_finished else episode, state, pair)
    return Place(stop, -1, -1)
