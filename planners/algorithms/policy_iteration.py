from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..engine.attempt import Attempt, Budget
from ..engine.direct import direct
from ..engine.driver import first_tolerance
from ..engine.ladder import Work
from ..engine.problem import Problem, pose
from ..engine.sweeps import sweeps
from ..model.mdp import Model
from ..model.rows import Array
from ..policies import Policy, as_choice, as_table
from ..progress import Progress
from ..results import Solution
from ..stopping import Stopping
from .run import Run


def policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: str = "ordered",
    initial_policy: Policy | None = None,
    initial_values: Any = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Evaluates a policy in full and makes it greedy, until no action gains. Arguments: see `value_iteration`.

    A stochastic `initial_policy` starts from its likeliest actions. At gamma 1, where the first policy would
    never end, it is first pointed toward an ending.
    """
    run = Run("policy_iteration", model, Stopping(tol, max_iterations, progress))
    problem = run.pose(gamma)
    start = run.start(problem, sweep, initial_values).values
    if initial_policy is not None:
        table = as_table(run.mdp, initial_policy)
        choice = as_choice(run.mdp, table if table.ndim == 1 else table.argmax(axis=1))
        choice = choice if problem.collapse is None else problem.collapse.collapse_choice(choice)
    else:
        optimistic = problem.ordering().optimistic if sweep == "ordered" and initial_values is None else None
        choice = problem.backup(start if optimistic is None else optimistic).choice
    choice, tolerance = problem.proper(choice), first_tolerance(problem, run.stopping)
    evaluate = partial(_evaluate, run.work, sweep)
    values = evaluate(problem, choice, start, tolerance)
    if values is None:  # it ends, but too slowly for float64, so take the quickest way instead
        lower = run.work.lower_bound(problem)
        choice = problem.proper(problem.backup(lower).choice)
        values = evaluate(problem, choice, lower, tolerance)
    first = Attempt(problem.start() if values is None else values, choice=choice)
    return run.solution(problem, (partial(howard, evaluate=evaluate), direct), first, history)


def howard(
    problem: Problem, start: Attempt, budget: Budget, evaluate: Callable[..., Array | None]
) -> Iterator[Attempt]:
    """Howard's policy iteration, until no action changes."""
    assert start.choice is not None
    values, choice = start.values, start.choice
    while True:
        backup = problem.backup(values)
        greedy = problem.prefer(choice, backup.choice, values, budget.tolerance / 2)
        if np.array_equal(greedy, choice):
            yield Attempt(values, backup.residual, len(problem.rows.reward), backup=backup, choice=choice)
            return
        choice = greedy  # policy(s) <- argmax over a of Q(s, a)
        evaluated = evaluate(problem, choice, values, budget.tolerance)  # V <- the value of the policy
        if evaluated is None:
            return
        values = evaluated
        yield Attempt(values, backup.residual, len(problem.rows.reward), choice=choice)


def _evaluate(work: Work, sweep: str, problem: Problem, choice: Array, values: Array, tolerance: float) -> Array | None:
    chain = replace(problem, rows=problem.chain(values, choice))
    if sweep != "ordered":
        for _, attempt in work.climb(chain, [partial(sweeps, kind=sweep)], Attempt(values), Budget(tolerance / 4)):
            values = attempt.values
    elif problem.width <= 1 and problem.lost is None:  # then the chain's own search is the answer
        chain = pose(chain.rows, problem.gamma, problem.ended)
    return work.evaluate(chain, tolerance / 4, values)
