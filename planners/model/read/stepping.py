"""Calls to someone else's env, with an error that says what is expected where it is not a Gymnasium env."""

import inspect
from typing import Any, NamedTuple

import numpy as np

_SHIMMY = "for an env of the old Gym, Shimmy has wrappers"
_FIVE_ITEMS = "a Gymnasium env's step returns (observation, reward, terminated, truncated, info)"


class Step(NamedTuple):
    observation: Any
    reward: float
    terminated: bool
    truncated: bool


def reset(env: Any, seed: int | None, options: dict[str, Any] | None = None) -> Any:
    """Resets the env, and returns its observation."""
    arguments = {"seed": seed} if options is None else {"seed": seed, "options": options}
    expected = "a Gymnasium env's reset takes seed= and options=, and returns (observation, info)"
    try:
        returned = env.reset(**arguments)
    except TypeError as error:
        if _takes_a_seed(getattr(env, "unwrapped", env).reset):
            raise
        raise ValueError(f"{expected}, but {error}; {_SHIMMY}") from None
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise ValueError(f"{expected}, not {returned!r:.80}; {_SHIMMY}")
    return returned[0]


def step(env: Any, action: Any) -> Step:
    try:
        returned = env.step(action)
    except ValueError as error:
        if "(expected 5, got 4)" not in str(error):  # a wrapper was the first to unpack it
            raise
        raise ValueError(f"{_FIVE_ITEMS}, not four items; {_SHIMMY}") from error
    if not (isinstance(returned, tuple | list) and len(returned) == 5):
        raise ValueError(f"{_FIVE_ITEMS}, not {returned!r:.200}; {_SHIMMY}")
    observation, reward, terminated, truncated, _ = returned
    if not isinstance(reward, float | int):
        reward = _one_number(reward)
    return Step(observation, float(reward), bool(terminated), bool(truncated))


def _one_number(reward: Any) -> Any:
    if np.size(reward) != 1 or reward is None:
        raise ValueError(
            f"a reward must be one number, not {reward!r:.80}; "
            "to weigh the parts of a vector, wrap the env in gymnasium.wrappers.TransformReward"
        )
    return np.asarray(reward).item()


def _takes_a_seed(reset: Any) -> bool:
    try:
        inspect.signature(reset).bind(seed=None, options=None)
    except TypeError:
        return False
    return True
