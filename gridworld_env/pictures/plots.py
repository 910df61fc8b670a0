"""Plots over the map. Each takes arrays or a planner's result, and an optional `ax`, which it returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize

from ..arrays import Array, array_of
from ..env import GridWorldEnv
from ..moves import OFFSETS
from . import canvas, glyphs, palette
from .envs import grid_env

_MOST_Q_CELLS_A_SIDE = 100


def plot_values(env: Any, values: Any, ax: Axes | None = None) -> Axes:
    """A heat map of (S,) values, with numbers in the cells while they fit. Cells worth -inf are grey."""
    env = grid_env(env)
    grid, shown = per_cell(env, array_of(values, "values"), "values"), acting_cells(env)
    return _heat_map(env, grid, shown, Normalize(*palette.value_range(grid[shown])), "value", ax)


def plot_occupancy(env: Any, occupancy: Any, ax: Axes | None = None) -> Axes:
    """A heat map of (S,) expected visits, on a log scale where they vary widely. Unvisited cells stay blank."""
    env = grid_env(env)
    grid = per_cell(env, occupancy, "occupancy")
    most = grid.max(initial=0, where=np.isfinite(grid)) or 1.0
    shown = acting_cells(env) & (grid > 1e-4 * most)
    wide = grid.min(initial=most, where=shown) < most / 100
    return _heat_map(env, grid, shown, LogNorm(1e-4 * most, most) if wide else Normalize(0, most), "visits", ax)


def plot_policy(env: Any, policy: Any, ax: Axes | None = None) -> Axes:
    """Arrows for (S,) actions, for every tie in an (S, A) mask, or by (S, A) probability. A dot means stay."""
    env = grid_env(env)
    if isinstance(policy, Mapping) or callable(policy):
        ask, acting = policy.__getitem__ if isinstance(policy, Mapping) else policy, acting_cells(env).reshape(-1)
        decisions = np.array([ask(state) for state in np.flatnonzero(acting).tolist()])
        policy = np.zeros((env.nS, *decisions.shape[1:]), decisions.dtype)
        policy[np.flatnonzero(acting)] = decisions
    policy = array_of(policy, "probabilities", "policy")
    arrows = list(glyphs.policy_arrows(env.world, env.to_grid(policy), ax is not None and canvas.has_numbers(ax)))
    ax = canvas.map_axes(env.world, ax)
    canvas.draw_marks(ax, arrows)
    return ax


def plot_q(env: Any, q: Any, ax: Axes | None = None) -> Axes:
    """(S, A) action values, as a triangle for each move and a square for staying. Large maps are sampled."""
    env, q = grid_env(env), array_of(q, "q")
    grid = env.to_grid(np.asarray(q, float))
    if grid.shape[2:] != (env.nA,):
        raise ValueError(f"q must have shape ({env.nS}, {env.nA}), not {np.shape(q)}")
    stride = -(-max(env.shape) // _MOST_Q_CELLS_A_SIDE)
    cells = np.argwhere(acting_cells(env)[::stride, ::stride]) * stride
    shown, centres = grid[tuple(cells.T)], cells + (stride - 1) / 2
    # A few ruinous actions, such as a step off a cliff, must not flatten the scale for the rest.
    low, high = palette.value_range(shown.max(axis=1))
    norm = Normalize(*palette.value_range(shown[shown >= low - max(high - low, abs(high) / 10)]))
    ax = canvas.map_axes(env.world, ax)
    if stride > 1:  # fills the gaps where the sampled cell is a wall
        canvas.draw_heat(ax, grid.max(axis=2), acting_cells(env), norm)
    canvas.draw_colour_bar(ax, norm, shown, "action value")

    eighths = any(len(move) == 2 for move in env.moves)
    wedges = [_wedge(OFFSETS[move], eighths) for move in env.moves]
    for action in np.argsort([move == "STAY" for move in env.moves]):
        triangles = PolyCollection(
            list(centres[:, None, ::-1] + wedges[action] * stride),
            array=shown[:, action],
            cmap=canvas.COLOURS.with_extremes(bad=canvas.rgb(palette.HOPELESS)),
            norm=norm,
            edgecolors="white" if max(env.shape) <= glyphs.DETAILED_SIDE else "face",
            linewidths=0.4,
            zorder=canvas.HEAT,
        )
        ax.add_collection(triangles, autolim=False)
    places = centres[:, None] + 0.32 * np.array([OFFSETS[move] for move in env.moves])
    canvas.draw_numbers(ax, places.reshape(-1, 2), shown.reshape(-1), room=0.26 if eighths else 0.33)
    return ax


def plot_trajectory(env: Any, states: Any, ax: Axes | None = None) -> Axes:
    """The path through a sequence of states, with a dot where it stops. Teleports are dotted."""
    env = grid_env(env)
    states = np.asarray(getattr(states, "states", states))
    if states.ndim != 1 or states.dtype.kind not in "iu" or ((states < 0) | (states >= env.nS)).any():
        raise ValueError(f"a trajectory must be a list of states from 0 to {env.nS - 1}")
    row, col = np.divmod(states[states < env.world.cells.size].astype(int), env.shape[1])
    ax = canvas.map_axes(env.world, ax)
    style: dict[str, Any] = {
        "color": canvas.rgb(palette.TRAIL),
        "zorder": canvas.PATH if max(env.shape) <= glyphs.DETAILED_SIDE else canvas.MARKS + 0.05,
        "scalex": False,
        "scaley": False,
    }
    row, col = (axis + glyphs.PATH_SHIFT * canvas.has_numbers(ax) for axis in (row, col))

    reach = 1 + (0 if env.world.wind is None else abs(env.world.wind).max())
    jumps = np.flatnonzero((abs(np.diff(row)) > reach + 0.5) | (abs(np.diff(col)) > 1.5)) + 1
    x, y = (np.insert(axis.astype(float), jumps, np.nan) for axis in (col, row))
    ax.plot(x, y, linewidth=3 if max(env.shape) <= glyphs.DETAILED_SIDE else 1.6, solid_capstyle="round", **style)
    for x0, x1, y0, y1 in set(zip(col[jumps - 1], col[jumps], row[jumps - 1], row[jumps], strict=True)):
        ax.plot([x0, x1], [y0, y1], ":", linewidth=1.2, **style)
    ax.plot(col[-1:], row[-1:], "o", markersize=6, **style)
    return ax


def acting_cells(env: GridWorldEnv) -> Array:
    return env.world.where(lambda tile: not palette.is_solid(tile))


def per_cell(env: GridWorldEnv, numbers: Any, name: str) -> Array:
    if np.shape(numbers) != (env.nS,):
        raise ValueError(f"{name} must have shape ({env.nS},), not {np.shape(numbers)}")
    return env.to_grid(np.asarray(numbers, float))


def _heat_map(env: GridWorldEnv, grid: Array, shown: Array, norm: Normalize, label: str, ax: Axes | None) -> Axes:
    ax = canvas.map_axes(env.world, ax)
    canvas.draw_heat(ax, grid, shown, norm)
    canvas.draw_colour_bar(ax, norm, grid[shown], label)
    canvas.draw_numbers(ax, np.argwhere(shown), grid[shown])
    return ax


def _wedge(heading: tuple[int, int], eighths: bool) -> Array:
    """The part of a cell that stands for a move."""
    if not any(heading):
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.16
    tip, side = np.array(heading[::-1]) / 2, 1 / 3 if eighths else 1
    if all(heading):
        return np.array([[0, 0], tip * [1, side], tip, tip * [side, 1]])
    return np.array([[0, 0], tip + side * tip[::-1], tip - side * tip[::-1]])
