"""Straight legs across cells. The loops are plain enough for numba, and also run without it."""

import math

import numpy as np

from ..base.arrays import Array

_ROUNDING = 1e-9


def leg_cost(costs: Array, begin: Array, end: Array) -> float:
    """The integral of `costs` between the centres of two cells. It is inf if the leg so much as touches an inf."""
    row = begin[0]
    col = begin[1]
    height = abs(end[0] - row)
    width = abs(end[1] - col)
    down = 1 if end[0] > row else -1
    right = 1 if end[1] > col else -1
    rows_crossed = 0
    cols_crossed = 0
    total = 0.0
    done = 0.0  # a share of the leg
    while costs[row, col] < math.inf:
        if rows_crossed == height and cols_crossed == width:
            return (total + costs[row, col] * (1 - done)) * math.hypot(height, width)
        # Below 0 if a row's edge comes next, and above 0 if a column's. In whole numbers, it never misses a corner.
        lead = (2 * rows_crossed + 1) * width - (2 * cols_crossed + 1) * height
        if lead == 0 and max(costs[row + down, col], costs[row, col + right]) == math.inf:
            break
        reached = (rows_crossed + 0.5) / height if lead <= 0 else (cols_crossed + 0.5) / width
        total += costs[row, col] * (reached - done)
        done = reached
        if lead <= 0:
            row += down
            rows_crossed += 1
        if lead >= 0:
            col += right
            cols_crossed += 1
    return math.inf


def keeps_clear(corners: Array, radius: float, begin: Array, end: Array) -> bool:
    """Whether the leg stays `radius` away from (2, n) `corners`, which are sorted by their rows."""
    down = end[0] - begin[0]
    right = end[1] - begin[1]
    length = math.hypot(down, right)
    first = np.searchsorted(corners[0], min(begin[0], end[0]) - radius)
    stop = np.searchsorted(corners[0], max(begin[0], end[0]) + radius)
    for corner in range(first, stop):
        row = corners[0, corner] - begin[0]
        col = corners[1, corner] - begin[1]
        is_beside = 0 < row * down + col * right < length * length
        if is_beside and abs(row * right - col * down) < (radius - _ROUNDING) * length:
            return False
    return True


def is_a_shortcut(
    costs: Array, corners: Array, radius: float, path: Array, spent: Array, first: int, last: int
) -> bool:
    """Whether one leg may replace that piece of the path. `spent` is what the path has cost by each of its cells."""
    allowed = spent[last] - spent[first] + _ROUNDING * abs(spent[last])
    return leg_cost(costs, path[first], path[last]) <= allowed and keeps_clear(corners, radius, path[first], path[last])


def pull_straight(
    costs: Array, corners: Array, radius: float, path: Array, spent: Array, next_turn: Array, next_fixed: Array
) -> Array:
    """The places along `path` that are kept, where each leg goes as far ahead as doubling and halving find.

    From each place, the path itself runs straight to its `next_turn`, and no leg may pass its `next_fixed`.
    """
    is_kept = np.zeros(len(path), np.bool_)
    is_kept[0] = True
    first = 0
    while first < len(path) - 1:
        good = next_turn[first]
        furthest = next_fixed[first]
        bad = furthest + 1
        stride = 1
        tried = good
        while tried < furthest:  # it goes on past a failure, since a longer leg can cost less for its length
            tried = min(tried + stride, furthest)
            stride *= 2
            if is_a_shortcut(costs, corners, radius, path, spent, first, tried):
                good = tried
                bad = furthest + 1
            else:
                bad = min(bad, tried)
        while bad - good > 1:
            middle = (good + bad) // 2
            if is_a_shortcut(costs, corners, radius, path, spent, first, middle):
                good = middle
            else:
                bad = middle
        is_kept[good] = True
        first = good
    return np.flatnonzero(is_kept)
