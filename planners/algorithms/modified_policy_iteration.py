"""Modified policy iteration: Puterman, section 6.5. Sutton and Barto call it truncated."""

import math
from collections.abc import Iterator
from functools import partial

from ..engine import tuning
from ..engine.pose import Posed
from ..engine.rungs.direct import direct
from ..engine.rungs.ladder import LADDER
from ..engine.rungs.sweeps import sweeps
from ..engine.stopping import Stopping
from ..model.mdp import Model
from ..model.values import Values
from ..results import Solution
from ..runtime import checks
from ..runtime.arrays import Array, largest_change
from ..runtime.progress import Progress
from .book_rung import until_at_rest
from .run import Run
from .textbook import Iterate, Sweep, Sweeper, chosen_sweep, sweeper


def iterate_modified(model: Sweeper, evaluation_sweeps: int, V: Array, theta: float) -> Iterator[Iterate]:
    """Value iteration, with some sweeps of the greedy policy after each of its own."""
    yield Iterate(V)
    while True:
        v = V
        V, policy = model.greedy_sweep(V)  # V(s) <- max over a of Q(s, a), and policy(s) <- that a
        delta = largest_change(v, V)
        chain = model.under(policy)
        for _ in range(evaluation_sweeps):
            V = chain.sweep(V)  # V(s) <- Q(s, policy(s))
        yield Iterate(V, delta)
        if delta < theta:
            return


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
    run = Run("modified_policy_iteration", model, Stopping(tol, max_iterations), progress)
    posed = run.pose(gamma)
    kind = chosen_sweep(sweep, history)
    if evaluation_sweeps is not None:
        evaluation_sweeps = checks.count("evaluation_sweeps", evaluation_sweeps)
    elif history and sweep is None:
        evaluation_sweeps = tuning.EVALUATION_SWEEPS
    return in_any_order(run, posed, kind, evaluation_sweeps, initial_values, history)


def in_any_order(
    run: Run, posed: Posed, sweep: str, evaluation_sweeps: int | None, initial_values: Values | None, history: bool
) -> Solution:
    """With no `evaluation_sweeps`, it sweeps only for as long as that pays, and the engine does the rest."""
    if sweep == "ordered" and not history:
        ladder = LADDER if evaluation_sweeps is None else (partial(sweeps, evaluation_sweeps=evaluation_sweeps), direct)
        return run.solution(posed, run.climb(posed, ladder, run.start(posed, initial_values)))

    most_idle = math.inf
    if evaluation_sweeps is None:
        evaluation_sweeps = tuning.EVALUATION_SWEEPS
        most_idle = tuning.STALL_ROUNDS
    loop = partial(iterate_modified, sweeper(posed, sweep, run.tally), evaluation_sweeps)
    V = run.first_values(posed, sweep, initial_values)
    return run.solution(posed, run.follow(posed, "sweeps", until_at_rest(loop, posed.problem, most_idle), V, history))
