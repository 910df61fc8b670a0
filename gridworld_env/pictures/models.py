"""Plots of a model that is no map: a line where its states are numbers, and a heat map where they are pairs."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from ..base.arrays import Array, divide_up
from . import by_label, fonts, heat, numbers
from .by_label import Choices
from .look import Look, value_scale

_MOST_MARKERS = 30
_MOST_TICKS = 12
_MOST_CELLS = 10**7
_LEAST_CHANCE = 0.005  # an action that is less likely gets no dot


class _Side(NamedTuple):
    """How one part of the pairs is laid along an axis."""

    places: Array  # for each state, from 0
    length: int
    first: int  # the axis's own coordinate of place 0
    labels: list[Any] | None  # of each place, unless the coordinates are the labels


class _Pairs(NamedTuple):
    states: Array  # the numbers of those that are drawn
    rows: _Side
    cols: _Side

    @property
    def places(self) -> Array:
        return np.column_stack([self.rows.places, self.cols.places])


class _Line(NamedTuple):
    states: Array  # the numbers of those that are drawn, from left to right
    x: Array


def is_model(given: Any) -> bool:
    """Whether it is an `MDP` of the planners, which this package may not import."""
    return not isinstance(given, gym.Env) and all(hasattr(given, name) for name in ("states", "actions", "n_states"))


def plot_values(
    model: Any, given: Any, ax: Axes | None, layer: Any, look: Look, vmin: float | None, vmax: float | None
) -> Axes:
    layout = _layout(model, layer, look)
    values = by_label.read_values(model, given, layout.states)[layout.states]
    norm = value_scale(values, vmin, vmax)
    ax = _axes(ax)
    if isinstance(layout, _Line):
        _draw_line(ax, layout.x, values, look)
        _write_over_points(ax, layout.x, values, look)
        if vmin is not None or vmax is not None:
            ax.set_ylim(vmin, vmax)
        return ax
    room = _draw_cells(ax, layout, values, norm, look)
    heat.draw_colour_bar(ax, norm, values, look)
    numbers.draw_numbers(room, layout.places, values, norm, look)
    return ax


def plot_policy(model: Any, given: Any, ax: Axes | None, layer: Any, look: Look) -> Axes:
    layout = _layout(model, layer, look)
    choices = by_label.read_policy(model, given, layout.states)
    if isinstance(look.numbers, str) and not _are_numbers(model.actions):
        raise ValueError("the model's actions are not numbers, so they take no format; pass numbers=True or False")

    # From here on, a state goes by its place among those that are drawn.
    place_of_state = np.full(len(model.states), -1)
    place_of_state[layout.states] = np.arange(len(layout.states))
    places = place_of_state[choices.states]
    is_drawn = places >= 0
    choices = Choices(places[is_drawn], choices.actions[is_drawn], choices.weights[is_drawn])

    ax = _axes(ax)
    if isinstance(layout, _Line):
        _draw_actions_on_a_line(ax, layout, choices, model.actions, look)
    else:
        _draw_actions_in_cells(ax, layout, choices, model.actions, look)
    return ax


def _layout(model: Any, layer: Any, look: Look) -> _Line | _Pairs:
    """Where each state goes. Like a map's goals, the states where the episode is over are left out."""
    labels = model.states
    states = _acting_states(model)
    if _are_numbers([labels[state] for state in states.tolist()]):
        if layer is not None or look.has_own_colours:
            raise ValueError("states that are numbers are drawn as a line, which takes neither layer= nor cmap=")
        x = np.array([labels[state] for state in states.tolist()], float)
        order = x.argsort()
        return _Line(states[order], x[order])

    states = _states_of_layer(labels, states, layer)
    rows = _side([labels[state][0] for state in states.tolist()])
    cols = _side([labels[state][1] for state in states.tolist()])
    if rows.length * cols.length > _MOST_CELLS:
        raise ValueError(f"these pairs span {rows.length:,} x {cols.length:,} cells, and the limit is {_MOST_CELLS:,}")
    return _Pairs(states, rows, cols)


def _acting_states(model: Any) -> Array:
    every = np.arange(model.n_states)
    acting = np.setdiff1d(every, model.dynamics.idle)  # `available` lists the row by which such a state ends
    return acting if len(acting) else every


