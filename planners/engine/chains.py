"""Questions about a Markov chain that need no certificate: its values, its visits, and how long its episodes last."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import row_values
from ..kernels.components import strong_components
from ..kernels.rows import Rows
from ..kernels.search import reachable
from ..model.dynamics import Dynamics
from ..runtime.arrays import EPSILON, Array, magnitude
from . import tuning
from .end_components import end_components
from .ordering import along_the_flow
from .pose import pose, pose_discounted
from .problem import Problem
from .refinement import refine
from .solver import Solver

_CHANCE_TOLERANCE = 1e-6


def chain_values(chain: Problem, solver: Solver, tolerance: float = 0.0, start: Array | None = None) -> Array | None:
    """None if its episodes are too long for float64."""
    if chain.rows.n_states <= tuning.DENSE_STATES:  # then they come exactly, at no extra cost
        attempt = solver.settle(chain, 0.0, start)
    else:
        attempt = solver.settle(chain, tolerance, start)
    roundoff = max(chain.roundoff(attempt.values), attempt.residual)
    if chain.gamma == 1 and not roundoff <= tuning.ILL_CONDITIONED * magnitude(chain.rows.reward) + tolerance:
        return None
    refined = refine(chain, attempt, tolerance, solver) if tolerance else None
    return attempt.values if refined is None else refined.values


def least_steps(chain: Problem, solver: Solver) -> float:
    """Proves that a chain's episodes take at least so many discounted steps on average, from some state.

    If h <= (1 + fall) + gamma P h, then h / (1 + fall) is no more than the true steps, however h was found.
    """
    rows = chain.rows.paying(1.0)
    rows = rows.without_entries(rows.per_entry(chain.is_over))
    timed = pose(rows, min(chain.gamma, tuning.QUICKEST_DISCOUNT), team=chain.team)
    steps = solver.exactly.settle(timed, 1 / 4, timed.start(0.0)).values
    fall = max(-timed.backup(steps).lowest, 0.0) + timed.roundoff(steps)
    return chain.team.largest(steps.max(initial=0.0)) / (1 + fall)


def expected_visits(chain: Rows, gamma: float, begins: Array, solver: Solver, tolerance: float = 0.0) -> Array:
    """Solves d = begins + gamma P'd. At gamma 1, the chain's episodes must end."""
    transpose = pose(Rows.from_matrix(chain.matrix().T.tocsr(), begins), gamma)
    downstream = along_the_flow(chain)
    if downstream is not None:
        transpose = replace(transpose, ordering=lambda: downstream)
    return solver.settle(transpose, tolerance, np.zeros(chain.n_states)).values.clip(min=0)


class Visits(NamedTuple):
    counts: Array  # (S,) discounted; inf in the states that the agent keeps returning to
    never: float  # the chance of coming to such a state
    failure: str  # why the counts cannot be trusted, if they cannot


def visits_of(chain: Dynamics, gamma: float, begins: Array) -> Visits:
    """From the (S,) chances of beginning in each state, for any chain and any gamma."""
    rows = chain.rows
    if gamma < 1:
        problem = pose_discounted(chain, gamma).problem
        rows = problem.rows
        gamma = problem.gamma
    begins = chain.padded(begins, 0.0)
    is_reached = reachable(rows, begins > 0)
    is_endless = np.zeros(rows.n_states, bool)
    if gamma == 1:
        is_endless[is_reached] = end_components(rows.restricted(is_reached, is_reached)).internal
    is_passed = is_reached & ~is_endless

    counts = np.zeros(rows.n_states)
    failure = ""
    if is_passed.any():
        passing = rows.restricted(is_passed, is_passed)
        counts[is_passed] = expected_visits(passing, gamma, begins[is_passed], Solver())
        failure = _imbalance(passing, gamma, begins[is_passed], counts[is_passed])
    never = 0.0
    if is_endless.any():
        arrivals = begins + rows.matrix().T @ counts
        never = min(float(arrivals[is_endless].sum()), 1.0)
        counts[is_endless] = np.inf
    return Visits(counts[: chain.n_states], never, failure)


class Settled(NamedTuple):
    shares: Array  # (S,) of the steps in the long run; they add up to the chance that the episode never ends
    failure: str


def long_run_shares(chain: Dynamics, entering: Array) -> Settled:
    """From the (S,) chances that each state is the first of a recurrent class that the chain comes to.

    Within a class, the shares are in proportion to the visits between two returns to any one state, whatever its
    period. That is the busiest state, since its returns come soonest.
    """
    entering = chain.padded(entering, 0.0)
    is_recurrent = reachable(chain.rows, entering > 0)
    if not is_recurrent.any():
        return Settled(np.zeros(chain.n_states), "")
    rows = chain.rows.restricted(is_recurrent, is_recurrent)
    _, number = np.unique(strong_components(rows).label, return_inverse=True)

    solver = Solver()
    busyness = expected_visits(rows, tuning.PROXIMAL_DISCOUNTS[0], np.ones(rows.n_states), solver, tuning.FORCING)
    by_busyness = np.argsort(-busyness, kind="stable")
    _, first_of_each = np.unique(number[by_busyness], return_index=True)
    is_home = np.zeros(rows.n_states, bool)
    is_home[by_busyness[first_of_each]] = True
    away = rows.without_entries(is_home[rows.successor])
    visits = expected_visits(away, 1.0, is_home.astype(float), solver)
    failure = _imbalance(away, 1.0, is_home.astype(float), visits) or _slow_return(away, solver)

    visits[np.flatnonzero(is_recurrent) >= chain.n_states] = 0  # afterstates take no time
    chance_of_class = np.bincount(number, entering[is_recurrent])
    shares = np.zeros(len(entering))
    shares[is_recurrent] = visits * (chance_of_class / np.bincount(number, visits))[number]
    return Settled(shares[: chain.n_states], failure)


def _slow_return(away: Rows, solver: Solver) -> str:
    """Rounding decides the share of states that are seldom entered and seldom left. This says if there are any."""
    steps = chain_values(pose(away.paying(1.0), 1.0), solver, tolerance=1 / 4)
    if steps is not None and steps.max() * EPSILON <= _CHANCE_TOLERANCE:
        return ""
    return (
        "this policy's chain mixes too slowly for float64 to find its long run: a return can take over "
        f"{_CHANCE_TOLERANCE / EPSILON:.1g} steps; use occupancy with a horizon, or with a gamma below 1"
    )


def _imbalance(chain: Rows, gamma: float, begins: Array, visits: Array) -> str:
    """All that begins must leave again, by an ending or by the discount. Where it does not, this says why."""
    going_on = row_values(chain.paying(0.0), gamma, np.ones(chain.n_states))
    leaving = ((1 - going_on) * visits).sum()
    if abs(leaving - begins.sum()) <= _CHANCE_TOLERANCE and visits.sum() * EPSILON <= _CHANCE_TOLERANCE:
        return ""
    steps = least_steps(pose(chain, gamma), Solver())
    if steps * EPSILON > _CHANCE_TOLERANCE / tuning.LIKELY_HORIZON:
        return (
            f"episodes under this policy last too long for float64 to count their steps: at least {steps:.2g} from "
            "some states; pass horizon=, or a smaller gamma"
        )
    return f"the linear solve failed: the chances add up to {leaving / begins.sum():.9g}; pass horizon="
