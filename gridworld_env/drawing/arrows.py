"""A policy's marks: arrows in the cells of a small map, and streamlines across a large one."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array
from ..base.moves import TURNS
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from . import palette
from .glyphs import CORNER, DETAILED_SIDE, DISC, Mark, turned
from .streamlines import arrowhead_on, streamlines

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
    choosing = choosing if no_route is None else choosing & ~no_route
    _check(layer_map.grid(policy), len(layer_map.offsets), choosing)
    if max(layer_map.shape) <= DETAILED_SIDE:
        return list(
            _arrows(layer_map, _weights(layer_map.grid(policy), len(layer_map.offsets), choosing), around_numbers)
        ), []
    # A line needs one action that is taken more often than not, or that is among the ties.
    actions = policy if policy.ndim == 1 else np.where(policy.max(axis=1) > 0.5, policy.argmax(axis=1), -1)
    lines, size = (
        list(streamlines(layer_map, table.get(), actions.astype(np.int64, copy=False), choosing)),
        layer_map.side / 170,
    )
    heads = (arrowhead_on(line, 1 + int(size)) for line in lines)
    return [Mark(place[None], turned(_HEAD * size, direction), palette.STREAM) for place, direction in heads], lines


def _check(policy: Array, n_actions: int, choosing: Array) -> None:
    if policy.ndim == 2 and np.isin(policy, np.arange(-1, n_actions)).all():  # -1 is for no arrow
        return
    if policy.shape[2:] != (n_actions,) or not _are_ties_or_chances(policy[choosing & ~np.isnan(policy).all(axis=2)]):
        raise ValueError(
            f"a policy must be an action from 0 to {n_actions - 1} for each state, "
            f"or (S, {n_actions}) ties or probabilities; for action values use plot_q, or pass q.argmax(axis=1)"
        )


def _are_ties_or_chances(rows: Array) -> bool:
    are_ties = np.isin(rows, (0, 1)).all() and (rows.dtype.kind != "f" or rows.any(axis=1).all())
    return bool(are_ties or ((rows >= -1e-6).all() and (abs(rows.sum(axis=1) - 1) <= 1e-3).all()))


def _weights(policy: Array, n_actions: int, choosing: Array) -> Array:
    """Each action's arrow length, from 0 to 1; the likeliest action on the map gets the longest."""
    chances = (policy[..., None] == np.arange(n_actions) if policy.ndim == 2 else np.nan_to_num(policy)) * 1.0
    return (np.where(choosing[..., None], chances, 0) / chances[choosing].max(initial=1e-9)).round(2)


def _arrows(layer_map: LayerMap, weights: Array, around_numbers: bool) -> Iterator[Mark]:
    alone = np.count_nonzero(weights, axis=2) == 1
    for action, (move, direction) in enumerate(zip(layer_map.world.moves, layer_map.offsets, strict=True)):
        ink = palette.AGENT if TURNS.get(move) else palette.INK
        for weight in np.unique(weights[..., action][weights[..., action] > 0]):
            taken = weights[..., action] == weight
            if not direction.any():
                yield Mark(np.argwhere(taken), DISC * 0.3 * weight**0.5 - CORNER * around_numbers, ink)
            elif around_numbers:
                pointer = _POINTER[1] + (_POINTER - _POINTER[1]) * weight**0.5
                yield Mark(np.argwhere(taken), turned(pointer * np.hypot(*direction) ** 0.6, direction), ink)
            else:
                spoke = _ARROW * [0.45 * weight, 0.55 * weight**0.3]
                yield Mark(np.argwhere(taken & ~alone), turned(spoke, direction), ink)
                yield Mark(np.argwhere(taken & alone), turned((_ARROW - [0.5, 0]) * 0.6, direction), ink)
