from __future__ import annotations

from functools import partial

from ..engine import tuning
from ..engine.ladder import fastest
from ..engine.rungs.direct import direct
from ..engine.rungs.sweeps import Sweep, sweeps
from ..engine.stopping import Stopping
from ..model.mdp import Model
from ..model.values import Values
from ..results import Solution
from ..runtime.checks import count
from ..runtime.progress import Progress
from .run import Run, chosen_sweep


def modified_policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    evaluation_sweeps: int | None = None,
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_values: Values | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Follows each optimality sweep with cheap sweeps of the greedy policy.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        evaluation_sweeps: How many of those. By default 10 with a history, and otherwise as many as seem to pay.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest that float64 can
            certify where that is coarser.
        sweep: "ordered" is the fast one. "in_place" and "synchronous" go in state order from zero. The default is
            "synchronous" with a history, and otherwise "ordered".
        initial_values: Values to start from, as `q_values` takes them.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        history: Keep the values and the policy after every iteration, and run as the textbook does.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `Solution`, with `values` (S,), `policy` (S,), `q` (S, A) and `error_bound`.

    Raises:
        ValueError: The model or an argument is bad, or at gamma 1 a total is unbounded or undefined.
        ConvergenceError: An explicit `tol` cannot be met, or `max_iterations` was reached.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import modified_policy_iteration
        >>> round(modified_policy_iteration(gym.make("GridWorld-v0"), evaluation_sweeps=3).start_value, 3)
        90.198
    """
    run = Run("modified_policy_iteration", model, Stopping(tol, max_iterations, progress))
    problem, kind = run.pose(gamma), chosen_sweep(sweep, history)
    if evaluation_sweeps is None and history and sweep is None:
        evaluation_sweeps = tuning.EVALUATION_SWEEPS
    ladder = fastest(kind, history)
    if evaluation_sweeps is not None:
        ladder = partial(sweeps, kind=kind, evaluation_sweeps=count("evaluation_sweeps", evaluation_sweeps)), direct
    return run.solution(problem, ladder, run.start(problem, kind, initial_values), history)
