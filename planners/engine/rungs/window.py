"""The rung for maps, and whatever else flows toward its rewards: a window that moves out along the search's order."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...kernels.layout import Room, lay_out
from ...kernels.ordered import hop_ends, slide_window
from ...kernels.rows import Rows
from ...runtime.arrays import TINY, Array, Index
from .. import tuning
from ..ordering import Shape
from ..problem import Problem
from .attempt import Attempt, Budget, checked


def window(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Modified policy iteration on just the states at the front of those that have converged, pass after pass."""
    ordering = problem.ordering()
    if ordering.optimistic is None or ordering.rank is None:
        return
    rows = problem.rows
    slider = _Slider(problem, ordering.optimistic, ordering.rank, budget.tolerance, evaluates)
    n_live = max(slider.n_live, 1)

    values = start.values
    iterations_left = budget.iterations
    previous_residual = math.inf
    while True:
        in_order = values.take(ordering.order)
        done = slider.slide(in_order, most_visits=iterations_left * n_live)
        values = in_order.take(ordering.rank)
        backups = (done.visits * rows.n_rows + done.evaluations * rows.n_states) / n_live
        iterations = int(min(max(math.ceil(done.visits / n_live), 1), iterations_left))
        attempt = checked(problem, values, backups, iterations)
        if done.retired < n_live:
            yield attempt._replace(choice=_first_policy(problem, start, attempt, ordering.optimistic))
            return
        yield attempt
        if not attempt.residual < tuning.PASS_CONTRACTION * previous_residual:
            return
        iterations_left -= iterations
        previous_residual = attempt.residual


def _first_policy(problem: Problem, start: Attempt, attempt: Attempt, optimistic: Array) -> Array:
    """For the next rung. Where the window never came, it heads for the rewards."""
    is_untouched = (attempt.values == start.values)[: problem.rows.n_states]
    return np.where(is_untouched, problem.backup(optimistic).choice, attempt.backed_up(problem).choice)


def laid_out(problem: Problem, states: Array, rank: Array, n_live: int, room: Room | None = None) -> tuple[Rows, Array]:
    """`lay_out`, with rows of one width where that pays."""
    rows = problem.rows
    n_live_rows = rows.n_rows * n_live / max(rows.n_states, 1)
    pads_little = problem.width * n_live_rows <= tuning.MOST_PADDING * len(rows.successor)
    width = problem.width if problem.width <= tuning.MOST_LANES and pads_little else 0
    # The closed form of a self-loop holds only for a hard maximum.
    fold = problem.temperature is None
    return lay_out(rows, problem.gamma, states, rank, n_live, width, fold, room or Room())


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

    visits: float  # by optimality sweeps
    evaluations: float  # by policy sweeps
    retired: float
    inside: float = 0
    residual: float = math.inf


