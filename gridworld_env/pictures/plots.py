"""Plots over the map. Each takes arrays or a planner's result, and an optional `ax`, which it returns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ..base import checks
from ..base.arrays import Array, divide_up
from ..drawing import glyphs, palette
from ..drawing.arrows import policy_marks
from ..drawing.palette import acting_cells, rgb
from ..drawing.paths import Path, path_of
from ..mixins.coordinates import Layer
from ..world.labelled import is_result, read_path, read_policy, read_q, read_values
from ..world.layer_map import LayerMap
from . import canvas, heat, legends
from .envs import grid_of, layer_map_of

_MOST_Q_CELLS_A_SIDE = 100
_LEAST_VISITS = 1e-4  # as a share of the most
_PATH_ID = "labelled path"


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
    grid = per_cell(layer_map, values, "values")
    shown = acting_cells(layer_map)
    return _heat_map(layer_map, grid, shown, _value_scale(grid[shown], vmin, vmax), "value", ax)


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
    shown = acting_cells(layer_map) & (grid > _LEAST_VISITS * most)
    varies_widely = grid.min(initial=most, where=shown) < most / 100
    norm = LogNorm(_LEAST_VISITS * most, most) if varies_widely else Normalize(0, most)
    return _heat_map(layer_map, grid, shown, norm, "visits", ax)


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
    no_route = _cells_with_no_route(layer_map, policy, ax)
    acting_states = env.world.space.state_at(layer_map.layer, np.flatnonzero(acting_cells(layer_map)))
    decisions = read_policy(env.world, policy, acting_states.tolist())
    around_numbers = ax is not None and heat.has_numbers(ax)
    marks, lines = policy_marks(layer_map, env._table, decisions, around_numbers, no_route)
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
    is_acting = acting_cells(layer_map)
    stride = divide_up(max(layer_map.shape), _MOST_Q_CELLS_A_SIDE)
    positions = np.argwhere(is_acting[::stride, ::stride]) * stride
    centres = positions + (stride - 1) / 2
    shown = grid[tuple(positions.T)]
    norm = _q_scale(shown)

    ax = canvas.map_axes(layer_map, ax)
    if stride > 1:  # fills the gaps where the sampled cell is a wall
        heat.draw_heat(ax, grid.max(axis=2), is_acting, norm)
    heat.draw_colour_bar(ax, norm, shown, "action value")
    _draw_wedges(ax, layer_map, centres, stride, shown, norm)
    places = centres[:, None] + 0.32 * layer_map.offsets
    room = 0.26 if layer_map.has_diagonal_moves else 0.33
    heat.draw_numbers(ax, places.reshape(-1, 2), shown.reshape(-1), room)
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
    layer_map = layer_map_of(env, layer)
    world = layer_map.world
    rewards = getattr(states, "rewards", None)
    visited = read_path(world, states)
    if layer is None and len(visited) and visited[0] != world.space.exit:  # the episode's own goal and map
        layer_map = LayerMap(world, world.space.layer_of(int(visited[0])))

    ax = canvas.map_axes(layer_map, ax)
    path = path_of(layer_map, visited, None if rewards is None else np.array(rewards))
    line = _draw_path(ax, path, rgb(palette.TRAIL) if color is None else color, glyphs.is_detailed(layer_map))
    if label is not None:
        line.set(label=label, gid=_PATH_ID)
        labelled = [each for each in ax.lines if each.get_gid() == _PATH_ID]
        labels = [each.get_label() for each in labelled]
        legends.draw_legend(ax, labelled, labels, loc="upper left", ncols=4, **legends.below(ax, 0, 0.2))
    return ax


def per_cell(layer_map: LayerMap, numbers: Any, name: str) -> Array:
    """(rows, columns): this layer's share of a number for each state, given in any form."""
    return layer_map.grid(read_values(layer_map.world, numbers, name))


def _value_scale(values: Array, vmin: float | None, vmax: float | None) -> Normalize:
    """A scale that fits the values, but for the ends that are given. An end that is not given makes way."""
    low, high = palette.value_range(values)
    span = high - low
    if vmin is not None:
        low = checks.number("vmin", vmin)
    if vmax is not None:
        high = checks.number("vmax", vmax)
    if low < high:
        return Normalize(low, high)
    if vmin is None:
        return Normalize(high - span, high)
    if vmax is None:
        return Normalize(low, low + span)
    raise ValueError(f"vmin must be below vmax, not {vmin} and {vmax}")


