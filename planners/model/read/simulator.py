"""Reads a deterministic env that has no `P`, by trying each action in each state."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from ...runtime.progress import Progress, progress_bar
from ..dynamics import Dynamics
from ..labels import Labels
from . import stepping
from .enumerator import explore

_WALKS = 50  # of the spot checks, each from another way of coming to a known state
_LEAST_STEPS = 2000  # of all the walks together
_STEPS_PER_PAIR = 4  # likewise; a step is far cheaper than a copy
type Key = Callable[[Any], Hashable]


class _Transition(NamedTuple):
    """What an action did."""

    successor: Hashable
    reward: float
    terminated: bool


class _Snapshot(Protocol):
    """A way to have the env in one state again."""

    def restore(self) -> Any:
        """The env in that state, for the caller to step."""

    def after(self, action: Any, env: Any) -> _Snapshot:
        """A snapshot of the state that the restored `env` has come to by `action`."""


class _CannotCopy(Exception):
    """`copy.deepcopy` fails on this env, or loses its state."""


class _Copy(NamedTuple):
    """Keeps an env in the state, and hands out copies of it."""

    env: Any
    key: Key

    def restore(self) -> Any:
        try:
            copy = deepcopy(self.env)
            is_faithful = self.key(copy) == self.key(self.env)
        except Exception as error:
            raise _CannotCopy from error
        if not is_faithful:
            raise _CannotCopy
        return copy

    def after(self, action: Any, env: Any) -> _Snapshot:
        return _Copy(env, self.key)


class _Replay(NamedTuple):
    """Resets the one env, and takes the same actions again."""

    env: Any
    seed: int
    before: _Replay | None = None
    action: Any = None

    def restore(self) -> Any:
        actions = []
        earlier = self
        while earlier.before is not None:
            actions.append(earlier.action)
            earlier = earlier.before
        stepping.reset(self.env, self.seed)
        for action in reversed(actions):
            stepping.step(self.env, action)
        return self.env

    def after(self, action: Any, env: Any) -> _Snapshot:
        return _Replay(env, self.seed, self, action)


def explore_simulator(
    env: Any, key: Key, seed: int, actions: Sequence[Any] | None, max_states: int, progress: Progress
) -> tuple[Dynamics, Labels, Hashable]:
    """The model, and its start. The env itself is left as it is, unless it cannot be copied at all."""
    if actions is None:
        actions = _every_action(env)

    def explore_from(first: _Snapshot) -> tuple[Dynamics, Labels, Hashable]:
        simulator = _Simulator(first, key)
        dynamics, labels = explore(simulator.try_action, [simulator.start], actions, max_states, progress)
        simulator.spot_check(actions, progress)
        return dynamics, replace(labels, key=key, seed=seed), simulator.start

    try:
        own = deepcopy(env)
    except Exception:  # it may hold a lock, a window or a connection
        return explore_from(_Replay(env, seed))
    if isinstance(getattr(own, "unwrapped", own), gym.utils.EzPickle):  # its copies are made anew from its arguments
        return explore_from(_Replay(own, seed))
    stepping.reset(own, seed)
    try:
        return explore_from(_Copy(own, key))
    except _CannotCopy:
        _check_key(key, _Replay(own, seed).restore(), _Replay(deepcopy(env), seed).restore())
        return explore_from(_Replay(own, seed))


def _check_key(key: Key, env: Any, twin: Any) -> None:
    """It may be the key, and not the copy, that is at fault."""
    if key(env) != key(twin):
        raise ValueError(
            f"a copy of the env has the key {key(twin)!r:.200} after the same reset, and not {key(env)!r:.200}; "
            "the env must be deterministic, and key must depend on nothing but its state"
        )


def _every_action(env: Any) -> range:
    space = getattr(env, "action_space", None)
    if not isinstance(space, gym.spaces.Discrete):
        raise ValueError(f"the action space {space} is not Discrete; pass actions=, a list of the actions to try")
    return range(int(space.start), int(space.start + space.n))


class _Simulator:
    """Tries actions for the search, and remembers enough to check the answers afterwards."""

    def __init__(self, first: _Snapshot, key: Key) -> None:
        self.key = key
        self.first = first
        self.start = key(first.restore())
        if not isinstance(self.start, Hashable):
            raise ValueError(f"key(env) must be hashable, such as a tuple, not {self.start!r:.200}")
        self.unexplored = {self.start: first}
        self.known = {self.start}
        self.transitions: dict[tuple[Hashable, Any], _Transition] = {}
        self.revisits: list[tuple[Hashable, _Snapshot]] = []  # a fair sample of the other ways to a known state
        self.n_revisits = 0
        self.rng = np.random.default_rng(0)

    def try_action(self, state: Hashable, action: Any) -> list[tuple[Any, ...]]:
        """The transition function that the search calls."""
        self._forget_before(state)
        snapshot = self.unexplored[state]
        env = self._restore(snapshot, state)
        transition, _ = self._step(env, action)
        self.transitions[state, action] = transition
        if not transition.terminated:
            self._arrive(transition.successor, snapshot.after(action, env))
        return [(1.0, transition.successor, transition.reward, transition.terminated)]

    def spot_check(self, actions: Sequence[Any], progress: Progress) -> None:
        """Walks through the env with fresh random numbers, and compares every step with what was found."""
        steps = max(_LEAST_STEPS, _STEPS_PER_PAIR * len(self.transitions))
        tried = Counter[tuple[Hashable, Any]]()
        done = 0
        with progress_bar(progress, steps, "checking") as report:
            while done < steps:
                if self.revisits:
                    state, snapshot = self.revisits.pop()
                    length = math.ceil(steps / (2 * _WALKS))
                else:
                    state = self.start
                    snapshot = self.first
                    length = steps - done
                env = self._restore(snapshot, state)
                getattr(env, "unwrapped", env).np_random = np.random.default_rng(done)
                done += self._walk(env, state, length, actions, tried)
                report(min(done, steps), "")

    def _walk(self, env: Any, state: Hashable, length: int, actions: Sequence[Any], tried: Counter[Any]) -> int:
        """Takes the least tried actions, and returns the number of steps."""
        for done in range(1, length + 1):
            action = min(actions, key=lambda each: tried[state, each] + self.rng.random())
            tried[state, action] += 1
            transition, truncated = self._step(env, action)
            if transition != self.transitions[state, action]:
                raise _disagreement(state, action, self.transitions[state, action], transition)
            if transition.terminated or truncated:
                return done
            state = transition.successor
        return length

    def _forget_before(self, state: Hashable) -> None:
        """The search is breadth-first, so it is done with every state that was found before this one."""
        for earlier in list(takewhile(lambda found: found != state, self.unexplored)):
            del self.unexplored[earlier]

    def _arrive(self, state: Hashable, snapshot: _Snapshot) -> None:
        if state not in self.known:
            self.known.add(state)
            self.unexplored[state] = snapshot
            return

        # Reservoir sampling gives each revisit the same chance to be kept.
        self.n_revisits += 1
        if len(self.revisits) < _WALKS:
            self.revisits.append((state, snapshot))
            return
        place = self.rng.integers(self.n_revisits)
        if place < _WALKS:
            self.revisits[place] = state, snapshot

    def _restore(self, snapshot: _Snapshot, state: Hashable) -> Any:
        env = snapshot.restore()
        found = self.key(env)
        if found != state:
            raise ValueError(
                f"the same seed and actions led once to state {state!r:.200}, and another time to {found!r:.200}; "
                "the env must be deterministic, and key must depend on nothing but its state"
            )
        return env

    def _step(self, env: Any, action: Any) -> tuple[_Transition, bool]:
        """What the action does, and whether the env truncates there."""
        step = stepping.step(env, action)
        return _Transition(self.key(env), step.reward, step.terminated), step.truncated


def _disagreement(state: Hashable, action: Any, first: _Transition, second: _Transition) -> ValueError:
    return ValueError(
        f"state {state!r:.200}, action {action!r} once {_told(first)}, and another time {_told(second)}. Either the "
        "env is random, and needs MDP.from_function or MDP.from_samples; or the key misses a part of the state. If "
        "that part is the step count, wrap the env so that its reward does not depend on it"
    )


def _told(transition: _Transition) -> str:
    ending = " and ended" if transition.terminated else ""
    return f"led to {transition.successor!r:.200} and paid {transition.reward:.10g}{ending}"