def _states_of_layer(labels: Sequence[Any], states: Array, layer: Any) -> Array:
    """The states whose labels are a pair followed by `layer`."""
    for state in states.tolist():
        if not isinstance(labels[state], tuple) or len(labels[state]) < 2:
            raise ValueError(
                f"a model can be drawn if its states are all numbers or all pairs, and this one has the state "
                f"{labels[state]!r:.80}; result.value(state) and result.action(state) give what you need for a plot"
            )
    rests = [labels[state][2:] for state in states.tolist()]
    known = list(dict.fromkeys(rests))
    if layer is None and known == [()]:
        return states
    if known == [()]:
        raise ValueError("this model's states are pairs, so it has no layers; leave out layer=")
    wanted = (layer,) if (layer,) in known else layer
    if not isinstance(wanted, tuple) or wanted not in known:
        choices = ", ".join(repr(rest[0] if len(rest) == 1 else rest) for rest in known[:6])
        raise ValueError(
            f"this model's states are longer than pairs, as {labels[states[0]]!r:.80} is. Their first two parts are "
            f"drawn, so layer= must give the rest, such as {choices:.200}; not {layer!r:.60}"
        )
    return states[[rest == wanted for rest in rests]]


def _side(parts: list[Any]) -> _Side:
    """Whole numbers with few gaps keep their own coordinates. Anything else gets a place for each label."""
    labels = list(dict.fromkeys(parts))
    if _are_numbers(labels):
        labels.sort()
        length = labels[-1] - labels[0] + 1
        if all(isinstance(label, Integral) for label in labels) and length < 1.5 * len(labels):
            return _Side(np.array([part - labels[0] for part in parts]), int(length), int(labels[0]), None)
    place_of_label = {label: place for place, label in enumerate(labels)}
    return _Side(np.array([place_of_label[part] for part in parts]), len(labels), 0, labels)


def _are_numbers(labels: Sequence[Any]) -> bool:
    kinds = set(map(type, labels))
    return bool not in kinds and all(issubclass(kind, Real) for kind in kinds)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=fonts.chart_size(), layout="constrained")
    ax.tick_params(labelsize=fonts.small())
    return ax


def _draw_line(ax: Axes, x: Array, y: Array, look: Look, drawstyle: str = "default") -> None:
    ax.plot(x, y, marker="o" if len(x) <= _MOST_MARKERS else "", drawstyle=drawstyle)
    _label_line(ax, x, look)


def _label_line(ax: Axes, x: Array, look: Look) -> None:
    """A line has no colour bar, so that label goes to the vertical axis."""
    _number_ticks(ax.xaxis, are_whole=bool((x == x.round()).all()))
    ax.set_xlabel("state")
    ax.set_ylabel(look.label, parse_math=False)
    ax.grid(True, alpha=0.25)


def _write_over_points(ax: Axes, x: Array, y: Array, look: Look, labels: list[str] | None = None) -> None:
    """A line has an axis to read, so it gets numbers only on request."""
    if not look.numbers or not numbers.may_write(numbers.Room(ax, ax.transData), len(x), look):
        return
    if labels is None:
        labels = numbers.number_choices(y, look)[0]
    style: dict[str, Any] = {"ha": "center", "va": "bottom", "size": fonts.small(), "parse_math": False}
    for point, label in zip(np.column_stack([x, y]).tolist(), labels, strict=True):
        ax.annotate(label, point, (0, 4), textcoords="offset points", **style)
    ax.margins(y=0.12)


def _draw_actions_on_a_line(ax: Axes, line: _Line, choices: Choices, actions: Sequence[Any], look: Look) -> None:
    """A policy with one action in each state is a line of steps. Any other has a dot for each tie or chance."""
    if _are_numbers(actions):
        heights = np.array(actions, float)
        _number_ticks(ax.yaxis, are_whole=bool((heights == heights.round()).all()))
    else:
        heights = np.arange(len(actions), dtype=float)
        _label_ticks(ax.yaxis, _action_texts(actions))
        ax.set_ylim(-0.5, len(actions) - 0.5)
    is_shown = choices.weights >= _LEAST_CHANCE * choices.weights.max(initial=0)
    states, taken, weights = (column[is_shown] for column in choices)
    if len(np.unique(states)) == len(states):
        y = np.full(len(line.x), np.nan)
        y[states] = heights[taken]
        _draw_line(ax, line.x, y, look, drawstyle="steps-mid")
    else:
        largest_area = 36 if len(line.x) <= _MOST_MARKERS else 14
        ax.scatter(line.x[states], heights[taken], largest_area * weights / weights.max(), linewidths=0)
        _label_line(ax, line.x, look)
    texts = _action_texts(actions, look)
    _write_over_points(ax, line.x[states], heights[taken], look, [texts[action] for action in taken])


