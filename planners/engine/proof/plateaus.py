"""The certificate at gamma 1 for models where near-best policies can linger for longer than float64 can count.

V* - v is itself the optimal value of a model: the one that pays each row its advantage. Those are tiny or negative,
so solving it finds the error far more finely than v is known. Lingering happens on *plateaus*, where free moves join
states of nearly equal value. Merging each into one state can only raise V*, and leaves nowhere to linger.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import Advantages, advantages, row_values
from ...kernels.components import stays_within, weak_components
from ...kernels.rows import Rows, rounding_of
from ...model.rewards import RewardError
from ...runtime.arrays import Array, Index, magnitude
from .. import tuning
from ..end_components import end_components
from ..pose import Posed, pose
from ..problem import Problem
from ..reachability import nearness
from ..solver import Solver
from ..stopping import DEFAULT_TOL


class Sides(NamedTuple):
    above: float  # bounds what any policy can gain over the values
    below: float  # bounds what the chosen one falls short of them
    choice: Callable[[], Array]


def from_both_sides(posed: Posed, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver) -> Sides:
    """`ties` gives the tie rule's policy for a margin."""
    problem = posed.problem
    is_finite = values > -np.inf
    rows = problem.rows.restricted(row_values(problem.rows, 1.0, values) > -np.inf, is_finite)
    above = largest_gain(rows, values[is_finite], posed.model.reward_error, tol / 2, solver)
    best = Sides(above, math.inf, partial(ties, 0.0))
    if above == math.inf:
        return best

    # What the rounding of the largest value adds up to says nothing against a policy.
    good_enough = max(tol / 2, above, problem.roundoff(values) * tuning.LIKELY_HORIZON)
    for tried, choice in enumerate(_candidates(posed, values, ties, tol, solver)):
        below = _shortfall(posed, posed.expand(values), choice, good_enough, solver)
        if below < best.below:
            best = Sides(above, below, choice.copy)
        is_the_best_to_be_had = not posed.model.rows.has_choices or (tried > 0 and below < math.inf)
        if below <= good_enough or is_the_best_to_be_had:
            break
    return best


def _candidates(
    posed: Posed, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver
) -> Iterator[Array]:
    """The tie rule's policy; then, as that may lose too much or linger too long, those that best trade the two off."""
    yield ties(tuning.TIE_MARGIN * tol)
    problem = posed.problem
    rows = problem.rows
    gain = advantages(rows, 1.0, values).gain
    # A toll is a share of the largest value, unless that would cost a state with a smaller one more than tol a step.
    least_size = min(max(magnitude(values), tol), tol / tuning.TOLLS[-1])
    size = np.where(values > -np.inf, abs(values), 0.0).clip(min=least_size)
    for toll in tuning.TOLLS:
        tolled = problem.paying(np.where(rows.per_row(problem.ended), 0.0, gain - toll * rows.per_row(size)))
        attempt = solver.exactly.settle(tolled, toll * size.min() / 4, tolled.start(0.0))
        yield posed.expand_choice(attempt.backed_up(tolled).choice)


def advantages_with_error(rows: Rows, values: Array, reward_error: RewardError) -> Advantages:
    """q - v for each row, and a bound on its error, with that of the stored reward. That is 0 where q is -inf."""
    gain, error = advantages(rows, 1.0, values)
    error *= 1 + reward_error.terms / 4  # it allows for at least four terms
    is_a_free_step = (rows.reward == 0) & ~rows.ends
    error += np.where(is_a_free_step, reward_error.on_free_steps, reward_error.cancelled)
    return Advantages(gain, np.where(gain > -np.inf, error, 0.0))


def largest_total(problem: Problem, slack: float, most: float, solver: Solver) -> float:
    """Bounds the total of `reward - slack` that any policy collects, or is inf if that looks to be over `most`.

    The slack leaves room for a rough solution to pass the exact test at the end.
    """
    for attempt in solver.attempts(problem, slack / 2, problem.start(0.0)):
        if attempt.values.max() > most:
            return math.inf
    backup = attempt.backed_up(problem)
    is_inductive = problem.is_finite(attempt.values) and backup.highest + 2 * problem.roundoff(backup.values) < slack
    return float(attempt.values.max(initial=0.0)) if is_inductive else math.inf


