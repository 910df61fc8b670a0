"""The certificate at gamma 1 for models where near-best policies can linger for longer than float64 can count.

V* - v is itself the optimal value of a model: the one that pays each row its advantage. Those are tiny or negative,
so solving it finds the error far more finely than v is known. Lingering happens on *plateaus*, where free moves join
states of nearly equal value. Merging each into one state can only raise V*, and leaves nowhere to linger.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...kernels.bellman import advantages, row_values
from ...kernels.components import stays_within, weak_components
from ...kernels.rows import Rows, rounding_of
from ...model.dynamics import Dynamics
from ...model.rewards import RewardError
from ...runtime.arrays import Array, Index, magnitude
from .. import tuning
from ..problem import Problem, pose
from ..reachability import nearness
from ..rungs.attempt import Solver
from ..ssp import end_components
from ..stopping import DEFAULT_TOL


def from_both_sides(
    part: Dynamics, problem: Problem, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver
) -> tuple[float, float, Callable[[], Array]]:
    """Bounds separately what any policy can gain over `values`, and what the chosen one falls short of them.

    Returns a certificate's error, loss and policy.
    """
    finite = values > -np.inf
    rows = problem.rows.restricted(row_values(problem.rows, 1.0, values) > -np.inf, finite)
    above = largest_gain(rows, values[finite], part.reward_error, tol / 2, solver)
    best: tuple[float, float, Callable[[], Array]] = math.inf, math.inf, partial(ties, 0.0)
    # What the rounding of the largest value adds up to says nothing against a policy.
    good_enough = max(tol / 2, above, problem.roundoff(values) * tuning.LIKELY_HORIZON)
    for tries, choice in enumerate(_candidates(problem, values, ties, tol, solver) if above < math.inf else ()):
        below = shortfall(part, problem, problem.expand(values), choice, good_enough, solver)
        if above + below < best[1]:
            best = max(above, below), above + below, choice.copy
        if below <= good_enough or len(part.action) == len(choice) or (tries and below < math.inf):
            break
    return best


def _candidates(
    problem: Problem, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver
) -> Iterator[Array]:
    """The tie rule's policy; then, as that may lose too much or linger too long, those that best trade the two off."""
    yield ties(tuning.TIE_MARGIN * tol)
    gain = advantages(problem.rows, 1.0, values)[0]
    # A toll is a share of the largest value, unless that would cost a state with a smaller one more than tol a step.
    least_size = min(max(magnitude(values), tol), tol / tuning.TOLLS[-1])
    size = np.where(values > -np.inf, abs(values), 0.0).clip(min=least_size)
    for toll in tuning.TOLLS:
        step = toll * size.min()
        reward = np.where(problem.rows.per_row(problem.ended), 0.0, gain - toll * problem.rows.per_row(size))
        tolled = problem.paying(reward)
        (attempt,) = deque(solver(tolled, step / 4, tolled.start(0.0), exactly=True), maxlen=1)
        yield problem.expand_choice((attempt.backup or tolled.backup(attempt.values)).choice)


def advantages_with_error(rows: Rows, values: Array, reward_error: RewardError) -> tuple[Array, Array]:
    """q - v for each row, and a bound on its error, with that of the stored reward. It is 0 where q is -inf."""
    gain, error = advantages(rows, 1.0, values)
    error *= 1 + reward_error.terms / 4  # it allows for at least four terms
    error += np.where((rows.reward == 0) & ~rows.ends, reward_error.on_free_steps, reward_error.cancelled)
    return gain, np.where(gain > -np.inf, error, 0.0)


def largest_total(problem: Problem, slack: float, most: float, solver: Solver) -> float:
    """Bounds the total of `reward - slack` that any policy collects, or is inf if that looks to be over `most`.

    The slack leaves room for a rough solution to pass the exact test at the end.
    """
    for attempt in solver(problem, slack / 2, problem.start(0.0)):
        if attempt.values.max() > most:
            return math.inf
    backup = attempt.backup or problem.backup(attempt.values)
    is_inductive = problem.is_finite(attempt.values) and backup.highest + 2 * problem.roundoff(backup.values) < slack
    return float(attempt.values.max(initial=0.0)) if is_inductive else math.inf


