"""Expected rewards, and what rounding can do to them."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import EPSILON, Array, Index
from ..runtime.jit import helper, kernel


class RewardError(NamedTuple):
    """What rounding can have done to the expected rewards of a model."""

    cancelled: float = 0.0  # the most error where gains and losses cancel
    on_free_steps: float = 0.0  # the same, of rows that pay 0 and cannot end, which gamma 1 can repeat without limit
    terms: float = 0.0  # the most that any row was summed from, each of which adds a rounding of its own size
    largest: float = 0.0  # of those rows' rewards

    def beside(self, size: float) -> float:
        """The most error in any row that can be best, where no value is larger than `size`."""
        return self.cancelled + self.terms * EPSILON * min(self.largest, 2 * size)

    def after_mixing(self, mixing: RewardError, n_actions: int) -> RewardError:
        """The error of a policy's mean rewards, where taking the mean has added that of `mixing`."""
        # Where the mean cancels, the error of each reward no longer shrinks with it.
        inherited = self.beside(np.inf) if mixing.cancelled > 0 else 0.0
        inherited_on_free_steps = inherited if mixing.on_free_steps > 0 else 0.0
        return RewardError(
            cancelled=self.cancelled + mixing.cancelled + inherited,
            on_free_steps=self.on_free_steps + mixing.on_free_steps + inherited_on_free_steps,
            terms=self.terms + n_actions,
            largest=max(self.largest, mixing.largest),
        )


def expected_rewards(chance: Array, reward: Array, first: Array, ends: Array) -> tuple[Array, RewardError]:
    """The mean `reward` of each run of transitions, or -inf for an empty run. `ends` marks those that end."""
    expected = np.empty(len(first) - 1)
    error = np.zeros(len(RewardError._fields))
    _expect(chance, reward, first, ends, expected, error)
    return expected, RewardError(*error.tolist())


@kernel
def _expect(chance: Array, reward: Array, first: Array, ends: Array, expected: Array, error: Array) -> None:
    for row in range(len(expected)):
        begin = Index(first[row])
        stop = Index(first[row + 1])
        expected[row] = mean_reward(chance, reward, ends, begin, stop, error) if begin < stop else -np.inf


_CANCELLED, _ON_FREE_STEPS, _TERMS, _LARGEST = range(len(RewardError._fields))


@helper
def mean_reward(chance: Array, reward: Array, ends: Array, begin: Any, stop: Any, error: Array) -> float:
    """Of one run of transitions. It raises `error`, which has the fields of a `RewardError`, to cover its rounding."""
    if _are_all_the_same(reward, begin, stop):
        return reward[begin]

    mass = total = scale = 0.0
    least = np.inf
    most = -np.inf
    for entry in range(begin, stop):
        mass += chance[entry]
        total += chance[entry] * reward[entry]
        scale += abs(chance[entry] * reward[entry])
        if chance[entry] != 0:
            least = min(least, reward[entry])
            most = max(most, reward[entry])
    if not least < most:  # those that can happen pay the same
        return most if mass else 0.0

    width = float(stop - begin)
    cancelled = (width + 4) * EPSILON * (scale - abs(total))
    error[_CANCELLED] = max(error[_CANCELLED], cancelled)
    error[_TERMS] = max(error[_TERMS], width + 1)
    error[_LARGEST] = max(error[_LARGEST], abs(total))
    # A fair bet must come to exactly 0, or at gamma 1 it would pay without bound.
    is_fair = abs(total) <= 2 * EPSILON * scale
    if is_fair and not _can_end(chance, ends, begin, stop):
        error[_ON_FREE_STEPS] = max(error[_ON_FREE_STEPS], cancelled)
    return 0.0 if is_fair else total / mass


@helper
def _are_all_the_same(reward: Array, begin: Any, stop: Any) -> bool:
    are_same = True
    for entry in range(begin, stop):
        are_same &= reward[entry] == reward[begin]
    return are_same


@helper
def _can_end(chance: Array, ends: Array, begin: Any, stop: Any) -> bool:
    can_end = False
    for entry in range(begin, stop):
        can_end |= ends[entry] and chance[entry] > 0
    return can_end