def _draw_actions_in_cells(ax: Axes, pairs: _Pairs, choices: Choices, actions: Sequence[Any], look: Look) -> None:
    """A cell takes the colour of its likeliest action, or of the first of its ties, and names all that tie."""
    n_actions = len(actions)
    in_order = np.argsort(actions) if _are_numbers(actions) else np.arange(n_actions)
    rank = in_order.argsort()
    most = np.zeros(len(pairs.states))
    np.maximum.at(most, choices.states, choices.weights)
    is_likeliest = choices.weights >= most[choices.states] - 1e-9
    states = choices.states[is_likeliest]
    taken = choices.actions[is_likeliest]
    ranks = np.full(len(pairs.states), np.nan)
    np.fmin.at(ranks, states, rank[taken])

    # The scale spans all of the model's actions, so that panels can share it.
    norm = Normalize(-0.5, n_actions - 0.5)
    look = look._replace(colours=look.colours.resampled(max(n_actions, 2)))
    room = _draw_cells(ax, pairs, ranks, norm, look)
    texts = _action_texts(actions, look)
    bar = heat.draw_colour_bar(ax, norm, ranks, look)
    if bar is not None:
        ticks = _spread(n_actions)
        bar.set_ticks(list(ticks), labels=[texts[in_order[tick]] for tick in ticks], parse_math=False)

    if numbers.may_write(room, len(ranks), look):
        named: list[list[str]] = [[] for _ in ranks]
        for state, action in zip(states.tolist(), taken.tolist(), strict=True):
            named[state].append(texts[action])
        labels = ["/".join(names) for names in named]
        numbers.write(room, pairs.places, [labels], look.colours(norm(ranks)), look)


def _action_texts(actions: Sequence[Any], look: Look | None = None) -> list[str]:
    if look is not None and isinstance(look.numbers, str):
        return numbers.number_choices(np.array(actions, float), look)[0]
    return [_text(action) for action in actions]


def _text(label: Any) -> str:
    if not _are_numbers([label]):
        return str(label)
    number = str(label) if isinstance(label, Integral) else f"{float(label):g}"
    return number.replace("-", "\N{MINUS SIGN}")


def _draw_cells(ax: Axes, pairs: _Pairs, values: Array, norm: Normalize, look: Look) -> numbers.Room:
    """The first part of a pair rises up the plot, and the second runs across it. Returns the room in each cell."""
    rows, cols = pairs.rows, pairs.cols
    grid = np.full((rows.length, cols.length), np.nan)
    grid[rows.places, cols.places] = values
    left = cols.first - 0.5
    bottom = rows.first - 0.5
    style: dict[str, Any] = {
        "extent": (left, left + cols.length, bottom, bottom + rows.length),
        "origin": "lower",
        "aspect": "auto",
        "interpolation": "nearest",
    }
    ax.imshow(np.ma.masked_invalid(grid), cmap=look.colours, norm=norm, **style)
    if np.isinf(grid).any():
        ax.imshow(heat.grey_where(np.isinf(grid)), **style)
    for axis, side in ((ax.yaxis, rows), (ax.xaxis, cols)):
        if side.labels is None:
            _number_ticks(axis, are_whole=True)
        else:
            _label_ticks(axis, [_text(label) for label in side.labels])
    ax.set(ylabel="state[0]", xlabel="state[1]")
    return numbers.Room(ax, Affine2D().translate(cols.first, rows.first) + ax.transData, share=0.7)


def _number_ticks(axis: Axis, are_whole: bool) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=are_whole, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _label_ticks(axis: Axis, labels: list[str]) -> None:
    ticks = _spread(len(labels))
    axis.set_ticks(list(ticks), [labels[tick] for tick in ticks], parse_math=False)


def _spread(count: int) -> range:
    """The places that get a tick, of so many."""
    return range(0, count, divide_up(count, _MOST_TICKS))