def largest_gain(rows: Rows, values: Array, reward_error: RewardError, tol: float, solver: Solver) -> float:
    """Bounds what any proper policy can gain over `values`, which are finite. Ever wider plateaus are tried."""
    least = math.inf
    advantage = advantages(rows, 1.0, values)[0]
    step = abs(values[rows.successor] - rows.per_entry(rows.per_row(values)))
    for spread in tuning.PLATEAU_SPREADS:
        level = spread * _size(values, tol)  # a step or a cost up to this is as good as none
        is_free = abs(rows.reward) <= level
        joins = rows.per_entry(is_free & (advantage >= -max(tol, level))) & (step < level)
        group = weak_components(rows, joins)
        merged, _ = rows.merged(group, is_free)  # plateaus may now form end components among themselves
        label, _ = end_components(merged, np.ones(len(merged.reward), bool))
        group = np.unique(label, return_inverse=True)[1].astype(Index)[group]
        gain = _gain_with_plateaus(rows, values, group, reward_error, tol, solver)
        if gain <= tol or gain >= least < math.inf:
            return min(gain, least)
        least = gain
    return least


def _size(values: Array, tol: float) -> float:
    """That of the values, unless they are all so near 0 that the tolerance sets the scale."""
    return max(magnitude(values), tol / DEFAULT_TOL)


def _gain_with_plateaus(
    rows: Rows, values: Array, group: Array, reward_error: RewardError, tol: float, solver: Solver
) -> float:
    level = np.full(group.max() + 1, -np.inf)
    np.maximum.at(level, group, values)
    gain, error = advantages_with_error(rows, level[group], reward_error)
    gain += error
    merged, origin = rows.merged(group, ~stays_within(rows, ~rows.ends & (gain <= 0), group))
    merged = merged._replace(reward=gain[origin])
    # The bound is at least 0 anyway. Letting every state stop with that gives policy iteration a true lower bound.
    merged = merged.with_stop() if len(origin) > len(level) else merged
    # A loop that pays, by rounding alone, makes the solver's values pass `most`, so none is looked for.
    shared = replace(pose(merged._replace(reward=-np.ones(len(merged.reward))), 1.0), lost=np.zeros(len(level), bool))

    exactly = partial(solver, exactly=True)  # inexact evaluations would stray among policies that linger

    def total_within(most: float) -> float:
        slack = 8 * rounding_of(rows.widest()) * most  # the least that a total this large lets a backup see
        return largest_total(shared.paying(merged.reward + slack), slack, most, exactly)

    # The slack adds to the total, and makes a loop that costs less look as if it paid. So it grows only as needed.
    most = max(tol, 4 * float(np.max(merged.reward, initial=0.0)))
    total = total_within(most)
    while total == math.inf and most < _size(values, tol):
        most = min(most * tuning.TOTAL_GROWTH, _size(values, tol))
        total = total_within(most)
    while tol < 2 * total < most / 4:
        most = 2 * total
        total = min(total, total_within(most))
    return total + float((level[group] - values).max())


def shortfall(part: Dynamics, problem: Problem, values: Array, choice: Array, tol: float, solver: Solver) -> float:
    """Bounds `values` minus the policy's own: the same question with every sign turned round, and one row a state."""
    rows, moving, at_rest = part.rows, values > -np.inf, 0.0
    chain = rows.select(rows.chosen(choice))
    if problem.collapse is not None:  # where the policy stays in an end component it is worth exactly 0
        resting = moving & (nearness(rows, rows.mask(choice), ~problem.collapse.internal) == -np.inf)
        moving, at_rest = moving & ~resting, float(values[resting].max(initial=0.0))
    if not moving.any():
        return at_rest
    chain = chain._replace(reward=-chain.reward).restricted(moving, moving)
    if nearness(chain, np.ones(chain.n_states, bool), chain.ends).min() == -np.inf:
        return math.inf
    return max(at_rest, largest_gain(chain, -values[moving], part.reward_error, tol, solver))
