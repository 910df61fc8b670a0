"""Value iteration: Sutton and Barto, section 4.4."""

from collections.abc import Iterator
from functools import partial

from ..engine.pose import Posed
from ..engine.rungs.ladder import OPTIMALITY_SWEEPS
from ..engine.stopping import Stopping
from ..model.mdp import Model
from ..model.values import Values
from ..results import Solution
from ..runtime.arrays import Array, largest_change
from ..runtime.progress import Progress
from .book_rung import until_at_rest
from .run import Run
from .textbook import Iterate, Sweep, Sweeper, chosen_sweep, sweeper


def iterate_values(model: Sweeper, V: Array, theta: float) -> Iterator[Iterate]:
    """The book's box, with its lines in the comments. It is what runs with `history=True` or a `sweep`.

    The box updates V in place, as `sweep="in_place"` does. The book's figures, and the default, use two arrays.
    """
    yield Iterate(V)  # Initialize V(s) arbitrarily, except that V(terminal) = 0
    while True:  # Loop:
        v = V  # delta <- 0. Loop for each s, which the next lines do for all at once: v <- V(s)
        V = model.sweep(V)  # V(s) <- max over a of the sum over s', r of p(s', r | s, a) [r + gamma V(s')]
        delta = largest_change(v, V)  # delta <- max(delta, |v - V(s)|)
        yield Iterate(V, delta)
        if delta < theta:  # until delta < theta
            return  # Output a policy that is greedy for V, which `Run.solution` does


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
    run = Run("value_iteration", model, Stopping(tol, max_iterations), progress)
    posed = run.pose(gamma)
    kind = chosen_sweep(sweep, history)
    if kind == "ordered" and not history:
        return run.solution(posed, run.climb(posed, OPTIMALITY_SWEEPS, run.start(posed, initial_values)))
    return by_the_book(run, posed, kind, initial_values, history)


def by_the_book(run: Run, posed: Posed, sweep: str, initial_values: Values | None, history: bool) -> Solution:
    loop = until_at_rest(partial(iterate_values, sweeper(posed, sweep, run.tally)), posed.problem)
    V = run.first_values(posed, sweep, initial_values)
    return run.solution(posed, run.follow(posed, "sweeps", loop, V, history))
