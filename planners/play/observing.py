"""Tells which state an env is in, and what it calls an action, in the terms of the policy that plays it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import gymnasium as gym

from ..model.labels import Labels, Names, hashable
from ..model.read.envs import first_number, with_action_names
from ..model.read.wrappers import model_owner
from ..runtime.arrays import Array
from .environment import ModelEnv


class _Tap(gym.ObservationWrapper[Any, Any, Any]):
    """Notes each observation on its way out."""

    def observation(self, observation: Any) -> Any:
        self.last = observation
        return observation


class Observer:
    states: Names | None  # those that `state` gives, where they are known
    actions: Names  # those that `env_action` takes
    ended: Array | None = None  # marks those of `states` where the episode is over, if that is known

    def __init__(self, env: Any, own: Labels | None, key: Callable[[Any], Hashable] | None) -> None:
        """`own` are the labels of the result that is played, if it is one."""
        self.owner = owner = model_owner(env)
        self.tap, self._env, self._space = _Tap(owner), env, env.action_space
        self._own = own = None if own is None or own.are_numbers else own
        self._read: Callable[[Any], Any] | None = None
        if isinstance(owner, ModelEnv):
            self.states, self.actions = owner.mdp.labels.states, owner.mdp.labels.actions
            self.ended = owner.mdp.dynamics.ended
            self._read = lambda _: owner.mdp.states[owner.s]
            return
        if key := key or (own.key_function() if own else None):
            self._read = lambda _: key(env)
        space = owner.observation_space
        n_states = first_number(space) + int(
            getattr(owner, "nS", None) or getattr(space, "n", 0) * isinstance(space, gym.spaces.Discrete)
        )
        self._is_numbered = n_states > 0 and first_number(space) >= 0
        self.states = own.states if own else Names("state", range(n_states)) if self._is_numbered else None
        self.actions = own.actions if own else _actions_of(self._space)
        if isinstance(self._space, gym.spaces.Discrete):
            named = with_action_names(_actions_of(self._space), owner)
            if named.aliases and all(named.find(label) is not None for label in self.actions.labels):
                self.actions = named

    def state(self, observation: Any) -> Any:
        """The label of the present state, given what the env has just shown."""
        if self._read is None:
            self._read = self._choose_reading(observation)
        return self._read(observation)

    def env_action(self, action: Any, state: Any) -> Any:
        """Labels that are no numbers stand for a Discrete space's actions in their order."""
        space = self._space
        if isinstance(self.owner, ModelEnv):
            return self.actions.number(action)
        if not isinstance(space, gym.spaces.Discrete):
            return action
        if not isinstance(action, Integral) and len(self.actions) == space.n:
            self.actions.check_ordered()
            return int(space.start) + self.actions.number(action)
        if not (isinstance(action, Integral) and space.start <= action < space.start + space.n):
            raise ValueError(
                f"the policy's action in state {state!r} is {action!r}, but the env's start at {space.start} "
                f"and stop at {space.start + space.n - 1}"
            )
        return action

    def action_label(self, env_action: Any, state: Any) -> Any:
        """The other way round, for what an agent gives. A network's 0-d array or tensor stands for its number."""
        number = env_action.item() if getattr(env_action, "ndim", None) == 0 else env_action
        space = self._space
        if not (isinstance(number, Integral) and space.start <= number < space.start + space.n):
            raise ValueError(
                f"the agent must give one action of {space}, but in state {state!r} gave {env_action!r:.80}"
            )
        return self.actions.labels[int(number)] if isinstance(self.owner, ModelEnv) else number

    def _choose_reading(self, first: Any) -> Callable[[Any], Any]:
        """Wrappers may disguise a state, so the reading is the first of these that gives one of the policy's."""
        owner, tap = self.owner, self.tap

        def beneath(observation: Any) -> Any:
            return hashable(getattr(tap, "last", observation))

        def number(observation: Any) -> Any:
            is_shown = isinstance(owner.observation_space, gym.spaces.Discrete)
            return beneath(observation) if is_shown or not hasattr(owner, "s") else int(owner.s)

        if self._own is None:
            return number if self._is_numbered else hashable
        for reading in (hashable, beneath, number):
            if self._own.states.find(reading(first)) is not None:
                return reading
        raise ValueError(
            f"the env's first observation, {first!r:.200}, is no state of the policy; {self._own.states}. "
            "Pass key=, a function from the env to its state"
        )


def _actions_of(space: Any) -> Names:
    if not isinstance(space, gym.spaces.Discrete):
        raise ValueError(f"rollout needs a single Gymnasium env with discrete actions, not {space}")
    stop = int(space.start + space.n)
    return Names("action", range(stop) if space.start >= 0 else tuple(range(space.start, stop)))


@contextmanager
def observing(env: Any, own: Labels | None, key: Callable[[Any], Hashable] | None) -> Iterator[Observer]:
    """While it is open, the observer sees what the layer with the model shows, before wrappers change it."""
    observer, parent = Observer(env, own, key), env
    while isinstance(parent, gym.Wrapper) and parent.env is not observer.owner:
        parent = parent.env
    if not isinstance(parent, gym.Wrapper) or observer._read is not None:
        yield observer
        return
    parent.env = observer.tap
    try:
        yield observer
    finally:
        parent.env = observer.owner
