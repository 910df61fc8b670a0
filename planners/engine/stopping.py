"""When the user wants a planner to stop."""

import math
from dataclasses import dataclass

from ..runtime import checks

DEFAULT_TOL = 1e-6


@dataclass(frozen=True)
class Stopping:
    tol: float | None = None
    max_iterations: int | None = None
    default_tol: float = DEFAULT_TOL

    def __post_init__(self) -> None:
        if self.tol is not None:
            checks.positive("tol", self.tol)
        if self.max_iterations is not None:
            checks.count("max_iterations", self.max_iterations)

    @property
    def aim(self) -> float:
        """The bound to aim for."""
        return float(self.default_tol if self.tol is None else self.tol)

    @property
    def cap(self) -> float:
        """The most iterations."""
        return math.inf if self.max_iterations is None else self.max_iterations

    def at_the_cap(self, error: float) -> str:
        """The message for a run that has used them up."""
        return (
            f"stopped at max_iterations={self.cap} with an error bound of {error:.3g}; raise max_iterations or tol, "
            "or read the unfinished result from this error's .partial"
        )

    def too_fine(self, finest: float) -> str:
        """The message for a `tol` that rounding puts out of reach."""
        return f"tol={self.tol:g} is finer than float64 can certify here, which is {finest:.3g}"
