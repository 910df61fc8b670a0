from typing import Any

from ..arguments import count, discount
from ..engine.loop import Progress, Stopping
from ..engine.problem import prepare
from ..engine.run import Run
from ..model.mdp import Model, as_mdp
from ..results import Solution


def modified_policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    evaluation_sweeps: int | None = None,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Follows each optimality sweep with cheap sweeps of the greedy policy. Arguments: see `value_iteration`.

    `evaluation_sweeps` fixes their number. By default each evaluation goes as far as seems to pay.
    """
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    if evaluation_sweeps is not None:
        evaluation_sweeps = count("evaluation_sweeps", evaluation_sweeps)
    run = Run(mdp, prepare(mdp, discount(mdp, gamma)), stopping, sweep, initial_values, history)
    return improve_and_evaluate(run, evaluation_sweeps).solution()


def improve_and_evaluate(run: Run, evaluation_sweeps: int | None = None) -> Run:
    if evaluation_sweeps is None:
        run.estimate.warm_up()
    for _ in run:
        run.estimate.improve()  # V(s) <- max over a of Q(s, a), and policy(s) <- that a
        run.estimate.evaluate_roughly(evaluation_sweeps)  # V(s) <- Q(s, policy(s)), several times
    return run
