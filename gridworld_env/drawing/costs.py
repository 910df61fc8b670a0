"""What steps cost, drawn as stripes. A heat map shows between them, so the two can share a picture."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from . import palette

_FAINTEST = 0.2
_STRONGEST = 0.75


class CostRange(NamedTuple):
    least: float
    most: float


def cost_range(layer_map: LayerMap) -> CostRange | None:
    """What the cheapest and the dearest step cost, or None if they cost the same."""
    if layer_map.world.costs is None:
        return None
    costs = _costs(layer_map)
    least = float(np.fmin.reduce(costs, axis=None))
    most = float(np.fmax.reduce(costs, axis=None))
    return CostRange(least, most) if most > least else None


def stripes(layer_map: LayerMap, span: CostRange, box: Array, size: tuple[int, int], period: float) -> Array:
    """(height, width): how strongly each pixel is inked. The dearer a cell, the stronger its stripes.

    The picture has this `size`, and shows the cells from the first position of the `box` to the last. The stripes
    are a `period` of pixels apart.
    """
    (top, left), (bottom, right) = box
    costs = _costs(layer_map)[top : bottom + 1, left : right + 1]
    height, width = size
    rows = ((np.arange(height) + 0.5) * costs.shape[0] / height).astype(int)
    cols = ((np.arange(width) + 0.5) * costs.shape[1] / width).astype(int)
    factor = max(costs.shape[0] // height, costs.shape[1] // width, 1)
    dearest = reduce(np.fmax, palette.block_parts(costs, factor))  # a narrow strip must not drop out
    shares = (dearest[np.ix_(rows // factor, cols // factor)] - span.least) / (span.most - span.least)
    strength = np.where(shares > 0, _FAINTEST + (_STRONGEST - _FAINTEST) * shares, 0)

    phase = np.add.outer(np.arange(height), np.arange(width)) * 2 * np.pi / period
    return strength * (2 * np.cos(phase) - 0.4).clip(0, 1)


def _costs(layer_map: LayerMap) -> Array:
    """(rows, columns): the cost of a step into each cell, or NaN where the tile decides what happens."""
    world = layer_map.world
    assert world.costs is not None
    costs = world.costs[world.space.boards.index(layer_map.board)]
    has_own_rule = layer_map.where(
        lambda tile: palette.is_solid(tile) or tile.reward is not None or tile.step_reward is not None
    )
    return np.where(has_own_rule, np.nan, costs)
