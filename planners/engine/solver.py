"""Solves the problems that arise beside the user's own."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..runtime.arrays import Array
from .ordering import Shape
from .problem import Problem
from .rungs.attempt import Attempt, Budget, Rung
from .rungs.climbing import Tally, climb
from .rungs.direct import direct
from .rungs.krylov import krylov
from .rungs.ladder import LADDER


@dataclass(frozen=True)
class Solver:
    """For a side problem, which needs no certificate or gets its own."""

    tally: Tally = field(default_factory=Tally)
    is_exact: bool = False  # whether it makes direct solves alone
    distrusts_sweeps: bool = False  # whether they were too slow for the problem that these arise from

    @property
    def exactly(self) -> Solver:
        return replace(self, is_exact=True)

    def attempts(self, problem: Problem, tolerance: float, start: Array) -> Iterator[Attempt]:
        """Up to one that is within `tolerance`."""
        for _, attempt in climb(problem, self._ladder(problem), Attempt(start), Budget(tolerance), self.tally):
            yield attempt

    def settle(self, problem: Problem, tolerance: float = 0.0, start: Array | None = None) -> Attempt:
        """The last of those attempts."""
        if start is None:
            start = problem.start()
        return deque(self.attempts(problem, tolerance, start), maxlen=1).pop()

    def _ladder(self, problem: Problem) -> Sequence[Rung]:
        if self.is_exact:
            return (direct,)
        if self.distrusts_sweeps and problem.ordering().shape is Shape.ONE_WAY:
            return krylov, direct
        return LADDER
