"""Expected rewards, and what rounding can do to them."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import EPSILON, Array, Index
from ..runtime.jit import kernel


class RewardError(NamedTuple):
    """What rounding can have done to the expected rewards of a model."""

    cancelled: float = 0.0  # the most error where gains and losses cancel
    on_free_steps: float = 0.0  # the same, of rows that pay 0 and cannot end, which gamma 1 can repeat without limit
    terms: float = 0.0  # the most that any row was summed from, each of which adds a rounding of its own size
    largest: float = 0.0  # of those rows' rewards

    def beside(self, size: float) -> float:
        """The most error in any row that can be best, where no value is larger than `size`."""
        return self.cancelled + self.terms * EPSILON * min(self.largest, 2 * size)


def expected_rewards(chance: Array, reward: Array, first: Array, ends: Array) -> tuple[Array, RewardError]:
    """The mean `reward` of each run of outcomes, or -inf for an empty run. `ends` marks the outcomes that end."""
    expected = np.empty(len(first) - 1)
    return expected, RewardError(*_expect(chance, reward, first, ends, expected))


@kernel
def _expect(chance: Array, reward: Array, first: Array, ends: Array, expected: Array) -> tuple[float, ...]:
    cancelled = on_free_steps = terms = largest = 0.0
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
        cancelled, terms = max(cancelled, error), max(terms, float(stop - begin) + 1)
        largest = max(largest, abs(total))
        for outcome in range(begin, stop):
            is_fair &= not (ends[outcome] and chance[outcome] > 0)
        on_free_steps = max(on_free_steps, error * is_fair)
    return cancelled, on_free_steps, terms, largest
