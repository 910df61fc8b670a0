from typing import Any

import numpy as np

from ..arguments import discount
from ..engine.bounds import prove
from ..engine.loop import Progress, Stopping
from ..engine.problem import Problem, prepare
from ..engine.run import Run
from ..model.mdp import MDP, Model, as_mdp
from ..results import Solution
from .modified_policy_iteration import improve_and_evaluate


def solve(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Solves the model by whatever its structure makes fastest. Arguments: see `value_iteration`.

    That is Dijkstra's search where moves are certain, and otherwise modified policy iteration.
    """
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    return solve_within(mdp, discount(mdp, gamma), stopping, sweep, initial_values, history)


def solve_within(
    mdp: MDP,
    gamma: float,
    stopping: Stopping,
    sweep: str = "ordered",
    initial_values: Any = None,
    history: bool = False,
) -> Solution:
    problem = prepare(mdp, gamma)
    if sweep == "ordered" and initial_values is None and not history and problem.width <= 1:
        found = _by_search(mdp, problem, stopping.aim)
        if found is not None:
            return found
    return improve_and_evaluate(Run(mdp, problem, stopping, sweep, initial_values, history)).solution()


def _by_search(mdp: MDP, problem: Problem, tol: float) -> Solution | None:
    """The values that the search for an order promised, if they can be proven right."""
    values = np.where(problem.ended, 0.0, problem.search.promise)
    proof = prove(mdp, problem, values, tol)
    if not proof.loss <= tol:
        return None
    return Solution(
        values=problem.expand(values),
        policy=proof.policy(),
        error_bound=float(proof.error),
        gamma=problem.gamma,
        iterations=1,
        _mdp=mdp,
    )
