"""The rungs that follow an order of the states: by components, by the search alone, and by a moving window."""

import math
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from ..kernels.layout import lay_out
from ..kernels.ordered import slide_window, sweep_components
from ..model.rows import TINY, Array, Index, Rows
from . import tuning
from .attempt import Attempt, Budget, checked
from .ordering import Ordering
from .problem import Problem


def components(
    problem: Problem, start: Attempt, budget: Budget, policy_sweeps: int = tuning.POLICY_SWEEPS
) -> Iterator[Attempt]:
    """Solves the strongly connected components in topological order, so that an acyclic model takes one pass."""
    ordering, rows = problem.ordering(), problem.rows
    if ordering.cycles is None:
        return
    policy_sweeps *= problem.temperature is None
    values, chosen = start.values.copy(), np.empty(rows.n_states, Index)
    rounds = int(min(tuning.COMPONENT_SWEEPS // (1 + policy_sweeps), budget.iterations))
    settings = (policy_sweeps, rounds, budget.tolerance)
    visits, _ = sweep_components(
        rows, problem.gamma, problem.temperature, ordering.live, ordering.cycles, values, chosen, *settings
    )
    sweeps = visits / rows.n_states
    backups = sweeps * len(rows.reward) + policy_sweeps * (visits - rows.n_states)
    yield checked(problem, values, backups, math.ceil(sweeps))


def search(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Where moves are certain, the optimistic values of Dijkstra's search are mostly the answer itself."""
    if problem.width <= 1 and (optimistic := problem.ordering().optimistic) is not None:
        attempt = checked(problem, optimistic)
        if attempt.residual <= max(budget.tolerance, problem.roundoff(optimistic)):
            yield attempt


def window(
    problem: Problem, start: Attempt, budget: Budget, policy_sweeps: int = tuning.POLICY_SWEEPS
) -> Iterator[Attempt]:
    """Modified policy iteration on just the states at the front of those that have converged, pass after pass."""
    ordering = problem.ordering()
    if ordering.optimistic is None:
        return
    policy_sweeps *= problem.temperature is None  # a soft policy is no single row
    tolerance = max(budget.tolerance, problem.roundoff(ordering.optimistic) / 4, TINY)
    rows, values, left = problem.rows, start.values, budget.iterations
    (n_live,) = problem.team.total(ordering.n_live)
    for _ in range(tuning.WINDOW_PASSES):
        values = values[ordering.order]
        visits, is_complete = _pass(problem, ordering, values, tolerance, policy_sweeps, left * n_live)
        values, sweeps = values[ordering.rank], visits / max(n_live, 1)
        iterations = int(min(max(math.ceil(sweeps), 1), left))
        yield checked(problem, values, sweeps * (len(rows.reward) + policy_sweeps * rows.n_states), iterations)
        left -= iterations
        if not is_complete or sweeps <= 1:
            return


def laid_out(problem: Problem, states: Array, rank: Array, n_live: int) -> tuple[Rows, Array]:
    """`lay_out`, with rows of one width where that pays."""
    rows, width = problem.rows, problem.width
    n_moving = len(rows.reward) * n_live / max(rows.n_states, 1)
    is_even = width <= tuning.MOST_LANES and width * n_moving <= tuning.MOST_PADDING * len(rows.successor)
    # The closed form of a self-loop holds only for a hard maximum.
    return lay_out(rows, problem.gamma, states, rank, n_live, width * is_even, fold=problem.temperature is None)


def _pass(
    problem: Problem, ordering: Ordering, values: Array, tolerance: float, policy_sweeps: int, most_visits: float
) -> tuple[float, bool]:
    """Slides the window over `values`, which are in the order. Returns the states visited, and if it got through.

    Only a block of states around the window is laid out at a time, so a large model is never copied whole.
    """
    assert ordering.optimistic is not None and ordering.rank is not None  # noqa: PT018
    team, live, n_live = problem.team.renumbered(ordering.rank), ordering.live, ordering.n_live
    level = ordering.optimistic.item
    rounds = tuning.CHECK_ROUNDS if team.size == 1 else 1  # between two exchanges
    settings = (tuning.WINDOW_HOPS, policy_sweeps, rounds, tolerance * tuning.RETIREMENT)
    lo = begin = end = visits = 0
    hi, before = 1, math.inf
    while True:
        for _ in range(tuning.CHECK_ROUNDS // rounds):
            if hi > end and (end < n_live or not end):
                begin, end = lo, min(lo + max(tuning.BLOCK_STATES, tuning.BLOCK_WINDOWS * (hi - lo)), n_live)
                block, furthest = laid_out(problem, live[begin:end], ordering.rank, n_live)
                reach, policy = np.maximum.accumulate(furthest) - Index(begin) + Index(1), np.empty(end - begin, Index)
            moved, hi, visited, residual = slide_window(
                block, problem.temperature, values, values[begin:end], reach, policy, lo - begin, *settings
            )
            moved, hi, visits = moved + begin, hi + begin, visits + visited
            team.exchange(values)
            # No state may leave the window ahead of a better one that another member still works on.
            (front,) = team.largest(level(live[moved]) if moved < n_live else -math.inf)
            if front == -math.inf:
                return team.total(visits)[0], True
            lo = moved if team.size == 1 else bisect_right(live, -front, lo, moved, key=lambda state: -level(state))

        spent, retired, inside = team.total(visits, lo, min(hi, end) - lo)
        (residual,) = team.largest(residual)
        allowed = tuning.WINDOW_SWEEPS / (1 + policy_sweeps)
        is_behind = spent > allowed * retired + 2 * tuning.CHECK_ROUNDS * inside
        if spent >= min(most_visits, 2 * allowed * (retired + inside)) or (
            is_behind and _rounds_needed(before, residual, tolerance) > allowed
        ):
            return spent, False
        before = residual


def _rounds_needed(before: float, after: float, tolerance: float) -> float:
    """If the residual goes on falling as it has since the last check."""
    if after <= tolerance:
        return 0
    return tuning.CHECK_ROUNDS * math.log(after / tolerance) / math.log(before / after) if after < before else math.inf
