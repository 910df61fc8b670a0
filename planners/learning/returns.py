"""The updates toward a return of many steps: Sutton and Barto's chapters 5 and 7.

Where a time limit cuts an episode off, the estimate of what would come next stands in for the rest of the return.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.jit import helper
from .episodes import NOT_CHOSEN, Agent, Step, epsilon_greedy, pairs_of, pick

MAX_KEPT_STEPS = 2**27


class Trail(NamedTuple):
    """The last n steps of an episode. That of time t is at t mod n."""

    visited: Array  # the pair, or for a prediction the state
    reward: Array

    @classmethod
    def empty(cls, n_steps: int | None, max_steps: int) -> Trail:
        """With no `n_steps`, it keeps whole episodes. Room that is never written takes no memory."""
        size = max_steps if n_steps is None else min(n_steps, max_steps)
        if size > MAX_KEPT_STEPS:
            raise ValueError(
                f"this learner keeps an episode's steps, so pass a max_steps of at most {MAX_KEPT_STEPS:,}"
            )
        return cls(np.empty(size, np.int64), np.empty(size))


@helper
def n_step_sarsa_update(agent: Agent, trail: Trail, step: Step, rng: np.random.Generator) -> int:
    """Section 7.2."""
    next_pair = NOT_CHOSEN if step.is_over else epsilon_greedy(agent, trail, step.next_state, rng)
    _learn_from_n_steps(agent, trail, step, step.pair, 0.0 if step.is_over else agent.Q[next_pair])
    return next_pair


class Predictor(NamedTuple):
    trail: Trail
    threshold: Array  # (pairs,) the policy's chance of this pair or an earlier one of its state


@helper
def by_the_policy(agent: Agent, predictor: Predictor, state: int, rng: np.random.Generator) -> int:
    """It draws one number."""
    first, stop = pairs_of(agent.world, state)
    return pick(predictor.threshold, first, stop, rng.random())


@helper
def n_step_td_update(agent: Agent, predictor: Predictor, step: Step, rng: np.random.Generator) -> int:
    """Section 7.1, which for n = 1 is TD(0) of section 6.1. Here the agent's table is V."""
    V = agent.Q
    _learn_from_n_steps(agent, predictor.trail, step, step.state, 0.0 if step.is_over else V[step.next_state])
    return NOT_CHOSEN


@helper
def _learn_from_n_steps(agent: Agent, trail: Trail, step: Step, visited: int, later: float) -> None:
    """Q(tau) <- Q(tau) + alpha [G - Q(tau)], where G is the rewards since time tau and then the estimate `later`."""
    n = len(trail.reward)
    trail.visited[step.time % n] = visited
    trail.reward[step.time % n] = step.reward
    tau = step.time - n + 1  # the time whose estimate is due
    if step.is_last:
        tau = max(tau, 0)
        _turn_into_returns(trail, agent.gamma, tau, step.time, later)
        for time in range(tau, step.time + 1):
            _move_toward(agent, trail.visited[time % n], trail.reward[time % n])
    elif tau >= 0:
        G = later
        for time in range(step.time, tau - 1, -1):
            G = trail.reward[time % n] + agent.gamma * G
        _move_toward(agent, trail.visited[tau % n], G)


@helper
def _move_toward(agent: Agent, visited: int, G: float) -> None:
    agent.Q[visited] += agent.alpha * (G - agent.Q[visited])


@helper
def _turn_into_returns(trail: Trail, gamma: float, first: int, last: int, later: float) -> None:
    """For t from the last time back: G <- gamma G + R, which takes the place of R."""
    n = len(trail.reward)
    G = later
    for time in range(last, first - 1, -1):
        G = trail.reward[time % n] + gamma * G
        trail.reward[time % n] = G


class Returns(NamedTuple):
    """What Monte Carlo control keeps."""

    trail: Trail
    counts: Array  # (pairs,) the returns that each has had
    has_appeared: Array  # (pairs,) all False between episodes
    takes_averages: bool  # and not steps of alpha


@helper
def monte_carlo_update(agent: Agent, returns: Returns, step: Step, rng: np.random.Generator) -> int:
    """Section 5.4: at the end of an episode, each pair learns the return that followed its first visit."""
    Q = agent.Q
    trail = returns.trail
    trail.visited[step.time] = step.pair
    trail.reward[step.time] = step.reward
    if not step.is_last:
        return NOT_CHOSEN

    later = 0.0 if step.is_over else Q[epsilon_greedy(agent, returns, step.next_state, rng)]
    _turn_into_returns(trail, agent.gamma, 0, step.time, later)
    for time in range(step.time + 1):
        pair = trail.visited[time]
        if not returns.has_appeared[pair]:  # Unless the pair appears earlier in the episode:
            returns.has_appeared[pair] = True
            returns.counts[pair] += 1  # append G to Returns(S, A)
            alpha = 1 / returns.counts[pair] if returns.takes_averages else agent.alpha
            Q[pair] += alpha * (trail.reward[time] - Q[pair])  # Q(S, A) <- average(Returns(S, A))
    for time in range(step.time + 1):
        returns.has_appeared[trail.visited[time]] = False
    return NOT_CHOSEN