def _q_scale(q: Array) -> Normalize:
    """A scale that a few ruinous actions, such as a step off a cliff, do not flatten for the rest."""
    low, high = palette.value_range(q.max(axis=1))
    ruinous = low - max(high - low, abs(high) / 10)
    return Normalize(*palette.value_range(q[q >= ruinous]))


def _heat_map(layer_map: LayerMap, grid: Array, shown: Array, norm: Normalize, label: str, ax: Axes | None) -> Axes:
    ax = canvas.map_axes(layer_map, ax)
    heat.draw_heat(ax, grid, shown, norm)
    heat.draw_colour_bar(ax, norm, grid[shown], label)
    heat.draw_numbers(ax, np.argwhere(shown), grid[shown], is_log=isinstance(norm, LogNorm))
    return ax


def _cells_with_no_route(layer_map: LayerMap, policy: Any, ax: Axes | None) -> Array | None:
    """The cells that are worth -inf, by a planner's own values or else by those that the axes show."""
    if is_result(policy) and hasattr(policy, "error_bound") and np.ndim(policy.values) == 1:
        return per_cell(layer_map, policy, "values") == -np.inf
    return None if ax is None else heat.cells_with_no_route(ax)


def _draw_wedges(ax: Axes, layer_map: LayerMap, centres: Array, size: int, q: Array, norm: Normalize) -> None:
    """Colours each action's part of the square of this `size` about each of the `centres`."""
    stays = ~layer_map.offsets.any(axis=1)
    for action in np.argsort(stays):  # the square for staying goes on top
        wedge = _wedge(layer_map.offsets[action], layer_map.has_diagonal_moves)
        wedges = PolyCollection(
            list(centres[:, None, ::-1] + wedge * size),
            array=q[:, action],
            cmap=heat.COLOURS.with_extremes(bad=rgb(palette.HOPELESS)),
            norm=norm,
            edgecolors="white" if glyphs.is_detailed(layer_map) else "face",
            linewidths=0.4,
            zorder=canvas.HEAT,
            transform=canvas.cells(ax),
        )
        ax.add_collection(wedges, autolim=False)


def _wedge(offset: Array, in_eighths: bool) -> Array:
    """The part of a cell that stands for a move."""
    if not any(offset):
        return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.16
    tip = offset[::-1] / 2
    share_of_a_side = 1 / 3 if in_eighths else 1
    if all(offset):
        return np.array([[0, 0], tip * [1, share_of_a_side], tip, tip * [share_of_a_side, 1]])
    along_the_side = share_of_a_side * tip[::-1]
    return np.array([[0, 0], tip + along_the_side, tip - along_the_side])


def _draw_path(ax: Axes, path: Path, colour: Any, is_detailed: bool) -> Line2D:
    """Draws the steps as a solid line, which it returns, each jump as a dotted one, and a dot at the end."""
    xy = path.points[:, ::-1].astype(float)
    if heat.has_numbers(ax):
        xy += glyphs.PATH_SHIFT
    style: dict[str, Any] = {
        "color": colour,
        "zorder": canvas.PATH if is_detailed else canvas.MARKS + 0.05,
        "transform": canvas.cells(ax),
    }
    after_jumps = np.flatnonzero(path.is_jump) + 1
    with_gaps = np.insert(xy, after_jumps, np.nan, axis=0)
    casing = [] if is_detailed else [withStroke(linewidth=4, foreground="white")]
    width = 3 if is_detailed else 2.2
    [line] = ax.plot(*with_gaps.T, linewidth=width, solid_capstyle="round", path_effects=casing, **style)

    jumps = np.stack([xy[after_jumps - 1], xy[after_jumps]], axis=2)
    for x, y in np.unique(jumps, axis=0):
        ax.plot(x, y, ":", linewidth=1.2, **style)
    ax.plot(*xy[-1:].T, "o", markersize=6 if is_detailed else 3, **style)
    return line