def largest_gain(rows: Rows, values: Array, reward_error: RewardError, tol: float, solver: Solver) -> float:
    """Bounds what any proper policy can gain over `values`, which are finite. Ever wider plateaus are tried."""
    advantage = advantages(rows, 1.0, values).gain
    step = abs(values[rows.successor] - rows.per_entry(rows.per_row(values)))
    least = math.inf
    for spread in tuning.PLATEAU_SPREADS:
        level = spread * _size(values, tol)  # a step or a cost up to this is as good as none
        is_free = abs(rows.reward) <= level
        is_near_best = advantage >= -max(tol, level)
        group = _plateaus(rows, is_free, joins=rows.per_entry(is_free & is_near_best) & (step < level))
        gain = _gain_with_plateaus(rows, values, group, reward_error, tol, solver)
        has_stopped_improving = least < math.inf and gain >= least
        if gain <= tol or has_stopped_improving:
            return min(gain, least)
        least = gain
    return least


def _plateaus(rows: Rows, is_free: Array, joins: Array) -> Array:
    """The number of each state's plateau, from the entries that join two states."""
    group = weak_components(rows, joins)
    merged, _ = rows.merged(group, is_free)  # they may now form end components among themselves
    _, number = np.unique(end_components(merged).label, return_inverse=True)
    return number.astype(Index)[group]


def _size(values: Array, tol: float) -> float:
    """That of the values, unless they are all so near 0 that the tolerance sets the scale."""
    return max(magnitude(values), tol / DEFAULT_TOL)


def _gain_with_plateaus(
    rows: Rows, values: Array, group: Array, reward_error: RewardError, tol: float, solver: Solver
) -> float:
    """Each plateau is raised to its highest value, and merged into one state."""
    level = np.full(group.max() + 1, -np.inf)
    np.maximum.at(level, group, values)
    advantage = advantages_with_error(rows, level[group], reward_error)
    gain = advantage.gain + advantage.error
    is_idle = stays_within(rows, ~rows.ends & (gain <= 0), group)
    merged, origin = rows.merged(group, ~is_idle)
    merged = merged.paying(gain[origin])
    if len(origin) > len(level):
        # The bound is at least 0 anyway. Letting every state stop with that gives policy iteration a true lower bound.
        merged = merged.with_stop()
    total = _total_at_least_slack(merged, rounding_of(rows.widest()), tol, _size(values, tol), solver)
    return total + float((level[group] - values).max())


def _total_at_least_slack(rows: Rows, rounding: float, tol: float, ceiling: float, solver: Solver) -> float:
    """The slack adds to the total, and makes a loop that costs less look as if it paid. So it grows only as needed."""
    # A loop that pays, by rounding alone, makes the solver's values pass `most`, so none is looked for.
    shared = replace(pose(rows.paying(-1.0), 1.0), lost=np.zeros(rows.n_states, bool))

    def total_within(most: float) -> float:
        slack = 8 * rounding * most  # the least that a total this large lets a backup see
        # Inexact evaluations would stray among policies that linger.
        return largest_total(shared.paying(rows.reward + slack), slack, most, solver.exactly)

    most = max(tol, 4 * float(np.max(rows.reward, initial=0.0)))
    total = total_within(most)
    while total == math.inf and most < ceiling:
        most = min(most * tuning.TOTAL_GROWTH, ceiling)
        total = total_within(most)
    while tol < 2 * total < most / 4:
        most = 2 * total
        total = min(total, total_within(most))
    return total


def _shortfall(posed: Posed, values: Array, choice: Array, tol: float, solver: Solver) -> float:
    """Bounds `values` minus the policy's own: the same question with every sign turned round, and one row a state."""
    rows = posed.model.rows
    is_moving = values > -np.inf
    at_rest = 0.0
    if posed.collapse is not None:  # where the policy stays in an end component it is worth exactly 0
        is_resting = is_moving & (nearness(rows, rows.mask(choice), ~posed.collapse.internal) == -np.inf)
        is_moving &= ~is_resting
        at_rest = float(values[is_resting].max(initial=0.0))
    if not is_moving.any():
        return at_rest
    chain = rows.following(choice)
    chain = chain.paying(-chain.reward).restricted(is_moving, is_moving)
    if nearness(chain, np.ones(chain.n_states, bool), chain.ends).min() == -np.inf:
        return math.inf
    return max(at_rest, largest_gain(chain, -values[is_moving], posed.model.reward_error, tol, solver))
