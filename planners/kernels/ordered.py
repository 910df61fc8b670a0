"""Gauss-Seidel sweeps that follow an order of the states."""

import numpy as np

from ..jit import helper, kernel, unsigned
from ..model.rows import EPSILON, Array, Rows
from .bellman import advantage, own_rows, q_value, state_value
from .layout import chance_to_leave


@kernel
def slide_window(
    block: Rows,
    temperature: float | None,
    values: Array,
    own: Array,
    reach: Array,
    policy: Array,
    lo: int,
    hops: int,
    policy_sweeps: int,
    rounds: int,
    tolerance: float,
) -> tuple[int, int, int, float]:
    """Modified policy iteration on the states lo to hi of a laid-out block, whose values are `own`.

    `hi` is `hops` applications of `reach` beyond `lo`, and `lo` advances to the first state that still moves.
    It stops after `rounds` rounds, or once `hi` passes the block. Returns lo, hi, the states that optimality
    sweeps visited, and the last one's residual.
    """
    size, hi, visits, residual = len(own), lo, 0, 0.0
    for _ in range(rounds):
        hi = lo
        for _ in range(hops):
            hi = int(reach[unsigned(hi)]) if hi < size else hi
        hi = max(hi, lo + 1)
        if hi > size:
            break
        moved, residual = hi, 0.0
        for state in range(lo, hi):
            best, policy[unsigned(state)] = state_value(block, state, 1.0, temperature, values)
            change = abs(best - own[unsigned(state)])
            if moved == hi and change > max(tolerance, EPSILON * abs(best)):
                moved = state
            own[unsigned(state)], residual = best, max(residual, change)
        visits, lo = visits + hi - lo, moved
        for _ in range(policy_sweeps):
            for state in range(lo, hi):
                own[unsigned(state)] = q_value(block, int(policy[unsigned(state)]), 1.0, values)
    return lo, hi, visits, residual


@helper
def _solve_state(rows: Rows, state: int, gamma: float, values: Array, choice: Array) -> float:
    """The backup with self-loops in closed form. Returns the residual that the state had."""
    first, stop = own_rows(rows, state)
    best, best_row, best_leaves = -np.inf, first, 1.0
    for row in range(first, stop):
        expected, leaves = 0.0, 1.0
        for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
            if rows.successor[entry] == state:
                leaves = chance_to_leave(rows, state, row, gamma)
            else:
                expected += rows.probability[entry] * values[rows.successor[entry]]
        q = rows.reward[unsigned(row)] + gamma * expected
        if leaves != 1:
            q = q / leaves if leaves > 0 else -np.inf
        if q > best:
            best, best_row, best_leaves = q, row, leaves
    residual = abs(best - values[unsigned(state)]) * best_leaves
    values[unsigned(state)], choice[unsigned(state)] = best, best_row - first
    return residual


@kernel
def sweep_components(
    rows: Rows, gamma: float, order: Array, first: Array, values: Array, choice: Array, limit: int, tolerance: float
) -> tuple[int, float]:
    """Sweeps each run of `order` in turn, until its residual is within `tolerance` or `limit` times.

    The states between two runs take one backup each. Run i is `first[2 * i]` to `first[2 * i + 1]`.
    Returns the states visited, and the largest residual that a run was left with.
    """
    visits, worst = 0, 0.0
    for piece in range(len(first) + 1):
        begin, stop = first[piece - 1] if piece else 0, first[piece] if piece < len(first) else len(order)
        residual = 0.0
        for _ in range(limit if piece % 2 else 1):
            residual, visits = 0.0, visits + stop - begin
            for place in range(begin, stop):
                residual = max(residual, _solve_state(rows, int(order[unsigned(place)]), gamma, values, choice))
            if residual <= tolerance:
                break
        worst = max(worst, residual * (piece % 2))
    return visits, worst


@kernel
def raise_until_inductive(
    rows: Rows,
    order: Array,
    upper: Array,
    spacing: float,
    ceiling: float,
    reward_error: tuple[float, float],
    limit: int,
) -> bool:
    """At gamma 1, raises `upper` by whole multiples of `spacing` until no row can have a positive advantage.

    States at the `ceiling` are known to be high enough. Returns whether `limit` sweeps sufficed.
    """
    for _ in range(limit):
        is_inductive = True
        for state in order:
            if upper[state] >= ceiling:
                continue
            first, stop = own_rows(rows, int(state))
            excess = 0.0
            for row in range(first, stop):
                gain, error = advantage(rows, int(state), row, 1.0, upper)
                is_free = rows.reward[unsigned(row)] == 0 and not rows.ends[unsigned(row)]
                if gain > -np.inf:
                    excess = max(excess, gain + error + (reward_error[1] if is_free else reward_error[0]))
            if excess > 0:
                upper[state], is_inductive = min(upper[state] + np.ceil(excess / spacing) * spacing, ceiling), False
        if is_inductive:
            return True
    return False
