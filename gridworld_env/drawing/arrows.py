"""A policy's marks: arrows in the cells of a small map, and streamlines across a large one."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array
from ..base.moves import TURNS
from ..world.labelled import NO_ACTION
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from . import palette
from .glyphs import CORNER, DISC, Mark, is_detailed, turned
from .streamlines import streamlines

_ARROW = np.array([[0, -0.05], [0.62, -0.05], [0.62, -0.2], [1, 0], [0.62, 0.2], [0.62, 0.05], [0, 0.05]])
_POINTER = np.array([[0.35, -0.09], [0.47, 0], [0.35, 0.09]])
_HEAD = np.array([[1, 0], [-0.8, 0.65], [-0.4, 0], [-0.8, -0.65]])


def policy_marks(
    layer_map: LayerMap, table: LazyTable, policy: Array, around_numbers: bool, no_route: Array | None = None
) -> tuple[list[Mark], list[Array]]:
    """The marks, and the lines as positions, for (S,) actions or (S, A) ties or probabilities.

    Where there is `no_route`, every action is as bad as every other, so none is drawn.
    """
    choosing = layer_map.where(lambda tile: not palette.is_solid(tile) and tile.exit_reward is None)
    if no_route is not None:
        choosing &= ~no_route
    grid = layer_map.grid(policy)
    n_actions = layer_map.world.n_actions
    _check(grid, n_actions, choosing)
    if is_detailed(layer_map):
        arrows = _arrows(layer_map, _weights(grid, n_actions, choosing), around_numbers)
        return list(arrows), []
    lines = list(streamlines(layer_map, table.get(), _usual_actions(policy), choosing))
    return [_arrowhead(line, size=layer_map.side / 170) for line in lines], lines


def _usual_actions(policy: Array) -> Array:
    """(S,): the action that is taken more often than not, or the first of the ties; and otherwise NO_ACTION."""
    if policy.ndim == 2:
        policy = np.where(policy.max(axis=1) > 0.5, policy.argmax(axis=1), NO_ACTION)
    return policy.astype(np.int64, copy=False)


def _arrowhead(line: Array, size: float) -> Mark:
    """A head at the middle of a line, which points the way that the line runs there."""
    middle = len(line) // 2
    reach = 1 + int(size)
    direction = line[min(middle + reach, len(line) - 1)] - line[max(middle - reach, 0)]
    if not direction.any():
        direction = line[-1] - line[0] + [0, 1e-9]  # even a loop must point somewhere
    return Mark(line[middle][None], turned(_HEAD * size, direction), palette.STREAM)


def _check(grid: Array, n_actions: int, choosing: Array) -> None:
    is_valid = False
    if grid.ndim == 2:
        is_valid = bool(np.isin(grid, [NO_ACTION, *range(n_actions)]).all())
    elif grid.shape[2:] == (n_actions,):
        is_left_out = np.isnan(grid).all(axis=2)
        is_valid = are_ties_or_chances(grid[choosing & ~is_left_out])
    if not is_valid:
        raise ValueError(
            f"a policy must be an action from 0 to {n_actions - 1} for each state, "
            f"or (S, {n_actions}) ties or probabilities; for action values use plot_q, or pass q.argmax(axis=1)"
        )


def are_ties_or_chances(rows: Array) -> bool:
    are_ties = np.isin(rows, (0, 1)).all() and (rows.dtype.kind != "f" or rows.any(axis=1).all())
    are_chances = (rows >= -1e-6).all() and (abs(rows.sum(axis=1) - 1) <= 1e-3).all()
    return bool(are_ties or are_chances)


def _weights(grid: Array, n_actions: int, choosing: Array) -> Array:
    """Each action's arrow length, from 0 to 1; the likeliest action on the map gets the longest."""
    if grid.ndim == 2:
        grid = grid[..., None] == np.arange(n_actions)
    chances = np.where(choosing[..., None], np.nan_to_num(grid), 0.0)
    return (chances / chances.max(initial=1e-9)).round(2)


def _arrows(layer_map: LayerMap, weights: Array, around_numbers: bool) -> Iterator[Mark]:
    is_alone = np.count_nonzero(weights, axis=2) == 1
    for action, move in enumerate(layer_map.world.moves):
        direction = layer_map.offsets[action]
        ink = palette.AGENT if TURNS.get(move) else palette.INK
        by_cell = weights[..., action]
        for weight in np.unique(by_cell[by_cell > 0]):
            is_taken = by_cell == weight
            if not direction.any():
                yield Mark(np.argwhere(is_taken), _dot(weight, around_numbers), ink)
            elif around_numbers:
                yield Mark(np.argwhere(is_taken), _pointer(weight, direction), ink)
            else:
                spoke = _ARROW * [0.45 * weight, 0.55 * weight**0.3]
                centred = (_ARROW - [0.5, 0]) * 0.6
                yield Mark(np.argwhere(is_taken & ~is_alone), turned(spoke, direction), ink)
                yield Mark(np.argwhere(is_taken & is_alone), turned(centred, direction), ink)


def _dot(weight: float, around_numbers: bool) -> Array:
    """The mark for staying."""
    dot = DISC * 0.3 * weight**0.5
    return dot - CORNER if around_numbers else dot


def _pointer(weight: float, direction: Array) -> Array:
    """A small triangle at the cell's edge, which leaves the middle to a number."""
    tip = _POINTER[1]
    pointer = tip + (_POINTER - tip) * weight**0.5
    return turned(pointer * np.hypot(*direction) ** 0.6, direction)
