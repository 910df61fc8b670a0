"""Plots over a map or a model. Each takes arrays or a planner's result, and an `ax`, which it returns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ..base.arrays import Array, divide_up
from ..drawing import glyphs, palette
from ..drawing.arrows import policy_marks
from ..drawing.palette import acting_cells, rgb
from ..drawing.paths import Path, path_of
from ..mixins.coordinates import Layer
from ..world.labelled import is_result, read_path, read_policy, read_q, read_values
from ..world.layer_map import LayerMap
from . import canvas, heat, legends, models
from .envs import grid_of, layer_map_of
from .look import Look, read_look, value_scale
from .numbers import Room, draw_numbers, has_numbers

_MOST_Q_CELLS_A_SIDE = 100
_LEAST_VISITS = 1e-6  # as a share of the most: the colour scale goes no lower
_PATH_ID = "labelled path"


def plot_values(
    env: Any,
    values: Any,
    ax: Axes | None = None,
    *,
    layer: Layer = None,
    vmin: float | None = None,
    vmax: float | None = None,
    numbers: bool | str | None = None,
    cmap: Any = None,
    colorbar: bool | str = True,
) -> Axes:
    """A heat map of values, with numbers in the cells while they fit. Cells worth -inf are grey, and NaN is blank.

    An `MDP` whose states are numbers gets a line. On a map in metres, the values of a route are shown as the cost to
    go in metres, unless `colorbar` gives a label.

    Args:
        env: A GridWorld, Gymnasium's FrozenLake or CliffWalking, or an `MDP` whose states are numbers or pairs.
        values: (S,) values; or by label, a result, a dict, a pandas Series or a function. A state's label is its
            number, or its (row, col).
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in. Where an MDP's
            states are longer than pairs, the rest of those to draw.
        vmin: The low end of the colour scale, to share it between plots; by default it fits the values.
        vmax: The high end, likewise.
        numbers: True, False, or a format such as ".1f". By default the cells have numbers while those fit.
        cmap: A matplotlib colour map, or its name.
        colorbar: False for none, or its label.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_values
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_values(env, solution, vmin=0, vmax=100).figure.savefig("plot.png")
        >>> gambler = planners.problems.gambler()
        >>> plot_values(gambler, planners.solve(gambler)).figure.savefig("line.png")
    """
    look = read_look(numbers, cmap, colorbar, "value")
    if models.is_model(env):
        return models.plot_values(env, values, ax, layer, look, vmin, vmax)
    layer_map = layer_map_of(env, layer)
    grid = per_cell(layer_map, values, "values")
    shown = acting_cells(layer_map)
    if not isinstance(colorbar, str):
        gamma = getattr(values, "gamma", layer_map.world.gamma)
        look = heat.as_cost_to_go(look, layer_map.world, grid[shown], gamma)
    return _heat_map(layer_map, grid, shown, value_scale(grid[shown], vmin, vmax), look, ax)


def plot_occupancy(
    env: Any,
    occupancy: Any,
    ax: Axes | None = None,
    *,
    layer: Layer = None,
    numbers: bool | str | None = None,
    cmap: Any = None,
    colorbar: bool | str = True,
) -> Axes:
    """A heat map of expected visits, on a log scale where they vary widely. Only unvisited cells stay blank.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        occupancy: (S,) visits, as `planners.occupancy` gives them.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.
        numbers: True, False, or a format such as ".1f". By default the cells have numbers while those fit.
        cmap: A matplotlib colour map, or its name.
        colorbar: False for none, or its label.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_occupancy
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_occupancy(env, planners.occupancy(env, solution)).figure.savefig("plot.png")
    """
    look = read_look(numbers, cmap, colorbar, "visits")
    layer_map = layer_map_of(env, layer)
    grid = per_cell(layer_map, occupancy, "occupancy")
    most = grid.max(initial=0, where=np.isfinite(grid)) or 1.0
    shown = acting_cells(layer_map) & (grid > 0)
    least = grid.min(initial=most, where=shown)
    varies_widely = least < most / 100
    norm = LogNorm(max(least, _LEAST_VISITS * most), most) if varies_widely else Normalize(0, most)
    return _heat_map(layer_map, grid, shown, norm, look, ax)


def plot_policy(
    env: Any,
    policy: Any,
    ax: Axes | None = None,
    *,
    layer: Layer = None,
    numbers: bool | str | None = None,
    cmap: Any = None,
    colorbar: bool | str = True,
) -> Axes:
    """Arrows for a policy, where a dot means stay. A map longer than 48 cells gets lines along which it leads.

    An `MDP` gets a line of its actions if its states are numbers, and a heat map of them if they are pairs.

    Args:
        env: A GridWorld, Gymnasium's FrozenLake or CliffWalking, or an `MDP` whose states are numbers or pairs.
        policy: (S,) actions, where -1 draws nothing; an (S, A) mask of ties; (S, A) probabilities; or by
            label, a result, a dict, a pandas object or a function.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in. Where an MDP's
            states are longer than pairs, the rest of those to draw.
        numbers: For an `MDP`: True, False, or a format. By default a heat map has the actions' labels while they fit.
        cmap: For an `MDP`'s heat map, a matplotlib colour map or its name.
        colorbar: For an `MDP`: False for none, or its label.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_policy
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_policy(env, solution.optimal_actions).figure.savefig("plot.png")
        >>> cars = planners.problems.car_rental(max_cars=8)
        >>> plot_policy(cars, planners.solve(cars), colorbar="cars moved").figure.savefig("cars.png")
    """
    look = read_look(numbers, cmap, colorbar, "action")
    if models.is_model(env):
        return models.plot_policy(env, policy, ax, layer, look)
    env = grid_of(env)
    if look.numbers or look.has_own_colours or isinstance(colorbar, str):
        raise ValueError("on a map a policy is drawn as arrows, so pass numbers=, cmap= and colorbar= to plot_values")
    layer_map = layer_map_of(env, layer)
    no_route = _cells_with_no_route(layer_map, policy, ax)
    acting_states = env.world.space.state_at(layer_map.layer, np.flatnonzero(acting_cells(layer_map)))
    decisions = read_policy(env.world, policy, acting_states.tolist())
    around_numbers = ax is not None and has_numbers(ax)
    marks, lines = policy_marks(layer_map, env._table, decisions, around_numbers, no_route)
    ax = canvas.map_axes(layer_map, ax)
    on_dark = heat.has_dark_colours(ax)
    canvas.draw_lines(ax, lines, on_dark)
    canvas.draw_marks(ax, marks, on_dark=on_dark)
    return ax


def plot_q(
    env: Any,
    q: Any,
    ax: Axes | None = None,
    *,
    layer: Layer = None,
    numbers: bool | str | None = None,
    cmap: Any = None,
    colorbar: bool | str = True,
) -> Axes:
    """Action values, as a triangle for each move and a square for staying. Large maps are sampled.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        q: (S, A) values, or a result that has them.
        ax: The axes to draw on, which may show another plot of the same map; by default new ones.
        layer: In a world with layers, the one to draw; by default the one that the episode starts in.
        numbers: True, False, or a format such as ".1f". By default the cells have numbers while those fit.
        cmap: A matplotlib colour map, or its name.
        colorbar: False for none, or its label.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_q
        >>> env = gym.make("GridWorld-v0", slip=0.2)
        >>> solution = planners.solve(env)
        >>> plot_q(env, solution).figure.savefig("plot.png")
    """
    look = read_look(numbers, cmap, colorbar, "action value")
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
        heat.draw_heat(ax, grid.max(axis=2), is_acting, norm, look)
    heat.draw_colour_bar(ax, norm, shown, look)
    _draw_wedges(ax, layer_map, centres, stride, shown, norm, look)
    places = centres[:, None] + 0.32 * layer_map.offsets
    room = Room(ax, canvas.cells(ax), share=0.24 if layer_map.has_diagonal_moves else 0.3)
    draw_numbers(room, places.reshape(-1, 2), shown.reshape(-1), norm, look)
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
        placing = legends.below(ax, 0, legends.inches_to_clear_the_key(ax))
        legends.draw_legend(ax, labelled, labels, most_columns=4, loc="upper left", **placing)
    return ax


def per_cell(layer_map: LayerMap, numbers: Any, name: str) -> Array:
    """(rows, columns): this layer's share of a number for each state, given in any form."""
    return layer_map.grid(read_values(layer_map.world, numbers, name))


