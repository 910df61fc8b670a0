"""The planner that picks its own method."""

from ..engine.stopping import Stopping
from ..model.mdp import Model
from ..model.values import Values
from ..results import Solution
from ..runtime.progress import Progress
from . import modified_policy_iteration, value_iteration
from .run import Run
from .textbook import Sweep, chosen_sweep


def solve(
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
    """Solves the model by whatever its structure makes fastest.

    It climbs a ladder of methods, from the cheapest to the surest, and `stats.rungs` names those that ran. With a
    history and no `sweep`, it runs as `value_iteration`.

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
        >>> import gymnasium as gym
        >>> from planners import solve
        >>> solution = solve(gym.make("FrozenLake-v1"), gamma=0.99)
        >>> round(solution.start_value, 5), solution.error_bound <= 1e-6
        (0.54203, True)
    """
    run = Run("solve", model, Stopping(tol, max_iterations), progress)
    posed = run.pose(gamma)
    kind = chosen_sweep(sweep, history)
    if history and sweep is None:
        return value_iteration.by_the_book(run, posed, kind, initial_values, history)
    return modified_policy_iteration.in_any_order(run, posed, kind, None, initial_values, history)
