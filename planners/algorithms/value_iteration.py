from typing import Any

from ..arguments import discount
from ..engine.loop import Progress, Stopping
from ..engine.problem import prepare
from ..engine.run import Run
from ..model.mdp import Model, as_mdp
from ..results import Solution


def value_iteration(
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
    """Applies the Bellman optimality backup until the values are provably within `tol` of V*.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the env's own, or else 0.99.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest
            that float64 can certify where that is coarser.
        sweep: "ordered" is the fast one. "in_place" and "synchronous" go in state order from zero.
        initial_values: (S,) values to start from.
        max_iterations: The most sweeps to run.
        history: Keep the values and policy after every iteration.
        progress: Show a progress bar on stderr.

    Raises:
        ValueError: The model or an argument is bad, or at gamma 1 a total is unbounded or undefined.
        ConvergenceError: An explicit `tol` cannot be met, or `max_iterations` was reached.
    """
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    run = Run(mdp, prepare(mdp, discount(mdp, gamma)), stopping, sweep, initial_values, history)
    for sweeps in run:
        run.estimate.improve(sweeps)  # V(s) <- max over a of Q(s, a)
    return run.solution()
