"""The updates that learn a model and plan in it: Sutton and Barto's chapter 8."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.jit import helper, signed
from .episodes import NOT_CHOSEN, Agent, Simulator, Step, best, pairs_of
from .priority_queue import PriorityQueue, insert, is_empty, take_first

_NONE = -1


class Remembered(NamedTuple):
    """The book's Model(S, A): the last transition of each pair."""

    next_state: Array  # _NONE until the pair is tried
    reward: Array
    is_over: Array

    @classmethod
    def empty(cls, n_pairs: int) -> Remembered:
        return cls(np.full(n_pairs, _NONE, np.int32), np.empty(n_pairs), np.empty(n_pairs, bool))


@helper
def _remember(model: Remembered, step: Step) -> None:
    """Model(S, A) <- R, S'"""
    model.next_state[step.pair] = step.next_state
    model.reward[step.pair] = step.reward
    model.is_over[step.pair] = step.is_over


@helper
def _error(agent: Agent, model: Remembered, pair: int) -> float:
    """R + gamma max over a of Q(S', a) - Q(S, A), with R, S' <- Model(S, A)"""
    later = 0.0 if model.is_over[pair] else best(agent.world, agent.Q, model.next_state[pair])
    return model.reward[pair] + agent.gamma * later - agent.Q[pair]


# Dyna-Q


class Dyna(NamedTuple):
    model: Remembered
    planning_steps: int
    tried: Array  # (pairs,) each state's tried pairs, at the front of its own
    n_tried: Array  # (states + 1,) and last, the number of states in `visited`
    visited: Array  # (states,)

    @classmethod
    def empty(cls, n_states: int, n_pairs: int, planning_steps: int) -> Dyna:
        return cls(
            model=Remembered.empty(n_pairs),
            planning_steps=planning_steps,
            tried=np.empty(n_pairs, np.int32),
            n_tried=np.zeros(n_states + 1, np.int32),
            visited=np.empty(n_states, np.int32),
        )


@helper
def dyna_q_update(agent: Agent, dyna: Dyna, step: Step, rng: np.random.Generator) -> int:
    """Section 8.2. It draws two numbers for each planning step."""
    Q = agent.Q
    if dyna.model.next_state[step.pair] == _NONE:
        _note_as_tried(agent.world, dyna, step)
    _remember(dyna.model, step)
    Q[step.pair] += agent.alpha * _error(agent, dyna.model, step.pair)
    for _ in range(dyna.planning_steps):
        state = dyna.visited[int(rng.random() * dyna.n_tried[-1])]  # a random previously observed state
        first, _stop = pairs_of(agent.world, state)
        pair = signed(dyna.tried[first + int(rng.random() * dyna.n_tried[state])])  # an action taken there
        Q[pair] += agent.alpha * _error(agent, dyna.model, pair)
    return NOT_CHOSEN


@helper
def _note_as_tried(world: Simulator, dyna: Dyna, step: Step) -> None:
    if dyna.n_tried[step.state] == 0:
        dyna.visited[dyna.n_tried[-1]] = step.state
        dyna.n_tried[-1] += 1
    first, _ = pairs_of(world, step.state)
    dyna.tried[first + dyna.n_tried[step.state]] = step.pair
    dyna.n_tried[step.state] += 1


# Prioritized sweeping


class Sweeping(NamedTuple):
    """The pairs that are predicted to lead to a state form a list, linked both ways."""

    model: Remembered
    planning_steps: int
    theta: float
    queue: PriorityQueue
    state: Array  # (pairs,) the state of each
    first_predecessor: Array  # (states,)
    next_predecessor: Array  # (pairs,)
    previous_predecessor: Array  # (pairs,)

    @classmethod
    def empty(cls, n_states: int, n_pairs: int, planning_steps: int, theta: float) -> Sweeping:
        return cls(
            model=Remembered.empty(n_pairs),
            planning_steps=planning_steps,
            theta=theta,
            queue=PriorityQueue.empty(n_pairs),
            state=np.empty(n_pairs, np.int32),
            first_predecessor=np.full(n_states, _NONE, np.int32),
            next_predecessor=np.empty(n_pairs, np.int32),
            previous_predecessor=np.empty(n_pairs, np.int32),
        )


@helper
def prioritized_sweeping_update(agent: Agent, sweeping: Sweeping, step: Step, rng: np.random.Generator) -> int:
    """Section 8.4."""
    _unlink(sweeping, step.pair)
    _remember(sweeping.model, step)
    _link(sweeping, step)
    _queue_if_it_matters(agent, sweeping, step.pair)
    for _ in range(sweeping.planning_steps):  # Loop n times, while PQueue is not empty:
        if is_empty(sweeping.queue):
            break
        pair = take_first(sweeping.queue)  # S, A <- first(PQueue)
        agent.Q[pair] += agent.alpha * _error(agent, sweeping.model, pair)
        predecessor = signed(sweeping.first_predecessor[sweeping.state[pair]])
        while predecessor != _NONE:  # Loop for all pairs predicted to lead to S:
            _queue_if_it_matters(agent, sweeping, predecessor)
            predecessor = signed(sweeping.next_predecessor[predecessor])
    return NOT_CHOSEN


@helper
def _queue_if_it_matters(agent: Agent, sweeping: Sweeping, pair: int) -> None:
    """P <- |R + gamma max over a of Q(S', a) - Q(S, A)|. If P > theta, insert S, A into PQueue with priority P."""
    priority = abs(_error(agent, sweeping.model, pair))
    if priority > sweeping.theta:
        insert(sweeping.queue, pair, priority)


@helper
def _link(sweeping: Sweeping, step: Step) -> None:
    sweeping.state[step.pair] = step.state
    if step.is_over:
        return
    following = sweeping.first_predecessor[step.next_state]
    sweeping.first_predecessor[step.next_state] = step.pair
    sweeping.previous_predecessor[step.pair] = _NONE
    sweeping.next_predecessor[step.pair] = following
    if following != _NONE:
        sweeping.previous_predecessor[following] = step.pair


@helper
def _unlink(sweeping: Sweeping, pair: int) -> None:
    led_to = sweeping.model.next_state[pair]
    if led_to == _NONE or sweeping.model.is_over[pair]:
        return
    previous = sweeping.previous_predecessor[pair]
    following = sweeping.next_predecessor[pair]
    if previous == _NONE:
        sweeping.first_predecessor[led_to] = following
    else:
        sweeping.next_predecessor[previous] = following
    if following != _NONE:
        sweeping.previous_predecessor[following] = previous
