"""The marks drawn on cells, as polygons in cell units: x to the right, y down, and the centre at 0."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Position
from ..moves import OFFSETS, TURNS
from ..scene import Scene
from . import palette

DETAILED_SIDE = 48
"""The longest map on which every cell gets its mark."""
_LANDMARKS = 30
_CORNER = np.array([-0.32, -0.32])


class Mark(NamedTuple):
    cells: Array  # (n, 2) positions
    polygon: Array  # (corners, 2)
    colour: palette.Colour


def _round(corners: int, radius: float, inner: float | None = None) -> Array:
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    length = np.resize([radius, inner or radius], corners)
    return np.column_stack([length * np.sin(angle), -length * np.cos(angle)])


def turned(polygon: Array, heading: Position | Array) -> Array:
    """A polygon that points right, turned toward (down, right)."""
    down, right = np.divide(heading, np.hypot(*heading))
    return polygon @ np.array([[right, down], [-down, right]])


DISC = _round(40, 0.3)
STAR = _round(10, 0.38, 0.16)
DIAMOND = _round(4, 0.36)
_ARM = np.array([[0.07, -0.07], [0.36, -0.07], [0.36, 0.07]])
CROSS = np.concatenate([turned(_ARM, heading) for heading in ((1, 1), (1, -1), (-1, -1), (-1, 1))])
ARROW = np.array([[0, -0.05], [0.62, -0.05], [0.62, -0.2], [1, 0], [0.62, 0.2], [0.62, 0.05], [0, 0.05]])
_ARROW_RIM = 0.06 * np.array([[-1, -1], [-1, -1], [-1, -2], [2, 0], [-1, 2], [-1, 1], [-1, 1]])
_CHEVRON = np.array([[-0.04, -0.1], [0.05, 0], [-0.04, 0.1], [-0.08, 0.1], [0.01, 0], [-0.08, -0.1]])
_POINTER = np.array([[0.35, -0.09], [0.47, 0], [0.35, 0.09]])


_BAR = np.array([[-0.3, -0.09], [0.3, -0.09], [0.3, 0.09], [-0.3, 0.09]])
_SHAPES = {"goal": STAR, "pit": CROSS, "teleport": DIAMOND, "bonus": turned(CROSS, (1, 1)), "penalty": _BAR}


def _box(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


_BOW, _BIT = np.array([-0.2, 0]), [[-0.1, -0.05], [0.38, -0.05], [0.38, 0.19], [0.3, 0.19], [0.3, 0.05], [0.23, 0.05]]
_KEY_SHAFT = np.array([*_BIT, [0.23, 0.15], [0.15, 0.15], [0.15, 0.05], [-0.1, 0.05]])
_FIGURES: dict[str, list[tuple[Array, palette.Colour]]] = {
    "key": [(_KEY_SHAFT, palette.INK), (DISC * 0.6 + _BOW, palette.INK), (DISC * 0.27 + _BOW, palette.KINDS["key"])],
    "coin": [
        (DISC * 1.05, palette.INK),
        (DISC * 0.92, palette.KINDS["key"]),
        (_box(-0.04, -0.15, 0.04, 0.15), palette.INK),
    ],
    "door": [
        (DISC * 0.42 + [0, -0.1], palette.PAPER),
        (np.array([[0, -0.18], [0.12, 0.25], [-0.12, 0.25]]), palette.PAPER),
    ],
    "open door": [(_box(-0.5, y, 0.5, y + 0.07), palette.KINDS["door"]) for y in (-0.5, 0.43)],
}
POINTED_AGENT = np.array([[0.36, 0], [-0.26, 0.3], [-0.14, 0], [-0.26, -0.3]])
_HALF_S = [
    [0.12, -0.19],
    [-0.08, -0.19],
    [-0.12, -0.15],
    [-0.12, -0.01],
    [-0.08, 0.03],
    [0.06, 0.03],
    [0.06, 0.13],
    [-0.12, 0.13],
]
_LETTER_S = np.concatenate([_HALF_S, np.negative(_HALF_S)])
PATH_SHIFT = 0.2
"""How far down and right of the cells' centres a path runs, where numbers are written there."""


def _outlined(cells: Array, polygon: Array, colour: palette.Colour, shift: Array | float = 0.0) -> Iterator[Mark]:
    rim = polygon + 0.22 * abs(polygon).max() * polygon / np.hypot(*polygon.T)[:, None]
    yield Mark(cells, rim + shift, palette.INK)
    yield Mark(cells, polygon + shift, colour)


