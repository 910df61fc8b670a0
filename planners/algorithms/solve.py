from typing import Any

from ..engine.ladder import fastest
from ..model.mdp import Model
from ..progress import Progress
from ..results import Solution
from ..stopping import Stopping
from .run import Run


def solve(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Solves the model by whatever its structure makes fastest. Arguments: see `value_iteration`.

    It climbs a ladder of methods, from the cheapest to the surest; `stats.rungs` names those that ran.
    """
    run = Run("solve", model, Stopping(tol, max_iterations, progress))
    problem = run.pose(gamma)
    return run.solution(problem, fastest(sweep, history), run.start(problem, sweep, initial_values), history)
