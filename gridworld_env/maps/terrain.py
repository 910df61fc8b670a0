"""Fits a map to a robot: keep-out zones, coarser cells, walls grown by its radius, and what each step costs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.frame import ROUNDING
from ..tiles.tileset import TileSet
from . import masks
from .coarsening import Coarsening
from .costs import Costs
from .files import is_file
from .map import KEPT_OUT, MARGIN, Ground, Map
from .walls import obstacles, room, walled

COST_AT_THE_RADIUS = 5.0
"""In steps. It falls in a straight line to 1 at the far side of the clearance."""
TOLL = 1e-6
"""Where some cells of a route are free, each step costs this share of a usual one more. So waiting never wins."""


@dataclass(frozen=True)
class Terrain:
    """Lengths are in metres on a map with a scale, and otherwise in the map's own cells."""

    walls: Any
    speed: Any
    costs: Costs | None
    radius: float
    clearance: float
    cell_size: float | None
    has_edge: bool  # whether what lies beyond the map counts as a wall
    is_route: bool

    def __post_init__(self) -> None:
        for name in ("radius", "clearance"):
            if checks.number(name, getattr(self, name)) < 0:
                raise ValueError(f"{name} must be at least 0, not {getattr(self, name)}")

    def fit(self, original: Map, tileset: TileSet) -> tuple[Map, Array | None]:
        """The map to plan on, and the cost of a step into each of its cells unless they all cost the same."""
        resolution = original.placement.resolution if original.placement else 1.0
        scale = 1.0 if self.cell_size is None else checks.number("cell_size", self.cell_size) / resolution
        if scale < 1 - ROUNDING:
            raise ValueError(f"cell_size must be at least the map's own, {resolution:g}, not {self.cell_size}")
        if scale > max(original.cells.shape) + ROUNDING:
            side = max(original.cells.shape) * resolution
            raise ValueError(f"cell_size must be at most the map's longer side, {side:g}, not {self.cell_size}")
        coarse = Coarsening(original, scale)
        fitted = coarse.map(tileset)
        is_blocked = tileset.per_letter(lambda tile: tile.blocked)
        is_obstacle = obstacles(original, tileset)

        if self.walls is not None:
            shade = KEPT_OUT if is_file(self.walls) else 0
            mask = self._wall_mask(original)
            fitted = walled(fitted, coarse.largest("walls", mask), shade, "walls= covers", tileset)
            is_obstacle |= coarse.in_own_cells(mask)
        factors = []
        if self.speed is not None:
            given = self._slowness(original)
            slowness = coarse.largest("speed", given)
            is_obstacle |= coarse.in_own_cells(given == np.inf)
            fitted = walled(fitted, slowness == np.inf, KEPT_OUT, "a speed of 0 covers", tileset)
            factors.append(slowness)
        if self.costs is not None:
            amounts = coarse.largest(self.costs.source, self.costs.amounts)
            is_wall = is_blocked[fitted.cells if self.costs.amounts.shape == coarse.shape else original.cells]
            self.costs.check(is_wall, may_pay=not (self.is_route or self.costs.is_from_file))
            fitted = walled(fitted, amounts == np.inf, 0, "a cost of inf covers", tileset)
            is_obstacle |= coarse.in_own_cells(self.costs.amounts == np.inf)
            factors.append(_with_toll(amounts, ~is_blocked[fitted.cells]) if self.is_route else amounts)
        if self.radius or self.clearance:
            distance = room(fitted, tileset, self.has_edge) * resolution
            is_covered = (distance < self.radius - ROUNDING * resolution) & ~obstacles(fitted, tileset)
            fitted = walled(fitted, is_covered, MARGIN, "the radius covers", tileset)
            if self.clearance:
                span = [self.radius, self.radius + self.clearance]
                factors.append(np.interp(distance, span, [COST_AT_THE_RADIUS, 1]))
        if fitted.fine is not None:
            fitted = replace(fitted, fine_ground=Ground(is_obstacle, original.water))
        if not factors:
            return fitted, None
        is_wall = is_blocked[fitted.cells]
        return fitted, np.prod([np.where(is_wall, 0.0, factor) for factor in factors], axis=0)

    def _wall_mask(self, original: Map) -> Array:
        if is_file(self.walls):
            return masks.keep_out(self.walls, original)
        if _is_mask(self.walls):
            return np.asarray(self.walls) != 0
        mask = np.zeros(original.cells.shape, bool)
        mask.flat[original.frame.cells(f"{original.source}: wall", self.walls)] = True
        return mask

    def _slowness(self, original: Map) -> Array:
        """The inverse of each cell's share of full speed."""
        given = masks.speed_shares(self.speed, original) if is_file(self.speed) else self.speed
        try:
            shares = np.array(given, np.float64)
        except (TypeError, ValueError):
            raise ValueError("speed must be a 2-D array of numbers, with a share of full speed for each cell") from None
        if np.ma.is_masked(given):  # as a raster marks the cells with no data
            shares[np.ma.getmaskarray(given)] = 0
        faults = np.argwhere(~((shares >= 0) & (shares <= 1)))
        if len(faults):
            raise ValueError(
                f"speed{faults[0].tolist()} is {shares[tuple(faults[0])]}; a share of full speed is from 0 to 1"
            )
        return np.divide(1, shares, out=np.full(shares.shape, np.inf), where=shares > 0)


def _is_mask(walls: Any) -> bool:
    """Two columns of whole numbers are positions."""
    try:
        array = np.asarray(walls)
    except ValueError:
        return False
    return array.ndim == 2 and (array.dtype == bool or array.shape[1] != 2)


def _with_toll(amounts: Array, is_open: Array) -> Array:
    """A usual step is the median of those that cost anything, which a few huge costs do not move."""
    if not (is_open & (amounts == 0)).any():
        return amounts
    paid = amounts[is_open & (amounts > 0)]
    return amounts + TOLL * (np.median(paid) if len(paid) else 1.0)
