from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..engine.driver import first_tolerance
from ..engine.ladder import Work
from ..engine.problem import Problem, pose
from ..engine.rungs.attempt import Attempt, Budget, Original
from ..engine.rungs.direct import direct, lower_bound
from ..engine.rungs.sweeps import Sweep, sweeps
from ..engine.stopping import Stopping
from ..kernels.bellman import bellman_operator, with_junctions
from ..model.chains import as_choice, as_table
from ..model.mdp import MDP, Model
from ..model.policy import Policy
from ..model.values import Values
from ..results import ConvergenceError, Solution
from ..runtime.arrays import Array
from ..runtime.progress import Progress
from . import policy_evaluation
from .run import Run, chosen_sweep

Evaluate = Callable[[Problem, Array, Array, float], Array | None]
_FINEST = Stopping(default_tol=1e-11)  # an error in the values would hide small gains


def policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_policy: Policy | None = None,
    initial_values: Values | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Evaluates a policy in full and makes it greedy, until no action gains. A tie keeps the action that it has.

    At gamma 1, in the states where a deterministic first policy would lose forever, it gets an action toward an ending.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest that float64 can
            certify where that is coarser.
        sweep: Evaluate each policy by "in_place" or "synchronous" sweeps. By default, in the fastest way.
        initial_policy: The first policy. A stochastic one is evaluated as it is. With a history or a textbook `sweep`,
            the default is the first available action in every state, or the uniform policy if that would lose forever.
            Otherwise it is a good guess.
        initial_values: Values to start evaluating from. With no `initial_policy`, the first is greedy for them.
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
    evaluate = partial(_evaluate, run.work, sweep or "ordered")
    start = run.start(problem, kind, initial_values).values
    begin_with = partial(_begin_with_policy, run, problem, evaluate, start)
    if initial_policy is not None:
        first = begin_with(as_table(run.mdp, initial_policy))
    elif initial_values is None and kind != "ordered":
        first = begin_with(_books_first_policy(run.mdp, problem))
    else:
        guess = problem.ordering().optimistic if initial_values is None else None
        first = _begin(run, problem, evaluate, start, problem.backup(start if guess is None else guess).choice)
    ladder = partial(howard_as_given, run=run, begin_with=begin_with), partial(howard, evaluate=evaluate), direct
    return run.solution(problem, ladder, first, history)


def howard(problem: Problem, start: Attempt, budget: Budget, evaluate: Evaluate) -> Iterator[Attempt]:
    """Howard's policy iteration, until no action changes."""
    assert start.choice is not None
    values, choice = start.values, start.choice
    while True:
        backup = problem.backup(values)
        greedy = problem.prefer(choice, backup.choice, values, budget.tolerance / 2, 2 * problem.rounding)
        if np.array_equal(greedy, choice):
            yield Attempt(values, backup.residual, len(problem.rows.reward), backup=backup, choice=choice)
            return
        choice = greedy  # policy(s) <- argmax over a of Q(s, a)
        evaluated = evaluate(problem, choice, values, budget.tolerance)  # V <- the value of the policy
        if evaluated is None:
            return
        values = evaluated
        yield Attempt(values, backups=len(problem.rows.reward), choice=choice)


def howard_as_given(
    problem: Problem, start: Attempt, budget: Budget, run: Run, begin_with: Callable[[Array], Attempt]
) -> Iterator[Attempt]:
    """The same on the user's own model, for as long as the posed problem cannot hold the policy.

    These rounds know nothing of end components. They can come to rest short of the optimum, and then return.
    """
    attempt, part = start, run.mdp.dynamics
    while attempt.original is not None:
        values, policy, error = attempt.original
        assert policy is not None
        best = bellman_operator(part.rows, run.gamma, with_junctions(part, values))
        greedy = part.actions(best.choice)
        if policy.ndim == 1:
            gains = best.values[: part.n_states] > values + max(budget.tolerance / 2, 2 * error)
            greedy = np.where(gains, greedy, policy)
        if np.array_equal(greedy, policy):
            backup = problem.backup(attempt.values)
            yield attempt._replace(residual=backup.residual, backup=backup)
            return
        yield (attempt := begin_with(greedy))


def _books_first_policy(mdp: MDP, problem: Problem) -> Array:
    """The first available action. Where that would lose forever, the uniform policy of Sutton and Barto's 4.1."""
    first = mdp.dynamics.first_actions()
    choice = _posed(mdp, problem, first)
    if np.array_equal(problem.proper(choice), choice):
        return first
    return mdp.available / mdp.available.sum(axis=1, keepdims=True)


def _begin_with_policy(run: Run, problem: Problem, evaluate: Evaluate, start: Array, policy: Array) -> Attempt:
    """The posed problem has no stochastic policies, and none that tell merged states apart. So those stay as given."""
    is_stochastic = policy.ndim == 2
    choice = _posed(run.mdp, problem, policy.argmax(axis=1) if is_stochastic else policy)
    if is_stochastic or (problem.collapse is not None and problem.collapse.merges):
        with suppress(ConvergenceError):  # its episodes are too long for float64
            own = policy_evaluation.evaluate(side := Run("evaluate_policy", run.mdp, _FINEST), policy, run.gamma)
            run.work.backups += side.work.backups
            original = Original(own.values.copy(), policy, own.error_bound)  # read-only would compile anew
            values = problem.start(problem.from_real(run.mdp.dynamics, original.values))
            if is_stochastic or problem.is_finite(values):
                return Attempt(values, choice=choice, original=original)
    return _begin(run, problem, evaluate, start, choice)


def _begin(run: Run, problem: Problem, evaluate: Evaluate, start: Array, choice: Array) -> Attempt:
    """Evaluates `choice`, once it is sure to end."""
    choice, tolerance = problem.proper(choice), first_tolerance(problem, run.stopping)
    values = evaluate(problem, choice, start, tolerance)
    if values is None:  # it ends, but too slowly for float64, so take the quickest way instead
        lower = lower_bound(problem, run.work.solver)
        choice = problem.proper(problem.backup(lower).choice)
        values = evaluate(problem, choice, lower, tolerance)
    return Attempt(problem.start() if values is None else values, choice=choice)


def _posed(mdp: MDP, problem: Problem, actions: Array) -> Array:
    choice = as_choice(mdp, actions)
    return choice if problem.collapse is None else problem.collapse.collapse_choice(choice)


def _evaluate(work: Work, sweep: str, problem: Problem, choice: Array, values: Array, tolerance: float) -> Array | None:
    chain = replace(problem, rows=problem.chain(values, choice))
    if sweep != "ordered":
        for _, attempt in work.climb(chain, [partial(sweeps, kind=sweep)], Attempt(values), Budget(tolerance / 4)):
            values = attempt.values
    elif problem.width <= 1 and problem.lost is None:  # then the chain's own search is the answer
        chain = pose(chain.rows, problem.gamma, problem.ended)
    return work.evaluate(chain, tolerance / 4, values)
