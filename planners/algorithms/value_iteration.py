from __future__ import annotations

from functools import partial

from ..engine.rungs.attempt import Rung
from ..engine.rungs.direct import direct
from ..engine.rungs.macqueen import macqueen
from ..engine.rungs.sweeps import Sweep, sweeps
from ..engine.rungs.topological import components
from ..engine.rungs.window import window
from ..engine.stopping import Stopping
from ..model.mdp import Model
from ..model.values import Values
from ..results import Solution
from ..runtime.progress import Progress
from .run import Run, chosen_sweep


def value_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_values: Values | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Applies the Bellman optimality backup until the values are provably within `tol` of V*.

    By default it picks the order of the backups and extrapolates from them, and linear solves finish what rounding or
    very long episodes leave. With `history=True` it makes the textbook's sweeps.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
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
        >>> from planners import value_iteration
        >>> solution = value_iteration(gym.make("GridWorld-v0"), history=True)
        >>> solution.iterations, round(solution.start_value, 3)
        (7, 90.198)
    """
    run = Run("value_iteration", model, Stopping(tol, max_iterations, progress))
    problem, kind = run.pose(gamma), chosen_sweep(sweep, history)
    return run.solution(problem, optimality_sweeps(kind, history), run.start(problem, kind, initial_values), history)


def optimality_sweeps(sweep: str, history: bool) -> tuple[Rung, ...]:
    """V(s) <- max over a of Q(s, a), and nothing else unless rounding or endless episodes keep that from settling."""
    whole = partial(sweeps, kind=sweep), direct
    if sweep != "ordered" or history:
        return whole
    return (
        partial(macqueen, evaluates=False),
        partial(components, evaluates=False),
        partial(window, evaluates=False),
        *whole,
    )
