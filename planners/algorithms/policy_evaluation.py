from dataclasses import replace
from typing import Any

from ..arguments import discount
from ..engine.direct import direct
from ..engine.ladder import LADDER
from ..model.mdp import Model
from ..policies import Policy, under_policy
from ..progress import Progress
from ..results import ConvergenceError, Evaluation
from ..stopping import Stopping
from .finite_horizon import chain_by_step, totals
from .run import Run, finished
from .value_iteration import optimality_sweeps

METHODS = ("auto", "sweeps", "exact")


def evaluate_policy(
    model: Model,
    policy: Policy,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    method: str = "auto",
    tol: float | None = None,
    sweep: str = "ordered",
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Evaluation:
    """The value of a policy in every state. Other arguments: see `value_iteration`.

    Args:
        policy: (S,) actions, (S, A) probabilities, or a dict or function of the state.
        horizon: Count only so many steps. The policy may then be a `Plan`, or (horizon, S) actions.
        method: "sweeps" is the textbook's iteration and "exact" a sparse linear solve. "auto" is the fastest,
            or "sweeps" where `sweep`, `history` or `max_iterations` shows that sweeps are what you are after.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if horizon is not None:
        if (method, sweep, history, max_iterations) != ("auto", "ordered", False, None) or initial_values is not None:
            raise ValueError(
                "horizon= fixes the sweeps, so leave out method, sweep, initial_values, max_iterations and history"
            )
        return evaluate_within(Run("evaluate_policy", model, Stopping(tol, None, progress)), policy, gamma, horizon)
    if method == "exact" and sweep != "ordered":
        raise ValueError(f'method="exact" makes no {sweep} sweeps; leave out sweep=, or pass method="sweeps"')
    if method == "auto" and (sweep != "ordered" or history or max_iterations is not None):
        method = "sweeps"
    run = Run("evaluate_policy", model, Stopping(tol, max_iterations, progress))
    return evaluate(run, policy, gamma, method, sweep, initial_values, history)


def evaluate_within(run: Run, policy: Policy, gamma: float | None, horizon: int) -> Evaluation:
    mdp, gamma, tol = run.mdp, discount(run.mdp, gamma), run.stopping.tol
    values, later, error = totals(mdp, chain_by_step(mdp, policy, horizon), horizon, gamma, run.stopping.progress)
    run.work.backups = horizon * mdp.n_states
    result = Evaluation(
        values=values, error_bound=error, gamma=gamma, iterations=horizon, stats=run.stats(), _mdp=mdp, _later=later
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
    chain = under_policy(run.mdp, policy)  # has one action, so its optimal values are the policy's
    problem = run.pose(gamma, chain)
    problem = replace(problem, mixed=problem.mixed + run.mdp.n_actions)
    ladder = {"auto": LADDER, "sweeps": optimality_sweeps(sweep, history), "exact": (direct,)}[method]
    outcome, fields = run.converge(problem, ladder, run.start(problem, sweep, initial_values), history, chain)
    return finished(Evaluation(stats=run.stats(), **fields), outcome)
