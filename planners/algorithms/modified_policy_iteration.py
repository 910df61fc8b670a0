from functools import partial
from typing import Any

from ..arguments import count
from ..engine.direct import direct
from ..engine.ladder import fastest
from ..engine.sweeps import sweeps
from ..model.mdp import Model
from ..progress import Progress
from ..results import Solution
from ..stopping import Stopping
from .run import Run


def modified_policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    evaluation_sweeps: int | None = None,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Follows each optimality sweep with cheap sweeps of the greedy policy. Arguments: see `value_iteration`.

    `evaluation_sweeps` fixes their number. By default each evaluation goes as far as seems to pay.
    """
    run = Run("modified_policy_iteration", model, Stopping(tol, max_iterations, progress))
    ladder = fastest(sweep, history)
    if evaluation_sweeps is not None:
        ladder = partial(sweeps, kind=sweep, evaluation_sweeps=count("evaluation_sweeps", evaluation_sweeps)), direct
    problem = run.pose(gamma)
    return run.solution(problem, ladder, run.start(problem, sweep, initial_values), history)
