from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..engine.attempt import Attempt, Budget
from ..engine.direct import direct
from ..engine.driver import first_tolerance
from ..engine.ladder import Work
from ..engine.problem import Problem, pose
from ..engine.sweeps import Sweep, sweeps
from ..model.mdp import Model
from ..model.rows import Array, Index
from ..operators import greedy_policy
from ..policies import Policy, as_choice, as_table
from ..progress import Progress
from ..results import Evaluation, Solution
from ..stopping import Stopping
from .policy_evaluation import evaluate_policy
from .run import Run, chosen_sweep


def policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_policy: Policy | None = None,
    initial_values: ArrayLike | Evaluation | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Evaluates a policy in full and makes it greedy, until no action gains. A tie keeps the action that it has.

    At gamma 1, where the first policy would never end, it is first pointed toward an ending.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest that float64 can
            certify where that is coarser.
        sweep: Evaluate each policy by "in_place" or "synchronous" sweeps. By default, in the fastest way.
        initial_policy: The first policy. A stochastic one is evaluated as it is. With a history or a textbook `sweep`,
            the default is the first available action in every state, and otherwise a good guess.
        initial_values: (S,) values to start evaluating from. With no `initial_policy`, the first is greedy for them.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        history: Keep the values and the policy after every iteration, and run as the textbook does.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `Solution`, with `values` (S,), `policy` (S,), `q` (S, A) and `error_bound`.

    Raises:
        ValueError: The model or an argument is bad, or at gamma 1 a total is unbounded or undefined.
        ConvergenceError: An explicit `tol` cannot be met, or `max_iterations` was reached.

    Examples:
        >>> import gymnasium as gym, numpy as np, gridworld_env
        >>> from planners import policy_iteration
        >>> env, uniform = gym.make("GridWorld-v0", preset="corners-4x4"), np.full((16, 4), 0.25)
        >>> policy_iteration(env, initial_policy=uniform, history=True).history.values[0, :4].round().tolist()
        [0.0, -14.0, -20.0, -22.0]
    """
    run = Run("policy_iteration", model, Stopping(tol, max_iterations, progress))
    problem, kind = run.pose(gamma), chosen_sweep(sweep, history)
    start = run.start(problem, kind, initial_values).values
    if initial_policy is not None:
        choice = _choice_of(run, problem, as_table(run.mdp, initial_policy), history)
    elif initial_values is not None:
        choice = problem.backup(start).choice
    elif kind != "ordered":
        choice = _choice_of(run, problem, run.mdp._part.actions(np.zeros(len(run.mdp._part.ended), Index)), history)
    else:
        optimistic = problem.ordering().optimistic
        choice = problem.backup(start if optimistic is None else optimistic).choice
    choice, tolerance = problem.proper(choice), first_tolerance(problem, run.stopping)
    evaluate = partial(_evaluate, run.work, sweep or "ordered")
    values = evaluate(problem, choice, start, tolerance)
    if values is None:  # it ends, but too slowly for float64, so take the quickest way instead
        lower = run.work.lower_bound(problem)
        choice = problem.proper(problem.backup(lower).choice)
        values = evaluate(problem, choice, lower, tolerance)
    first = Attempt(problem.start() if values is None else values, choice=choice)
    return run.solution(problem, (partial(howard, evaluate=evaluate), direct), first, history)


def _choice_of(run: Run, problem: Problem, table: Array, history: bool) -> Array:
    """A stochastic policy takes a round of its own: it is evaluated as it is, and gives way to the greedy one."""
    if table.ndim == 2:
        values, likeliest = evaluate_policy(run.mdp, table, run.gamma).values.copy(), table.argmax(axis=1)
        if history:
            with run.recorder.off_the_clock():
                run.recorder.keep(values, likeliest)
        table, run.done = greedy_policy(run.mdp, values, run.gamma), 1
    choice = as_choice(run.mdp, table)
    return choice if problem.collapse is None else problem.collapse.collapse_choice(choice)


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
