"""The rungs that follow an order of the states: by components, by the search alone, and by a moving window."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ..kernels.layout import lay_out
from ..kernels.ordered import hop_ends, slide_window, sweep_components
from ..model.rows import TINY, Array, Index, Rows
from . import tuning
from .attempt import Attempt, Budget, checked
from .ordering import Shape
from .problem import Problem


def components(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Solves the strongly connected components in topological order, so that an acyclic model takes one pass."""
    ordering, rows = problem.ordering(), problem.rows
    if ordering.cycles is None:
        return
    policy_sweeps = tuning.POLICY_SWEEPS * (evaluates and problem.temperature is None)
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


def window(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Modified policy iteration on just the states at the front of those that have converged, pass after pass."""
    ordering = problem.ordering()
    if ordering.optimistic is None:
        return
    tolerance = max(budget.tolerance * tuning.RETIREMENT, problem.roundoff(ordering.optimistic) / 16, TINY)
    rows, values, left = problem.rows, start.values, budget.iterations
    n_live = max(problem.team.total(ordering.n_live)[0], 1)

    @lru_cache(maxsize=1)  # so that a model which fits in one block is laid out once for all passes
    def block_of(begin: int, end: int) -> tuple[Rows, Array]:
        block, span = laid_out(problem, ordering.live[begin:end], ordering.rank, ordering.n_live)
        return block, hop_ends(span, begin, tuning.LONGEST_HOP)

    before = math.inf
    while True:
        values = values.take(ordering.order)
        visits, evaluations, is_complete = _pass(problem, block_of, values, tolerance, evaluates, left * n_live)
        values, iterations = values.take(ordering.rank), int(min(max(math.ceil(visits / n_live), 1), left))
        attempt = checked(
            problem, values, (visits * len(rows.reward) + evaluations * rows.n_states) / n_live, iterations
        )
        yield attempt if is_complete else attempt._replace(choice=_onward(problem, attempt, start.values))
        if not (is_complete and attempt.residual < tuning.PASS_CONTRACTION * before):
            return
        left, before = left - iterations, attempt.residual


def _onward(problem: Problem, attempt: Attempt, first_values: Array) -> Array:
    """A first policy for the next rung: where the window never came, it heads for the rewards."""
    optimistic, own = problem.ordering().optimistic, slice(problem.rows.n_states)
    assert optimistic is not None and attempt.backup is not None  # noqa: PT018
    return np.where((attempt.values == first_values)[own], problem.backup(optimistic).choice, attempt.backup.choice)


def laid_out(problem: Problem, states: Array, rank: Array, n_live: int) -> tuple[Rows, Array]:
    """`lay_out`, with rows of one width where that pays."""
    rows, width = problem.rows, problem.width
    n_moving = len(rows.reward) * n_live / max(rows.n_states, 1)
    is_even = width <= tuning.MOST_LANES and width * n_moving <= tuning.MOST_PADDING * len(rows.successor)
    # The closed form of a self-loop holds only for a hard maximum.
    return lay_out(rows, problem.gamma, states, rank, n_live, width * is_even, fold=problem.temperature is None)


def _pass(
    problem: Problem,
    block_of: Callable[[int, int], tuple[Rows, Array]],
    values: Array,
    tolerance: float,
    evaluates: bool,
    most_visits: float,
) -> tuple[float, float, bool]:
    """Slides the window over `values`, which are in the order.

    Returns the states that optimality and policy sweeps visited, and whether it got through. Only a block of
    states around the window is laid out at a time, so a large model is never copied whole.
    """
    ordering = problem.ordering()
    assert ordering.optimistic is not None and ordering.rank is not None  # noqa: PT018
    team, live, n_live = problem.team.renumbered(ordering.rank), ordering.live, ordering.n_live
    level, (n_all,) = ordering.optimistic.item, team.total(n_live)
    allowed = max(tuning.WINDOW_SWEEPS, tuning.WINDOW_SWEEPS_PER_SIDE * math.sqrt(n_all))
    grace_share = tuning.MAP_GRACE if ordering.shape is Shape.FLOWING else tuning.GRACE
    rounds = tuning.CHECK_ROUNDS if team.size == 1 else 1  # between two exchanges
    lo = begin = end = visits = evaluations = 0
    hi, before, stretch = 1, math.inf, 1.0
    while True:
        hops, policy_sweeps = int(tuning.WINDOW_HOPS * stretch**0.5), int(tuning.POLICY_SWEEPS * stretch) * evaluates
        for _ in range(tuning.CHECK_ROUNDS // rounds):
            if hi > end and (end < n_live or not end):
                begin = max(lo - (hi - lo), 0) if end else 0  # with room for the window to fall back
                end = min(lo + max(tuning.BLOCK_STATES, tuning.BLOCK_WINDOWS * (hi - lo)), n_live)
                block, reach = block_of(begin, end)
                arrays = (
                    values,
                    values[begin:end],
                    reach,
                    np.empty(end - begin, Index),
                    np.empty(len(block.reward) + len(reach)),
                )
            moved, hi, visited, residual = slide_window(
                block, problem.temperature, *arrays, lo - begin, hops, policy_sweeps, rounds, tolerance
            )
            moved, hi = moved + begin, hi + begin
            visits, evaluations = visits + visited, evaluations + visited * policy_sweeps
            team.exchange(values)
            # No state may leave the window ahead of a better one that another member still works on.
            (front,) = team.largest(level(live[moved]) if moved < n_live else -math.inf)
            if front == -math.inf:
                return *team.total(visits, evaluations), True
            lo = moved if team.size == 1 else bisect_right(live, -front, lo, moved, key=lambda state: -level(state))

        spent, retired, inside = team.total(visits + evaluations, lo, min(hi, end) - lo)
        (residual,), sweeps = team.largest(residual), tuning.CHECK_ROUNDS * (1 + policy_sweeps)
        grace = allowed * min(inside, grace_share * n_all)
        is_advancing = spent <= allowed * retired + grace
        is_converging = residual <= before * tuning.KRYLOV_REDUCTION ** (sweeps / allowed)
        if not (is_advancing or is_converging) or team.total(visits)[0] >= most_visits:
            return *team.total(visits, evaluations), False
        before = residual or before
        stretch = min(max(spent / (retired + inside + 1) / tuning.USUAL_SWEEPS, 1), tuning.MOST_STRETCH)
