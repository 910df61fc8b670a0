"""Checks of the numbers that users pass, each naming the argument at fault."""

from numbers import Integral, Real
from typing import Any

MAX_NUMBER = 1e100
"""It leaves room for totals of such numbers, and for their products."""


def positive(name: str, value: Any) -> float:
    if not is_number(value) or not 0 < float(value) <= MAX_NUMBER:
        raise ValueError(f"{name} must be a number above 0 and at most {MAX_NUMBER:g}, not {value!r}")
    return float(value)


def count(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def is_number(value: Any) -> bool:
    return isinstance(value, (float, Real)) and not isinstance(value, bool)  # float first, since Real is slow to ask
