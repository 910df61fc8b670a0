"""What passes between the driver and a rung."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from ...kernels.bellman import SweepResult
from ...runtime.arrays import Array
from ..problem import Problem


class Original(NamedTuple):
    """A textbook iteration on the user's own model, which the posed problem may be unable to hold."""

    values: Array
    policy: Array | None = None  # (S,) actions or (S, A) probabilities, if the values are a policy's
    error_bound: float = 0.0  # of the values, as that policy's


class Attempt(NamedTuple):
    values: Array
    residual: float = math.inf  # about how far a backup would move them
    backups: float = 0  # of single rows, since the rung's last attempt
    iterations: int = 1  # likewise
    backup: SweepResult | None = None  # of these very values, if the rung has one to spare the certificate
    choice: Array | None = None  # the policy that they belong to, if the rung keeps one
    original: Original | None = None  # if that is what the rung worked on


class Budget(NamedTuple):
    tolerance: float  # the residual to aim for
    iterations: float = math.inf
    is_watched: bool = False  # whether every single iteration must be reported


Rung = Callable[[Problem, Attempt, Budget], Iterator[Attempt]]
"""One method. It yields an attempt after each round, for as long as the driver asks, and returns when it does not
suit the problem or has stopped paying. It never changes an array that it was given or has yielded."""


class Solver(Protocol):
    def __call__(self, problem: Problem, tolerance: float, start: Array, exactly: bool = False) -> Iterator[Attempt]:
        """The attempts at a side problem, up to one within `tolerance`. If `exactly`, by direct solves alone."""


def checked(problem: Problem, values: Array, backups: float = 0, iterations: int = 1) -> Attempt:
    """With the true residual, from one more backup."""
    backup = problem.backup(values)
    return Attempt(values, backup.residual, backups + len(problem.rows.reward), iterations, backup)


def has_stalled(residuals: Sequence[float], rounds: int) -> bool:
    """Whether the last `rounds` have failed to halve the lowest residual before them."""
    return len(residuals) > rounds and not min(residuals[-rounds:]) <= min(residuals[:-rounds]) / 2
