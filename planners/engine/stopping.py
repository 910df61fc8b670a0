"""When the user wants a planner to stop, and what it shows until then."""

from dataclasses import dataclass

from ..runtime import checks
from ..runtime.progress import Progress

DEFAULT_TOL = 1e-6


@dataclass(frozen=True)
class Stopping:
    tol: float | None = None
    max_iterations: int | None = None
    progress: Progress = False
    default_tol: float = DEFAULT_TOL

    def __post_init__(self) -> None:
        if self.tol is not None:
            checks.positive("tol", self.tol)
        if self.max_iterations is not None:
            checks.count("max_iterations", self.max_iterations)

    @property
    def aim(self) -> float:
        return float(self.tol or self.default_tol)
