"""A model and a discount, posed so that the Bellman equation has one solution, which sweeps reach from any start."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ..kernels.afterstates import Afterstates, find_afterstates
from ..kernels.bellman import (
    SweepResult,
    bellman_operator,
    chosen_sizes,
    if_repeated,
    keep_unless_better,
    row_values,
    with_junctions,
)
from ..kernels.components import Components, stays_within, strong_components
from ..kernels.rows import Rows, rounding_of
from ..model.dynamics import Dynamics
from ..runtime.arrays import EPSILON, TINY, Array, Index, magnitude
from . import ssp, tuning
from .ordering import Ordering, Shape, from_search, order_states, shape_of
from .reachability import make_arrive
from .team import ALONE, Team


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Rows
    gamma: float
    ended: Array  # (states,) worth 0
    width: int  # the most entries in a row
    ordering: Callable[[], Ordering]  # found on first use, since some rungs need none
    step_rewards: Callable[[], tuple[float, float]]  # likewise
    team: Team = ALONE
    lost: Array | None = None  # (states,) worth -inf; None if no policy can go on forever, or gamma is below 1
    collapse: ssp.Collapse | None = None  # how `rows` came from the original ones
    temperature: float | None = None  # of a soft maximum over actions
    afterstates: Afterstates | None = None  # which serve only the rows that they were found in
    mixed: int = 0  # the most rows that one row or backup is a mixture of, each of which adds a rounding
    n_junctions: int = 0  # the last of the original states

    def backup(self, values: Array) -> SweepResult:
        """The Bellman operator, with the extremes of its changes over the whole team."""
        if self.afterstates is None or self.afterstates.decisions.reward is not self.rows.reward:
            result = bellman_operator(self.rows, self.gamma, values, self.temperature)
        else:
            extended = self.afterstates.extend(values)
            result = bellman_operator(self.afterstates.decisions, self.gamma, extended, self.temperature)
            result = result._replace(values=result.values[: len(values)])
        self.team.exchange(result.values)
        fall, rise = self.team.largest(-result.lowest, result.highest)
        return result._replace(lowest=-fall, highest=rise)

    @property
    def rounding(self) -> float:
        """Bounds the float64 error of a backup, as a share of the numbers that it adds up."""
        return rounding_of(self.width + self.mixed)

    def roundoff(self, values: Array) -> float:
        """Bounds the float64 error of a backup of values this large, whose chances may not add up to exactly 1."""
        size = self.team.largest(magnitude(values))[0] + 4 * (self.temperature or 0)
        return self.rounding * (size + TINY / EPSILON * (size > 0))  # products can underflow too

    def own_roundoffs(self, values: Array, choice: Array) -> Array:
        """The same for each state alone, from just the numbers that the backup of its chosen row adds up."""
        sizes = chosen_sizes(self.rows, self.gamma, values, choice) + 4 * (self.temperature or 0)
        return np.minimum(self.rounding * sizes, self.roundoff(values))

    def start(self, values: Array | float | None = None) -> Array:
        """First values: those given, or a lower bound. At gamma 1 that bound is only a likely one."""
        start = np.full(self.rows.n_states + self.team.n_ghosts, self._floor() if values is None else values)
        start[: len(self.ended)][self.ended] = 0
        if self.lost is not None:
            start[self.lost] = -np.inf
        self.team.exchange(start)
        return start

    def from_real(self, part: Dynamics, values: Array) -> Array:
        """From values of the real states of `part`, which this problem poses, to values of its own states."""
        if part.n_junctions:
            values = with_junctions(part, values)
            values[part.n_states :] *= self.gamma
        return values if self.collapse is None else self.collapse.collapse(values)

    def is_finite(self, values: Array) -> bool:
        """Whether only lost states are at -inf. A backup leaves -inf as it is, so no residual would show another."""
        if values.min(initial=0.0) > -np.inf:
            return True
        return self.lost is not None and bool(self.lost[values == -np.inf].all())

    def paying(self, reward: Array) -> "Problem":
        """A side problem with the same moves. It keeps the order of the states, which affects only its speed."""
        rows = self.rows._replace(reward=reward)
        return replace(self, rows=rows, ordering=lambda: self.ordering()._replace(is_borrowed=True), collapse=None)

    def chain(self, values: Array, choice: Array) -> Rows:
        """The one row a state of the policy `choice`, or with a temperature, of the soft policy for `values`."""
        if len(self.rows.reward) == len(choice):
            return self.rows
        if self.temperature is None:
            return self.rows.select(self.rows.chosen(choice))
        weight = self.soft_policy(values)
        earned = np.where(weight > 0, self.rows.reward, 0.0) - self.temperature * np.log(weight + (weight == 0))
        return self.rows.mixed(weight, np.add.reduceat(weight * earned, self.rows.first_row[:-1]))

    def soft_policy(self, values: Array) -> Array:
        """The chance of each row, in proportion to exp(q / temperature)."""
        rows, q = self.rows, row_values(self.rows, self.gamma, values)
        with np.errstate(over="ignore", under="ignore"):
            weight = np.exp((q - rows.per_row(np.maximum.reduceat(q, rows.first_row[:-1]))) / self.temperature)
        return weight / rows.per_row(np.add.reduceat(weight, rows.first_row[:-1]))

    def prefer(self, current: Array, greedy: Array, values: Array, margin: float, rounding: float = 0.0) -> Array:
        """`greedy`, but where it gains no more than `margin`, or that share of its own size. So ties cannot cycle."""
        choice = greedy.copy()
        keep_unless_better(self.rows, self.gamma, values, current, choice, margin, rounding)
        return choice

    def proper(self, choice: Array) -> Array:
        """`choice`, pointed toward an ending wherever it would otherwise lose forever."""
        if self.lost is None:
            return choice
        safe = row_values(self.rows, 1.0, self.start(0.0)) > -np.inf
        return make_arrive(self.rows, safe, self.rows.ends, choice)[0]

    def expand(self, values: Array) -> Array:
        """From the states of `rows` to the original ones."""
        return values if self.collapse is None else values.take(self.collapse.group)

    def expand_choice(self, choice: Array) -> Array:
        return choice if self.collapse is None else self.collapse.expand_choice(choice)

    def _floor(self) -> float:
        if self.gamma < 1:
            return -self.team.largest(-if_repeated(self.rows, self.gamma)[~self.ended].min(initial=np.inf))[0]
        optimistic = self.ordering().optimistic
        if optimistic is None:
            return 0.0
        # The best path may be much cheaper than a real one, which can slip onto the dearest step at any point.
        (dearest, cheapest), size = self.step_rewards(), magnitude(optimistic)
        steps = min(size / -cheapest if cheapest < 0 else np.inf, len(optimistic))
        return tuning.FLOOR_FACTOR * float(self.rows.reward.min(initial=0.0) - size + min(dearest, 0) * steps)


def pose(rows: Rows, gamma: float, ended: Array | None = None, team: Team = ALONE) -> Problem:
    """For gamma below 1, or rows on which every policy ends."""
    ended = np.zeros(rows.n_states, bool) if ended is None else ended
    width = int(team.largest(rows.widest())[0])
    steps = cache(rows.step_rewards)
    ordering = cache(lambda: order_states(rows, gamma, ended, shape_of(rows, width, team), steps, team))
    afterstates = None
    if len(rows.successor) > tuning.WIDE_STATE * rows.n_states and len(rows.reward) > rows.n_states:
        afterstates = find_afterstates(rows, rows.n_states + team.n_ghosts, tuning.DISTINCT_SHARE)
    return Problem(rows, gamma, ended, width, ordering, steps, team, afterstates=afterstates)


def pose_discounted(part: Dynamics, gamma: float, team: Team = ALONE) -> Problem:
    """For gamma below 1. A junction must take no time, though the engine discounts every row alike.

    So a model with junctions is posed under the root of gamma. A move through one then meets that discount twice,
    and every other move meets it a second time as a chance of ending.
    """
    rows = part.rows
    if not (team.largest(part.n_junctions)[0] and gamma):
        return pose(rows, gamma, part.ended, team)
    is_real = np.ones(rows.n_states + team.n_ghosts, bool)
    is_real[part.n_states : rows.n_states] = False
    team.exchange(is_real)
    root, real_row = min(math.sqrt(gamma), math.nextafter(1, 0)), rows.per_row(is_real)
    share = np.where(rows.per_entry(real_row) & is_real[rows.successor], root, 1.0)
    rows = rows._replace(probability=rows.probability * share, ends=rows.ends | real_row)
    # A junction's value depends on states all over the model, so a toll on it sends it to the end of the order.
    tolled = rows._replace(reward=rows.reward - ~real_row * 2 * magnitude(rows.reward) / (1 - root))
    ordering = pose(tolled, root, part.ended, team).ordering
    problem = replace(pose(rows, root, part.ended, team), ordering=ordering, n_junctions=part.n_junctions)
    return replace(problem, mixed=3)  # the root is rounded too


def pose_undiscounted(rows: Rows, ended: Array, totals_of: Callable[[Rows], Array | None]) -> Problem:
    """For any rows at gamma 1. `totals_of` evaluates a chain, to tell whether a loop pays."""
    width, steps, collapse = rows.widest(), cache(rows.step_rewards), None
    shape = shape_of(rows, width, ALONE)
    components = strong_components(rows) if shape is Shape.ONE_WAY or steps()[1] > 0 else None
    ordering: Callable[[], Ordering] = cache(partial(order_states, rows, 1.0, ended, shape, steps, ALONE, components))

    if components is None and steps()[1] < 0:  # every step costs, so no loop is free or pays
        can_lose = True
    elif components is not None and not len(components.cycles):  # there are no loops
        can_lose = False
    elif shape is not Shape.ONE_WAY and components and _only_costs_repeat(rows, components):
        can_lose = True
    else:
        label, looping = ssp.end_components(rows, np.ones(len(rows.reward), bool), components)
        loop_rewards = rows.reward[looping]
        can_lose = bool(loop_rewards.any())
        if can_lose:  # of the loops, only the free ones are collapsed
            label, looping = ssp.end_components(rows, looping & (rows.reward == 0))
        states = np.arange(rows.n_states, dtype=Index)
        cycles = ordering().cycles if components and not can_lose and np.array_equal(label, states) else None
        if cycles is not None and (looping.any() or np.diff(cycles)[::2].sum() > tuning.CYCLIC_SHARE * len(states)):
            # No states merge, so the order holds, and the copy that a collapse makes may as well be in that order.
            collapse = ssp.collapse_end_components(rows, label, looping, ordering().order)
            ordering = partial(Ordering, shape, states, len(states), cycles)
        elif looping.any():
            collapse = ssp.collapse_end_components(rows, label, looping)
            ordering = cache(partial(order_states, collapse.rows, 1.0, collapse.collapse(ended), shape, steps, ALONE))
        if (loop_rewards > 0).any():
            ssp.refuse_paying_loops(rows, collapse, totals_of)

    if collapse is not None:
        rows, ended = collapse.rows, collapse.collapse(ended)
    if not can_lose:
        return Problem(rows, 1.0, ended, width, ordering, steps, collapse=collapse)
    found = ssp.search_surely(rows, ended, steps(), None if collapse else components)
    lost, searched = (found.value == -np.inf) & ~ended, from_search(found, ended, shape)
    return Problem(rows, 1.0, ended, width, lambda: searched, steps, lost=lost, collapse=collapse)


def _only_costs_repeat(rows: Rows, components: Components) -> bool:
    """Whether every step that costs nothing can leave its component for good, as picking something up does."""
    return not stays_within(rows, (rows.reward >= 0) & ~rows.ends, components.label).any()
