"""Fits a map to a robot: keep-out zones, coarser cells, walls grown by its radius, and what each step costs."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.frame import ROUNDING
from ..tiles.tileset import TileSet
from . import masks
from .coarsening import Coarsening
from .costs import Costs
from .files import is_file
from .map import KEPT_OUT, MARGIN, TRUE_WALL, Ground, Map
from .walls import obstacles, room, walled

COST_AT_THE_RADIUS = 5.0
"""In steps. It falls in a straight line to 1 at the far side of the clearance."""
TOLL = 1e-6
"""Where some cells of a route are free, each step costs this share of a usual one more. So waiting never wins."""


class _Fitting(NamedTuple):
    """A map on its way through `Terrain.fit`."""

    map: Map
    is_obstacle: Array  # in the map's own cells
    factors: tuple[Array, ...]  # their product is the cost of a step into each cell


@dataclass(frozen=True)
class Terrain:
    """The arguments that describe the robot and its ground.

    Lengths are in metres on a map with a scale, and otherwise in the map's own cells.
    """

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

    @property
    def has_costs(self) -> bool:
        """Whether steps into different cells may cost different amounts."""
        return self.costs is not None or self.speed is not None or bool(self.clearance)

    def fit(self, original: Map, tileset: TileSet) -> tuple[Map, Array | None]:
        """The map to plan on, and the cost of a step into each of its cells unless they all cost the same."""
        coarse = Coarsening(original, self._scale(original))
        fitting = _Fitting(coarse.map(tileset), obstacles(original, tileset), factors=())
        if self.walls is not None:
            fitting = self._add_walls(fitting, coarse, tileset)
        if self.speed is not None:
            fitting = self._add_speed(fitting, coarse, tileset)
        if self.costs is not None:
            fitting = self._add_costs(fitting, coarse, tileset, self.costs)
        if self.radius or self.clearance:
            fitting = self._add_margin(fitting, tileset, _resolution(original))

        fitted = fitting.map
        if fitted.fine is not None:
            fitted = replace(fitted, fine_ground=Ground(fitting.is_obstacle, original.water))
        if not fitting.factors:
            return fitted, None
        is_wall = tileset.walls[fitted.cells]
        factors = [np.where(is_wall, 0.0, factor) for factor in fitting.factors]
        return fitted, np.prod(factors, axis=0)

    def _scale(self, original: Map) -> float:
        """How many of the map's own cells a cell is wide."""
        if self.cell_size is None:
            return 1.0
        resolution = _resolution(original)
        scale = checks.number("cell_size", self.cell_size) / resolution
        if scale < 1 - ROUNDING:
            raise ValueError(f"cell_size must be at least the map's own, {resolution:g}, not {self.cell_size}")
        if scale > max(original.cells.shape) + ROUNDING:
            side = max(original.cells.shape) * resolution
            raise ValueError(f"cell_size must be at most the map's longer side, {side:g}, not {self.cell_size}")
        return scale

    def _add_walls(self, fitting: _Fitting, coarse: Coarsening, tileset: TileSet) -> _Fitting:
        shade = KEPT_OUT if is_file(self.walls) else TRUE_WALL
        mask = self._wall_mask(coarse.fine)
        return fitting._replace(
            map=walled(fitting.map, coarse.largest("walls", mask), shade, "walls= covers", tileset),
            is_obstacle=fitting.is_obstacle | coarse.in_own_cells(mask),
        )

    def _add_speed(self, fitting: _Fitting, coarse: Coarsening, tileset: TileSet) -> _Fitting:
        given = self._slowness(coarse.fine)
        slowness = coarse.largest("speed", given)
        return _Fitting(
            map=walled(fitting.map, slowness == np.inf, KEPT_OUT, "a speed of 0 covers", tileset),
            is_obstacle=fitting.is_obstacle | coarse.in_own_cells(given == np.inf),
            factors=(*fitting.factors, slowness),
        )

    def _add_costs(self, fitting: _Fitting, coarse: Coarsening, tileset: TileSet, costs: Costs) -> _Fitting:
        amounts = coarse.largest(costs.source, costs.amounts)
        beneath = fitting.map if costs.amounts.shape == coarse.shape else coarse.fine
        costs.check(tileset.walls[beneath.cells], may_pay=not (self.is_route or costs.is_from_file))
        fitted = walled(fitting.map, amounts == np.inf, TRUE_WALL, "a cost of inf covers", tileset)
        if self.is_route:
            amounts = _with_toll(amounts, is_open=~tileset.walls[fitted.cells])
        return _Fitting(
            map=fitted,
            is_obstacle=fitting.is_obstacle | coarse.in_own_cells(costs.amounts == np.inf),
            factors=(*fitting.factors, amounts),
        )

    def _add_margin(self, fitting: _Fitting, tileset: TileSet, resolution: float) -> _Fitting:
        """Walls off what lies within the radius of an obstacle, and makes the clearance beyond it dearer."""
        distance = room(fitting.map, tileset, self.has_edge) * resolution
        is_too_near = distance < self.radius - ROUNDING * resolution
        is_covered = is_too_near & ~obstacles(fitting.map, tileset)
        fitted = walled(fitting.map, is_covered, MARGIN, "the radius covers", tileset)
        if not self.clearance:
            return fitting._replace(map=fitted)
        nearness = np.interp(distance, [self.radius, self.radius + self.clearance], [COST_AT_THE_RADIUS, 1])
        return fitting._replace(map=fitted, factors=(*fitting.factors, nearness))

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
        except TypeError, ValueError:
            raise ValueError("speed must be a 2-D array of numbers, with a share of full speed for each cell") from None
        if np.ma.is_masked(given):  # as a raster marks the cells with no data
            shares[np.ma.getmaskarray(given)] = 0
        faults = np.argwhere(~((shares >= 0) & (shares <= 1)))
        if len(faults):
            raise ValueError(
                f"speed{faults[0].tolist()} is {shares[tuple(faults[0])]}; a share of full speed is from 0 to 1"
            )
        return np.divide(1, shares, out=np.full(shares.shape, np.inf), where=shares > 0)


def _resolution(original: Map) -> float:
    return 1.0 if original.placement is None else original.placement.resolution


def _is_mask(walls: Any) -> bool:
    """Whether it is a mask, and no list of positions. Two columns of whole numbers are positions."""
    try:
        array = np.asarray(walls)
    except ValueError:
        return False
    return array.ndim == 2 and (array.dtype == bool or array.shape[1] != 2)


def _with_toll(amounts: Array, is_open: Array) -> Array:
    """Adds the TOLL if any open cell is free. A usual step is the median, which a few huge costs do not move."""
    if not (is_open & (amounts == 0)).any():
        return amounts
    paid = amounts[is_open & (amounts > 0)]
    usual_step = np.median(paid) if len(paid) else 1.0
    return amounts + TOLL * usual_step
