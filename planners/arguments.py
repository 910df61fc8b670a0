"""Checks of the arguments that the planners share."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from .model.labelled import is_result
from .model.part import MAX_REWARD

if TYPE_CHECKING:
    from .model.mdp import MDP

DEFAULT_GAMMA = 0.99


def discount(mdp: "MDP", gamma: float | None, *inputs: Any, below_one: str = "") -> float:
    """The gamma of the call, or else that of a result among its `inputs`, or else the model's.

    `below_one` names a method that cannot do without a discount.
    """
    if gamma is None:
        gamma = gamma_brought_by(*inputs)
    return checked_gamma(mdp.gamma if gamma is None else gamma, below_one)


def gamma_brought_by(*inputs: Any) -> float | None:
    brought = {getattr(given, "gamma", None) for given in inputs if is_result(given)} - {None}
    if len(brought) > 1:
        raise ValueError(f"the results were made for the gammas {' and '.join(sorted(map(str, brought)))}; pass gamma=")
    return brought.pop() if brought else None


def checked_gamma(gamma: float | None, below_one: str = "") -> float:
    gamma = DEFAULT_GAMMA if gamma is None else gamma
    if not _is_number(gamma) or not 0 <= gamma <= 1:
        raise ValueError(f"gamma must be a number from 0 to 1, not {gamma!r}")
    if below_one and gamma == 1:
        raise ValueError(f"{below_one} needs gamma below 1; pass one, such as gamma={DEFAULT_GAMMA}")
    return float(gamma)


def positive(name: str, value: Any) -> float:
    if not _is_number(value) or not 0 < float(value) <= MAX_REWARD:
        raise ValueError(f"{name} must be a number above 0 and at most {MAX_REWARD:g}, not {value!r}")
    return float(value)


def count(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
