"""Checks of the arguments that users pass, each naming the argument at fault."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_CELLS = 2**27
SMALL_SIDE = 20
"""A map up to this long is printed in full, and is short enough for a discount to see across it."""


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not 0 <= number(name, value) <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")
    return float(value)


def count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def reset_options(options: Any, *known: str) -> Mapping[str, Any]:
    """The options of `reset`, once they are known to hold no other keys."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, such as {{'start': (0, 0)}}, not {options!r}")
    for key in options:
        if key not in known and key != "minari_autoseed":  # which Minari reads, and then passes on
            raise ValueError(f"reset has no option {key!r}; it takes {', '.join(map(repr, known))}")
    return options


def is_given(value: Any) -> bool:
    """Whether an argument was passed that is left out as None or False, and that may be an array."""
    return value is not None and value is not False


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def map_shape(source: str, shape: Any) -> tuple[int, int]:
    if np.shape(shape) != (2,):
        raise ValueError(f"{source} must be (rows, columns), not {shape!r}")
    rows = count(f"{source}: rows", shape[0])
    cols = count(f"{source}: columns", shape[1])
    if rows * cols > MAX_CELLS:
        raise ValueError(f"{source}: {rows} x {cols} is past the limit of {MAX_CELLS:,} cells")
    return rows, cols
