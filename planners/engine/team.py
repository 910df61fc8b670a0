"""What the engine needs from the other processes that share a model, if there are any."""

from typing import Any, Protocol

from ..runtime.arrays import Array


class Team(Protocol):
    """Each member owns some states. Its arrays of values go on with *ghosts*: states that others own.

    Every member must make the same calls in the same order, so decisions may depend only on their results.
    """

    @property
    def size(self) -> int: ...

    @property
    def n_ghosts(self) -> int: ...

    def exchange(self, values: Array) -> None:
        """Refreshes the ghosts in `values`."""

    def largest(self, *numbers: Any) -> list[float]:
        """Each number's maximum over the members."""

    def total(self, *numbers: Any) -> list[float]:
        """Each number's sum over the members."""

    def renumbered(self, number: Array) -> "Team":
        """For arrays that hold state s at `number[s]`. All members must drop the same states, as NOWHERE."""


class Alone:
    size, n_ghosts = 1, 0

    def exchange(self, values: Array) -> None:
        pass

    def largest(self, *numbers: Any) -> list[float]:
        return list(numbers)

    total = largest

    def renumbered(self, number: Array) -> Team:
        return self


ALONE = Alone()
