"""Plots over the map. Each takes arrays or a planner's result, and an optional `ax`, which it returns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patheffects import withStroke

from ..base import checks
from ..base.arrays import Array
from ..drawing import glyphs, palette
from ..drawing.arrows import policy_marks
from ..drawing.paths import path_of
from ..mixins.coordinates import Layer
from ..world.labelled import is_result, read_path, read_policy, read_q, read_values
from ..world.layer_map import LayerMap
from . import canvas
from .envs import grid_of, layer_map_of

_MOST_Q_CELLS_A_SIDE = 100


def plot_values(
    env: Any,
    values: Any,
    ax: Axes | None = None,
    *,
    layer: Layer = None,
    vmin: float | None = None,
    vmax: float | None = None,
) -> Axes:
    """A heat map of values, with numbers in the cells while they fit. Cells worth -inf are grey, and NaN is blank.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        values: (S,) values; or by label, a result, a dict, a pandas Series or a function. A state's label is its
            number, or its (row, col).
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.
        vmin: The low end of the colour scale, to share it between plots; by default it fits the values.
        vmax: The high end, likewise.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_values
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_values(env, solution, vmin=0, vmax=100).figure.savefig("plot.png")
    """
    layer_map = layer_map_of(env, layer)
    grid, shown = per_cell(layer_map, values, "values"), acting_cells(layer_map)
    low, high = palette.value_range(grid[shown])
    span = high - low
    low = low if vmin is None else checks.number("vmin", vmin)
    high = high if vmax is None else checks.number("vmax", vmax)
    if low >= high:  # an end that was not given makes way
        if vmin is not None and vmax is not None:
            raise ValueError(f"vmin must be below vmax, not {vmin} and {vmax}")
        low, high = (high - span, high) if vmin is None else (low, low + span)
    return _heat_map(layer_map, grid, shown, Normalize(low, high), "value", ax)


def plot_occupancy(env: Any, occupancy: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """A heat map of expected visits, on a log scale where they vary widely. Unvisited cells stay blank.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        occupancy: (S,) visits, as `planners.occupancy` gives them.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_occupancy
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_occupancy(env, planners.occupancy(env, solution)).figure.savefig("plot.png")
    """
    layer_map = layer_map_of(env, layer)
    grid = per_cell(layer_map, occupancy, "occupancy")
    most = grid.max(initial=0, where=np.isfinite(grid)) or 1.0
    shown = acting_cells(layer_map) & (grid > 1e-4 * most)
    wide = grid.min(initial=most, where=shown) < most / 100
    return _heat_map(layer_map, grid, shown, LogNorm(1e-4 * most, most) if wide else Normalize(0, most), "visits", ax)


def plot_policy(env: Any, policy: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """Arrows for a policy, where a dot means stay. A map longer than 48 cells gets lines along which it leads.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        policy: (S,) actions, where -1 draws nothing; an (S, A) mask of ties; (S, A) probabilities; or by
            label, a result, a dict, a pandas object or a function.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_policy
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_policy(env, solution.optimal_actions).figure.savefig("plot.png")
    """
    env = grid_of(env)
    layer_map = layer_map_of(env, layer)
    has_values = is_result(policy) and hasattr(policy, "error_bound") and np.ndim(policy.values) == 1
    no_route = per_cell(layer_map, policy, "values") == -np.inf if has_values else canvas.cells_with_no_route(ax)
    acting = acting_cells(layer_map)
    policy = read_policy(layer_map.world, policy, (layer_map.layer * acting.size + np.flatnonzero(acting)).tolist())
    marks, lines = policy_marks(layer_map, env._table, policy, ax is not None and canvas.has_numbers(ax), no_route)
    ax = canvas.map_axes(layer_map, ax)
    canvas.draw_lines(ax, lines)
    canvas.draw_marks(ax, marks)
    return ax


def plot_q(env: Any, q: Any, ax: Axes | None = None, *, layer: Layer = None) -> Axes:
    """Action values, as a triangle for each move and a square for staying. Large maps are sampled.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        q: (S, A) values, or a result that has them.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_q
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_q(env, solution).figure.savefig("plot.png")
    """
    layer_map = layer_map_of(env, layer)
    grid = layer_map.grid(read_q(layer_map.world, q))
    stride = -(-max(layer_map.shape) // _MOST_Q_CELLS_A_SIDE)
    cells = np.argwhere(acting_cells(layer_map)[::stride, ::stride]) * stride
    shown, centres = grid[tuple(cells.T)], cells + (stride - 1) / 2
    # A few ruinous actions, such as a step off a cliff, must not flatten the scale for the rest.
    low, high = palette.value_range(shown.max(axis=1))
    norm = Normalize(*palette.value_range(shown[shown >= low - max(high - low, abs(high) / 10)]))
    ax = canvas.map_axes(layer_map, ax)
    if stride > 1:  # fills the gaps where the sampled cell is a wall
        canvas.draw_heat(ax, grid.max(axis=2), acting_cells(layer_map), norm)
    canvas.draw_colour_bar(ax, norm, shown, "action value")

    eighths = bool(layer_map.offsets.all(axis=1).any())
    wedges = [_wedge(offset, eighths) for offset in layer_map.offsets]
    for action in np.argsort(~layer_map.offsets.any(axis=1)):
        triangles = PolyCollection(
            list(centres[:, None, ::-1] + wedges[action] * stride),
            array=shown[:, action],
            cmap=canvas.COLOURS.with_extremes(bad=canvas.rgb(palette.HOPELESS)),
            norm=norm,
            edgecolors="white" if max(layer_map.shape) <= glyphs.DETAILED_SIDE else "face",
            linewidths=0.4,
            zorder=canvas.HEAT,
            transform=canvas.cells(ax),
        )
        ax.add_collection(triangles, autolim=False)
    places = centres[:, None] + 0.32 * layer_map.offsets
    canvas.draw_numbers(ax, places.reshape(-1, 2), shown.reshape(-1), room=0.26 if eighths else 0.33)
    return ax


def plot_trajectory(
    env: Any, states: Any, ax: Axes | None = None, *, layer: Layer = None, color: Any = None, label: str | None = None
) -> Axes:
    """The path through some states, with a dot where it stops. It runs into a cliff, and is dotted from there.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        states: A list of states, or an `Episode`.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.
        color: Any matplotlib colour.
        label: What the axes' legend calls this path. The legend is then shown.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_trajectory
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_trajectory(env, planners.rollout(env, solution), label="best").figure.savefig("plot.png")
    """
    layer_map, rewards = layer_map_of(env, layer), getattr(states, "rewards", None)
    states, space = read_path(layer_map.world, states), layer_map.world.space
    if layer is None and len(states) and states[0] < space.exit:  # the episode's own goal and map
        layer_map = LayerMap(layer_map.world, int(states[0]) // space.n_cells)
    ax, is_small = canvas.map_axes(layer_map, ax), max(layer_map.shape) <= glyphs.DETAILED_SIDE
    points, is_jump = path_of(layer_map, states, None if rewards is None else np.array(rewards))
    points, jumps = points[:, ::-1] + glyphs.PATH_SHIFT * canvas.has_numbers(ax), np.flatnonzero(is_jump) + 1
    style: dict[str, Any] = {
        "color": canvas.rgb(palette.TRAIL) if color is None else color,
        "zorder": canvas.PATH if is_small else canvas.MARKS + 0.05,
        "transform": canvas.cells(ax),
    }
    casing = [] if is_small else [withStroke(linewidth=4, foreground="white")]
    line = np.insert(points, jumps, np.nan, axis=0)
    (drawn,) = ax.plot(*line.T, linewidth=3 if is_small else 2.2, solid_capstyle="round", path_effects=casing, **style)
    for jump in np.unique(np.stack([points[jumps - 1], points[jumps]], axis=2), axis=0):
        ax.plot(*jump, ":", linewidth=1.2, **style)
    ax.plot(*points[-1:].T, "o", markersize=6 if is_small else 3, **style)
    if label is not None:
        drawn.set(label=label, gid="labelled path")
        paths = [each for each in ax.lines if each.get_gid() == "labelled path"]
        labels = [each.get_label() for each in paths]
        canvas.draw_legend(ax, paths, labels, loc="upper left", ncols=4, **canvas.below(ax, 0, 0.2))
    return ax


def acting_cells(layer_map: LayerMap) -> Array:
    return layer_map.where(lambda tile: not palette.is_solid(tile))


def per_cell(layer_map: LayerMap, numbers: Any, name: str) -> Array:
    return layer_map.grid(read_values(layer_map.world, numbers, name))


def _heat_map(layer_map: LayerMap, grid: Array, shown: Array, norm: Normalize, label: str, ax: Axes | None) -> Axes:
    ax = canvas.map_axes(layer_map, ax)
    canvas.draw_heat(ax, grid, shown, norm)
    canvas.draw_colour_bar(ax, norm, grid[shown], label)
    canvas.draw_numbers(ax, np.argwhere(shown), grid[shown], is_log=isinstance(norm, LogNorm))
    return ax


def _wedge(heading: Array, eighths: bool) -> Array:
    """The part of a cell that stands for a move."""
    if not any(heading):
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.16
    tip, side = np.array(heading[::-1]) / 2, 1 / 3 if eighths else 1
    if all(heading):
        return np.array([[0, 0], tip * [1, side], tip, tip * [side, 1]])
    return np.array([[0, 0], tip + side * tip[::-1], tip - side * tip[::-1]])
