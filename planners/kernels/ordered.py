"""Gauss-Seidel sweeps that follow an order of the states."""

import math

import numpy as np

from ..runtime.arrays import EPSILON, Array, Index
from ..runtime.jit import helper, kernel, signed, unsigned
from .bellman import q_value, state_value
from .dense import evaluate_densely
from .rows import Rows, own_rows

_LARGEST_EXPONENT = 600  # float64 holds its exp, with room for sums


@kernel
def hop_ends(span: Array, begin: int, longest: int) -> Array:
    """For each state of a block, the place past the furthest successor of any state up to it. It overwrites `span`.

    A step back crosses the search's front. One that goes `longest` times as far on leads to a trap or a restart,
    which can wait.
    """
    front = furthest = 0
    for place in range(span.shape[1]):
        lowest = signed(span[0, place]) - begin
        highest = signed(span[1, place]) - begin
        front = max(front, place - lowest + 1)
        furthest = max(furthest, min(highest, place + longest * front))
        span[0, place] = furthest + 1
    return span[0]


@kernel
def slide_window(
    block: Rows,
    temperature: float | None,
    values: Array,
    own: Array,
    reach: Array,
    policy: Array,
    weight: Array,
    lo: int,
    hops: int,
    policy_sweeps: int,
    rounds: int,
    tolerance: float,
) -> tuple[int, int, int, float]:
    """Modified policy iteration on the states lo to hi of a laid-out block, whose values are `own`.

    `hi` is `hops` applications of `reach` beyond `lo`, and `lo` goes to the first state that still moves.
    `policy` is room for each state's best row, and `weight` for a soft policy. It stops after `rounds` rounds, or
    once `hi` passes the block. Returns lo, hi, the states that optimality sweeps visited, and the last residual.
    """
    size = len(own)
    hi = lo
    visits = 0
    residual = 0.0
    for _ in range(rounds):
        hi = _far_end(reach, lo, hops, size)
        if hi > size:
            break
        moved = hi
        residual = 0.0
        for state in range(lo, hi):
            best, row = state_value(block, state, 1.0, temperature, values)
            change = abs(best - own[unsigned(state)])
            if moved == hi and change > max(tolerance, EPSILON * abs(best)):
                moved = state
            own[unsigned(state)] = best
            policy[unsigned(state)] = row
            residual = max(residual, change)
        if temperature is None:
            for _ in range(policy_sweeps):
                for state in range(moved, hi):
                    own[unsigned(state)] = q_value(block, signed(policy[unsigned(state)]), 1.0, values)
        else:
            _sweep_soft_policy(block, temperature, values, own, weight, moved, hi, policy_sweeps)

        # A later state can turn out to be the better way on. Sweeping backward carries that news in one go.
        # A state changes only if it rejoins the window, or small changes would add up unseen by its predecessors.
        state = moved - 1
        while state >= 0 and reach[unsigned(state)] > moved:
            best, _ = state_value(block, state, 1.0, temperature, values)
            if abs(best - own[unsigned(state)]) > 4 * max(tolerance, EPSILON * abs(best)):
                own[unsigned(state)] = best
                moved = state
            state -= 1
            visits += 1
        visits = visits + hi - lo
        lo = moved
    return lo, hi, visits, residual


@helper
def _far_end(reach: Array, lo: int, hops: int, size: int) -> int:
    hi = lo
    for _ in range(hops):
        if hi < size:
            hi = signed(reach[unsigned(hi)])
    return max(hi, lo + 1)


@helper
def _sweep_soft_policy(
    block: Rows, temperature: float, values: Array, own: Array, weight: Array, lo: int, hi: int, sweeps: int
) -> None:
    """The first sweep fixes each row's `weight`, and after them each state's entropy bonus. The others need no exp."""
    for done in range(sweeps):
        for state in range(lo, hi):
            first, stop = own_rows(block, state)
            bonus = unsigned(len(block.reward) + state)
            mean = total = 0.0
            for row in range(first, stop):
                q = q_value(block, row, 1.0, values)
                if q == -math.inf:
                    continue
                if not done:
                    exponent = (q - own[unsigned(state)]) / temperature
                    weight[unsigned(row)] = math.exp(min(max(exponent, -_LARGEST_EXPONENT), _LARGEST_EXPONENT))
                mean += weight[unsigned(row)] * q
                total += weight[unsigned(row)]
            if not done:
                weight[bonus] = own[unsigned(state)] + temperature * math.log(total) - mean / total
            own[unsigned(state)] = mean / total + weight[bonus]


@helper
def run_bounds(order: Array, cycles: Array, piece: int) -> tuple[int, int]:
    """The odd pieces of `order` are the runs that `cycles` lists, and the even ones lie between them."""
    begin = cycles[piece - 1] if piece > 0 else 0
    stop = cycles[piece] if piece < len(cycles) else len(order)
    return begin, stop


@kernel
def sweep_components(
    rows: Rows,
    gamma: float,
    temperature: float | None,
    order: Array,
    cycles: Array,
    values: Array,
    chosen: Array,
    policy_sweeps: int,
    most_dense: int,
    rounds: int,
    tolerance: float,
) -> tuple[int, float]:
    """Modified policy iteration on each run of `order` in turn, for `rounds` rounds or down to `tolerance`.

    A run of up to `most_dense` states has each policy evaluated exactly, which makes this Howard's method. The states
    between runs take one backup each. `chosen` receives the best rows. Returns the states that optimality sweeps
    visited, and the largest residual left.
    """
    places = np.empty(len(values) if most_dense else 0, Index)
    system = np.empty((most_dense, most_dense + 1))
    visits = 0
    worst = 0.0
    for piece in range(len(cycles) + 1):
        begin, stop = run_bounds(order, cycles, piece)
        if begin == stop:
            continue
        is_a_cycle = piece % 2 == 1
        for done in range(1, rounds + 1):
            residual = 0.0
            visits = visits + stop - begin
            for place in range(begin, stop):
                state = order[unsigned(place)]
                best, row = state_value(rows, signed(state), gamma, temperature, values)
                change = best - values[state]
                values[state] = best
                chosen[state] = row
                residual = max(residual, abs(change) if abs(change) > EPSILON * abs(best) else 0.0)
            if not is_a_cycle or residual <= tolerance:
                break
            if done == rounds:
                worst = max(worst, residual)
            elif stop - begin <= most_dense:
                evaluate_densely(rows, gamma, order[begin:stop], chosen, values, places, system)
            else:
                for _ in range(policy_sweeps):
                    for state in order[begin:stop]:
                        values[state] = q_value(rows, signed(chosen[state]), gamma, values)
    return visits, worst
