"""The rung for maps, and whatever else flows toward its rewards: a window that moves out along the search's order."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...kernels.layout import lay_out
from ...kernels.ordered import hop_ends, slide_window
from ...kernels.rows import Rows
from ...runtime.arrays import TINY, Array, Index
from .. import tuning
from ..ordering import Shape
from ..problem import Problem
from ..team import Team
from .attempt import Attempt, Budget, checked


def window(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Modified policy iteration on just the states at the front of those that have converged, pass after pass."""
    ordering, rows = problem.ordering(), problem.rows
    optimistic, rank = ordering.optimistic, ordering.rank
    if optimistic is None or rank is None:
        return
    roundoff = 0.0 if ordering.is_borrowed else problem.roundoff(optimistic)
    tolerance = max(budget.tolerance * tuning.RETIREMENT, roundoff / 16, TINY)
    n_live, team = max(problem.team.total(ordering.n_live)[0], 1), problem.team.renumbered(rank)

    @lru_cache(maxsize=1)  # so that a model which fits in one block is laid out once for all passes
    def block_of(begin: int, end: int) -> _Block:
        block, span = laid_out(problem, ordering.live[begin:end], rank, ordering.n_live)
        room = np.empty(end - begin, Index), np.empty(len(block.reward) + end - begin)
        return _Block(begin, end, block, hop_ends(span, begin, tuning.LONGEST_HOP), *room)

    values, left, before = start.values, budget.iterations, math.inf
    while True:
        values, done = values.take(ordering.order), _Progress()
        for done in _slide(problem, team, optimistic, block_of, values, tolerance, evaluates):
            if done.visits >= left * n_live:
                break
        backups = (done.visits * len(rows.reward) + done.evaluations * rows.n_states) / n_live
        values, iterations = values.take(rank), int(min(max(math.ceil(done.visits / n_live), 1), left))
        attempt = checked(problem, values, backups, iterations)
        if done.retired < n_live:  # the next rung needs a first policy; where the window never came, head for rewards
            assert attempt.backup is not None
            is_untouched = (values == start.values)[: rows.n_states]
            choice = np.where(is_untouched, problem.backup(optimistic).choice, attempt.backup.choice)
            yield attempt._replace(choice=choice)
            return
        yield attempt
        if not attempt.residual < tuning.PASS_CONTRACTION * before:
            return
        left, before = left - iterations, attempt.residual


def laid_out(problem: Problem, states: Array, rank: Array, n_live: int) -> tuple[Rows, Array]:
    """`lay_out`, with rows of one width where that pays."""
    rows, width = problem.rows, problem.width
    n_moving = len(rows.reward) * n_live / max(rows.n_states, 1)
    is_even = width <= tuning.MOST_LANES and width * n_moving <= tuning.MOST_PADDING * len(rows.successor)
    # The closed form of a self-loop holds only for a hard maximum.
    return lay_out(rows, problem.gamma, states, rank, n_live, width * is_even, fold=problem.temperature is None)


class _Block(NamedTuple):
    """Only a run of states around the window is laid out at a time, so a large model is never copied whole."""

    begin: int
    end: int
    rows: Rows
    reach: Array
    policy: Array  # room for the kernel
    weight: Array


class _Progress(NamedTuple):
    """Of a pass, in states and over the whole team."""

    visits: float = 0  # by optimality sweeps
    evaluations: float = 0  # by policy sweeps
    retired: float = 0
    inside: float = 0
    residual: float = math.inf


def _slide(
    problem: Problem,
    team: Team,
    optimistic: Array,
    block_of: Callable[[int, int], _Block],
    values: Array,
    tolerance: float,
    evaluates: bool,
) -> Iterator[_Progress]:
    """One pass over `values`, which are in the order. It reports every few rounds, until it is through or too slow."""
    live, rounds = problem.ordering().live, tuning.CHECK_ROUNDS if team.size == 1 else 1  # between two exchanges
    (n_all,), block = team.total(len(live)), block_of(0, min(tuning.BLOCK_STATES, len(live)))
    lo = hi = visits = evaluations = 0
    before, stretch = math.inf, 1.0
    while True:
        hops, policy_sweeps = int(tuning.WINDOW_HOPS * stretch**0.5), int(tuning.POLICY_SWEEPS * stretch) * evaluates
        for _ in range(tuning.CHECK_ROUNDS // rounds):
            if block.end < min(hi, len(live)):  # the next one leaves room for the window to fall back
                ahead = max(tuning.BLOCK_STATES, tuning.BLOCK_WINDOWS * (hi - lo))
                block = block_of(max(lo - (hi - lo), 0), min(lo + ahead, len(live)))
            arrays = values, values[block.begin : block.end], block.reach, block.policy, block.weight
            moved, hi, visited, residual = slide_window(
                block.rows, problem.temperature, *arrays, lo - block.begin, hops, policy_sweeps, rounds, tolerance
            )
            moved, hi = moved + block.begin, hi + block.begin
            visits, evaluations = visits + visited, evaluations + visited * policy_sweeps
            team.exchange(values)
            # No state may leave the window ahead of a better one that another member still works on.
            (front,) = team.largest(optimistic[live[moved]] if moved < len(live) else -math.inf)
            if front == -math.inf:
                yield _Progress(*team.total(visits, evaluations, len(live)))
                return
            least = min(lo, moved) if team.size > 1 else moved
            lo = bisect_right(live, -front, least, moved, key=lambda state: -optimistic[state])

        done = _Progress(
            *team.total(visits, evaluations, lo), *team.total(min(hi, block.end) - lo), *team.largest(residual)
        )
        yield done
        if not _is_worth_it(done, before, tuning.CHECK_ROUNDS * (1 + policy_sweeps), n_all, problem.ordering().shape):
            return
        sweeps_each = (done.visits + done.evaluations) / (done.retired + done.inside + 1)
        before, stretch = done.residual or before, min(max(sweeps_each / tuning.USUAL_SWEEPS, 1), tuning.MOST_STRETCH)


def _is_worth_it(done: _Progress, residual_before: float, sweeps_since: int, n_states: float, shape: Shape) -> bool:
    """Whether the window advances, or at least converges, for less than the Krylov rung would cost."""
    allowed = max(tuning.WINDOW_SWEEPS, tuning.WINDOW_SWEEPS_PER_SIDE * math.sqrt(n_states))
    grace = min(done.inside, n_states * (tuning.MAP_GRACE if shape is Shape.FLOWING else tuning.GRACE))
    is_advancing = done.visits + done.evaluations <= allowed * (done.retired + grace)
    return is_advancing or done.residual <= residual_before * tuning.KRYLOV_REDUCTION ** (sweeps_since / allowed)
