from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

from ..engine.ladder import LADDER
from ..engine.rungs.direct import direct
from ..engine.rungs.sweeps import Sweep
from ..engine.stopping import Stopping
from ..model.chains import as_table, chains_by_step, tables_by_step, under
from ..model.discount import read_gamma
from ..model.mdp import Model
from ..model.policy import Policy
from ..model.values import Values
from ..results import ConvergenceError, Evaluation
from ..runtime.arrays import Array
from ..runtime.checks import count
from ..runtime.progress import Progress
from .finite_horizon import totals
from .run import Run, chosen_sweep, finished
from .value_iteration import optimality_sweeps

METHODS = ("auto", "sweeps", "exact")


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
        if (method, sweep, history, max_iterations) != ("auto", None, False, None) or initial_values is not None:
            raise ValueError(
                "horizon= fixes the sweeps, so leave out method, sweep, initial_values, max_iterations and history"
            )
        return evaluate_within(Run("evaluate_policy", model, Stopping(tol, None, progress)), policy, gamma, horizon)
    kind = chosen_sweep(sweep, history and method != "exact")
    if method == "exact" and kind != "ordered":
        raise ValueError(f'method="exact" makes no {sweep} sweeps; leave out sweep=, or pass method="sweeps"')
    if method == "auto" and (kind != "ordered" or history or max_iterations is not None):
        method = "sweeps"
    run = Run("evaluate_policy", model, Stopping(tol, max_iterations, progress))
    return evaluate(run, policy, gamma, method, kind, initial_values, history)


def evaluate_within(run: Run, policy: Policy, gamma: float | None, horizon: int) -> Evaluation:
    mdp, tol = run.mdp, run.stopping.tol
    gamma = read_gamma(gamma, mdp.gamma, policy)
    horizon = count("horizon", horizon, least=1)
    table_at = tables_by_step(mdp, policy, horizon)
    values, later, error = totals(mdp, chains_by_step(mdp, table_at), horizon, gamma, run.stopping.progress)
    run.work.backups = horizon * mdp.n_states
    result = Evaluation(
        values=values,
        error_bound=error,
        gamma=gamma,
        iterations=horizon,
        stats=run.stats(),
        _mdp=mdp,
        _later=later,
        _evaluated=_likeliest(table_at(0)),
    )
    if tol is not None and error > tol:
        raise ConvergenceError(f"tol={tol:g} is finer than float64 can certify here, which is {error:.3g}", result)
    return result


def evaluate(
    run: Run,
    policy: Policy,
    gamma: float | None,
    method: str = "auto",
    sweep: str = "ordered",
    initial_values: Any = None,
    history: bool = False,
) -> Evaluation:
    table = as_table(run.mdp, policy)
    chain = under(run.mdp, table)  # has one action, so its optimal values are the policy's
    problem = run.pose(read_gamma(gamma, run.mdp.gamma, policy), chain)
    problem = replace(problem, mixed=problem.mixed + run.mdp.n_actions)
    ladder = {"auto": LADDER, "sweeps": optimality_sweeps(sweep, history), "exact": (direct,)}[method]
    outcome, fields = run.converge(problem, ladder, run.start(problem, sweep, initial_values), history, chain)
    return finished(Evaluation(stats=run.stats(), _evaluated=_likeliest(table), **fields), outcome)


def _likeliest(table: Array) -> Array:
    return table if table.ndim == 1 else table.argmax(axis=1)
