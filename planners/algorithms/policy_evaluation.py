from typing import Any

from ..arguments import discount
from ..engine.loop import Progress, Stopping
from ..engine.problem import prepare
from ..engine.run import Run
from ..model.mdp import MDP, Model, as_mdp
from ..policies import Policy, under_policy
from ..results import Evaluation

METHODS = ("auto", "sweeps", "exact")


def evaluate_policy(
    model: Model,
    policy: Policy,
    gamma: float | None = None,
    *,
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
        method: "sweeps" is the textbook's iteration and "exact" a sparse linear solve. "auto" is the fastest,
            or "sweeps" where `sweep`, `history` or `max_iterations` shows that sweeps are what you are after.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    if method == "auto" and (sweep != "ordered" or history or max_iterations is not None):
        method = "sweeps"
    return evaluate_within(mdp, policy, discount(mdp, gamma), stopping, method, sweep, initial_values, history)


def evaluate_within(
    mdp: MDP,
    policy: Policy,
    gamma: float,
    stopping: Stopping,
    method: str = "auto",
    sweep: str = "ordered",
    initial_values: Any = None,
    history: bool = False,
) -> Evaluation:
    chain = under_policy(mdp, policy)  # has one action, so an optimality sweep of it is an evaluation sweep
    problem = prepare(chain, gamma)
    problem.width += mdp.n_actions  # allows for the rounding in mixing the actions' rows
    run = Run(chain, problem, stopping, sweep, initial_values, history)
    if method == "exact":
        run.estimate.evaluate(exactly=True)  # V <- (I - gamma P)^-1 r
    for sweeps in run:
        if method == "auto":
            run.estimate.evaluate()
        run.estimate.improve(sweeps)  # V(s) <- the mean of Q(s, a) under the policy
    return run.evaluation(mdp)
