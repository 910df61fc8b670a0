"""Tells which state an env is in, in the terms of the policy that plays it."""

from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym

from ..model.labels import Labels, Names, hashable
from ..model.read import stepping
from ..model.read.envs import first_number
from ..model.read.wrappers import disguising_wrapper, model_owner, outer_observation_wrappers
from ..runtime.arrays import Array
from .environment import ModelEnv

_PASS_A_KEY = "Pass key=, a function from the env to its state"


class Sight(NamedTuple):
    """One observation, before and after the env's outermost observation wrappers have changed it."""

    beneath: Any
    shown: Any


type Reading = Callable[[Sight], Any]
"""A way to tell the label of the present state."""


class Observer:
    """Resets and steps an env, and keeps track of its state.

    An observation wrapper often hides the state. So the observer steps the env beneath the outermost ones, and then
    has them change the observation as they would have.
    """

    states: Names | None  # those that `state` may be, where they are known
    ended: Array | None  # marks those of `states` where the episode is over, if that is known
    state: Any  # the label of the present one
    observation: Any  # what the env shows of it

    def __init__(
        self, env: Any, own: Labels | None, key: Callable[[Any], Hashable] | None, *, needs_state: bool
    ) -> None:
        """`own` are the labels of the result that is played, if they are more than numbers.

        Unless the player `needs_state`, the observation stands in for a state that cannot be told.
        """
        self._outer = outer_observation_wrappers(env)
        self._beneath = self._outer[-1].env if self._outer else env
        self._owner = owner = model_owner(env)
        self._own = own
        self._needs_state = needs_state
        self._reading: Reading | None = None

        if isinstance(owner, ModelEnv):
            self.states = owner.mdp.labels.states
            self.ended = owner.mdp.dynamics.ended
            self._reading = lambda _: owner.mdp.states[owner.s]
            return
        self.states = _numbered_states(owner) if own is None else own.states
        self.ended = None
        if key is None and own is not None:
            key = own.key_function()
        if key is not None:
            self._reading = lambda _: key(env)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._see(stepping.reset(self._beneath, seed, options))

    def step(self, env_action: Any) -> stepping.Step:
        step = stepping.step(self._beneath, env_action)
        self._see(step.observation)
        return step

    def _see(self, beneath: Any) -> None:
        shown = beneath
        for wrapper in reversed(self._outer):
            shown = wrapper.observation(shown)
        sight = Sight(beneath, shown)
        if self._reading is None:
            self._reading = self._choose_reading(sight)
        self.observation = shown
        self.state = self._reading(sight)

    def _choose_reading(self, first: Sight) -> Reading:
        if self._own is not None:
            return self._reading_of_labels(self._own.states, first)
        if self.states is None:
            return _as_shown
        reading = self._reading_of_numbers()
        if reading is not None:
            return reading
        if not self._needs_state:
            return _as_shown
        raise ValueError(
            f"the wrapper {type(disguising_wrapper(self._beneath)).__name__} may change observations, and the env "
            f"beneath it has no attribute s that tells its state. {_PASS_A_KEY}"
        )

    def _reading_of_labels(self, states: Names, first: Sight) -> Reading:
        """The first way to read the env that gives one of these states."""
        for reading in (_as_shown, _as_beneath, self._reading_of_numbers()):
            if reading is not None and states.find(reading(first)) is not None:
                return reading
        raise ValueError(
            f"the env's first observation, {first.shown!r:.200}, is no state of the policy; {states}. {_PASS_A_KEY}"
        )

    def _reading_of_numbers(self) -> Reading | None:
        """The env's own observation if that is a number and gets through, or else `s`, as toy-text envs have it."""
        owner = self._owner
        gets_through = disguising_wrapper(self._beneath) is None
        if gets_through and isinstance(owner.observation_space, gym.spaces.Discrete):
            return _as_beneath
        if isinstance(hashable(getattr(owner, "s", None)), Real):
            return lambda _: int(owner.s)
        return _as_beneath if gets_through else None


def _as_shown(sight: Sight) -> Any:
    return hashable(sight.shown)


def _as_beneath(sight: Sight) -> Any:
    return hashable(sight.beneath)


def _numbered_states(env: Any) -> Names | None:
    """The env's states, if it says how many it has."""
    space = env.observation_space
    count = getattr(env, "nS", None)
    if not count and isinstance(space, gym.spaces.Discrete):
        count = space.n
    first = first_number(space)
    if not count or first < 0:
        return None
    return Names("state", range(first + int(count)))
