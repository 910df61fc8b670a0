from typing import Any

from ..arguments import discount
from ..engine.loop import Progress, Stopping
from ..engine.problem import prepare
from ..engine.run import Run
from ..model.mdp import Model, as_mdp
from ..policies import Policy, as_table
from ..results import Solution


def policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_policy: Policy = None,
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Evaluates a policy in full and makes it greedy, until no action gains. Arguments: see `value_iteration`.

    A stochastic `initial_policy` starts from its likeliest actions. At gamma 1, where the first policy would
    never end, it is first pointed toward an ending.
    """
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    problem, first = prepare(mdp, discount(mdp, gamma)), None
    if initial_policy is not None:
        table = as_table(mdp, initial_policy)
        first = problem.collapse_choice(table if table.ndim == 1 else table.argmax(axis=1))
    run = Run(mdp, problem, stopping, sweep, initial_values, history, records_policies=True)

    run.estimate.adopt(first)
    run.estimate.evaluate()  # V <- the value of the policy
    for _ in run:
        run.estimate.improve_policy()  # policy(s) <- argmax over a of Q(s, a)
        run.estimate.evaluate()
    return run.solution()