def marks(scene: Scene) -> Iterator[Mark]:
    """What tells starts, goals, pits, teleports, one-way cells and wind apart without relying on colour."""
    starts = np.column_stack(np.divmod(scene.board.starts, scene.shape[1]))[: None if scene.board.marks_start else 0]
    if max(scene.shape) > DETAILED_SIDE:
        size, goals = max(scene.shape) / 14, np.argwhere(palette.cells_of_kind(scene, "goal"))
        if len(starts) <= _LANDMARKS:
            yield from _outlined(starts, DISC * size, palette.START)
            yield Mark(starts, _LETTER_S * size, palette.INK)
        if len(goals) <= _LANDMARKS:
            yield from _outlined(goals, STAR * size * 1.2, palette.KINDS["goal"])
        return

    yield from _outlined(starts, DISC * 0.42, palette.START, _CORNER)
    yield Mark(starts, _LETTER_S * 0.42 + _CORNER, palette.INK)
    for letter, tile in scene.tileset.tiles.items():
        cells, kind = np.argwhere(scene.cells == scene.tileset.codes[letter]), palette.kind(scene.tileset, letter)
        if kind in _FIGURES:
            yield from (Mark(cells, polygon, colour) for polygon, colour in _FIGURES[kind])
        elif kind in _SHAPES and palette.is_solid(tile):
            yield Mark(cells, _SHAPES[kind], palette.PAPER)
        elif kind in ("bonus", "penalty"):
            yield from _outlined(cells, DISC * 0.42, palette.KINDS[kind], _CORNER)
            yield Mark(cells, _SHAPES[kind] * 0.28 + _CORNER, palette.INK)
        elif kind in _SHAPES:  # the middle of the cell is for its own value
            yield from _outlined(cells, _SHAPES[kind] * 0.42, palette.KINDS[kind], _CORNER)
        if kind == "teleport" and scene.board.landings.get(letter, -1) >= 0:
            landing = np.array([scene.board.position(scene.board.landings[letter])])
            yield Mark(landing, DISC * 0.3 + _CORNER, palette.KINDS[kind])
        if tile.one_way:
            yield Mark(cells, turned(_CHEVRON * 1.6, OFFSETS[tile.one_way]) - _CORNER, palette.INK)
    if scene.world.wind is not None:
        open_cells = scene.where(lambda tile: not tile.blocked)
        for gust in range(3):
            for down in (-1, 1):
                cells = np.argwhere(open_cells & (-down * scene.world.wind > gust))
                yield Mark(cells, turned(_CHEVRON, (down, 0)) + np.array([0.34, 0.38 - 0.1 * gust]), palette.AGENT)


def policy_arrows(scene: Scene, policy: Array, around_numbers: bool) -> Iterator[Mark]:
    """From (rows, columns) actions, or (rows, columns, A) ties or probabilities. Large maps get fewer arrows."""
    choosing = scene.where(lambda tile: not palette.is_solid(tile) and tile.exit_reward is None)
    weights = _weights(scene, policy, choosing) * choosing[..., None]
    offsets = scene.offsets
    if max(scene.shape) > DETAILED_SIDE:
        yield from _mean_arrows(weights, offsets)
        return
    alone = np.count_nonzero(weights, axis=2) == 1
    for action, heading in enumerate(offsets):
        ink = palette.TURN if TURNS.get(scene.world.moves[action]) else palette.INK
        for weight in np.unique(weights[..., action][weights[..., action] > 0]):
            taken = weights[..., action] == weight
            if not heading.any():
                dot = DISC * 0.3 * weight**0.5
                yield Mark(np.argwhere(taken), dot - _CORNER * around_numbers, palette.INK)
            elif around_numbers:
                pointer = _POINTER[1] + (_POINTER - _POINTER[1]) * weight**0.5
                yield Mark(np.argwhere(taken), turned(pointer * np.hypot(*heading) ** 0.6, heading), ink)
            else:
                spoke = ARROW * [0.45 * weight, 0.55 * weight**0.3]
                yield Mark(np.argwhere(taken & ~alone), turned(spoke, heading), ink)
                yield Mark(np.argwhere(taken & alone), turned((ARROW - [0.5, 0]) * 0.6, heading), ink)


def _weights(scene: Scene, policy: Array, choosing: Array) -> Array:
    """Each action's arrow length, from 0 to 1; the likeliest action on the map gets the longest."""
    n_actions = len(scene.world.moves)
    if policy.ndim == 2 and np.isin(policy, np.arange(n_actions)).all():
        return policy[..., None] == np.arange(n_actions)
    if policy.shape[2:] != (n_actions,) or not _are_ties_or_chances(policy[choosing]):
        raise ValueError(
            f"a policy must be an action from 0 to {n_actions - 1} for each state, "
            f"or (S, {n_actions}) ties or probabilities; for action values use plot_q, or pass q.argmax(axis=1)"
        )
    if policy.dtype == bool:
        return policy
    return (np.where(choosing[..., None], policy, 0) / policy[choosing].max(initial=1e-9)).round(2)


def _are_ties_or_chances(rows: Array) -> bool:
    are_ties = np.isin(rows, (0, 1)).all() and (rows.dtype.kind != "f" or rows.any(axis=1).all())
    return bool(are_ties or ((rows >= -1e-6).all() and (abs(rows.sum(axis=1) - 1) <= 1e-3).all()))


def _mean_arrows(weights: Array, offsets: Array) -> Iterator[Mark]:
    block = -(-max(weights.shape[:2]) // 20)
    corners = [np.arange(0, side, block) for side in weights.shape[:2]]
    totals, floor = (
        np.add.reduceat(np.add.reduceat(array, corners[0], 0, float), corners[1], 1)
        for array in (weights, weights.any(axis=2))
    )
    has_heading = abs(totals @ offsets).max(axis=2) > 0.05 * totals.sum(axis=2)
    for row, col in np.argwhere(has_heading & (floor > 0.6 * np.median(floor[floor > 0] if floor.any() else 0))):
        corner = np.array([row, col]) * block
        centre = (corner + np.minimum(corner + block, weights.shape[:2]) - 1) / 2
        for polygon, colour in ((ARROW + _ARROW_RIM, palette.PAPER), (ARROW, palette.AGENT)):
            arrow = (polygon - [0.5, 0]) * [0.7 * block, block]
            yield Mark(centre[None], turned(arrow, totals[row, col] @ offsets), colour)
