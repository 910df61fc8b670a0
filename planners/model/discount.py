"""The one reader of the discount."""

from typing import Any

from ..runtime.checks import is_number
from .labelled import is_result

DEFAULT_GAMMA = 0.99


def read_gamma(given: float | None, own: float | None, *inputs: Any, below_one: str = "") -> float:
    """The gamma that was `given`, or else that of a result among the call's `inputs`, or else the model's `own`.

    `below_one` names a method that cannot do without a discount.
    """
    if given is None:
        given = gamma_brought_by(*inputs)
    if given is None:
        given = own
    return checked_gamma(DEFAULT_GAMMA if given is None else given, below_one)


def gamma_brought_by(*inputs: Any) -> float | None:
    brought = {getattr(given, "gamma", None) for given in inputs if is_result(given)} - {None}
    if len(brought) > 1:
        raise ValueError(f"the results were made for the gammas {' and '.join(sorted(map(str, brought)))}; pass gamma=")
    return brought.pop() if brought else None


def checked_gamma(gamma: float, below_one: str = "") -> float:
    if not is_number(gamma) or not 0 <= gamma <= 1:
        raise ValueError(f"gamma must be a number from 0 to 1, not {gamma!r}")
    if below_one and gamma == 1:
        raise ValueError(f"{below_one} needs gamma below 1; pass one, such as gamma={DEFAULT_GAMMA}")
    return float(gamma)
