"""Expected rewards, and what rounding can do to them."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .rows import EPSILON, Array, Index


class RewardError(NamedTuple):
    """How far cancellation can have moved any expected reward. Rounding relative to its own size is extra."""

    anywhere: float = 0.0
    on_free_steps: float = 0.0  # on the rows that pay 0 and cannot end, where gamma 1 can repeat it without limit


def expected_rewards(chance: Array, reward: Array, first: Array, ends: Array) -> tuple[Array, RewardError]:
    """The mean `reward` of each run of outcomes, or -inf for an empty run. `ends` marks the outcomes that end."""
    expected = np.empty(len(first) - 1)
    return expected, RewardError(*_expect(chance, reward, first, ends, expected))


@kernel
def _expect(chance: Array, reward: Array, first: Array, ends: Array, expected: Array) -> tuple[float, float]:
    anywhere = on_free_steps = 0.0
    for row in range(len(expected)):
        begin, stop = Index(first[row]), Index(first[row + 1])
        same = begin < stop
        for outcome in range(begin, stop):
            same &= reward[outcome] == reward[begin]
        if same:
            expected[row] = reward[begin]
            continue
        mass = total = scale = 0.0
        least, most = np.inf, -np.inf
        for outcome in range(begin, stop):
            mass += chance[outcome]
            total += chance[outcome] * reward[outcome]
            scale += abs(chance[outcome] * reward[outcome])
            if chance[outcome] != 0:
                least, most = min(least, reward[outcome]), max(most, reward[outcome])
        if not least < most:  # those that can happen pay the same
            expected[row] = most if begin == stop or mass else 0.0
            continue
        # A fair bet must come to exactly 0, or at gamma 1 it would pay without bound.
        is_fair = abs(total) <= 2 * EPSILON * scale
        expected[row] = 0.0 if is_fair else total / mass
        error = (float(stop - begin) + 4) * EPSILON * (scale - abs(total))
        anywhere = max(anywhere, error)
        for outcome in range(begin, stop):
            is_fair &= not (ends[outcome] and chance[outcome] > 0)
        on_free_steps = max(on_free_steps, error * is_fair)
    return anywhere, on_free_steps
