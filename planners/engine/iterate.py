"""What the loop needs of whatever it iterates."""

import math
from abc import ABC, abstractmethod


class Iterate(ABC):
    iterations = 0
    change = math.inf
    """How far the last improvement moved a value."""
    goal = 0.0
    """The change at which the loop will look for a proof."""

    @abstractmethod
    def noise(self) -> float:
        """The change that rounding alone can cause."""

    def calm(self) -> None:  # noqa: B027
        """Tries to end a small cycle that rounding sustains."""

    def start_over(self) -> bool:
        """Begins again with no shortcuts, and returns whether that was still left to try."""
        return False

    def is_hopeless(self) -> bool:
        """Whether episodes have proved too long for float64."""
        return False
