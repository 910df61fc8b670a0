"""Reads a deterministic env that has no `P`, by trying each action on a copy of it."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ..progress import Progress, progress_bar
from .enumerator import explore
from .labels import Labels
from .part import Part

_WALKS = 50  # of the spot checks, each from another way of coming to a known state
_LEAST_STEPS, _STEPS_PER_PAIR = 2000, 4  # of all the walks together; a step is far cheaper than a copy
Outcome = tuple[Hashable, float, bool]


def explore_simulator(
    env: Any,
    key: Callable[[Any], Hashable],
    seed: int,
    actions: Sequence[Any] | None,
    max_states: int,
    progress: Progress,
) -> tuple[Part, Labels, Hashable]:
    """The model, and its start. The env itself is left as it is."""
    if actions is None:
        if not isinstance(space := env.action_space, gym.spaces.Discrete):
            raise ValueError(f"the action space {space} is not Discrete; pass actions=, a list of the actions to try")
        actions = range(int(space.start), int(space.start + space.n))
    simulator = _Simulator(deepcopy(env), key, seed)
    part, labels = explore(simulator.try_action, [simulator.start], actions, max_states, progress)
    simulator.spot_check(actions, progress)
    return part, replace(labels, key=key, seed=seed), simulator.start


class _Simulator:
    def __init__(self, env: Any, key: Callable[[Any], Hashable], seed: int) -> None:
        env.reset(seed=seed)
        self.key, self.start, self.first = key, key(env), env
        if not isinstance(self.start, Hashable):
            raise ValueError(f"key(env) must be hashable, such as a tuple, not {self.start!r:.200}")
        self.unexplored, self.known = {self.start: env}, {self.start}
        self.outcomes: dict[tuple[Hashable, Any], Outcome] = {}
        self.returns: list[Any] = []  # a fair sample of the copies that came to a known state by another way
        self.n_returns, self.rng = 0, np.random.default_rng(0)

    def try_action(self, state: Hashable, action: Any) -> list[tuple[Any, ...]]:
        while (oldest := next(iter(self.unexplored))) != state:  # the search is breadth-first, so that one is done
            del self.unexplored[oldest]
        copy = deepcopy(self.unexplored[state])
        if (copied := self.key(copy)) != state:
            raise ValueError(
                f"a copy of the env has the key {copied!r:.200}: copy.deepcopy must keep its state, "
                "and key must depend on nothing else"
            )
        successor, reward, terminated = self.outcomes[state, action] = self._step(copy, action)[0]
        if not terminated and successor not in self.known:
            self.known.add(successor)
            self.unexplored[successor] = copy
        elif not terminated:
            self.n_returns += 1
            place = len(self.returns) if len(self.returns) < _WALKS else self.rng.integers(self.n_returns)
            self.returns[place : place + 1] = [copy] * int(place < _WALKS)
        return [(1.0, successor, reward, terminated)]

    def spot_check(self, actions: Sequence[Any], progress: Progress) -> None:
        """Walks through the env with fresh random numbers, and compares every step with what was found."""
        steps, tried = max(_LEAST_STEPS, _STEPS_PER_PAIR * len(self.outcomes)), Counter[tuple[Hashable, Any]]()
        short, done = -(-steps // (2 * _WALKS)), 0
        with progress_bar(progress, steps, "checking") as report:
            while done < steps:
                env, length = (self.returns.pop(), short) if self.returns else (deepcopy(self.first), steps - done)
                env.unwrapped.np_random, state = np.random.default_rng(done), self.key(env)
                for _ in range(length):
                    action = min(actions, key=lambda each: tried[state, each] + self.rng.random())
                    tried[state, action] += 1
                    (outcome, truncated), done = self._step(env, action), done + 1
                    if outcome != self.outcomes[state, action]:
                        raise _disagreement(state, action, self.outcomes[state, action], outcome)
                    state, _, terminated = outcome
                    if terminated or truncated:
                        break
                report(min(done, steps), "")

    def _step(self, env: Any, action: Any) -> tuple[Outcome, bool]:
        _, reward, terminated, truncated, _ = env.step(action)
        return (self.key(env), float(reward), bool(terminated)), truncated


def _disagreement(state: Hashable, action: Any, first: Outcome, second: Outcome) -> ValueError:
    once, again = (
        f"led to {successor!r:.200} and paid {reward:.10g}" + " and ended" * ended
        for successor, reward, ended in (first, second)
    )
    return ValueError(
        f"state {state!r:.200}, action {action!r} once {once}, and another time {again}. Either the env is random, and "
        "needs MDP.from_function or MDP.from_samples; or the key misses a part of the state. If that part is the "
        "step count, wrap the env so that its reward does not depend on it"
    )
