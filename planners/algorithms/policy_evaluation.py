"""Policy evaluation: Sutton and Barto, section 4.1."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from ..engine.rungs.direct import direct
from ..engine.rungs.ladder import LADDER, OPTIMALITY_SWEEPS
from ..engine.stopping import Stopping
from ..model.chains import as_table, periods_of
from ..model.discount import read_gamma
from ..model.mdp import Model
from ..model.policy import Policy
from ..model.values import Values
from ..results import ConvergenceError, Evaluation
from ..runtime import checks
from ..runtime.arrays import Array, largest_change
from ..runtime.progress import Progress
from .book_rung import until_at_rest
from .finite_horizon import totals
from .run import Run
from .textbook import Iterate, Sweep, Sweeper, chosen_sweep, sweeper

METHODS = ("auto", "sweeps", "exact")


def iterate_evaluation(chain: Sweeper, V: Array, theta: float) -> Iterator[Iterate]:
    """The book's box, with its lines in the comments. `chain` is the model under the policy."""
    yield Iterate(V)  # Initialize V(s) arbitrarily, except that V(terminal) = 0
    while True:  # Loop:
        v = V  # For each s: v <- V(s)
        V = chain.sweep(V)  # V(s) <- the sum over a, s', r of policy(a | s) p(s', r | s, a) [r + gamma V(s')]
        delta = largest_change(v, V)  # delta <- max(delta, |v - V(s)|)
        yield Iterate(V, delta)
        if delta < theta:  # until delta < theta
            return


def evaluate_policy(
    model: Model,
    policy: Policy,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    method: Literal["auto", "sweeps", "exact"] = "auto",
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_values: Values | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Evaluation:
    """The value of a policy in every state.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: (S,) actions or (S, A) probabilities; or by label, a result, a dict, a pandas object or a function.
        gamma: From 0 to 1. By default that of a result given as the policy, or else the model's own, or else 0.99.
        horizon: Count only so many steps. The policy may then be a `Plan`, or (horizon, S) actions.
        method: "sweeps" is the textbook's iteration and "exact" a sparse linear solve. "auto" is the fastest, or
            "sweeps" where `sweep`, `history` or `max_iterations` shows that sweeps are what you are after.
        tol: Bounds the error of the values. By default 1e-6, or the finest that float64 can certify.
        sweep: "ordered" is the fast one. "in_place" and "synchronous" go in state order from zero. The default is
            "synchronous" with a history, and otherwise "ordered".
        initial_values: Values to start from, as `q_values` takes them.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        history: Keep the values and the policy after every iteration, and run as the textbook does.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        An `Evaluation`, with `values` (S,), `q` (S, A) and `error_bound`.

    Raises:
        ValueError: The model or an argument is bad, or at gamma 1 a total is unbounded or undefined.
        ConvergenceError: An explicit `tol` cannot be met, or `max_iterations` was reached.

    Examples:
        >>> import gymnasium as gym, numpy as np, gridworld_env
        >>> from planners import evaluate_policy
        >>> env = gym.make("GridWorld-v0", preset="corners-4x4")
        >>> evaluate_policy(env, np.full((16, 4), 0.25)).values[:4].round().tolist()
        [0.0, -14.0, -20.0, -22.0]
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if horizon is not None:
        shapes_the_sweeps = sweep is not None or initial_values is not None or max_iterations is not None
        if method != "auto" or history or shapes_the_sweeps:
            raise ValueError(
                "horizon= fixes the sweeps, so leave out method, sweep, initial_values, max_iterations and history"
            )
        return evaluate_within(Run("evaluate_policy", model, Stopping(tol), progress), policy, gamma, horizon)

    kind = chosen_sweep(sweep, history and method != "exact")
    if method == "exact" and kind != "ordered":
        raise ValueError(f'method="exact" makes no {sweep} sweeps; leave out sweep=, or pass method="sweeps"')
    if method == "auto" and (kind != "ordered" or history or max_iterations is not None):
        method = "sweeps"
    run = Run("evaluate_policy", model, Stopping(tol, max_iterations), progress)
    return evaluate(run, policy, gamma, method, kind, initial_values, history)


def evaluate(
    run: Run,
    policy: Policy,
    gamma: float | None,
    method: str = "auto",
    sweep: str = "ordered",
    initial_values: Values | None = None,
    history: bool = False,
) -> Evaluation:
    """The policy's chain has one action, so its optimal values are the policy's."""
    mdp = run.mdp
    table = as_table(mdp, policy)
    posed = run.pose(read_gamma(gamma, mdp.gamma, policy), mdp.dynamics.under(table))
    if table.ndim == 2:
        posed = replace(posed, problem=replace(posed.problem, mixed=posed.problem.mixed + mdp.n_actions))
    ladder = {"auto": LADDER, "sweeps": OPTIMALITY_SWEEPS, "exact": (direct,)}[method]

    if method == "exact" or (sweep == "ordered" and not history):
        start = run.start(posed, initial_values)
        finish = run.climb(posed, ladder, start)
        if history:
            finish = run.as_one_iteration(posed, start, finish.answer)
    else:
        loop = until_at_rest(partial(iterate_evaluation, sweeper(posed, sweep, run.tally)), posed.problem)
        finish = run.follow(posed, "sweeps", loop, run.first_values(posed, sweep, initial_values), history)
    return run.result(Evaluation, posed, finish, _evaluated=_likeliest(table))


def evaluate_within(run: Run, policy: Policy, gamma: float | None, horizon: int) -> Evaluation:
    mdp = run.mdp
    gamma = read_gamma(gamma, mdp.gamma, policy)
    horizon = checks.count("horizon", horizon, least=1)
    periods = periods_of(mdp, policy, horizon, backward=True)
    chains = ((mdp.dynamics.under(period.table), period.n_steps) for period in periods)
    found = totals(chains, horizon, gamma, mdp.n_actions, run.progress)
    run.tally.backups = horizon * mdp.n_states
    result = Evaluation(
        values=found.values,
        error_bound=found.error_bound,
        gamma=gamma,
        iterations=horizon,
        stats=run.stats(),
        _mdp=mdp,
        _later=found.later,
        _evaluated=_likeliest(next(periods_of(mdp, policy, horizon)).table),
    )
    if run.stopping.tol is not None and found.error_bound > run.stopping.tol:
        raise ConvergenceError(run.stopping.too_fine(found.error_bound), result)
    return result


def _likeliest(table: Array) -> Array:
    return table if table.ndim == 1 else table.argmax(axis=1)
