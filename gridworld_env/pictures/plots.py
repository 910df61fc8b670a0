"""Plots over the map. Each takes arrays or a planner's result, and an optional `ax`, which it returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize

from ..arrays import Array, array_of
from ..coordinates import Layer
from ..scene import Scene
from . import canvas, glyphs, palette
from .envs import scene_of

_MOST_Q_CELLS_A_SIDE = 100


def plot_values(env: Any, values: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """A heat map of (S,) values, with numbers in the cells while they fit. Cells worth -inf are grey."""
    scene = scene_of(env, layer)
    grid, shown = per_cell(scene, array_of(values, "values"), "values"), acting_cells(scene)
    return _heat_map(scene, grid, shown, Normalize(*palette.value_range(grid[shown])), "value", ax)


def plot_occupancy(env: Any, occupancy: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """A heat map of (S,) expected visits, on a log scale where they vary widely. Unvisited cells stay blank."""
    scene = scene_of(env, layer)
    grid = per_cell(scene, occupancy, "occupancy")
    most = grid.max(initial=0, where=np.isfinite(grid)) or 1.0
    shown = acting_cells(scene) & (grid > 1e-4 * most)
    wide = grid.min(initial=most, where=shown) < most / 100
    return _heat_map(scene, grid, shown, LogNorm(1e-4 * most, most) if wide else Normalize(0, most), "visits", ax)


def plot_policy(env: Any, policy: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """Arrows for (S,) actions, for every tie in an (S, A) mask, or by (S, A) probability. A dot means stay."""
    scene = scene_of(env, layer)
    if isinstance(policy, Mapping) or callable(policy):
        ask, acting = policy.__getitem__ if isinstance(policy, Mapping) else policy, acting_cells(scene)
        states = scene.layer * acting.size + np.flatnonzero(acting)
        decisions = np.array([ask(state) for state in states.tolist()])
        policy = np.zeros((scene.world.n_states, *decisions.shape[1:]), decisions.dtype)
        policy[states] = decisions
    policy = array_of(policy, "probabilities", "policy")
    arrows = list(glyphs.policy_arrows(scene, scene.grid(policy), ax is not None and canvas.has_numbers(ax)))
    ax = canvas.map_axes(scene, ax)
    canvas.draw_marks(ax, arrows)
    return ax


def plot_q(env: Any, q: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """(S, A) action values, as a triangle for each move and a square for staying. Large maps are sampled."""
    scene, q = scene_of(env, layer), array_of(q, "q")
    grid = scene.grid(np.asarray(q, float))
    if grid.shape[2:] != (len(scene.offsets),):
        raise ValueError(f"q must have shape ({scene.world.n_states}, {len(scene.offsets)}), not {np.shape(q)}")
    stride = -(-max(scene.shape) // _MOST_Q_CELLS_A_SIDE)
    cells = np.argwhere(acting_cells(scene)[::stride, ::stride]) * stride
    shown, centres = grid[tuple(cells.T)], cells + (stride - 1) / 2
    # A few ruinous actions, such as a step off a cliff, must not flatten the scale for the rest.
    low, high = palette.value_range(shown.max(axis=1))
    norm = Normalize(*palette.value_range(shown[shown >= low - max(high - low, abs(high) / 10)]))
    ax = canvas.map_axes(scene, ax)
    if stride > 1:  # fills the gaps where the sampled cell is a wall
        canvas.draw_heat(ax, grid.max(axis=2), acting_cells(scene), norm)
    canvas.draw_colour_bar(ax, norm, shown, "action value")

    eighths = bool(scene.offsets.all(axis=1).any())
    wedges = [_wedge(offset, eighths) for offset in scene.offsets]
    for action in np.argsort(~scene.offsets.any(axis=1)):
        triangles = PolyCollection(
            list(centres[:, None, ::-1] + wedges[action] * stride),
            array=shown[:, action],
            cmap=canvas.COLOURS.with_extremes(bad=canvas.rgb(palette.HOPELESS)),
            norm=norm,
            edgecolors="white" if max(scene.shape) <= glyphs.DETAILED_SIDE else "face",
            linewidths=0.4,
            zorder=canvas.HEAT,
        )
        ax.add_collection(triangles, autolim=False)
    places = centres[:, None] + 0.32 * scene.offsets
    canvas.draw_numbers(ax, places.reshape(-1, 2), shown.reshape(-1), room=0.26 if eighths else 0.33)
    return ax


def plot_trajectory(env: Any, states: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """The path through a sequence of states, with a dot where it stops. Teleports are dotted."""
    scene = scene_of(env, layer)
    states = np.asarray(getattr(states, "states", states))
    if states.ndim != 1 or states.dtype.kind not in "iu" or ((states < 0) | (states >= scene.world.n_states)).any():
        raise ValueError(f"a trajectory must be a list of states from 0 to {scene.world.n_states - 1}")
    row, col = scene.world.space.positions(states).T
    if layer is None and len(states) and states[0] < scene.world.space.exit:  # the episode's own goal and map
        scene = Scene(scene.world, int(states[0]) // scene.cells.size)
    ax = canvas.map_axes(scene, ax)
    style: dict[str, Any] = {
        "color": canvas.rgb(palette.TRAIL),
        "zorder": canvas.PATH if max(scene.shape) <= glyphs.DETAILED_SIDE else canvas.MARKS + 0.05,
        "scalex": False,
        "scaley": False,
    }
    row, col = (axis + glyphs.PATH_SHIFT * canvas.has_numbers(ax) for axis in (row, col))

    reach = 1 + (0 if scene.world.wind is None else abs(scene.world.wind).max())
    jumps = np.flatnonzero((abs(np.diff(row)) > reach + 0.5) | (abs(np.diff(col)) > 1.5)) + 1
    x, y = (np.insert(axis.astype(float), jumps, np.nan) for axis in (col, row))
    ax.plot(x, y, linewidth=3 if max(scene.shape) <= glyphs.DETAILED_SIDE else 1.6, solid_capstyle="round", **style)
    for x0, x1, y0, y1 in set(zip(col[jumps - 1], col[jumps], row[jumps - 1], row[jumps], strict=True)):
        ax.plot([x0, x1], [y0, y1], ":", linewidth=1.2, **style)
    ax.plot(col[-1:], row[-1:], "o", markersize=6, **style)
    return ax


def acting_cells(scene: Scene) -> Array:
    return scene.where(lambda tile: not palette.is_solid(tile))


def per_cell(scene: Scene, numbers: Any, name: str) -> Array:
    if np.shape(numbers) != (scene.world.n_states,):
        raise ValueError(f"{name} must have shape ({scene.world.n_states},), not {np.shape(numbers)}")
    return scene.grid(np.asarray(numbers, float))


def _heat_map(scene: Scene, grid: Array, shown: Array, norm: Normalize, label: str, ax: Axes | None) -> Axes:
    ax = canvas.map_axes(scene, ax)
    canvas.draw_heat(ax, grid, shown, norm)
    canvas.draw_colour_bar(ax, norm, grid[shown], label)
    canvas.draw_numbers(ax, np.argwhere(shown), grid[shown])
    return ax


def _wedge(heading: Array, eighths: bool) -> Array:
    """The part of a cell that stands for a move."""
    if not any(heading):
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.16
    tip, side = np.array(heading[::-1]) / 2, 1 / 3 if eighths else 1
    if all(heading):
        return np.array([[0, 0], tip * [1, side], tip, tip * [side, 1]])
    return np.array([[0, 0], tip + side * tip[::-1], tip - side * tip[::-1]])