def _q_scale(q: Array) -> Normalize:
    """A scale that a few ruinous actions, such as a step off a cliff, do not flatten for the rest."""
    low, high = palette.value_range(q.max(axis=1))
    ruinous = low - max(high - low, abs(high) / 10)
    return Normalize(*palette.value_range(q[q >= ruinous]))


def _heat_map(layer_map: LayerMap, grid: Array, shown: Array, norm: Normalize, look: Look, ax: Axes | None) -> Axes:
    ax = canvas.map_axes(layer_map, ax)
    heat.draw_heat(ax, grid, shown, norm, look)
    heat.draw_colour_bar(ax, norm, grid[shown], look)
    draw_numbers(Room(ax, canvas.cells(ax)), np.argwhere(shown), grid[shown], norm, look)
    return ax


def _cells_with_no_route(layer_map: LayerMap, policy: Any, ax: Axes | None) -> Array | None:
    """The cells that are worth -inf, by a planner's own values or else by those that the axes show."""
    if is_result(policy) and hasattr(policy, "error_bound") and np.ndim(policy.values) == 1:
        return per_cell(layer_map, policy, "values") == -np.inf
    return None if ax is None else heat.cells_with_no_route(ax)


def _draw_wedges(
    ax: Axes, layer_map: LayerMap, centres: Array, size: int, q: Array, norm: Normalize, look: Look
) -> None:
    """Colours each action's part of the square of this `size` about each of the `centres`."""
    stays = ~layer_map.offsets.any(axis=1)
    for action in np.argsort(stays):  # the square for staying goes on top
        wedge = _wedge(layer_map.offsets[action], layer_map.has_diagonal_moves)
        wedges = PolyCollection(
            list(centres[:, None, ::-1] + wedge * size),
            array=q[:, action],
            cmap=look.colours.with_extremes(bad=rgb(palette.HOPELESS)),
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
    if has_numbers(ax):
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
