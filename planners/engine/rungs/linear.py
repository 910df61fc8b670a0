"""Solves (I - gamma P) x = b for a policy's chain, by BiCGSTAB around any preconditioner."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import advantages
from ...kernels.linear import combine, dots
from ...kernels.rows import Rows
from ...runtime.arrays import EPSILON, Array
from .. import tuning
from ..problem import Problem
from ..team import Team

FULL_FORESIGHT = 1 - 32 * EPSILON
"""Corrections are discounted at least this much, so that no policy's system is singular however long it lingers."""


class System(NamedTuple):
    """The preconditioned system, for one use: x = solution(y), where product(y) = right(b)."""

    right: Callable[[Array], Array]
    product: Callable[[Array], Array]
    solution: Callable[[Array], Array]
    steps: int  # that are worth trying
    free_steps: int = 0  # that cost less than setting it up did


class Correction(NamedTuple):
    values: Array
    reduction: float  # of the preconditioned residual
    backups: int

    @property
    def has_failed(self) -> bool:
        return not self.reduction <= tuning.STRICT_FORCING


def correct(problem: Problem, chain: Rows, values: Array, system: System, enough: float, finest: float) -> Correction:
    """Moves `values` toward those of the chain, until the residual shrinks `enough`, or to `finest` if cheap.

    Solving for the difference keeps the rounding of large values out of the iteration.
    """
    residual = advantages(chain, problem.gamma, values).gain
    size = problem.team.largest(abs(residual).max(initial=0.0))
    if not size:
        return Correction(values, 0.0, chain.n_states)
    with np.errstate(all="ignore"):
        solved = _bicgstab(system, system.right(residual / size), enough, finest, problem.team)
        values = values + size * system.solution(solved.y)
    problem.team.exchange(values)
    return Correction(values, solved.reduction, solved.products * len(solved.y) + 4 * chain.n_states)


class _Solved(NamedTuple):
    y: Array  # the best iterate
    reduction: float  # the share of the residual that it leaves
    products: int


def _bicgstab(system: System, right: Array, enough: float, finest: float, team: Team) -> _Solved:
    """Van der Vorst's method, with the letters of his paper."""

    def inner(x: Array, y: Array, z: Array) -> Array:
        """x . y and x . z, as numpy's floats, which divide by 0 without raising."""
        return np.array(team.totals(*dots(x, y, z)))

    # The usual shadow residual, `right` itself, breaks down at once when that is 0 in most states.
    shadow = right + math.copysign(abs(right).sum() / max(len(right), 1), right.sum())
    x = np.zeros(len(right))
    r = right.copy()
    p = right.copy()
    first_size, rho = inner(r, r, shadow)
    if not first_size:
        return _Solved(x, 0.0, 0)

    best = x.copy()
    least_size = first_size
    products = 0
    for step in range(1, system.steps + 1):
        goal = first_size * (enough if step >= system.free_steps else finest) ** 2
        v = system.product(p)
        products += 1
        alpha = rho / inner(v, shadow, v)[0]
        combine(r, 1.0, -alpha, v, 0.0, v)  # r <- r - alpha v

        t = v
        omega = 0.0
        if step > 1 or inner(r, r, r)[0] > goal:  # with an exact preconditioner, the first half step is all it takes
            t = system.product(r)
            products += 1
            along, length = inner(t, r, t)
            omega = along / (length or 1)
        combine(x, 1.0, alpha, p, omega, r)  # x <- x + alpha p + omega r
        combine(r, 1.0, -omega, t, 0.0, t)  # r <- r - omega t

        previous_rho = rho
        size, rho = inner(r, r, shadow)
        if size < least_size:
            best[:] = x
            least_size = size
        if not goal < size < math.inf:
            break
        beta = rho / previous_rho * alpha / omega
        combine(p, beta, 1.0, r, -beta * omega, v)  # p <- r + beta (p - omega v)
    return _Solved(best, math.sqrt(least_size / first_size), products)