class _Slider:
    """Moves the window, which is the run of the order from `_lo` to `_hi`."""

    def __init__(self, problem: Problem, optimistic: Array, rank: Array, tolerance: float, evaluates: bool) -> None:
        self._problem = problem
        self._ordering = problem.ordering()
        self._optimistic = optimistic
        self._rank = rank
        self._team = problem.team.renumbered(rank)
        self._evaluates = evaluates
        roundoff = 0.0 if self._ordering.is_borrowed else problem.roundoff(optimistic)
        self._tolerance = max(tolerance * tuning.RETIREMENT, roundoff / 16, TINY)
        self.n_live = self._team.total(self._ordering.n_live)
        self._room = Room()
        self._block: _Block | None = None
        self._lo = self._hi = self._visits = self._evaluations = 0

    def slide(self, values: Array, most_visits: float) -> _Progress:
        """One pass over `values`, which are in the order. It goes on until it is through, or too slow."""
        team = self._team
        self._lo = self._hi = self._visits = self._evaluations = 0
        block = self._lay_out(0, tuning.BLOCK_STATES)
        rounds_at_once = tuning.CHECK_ROUNDS if team.size == 1 else 1  # between two exchanges
        previous_residual = math.inf
        stretch = 1.0
        while True:
            hops = int(tuning.WINDOW_HOPS * stretch**0.5)
            policy_sweeps = int(tuning.POLICY_SWEEPS * stretch) if self._evaluates else 0
            for _ in range(tuning.CHECK_ROUNDS // rounds_at_once):
                block = self._around_the_window(block)
                first_moving, residual = self._sweep(block, values, hops, policy_sweeps, rounds_at_once)
                if self._retire(first_moving):
                    return _Progress(*team.totals(self._visits, self._evaluations, self._ordering.n_live))

            visits, evaluations, retired = team.totals(self._visits, self._evaluations, self._lo)
            inside = team.total(min(self._hi, block.end) - self._lo)
            done = _Progress(visits, evaluations, retired, inside, team.largest(residual))
            sweeps_since = tuning.CHECK_ROUNDS * (1 + policy_sweeps)
            if visits >= most_visits or not self._is_worth_it(done, previous_residual, sweeps_since):
                return done
            if done.residual:
                previous_residual = done.residual
            sweeps_each = (visits + evaluations) / (retired + inside + 1)
            stretch = min(max(sweeps_each / tuning.USUAL_SWEEPS, 1), tuning.MOST_STRETCH)

    def _around_the_window(self, block: _Block) -> _Block:
        """That block, or once the window has passed its end, one that leaves it room to fall back."""
        if min(self._hi, self._ordering.n_live) <= block.end:
            return block
        size = self._hi - self._lo
        ahead = max(tuning.BLOCK_STATES, tuning.BLOCK_WINDOWS * size)
        return self._lay_out(max(self._lo - size, 0), self._lo + ahead)

    def _lay_out(self, begin: int, end: int) -> _Block:
        """It keeps the last block, so that a model which fits in one is laid out once for all passes."""
        ordering = self._ordering
        end = min(end, ordering.n_live)
        if self._block is None or (self._block.begin, self._block.end) != (begin, end):
            rows, span = laid_out(self._problem, ordering.live[begin:end], self._rank, ordering.n_live, self._room)
            reach = hop_ends(span, begin, tuning.LONGEST_HOP)
            policy = np.empty(end - begin, Index)
            weight = np.empty(rows.n_rows + end - begin)
            self._block = _Block(begin, end, rows, reach, policy, weight)
        return self._block

    def _sweep(self, block: _Block, values: Array, hops: int, policy_sweeps: int, rounds: int) -> tuple[int, float]:
        """Returns the first state that still moves, and the residual."""
        first_moving, hi, visits, residual = slide_window(
            block.rows,
            self._problem.temperature,
            values,
            values[block.begin : block.end],
            block.reach,
            block.policy,
            block.weight,
            self._lo - block.begin,
            hops,
            policy_sweeps,
            rounds,
            self._tolerance,
        )
        self._team.exchange(values)
        self._hi = block.begin + hi
        self._visits += visits
        self._evaluations += visits * policy_sweeps
        return block.begin + first_moving, residual

    def _retire(self, first_moving: int) -> bool:
        """Moves the window's near end. Returns whether every member is through.

        No state may leave the window ahead of a better one that another member still works on.
        """
        live = self._ordering.live
        own_front = self._optimistic[live[first_moving]] if first_moving < len(live) else -math.inf
        front = self._team.largest(own_front)
        if front == -math.inf:
            return True
        least = min(self._lo, first_moving) if self._team.size > 1 else first_moving
        self._lo = bisect_right(live, -front, least, first_moving, key=lambda state: -self._optimistic[state])
        return False

    def _is_worth_it(self, done: _Progress, previous_residual: float, sweeps_since: int) -> bool:
        """Whether the window advances, or at least converges, for less than the Krylov rung would cost."""
        allowed = max(tuning.WINDOW_SWEEPS, tuning.WINDOW_SWEEPS_PER_SIDE * math.sqrt(self.n_live))
        grace_share = tuning.MAP_GRACE if self._ordering.shape is Shape.FLOWING else tuning.GRACE
        grace = min(done.inside, self.n_live * grace_share)
        is_advancing = done.visits + done.evaluations <= allowed * (done.retired + grace)
        is_converging = done.residual <= previous_residual * tuning.KRYLOV_REDUCTION ** (sweeps_since / allowed)
        return is_advancing or is_converging
