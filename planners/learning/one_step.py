"""The one-step updates of Sutton and Barto's chapter 6. `step.pair` is their (S, A)."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.jit import helper, unsigned
from .episodes import NOT_CHOSEN, Agent, Step, any_best, best, epsilon_greedy, pairs_of


@helper
def q_learning_update(agent: Agent, memory: None, step: Step, rng: np.random.Generator) -> int:
    """Q(S, A) <- Q(S, A) + alpha [R + gamma max over a of Q(S', a) - Q(S, A)]"""
    Q = agent.Q
    later = 0.0 if step.is_over else best(agent.world, Q, step.next_state)
    Q[step.pair] += agent.alpha * (step.reward + agent.gamma * later - Q[step.pair])
    return NOT_CHOSEN


@helper
def sarsa_update(agent: Agent, memory: None, step: Step, rng: np.random.Generator) -> int:
    """Choose A' from S'. Then Q(S, A) <- Q(S, A) + alpha [R + gamma Q(S', A') - Q(S, A)]"""
    Q = agent.Q
    next_pair = NOT_CHOSEN if step.is_over else epsilon_greedy(agent, memory, step.next_state, rng)
    later = 0.0 if step.is_over else Q[next_pair]
    Q[step.pair] += agent.alpha * (step.reward + agent.gamma * later - Q[step.pair])
    return next_pair


@helper
def expected_sarsa_update(agent: Agent, memory: None, step: Step, rng: np.random.Generator) -> int:
    """Q(S, A) <- Q(S, A) + alpha [R + gamma (the sum over a of policy(a | S') Q(S', a)) - Q(S, A)]"""
    Q = agent.Q
    later = 0.0 if step.is_over else _under_epsilon_greedy(agent, step.next_state)
    Q[step.pair] += agent.alpha * (step.reward + agent.gamma * later - Q[step.pair])
    return NOT_CHOSEN


@helper
def _under_epsilon_greedy(agent: Agent, state: int) -> float:
    first, stop = pairs_of(agent.world, state)
    total = 0.0
    for pair in range(first, stop):
        total += agent.Q[unsigned(pair)]
    return (1 - agent.epsilon) * best(agent.world, agent.Q, state) + agent.epsilon * (total / (stop - first))


@helper
def double_q_update(agent: Agent, both: Array, step: Step, rng: np.random.Generator) -> int:
    """With probability 0.5, Q1(S, A) <- Q1(S, A) + alpha [R + gamma Q2(S', argmax over a of Q1(S', a)) - Q1(S, A)]

    Otherwise the two swap roles. They are the rows of `both`, and Q is their mean. It draws one number for the coin,
    and unless S' is terminal, one to break ties.
    """
    side = 0 if rng.random() < 0.5 else 1
    Q1 = both[side]
    Q2 = both[1 - side]
    later = 0.0 if step.is_over else Q2[any_best(agent.world, Q1, step.next_state, rng.random())]
    Q1[step.pair] += agent.alpha * (step.reward + agent.gamma * later - Q1[step.pair])
    agent.Q[step.pair] = (Q1[step.pair] + Q2[step.pair]) / 2
    return NOT_CHOSEN
