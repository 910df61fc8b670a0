"""What passes between the driver and a rung."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...kernels.bellman import Backup
from ...runtime.arrays import Array
from ..problem import Problem


class Attempt(NamedTuple):
    values: Array
    residual: float = math.inf  # about how far a backup would move them
    backups: float = 0  # of single rows, since the rung's last attempt
    iterations: int = 1  # likewise
    backup: Backup | None = None  # of these very values, if the rung has one to spare the certificate
    choice: Array | None = None  # the policy that they belong to, if the rung keeps one

    def backed_up(self, problem: Problem) -> Backup:
        """The backup of the values, which is made now unless the rung has it."""
        return problem.backup(self.values) if self.backup is None else self.backup


class Budget(NamedTuple):
    tolerance: float  # the residual to aim for
    iterations: float = math.inf


type Rung = Callable[[Problem, Attempt, Budget], Iterator[Attempt]]
"""One method. It yields an attempt after each round, for as long as the driver asks, and returns when it does not
suit the problem or has stopped paying. It never changes an array that it was given or has yielded."""


def checked(problem: Problem, values: Array, backups: float = 0, iterations: int = 1) -> Attempt:
    """With the true residual, from one more backup."""
    backup = problem.backup(values)
    return Attempt(values, backup.residual, backups + problem.rows.n_rows, iterations, backup)


def has_stalled(residuals: Sequence[float], rounds: int) -> bool:
    """Whether the last `rounds` have failed to halve the lowest residual before them."""
    if len(residuals) <= rounds:
        return False
    return not min(residuals[-rounds:]) <= min(residuals[:-rounds]) / 2


def is_lost_in_rounding(residual: float, previous: float, roundoff: float) -> bool:
    """`roundoff` is a worst case, so a residual below it is still worth pursuing while it falls fast."""
    is_falling = roundoff / 4 < residual < previous / 2
    return residual <= roundoff and not is_falling
