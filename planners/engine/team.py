"""What the engine needs from the other processes that share a model, if there are any."""

from collections.abc import Sequence
from typing import Any

from ..runtime.arrays import Array


class Team:
    """One process on its own. The team of a distributed solve overrides the members above `largest`.

    Each member owns some states. Its arrays of values go on with *ghosts*: states that others own. Every member must
    make the same calls in the same order, so decisions may depend only on their results.
    """

    @property
    def size(self) -> int:
        return 1

    @property
    def n_ghosts(self) -> int:
        return 0

    def exchange(self, values: Array) -> None:
        """Refreshes the ghosts in `values`."""

    def maxima(self, *numbers: Any) -> Sequence[float]:
        """Each number's maximum over the members."""
        return numbers

    def totals(self, *numbers: Any) -> Sequence[float]:
        """Each number's sum over the members."""
        return numbers

    def renumbered(self, number: Array) -> Team:
        """For arrays that hold state s at `number[s]`. All members must drop the same states, as NOWHERE."""
        return self

    def largest(self, number: Any) -> float:
        return self.maxima(number)[0]

    def smallest(self, number: Any) -> float:
        return -self.largest(-number)

    def extremes(self, lowest: Any, highest: Any) -> tuple[float, float]:
        """The smallest of the members' `lowest` and the largest of their `highest`, in one round of messages."""
        negated, highest = self.maxima(-lowest, highest)
        return -negated, highest

    def total(self, number: Any) -> float:
        return self.totals(number)[0]

    def any(self, condition: Any) -> bool:
        return bool(self.largest(bool(condition)))

    def all(self, condition: Any) -> bool:
        return not self.any(not condition)


ALONE = Team()
