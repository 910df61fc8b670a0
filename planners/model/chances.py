"""What rounding may have done to the probabilities that users give, and how to draw by them."""

import numpy as np

from ..runtime.arrays import Array

ROW_SUM_TOLERANCE = 1e-6
BELOW_ZERO = -1e-14
"""A chance such as 1.0 - 0.8 - 0.2 can round this far, and counts as 0."""


def zero_if_rounding(chances: Array) -> Array:
    return np.where((chances < 0) & (chances >= BELOW_ZERO), 0.0, chances)


def draw(chances: Array, rng: np.random.Generator) -> int:
    """A random place in `chances`. It takes one random number."""
    return draw_by_thresholds(chances.cumsum(), rng)


def draw_by_thresholds(thresholds: Array, rng: np.random.Generator) -> int:
    """The same, from the running totals of the chances."""
    return int(thresholds.searchsorted(rng.random() * thresholds[-1], side="right"))
