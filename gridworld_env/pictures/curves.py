"""Curves over iterations or episodes: how fast planners converge, and how fast learners learn."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..base import checks
from ..base.arrays import Array
from ..drawing import palette
from ..world.labelled import is_a_saved_plan, is_labelled, is_result
from . import fonts
from .legends import below, draw_legend

_COLOURS = (palette.AGENT, palette.KINDS["pit"], palette.KINDS["goal"], palette.KINDS["teleport"], palette.START)
_SHOWN = {
    "returns": "return",
    "steps": "steps in the episode",
    "regret": "regret of the greedy policy",
    "error": "root-mean-square error",
}
_GRADES = ("regret", "error")  # which are known at the checkpoints, and not smoothed
_HUGE = 1e300  # stands for infinity, between which and a number numpy cannot interpolate
_LINE_STYLES = ("-", "-.", ":")
_MARKERS = "os^Dv"
_MOST_MARKERS = 60
_MOST_POINTS = 2000


class _Curves(NamedTuple):
    """What the seeds of one label have done."""

    episodes: Array
    by_seed: Array  # (seeds, episodes)


def plot_convergence(runs: Mapping[str, Any], gamma: float, exact: Any = None, ax: Axes | None = None) -> Axes:
    """Each run's largest error by iteration on a log scale, beside the bound gamma ** k times the first error.

    An error of exactly 0 is drawn on a line of its own, marked "exact", at the foot of the plot.

    Args:
        runs: From each label to a result with a history, or to (iterations + 1, S) values.
        gamma: The discount, for the bound.
        exact: (S,) values, or values by label, to measure against. Without it, each run is measured against its own
            last values, and its last iteration is left out.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_convergence
        >>> solution = planners.value_iteration(gym.make("FrozenLake-v1"), 0.9, history=True)
        >>> plot_convergence({"value iteration": solution}, 0.9).figure.savefig("convergence.png")
    """
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError("runs must map labels to values by iteration, such as {'VI': solution.history.values}")
    gamma = checks.fraction("gamma", gamma)
    errors = [_errors(label, run, exact) for label, run in runs.items()]
    every = np.concatenate(errors)
    positive = every[every > 0]
    highest = positive.max(initial=0) or 1.0
    floor = max(positive.min(initial=highest), 1e-16 * highest) / 30  # where an error of 0 is drawn

    ax = _axes(ax)
    lines = []
    for number, error in enumerate(errors):
        marker = _MARKERS[number % len(_MARKERS)] if len(error) <= _MOST_MARKERS else ""
        lines += ax.plot(error.clip(floor), marker=marker, markersize=4, **_style(number))
    first_error = np.fmax.reduce([error[0] for error in errors])
    bound = first_error * gamma ** np.arange(max(map(len, errors)))
    lines += ax.plot(np.where(bound >= floor, bound, np.nan), "--", color="0.35")

    ax.set(yscale="log", ylim=(floor / 3, 3 * highest), xlabel="iteration k")
    ax.set_ylabel("largest distance from the last values" if exact is None else "largest error")
    if (every < floor).any():
        ax.axhspan(floor / 3, floor * 3, color="0.92", zorder=0)
        ax.text(1.01, floor, "exact", size=fonts.small(), color="0.35", va="center", transform=ax.get_yaxis_transform())
    _legend(ax, lines, [*runs, f"the bound, {gamma:g}\N{MODIFIER LETTER SMALL K} times the first error"])
    return ax


def plot_learning(
    runs: Any,
    ax: Axes | None = None,
    *,
    show: Literal["returns", "steps", "regret", "error"] = "returns",
    smooth: int | None = None,
) -> Axes:
    """Learning curves: the mean over each label's seeds, or for regret the median, in a band for their middle half.

    An infinite regret is marked at the top. Very low returns in the first tenth of the episodes are cut off.

    Args:
        runs: From each label to a learner's result, or to a list of them with one for each seed. Your own numbers
            serve too, as (episodes,) or (seeds, episodes), and `show` then says what they are. A lone run needs no
            label.
        ax: The axes to draw on; by default new ones.
        show: "returns" is what each episode earned while exploring, and "steps" its length. "regret" is the greedy
            policy's exact regret, and "error" that of `td_prediction`'s estimates.
        smooth: Returns and steps are averaged over so many episodes; by default a fiftieth of them.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_learning
        >>> env = gym.make("GridWorld-v0", preset="cliff")
        >>> runs = {"SARSA": [planners.sarsa(env, episodes=200, seed=seed) for seed in range(5)]}
        >>> plot_learning(runs, show="regret").figure.savefig("learning.png")
        >>> plot_learning({"my agent": [-90, -41, -17, -13]}).figure.savefig("mine.png")
    """
    has_labels = isinstance(runs, Mapping)
    if not has_labels:
        runs = {"runs": runs}
    if not runs:
        raise ValueError("runs must map labels to learners' results or to arrays, such as {'SARSA': [result, ...]}")
    if show not in _SHOWN or (show in _GRADES and smooth is not None):
        raise ValueError(f'show must be "returns", "steps", or "regret" or "error" with no smooth=; not {show!r}')
    all_curves = [_learning_curves(label, results, show, smooth) for label, results in runs.items()]

    ax = _axes(ax)
    lines = []
    lowest_settled = np.inf  # after the first tenth of the episodes
    for number, curves in enumerate(all_curves):
        style = _style(number)
        low, median, high = _quartiles(curves.by_seed)
        middle = median if show == "regret" else curves.by_seed.mean(axis=0)  # one infinite regret would swamp a mean
        marker = "." if show in _GRADES or len(curves.episodes) == 1 else ""
        lines += ax.plot(curves.episodes, middle, marker=marker, **style)
        ax.fill_between(curves.episodes, low, high, color=style["color"], alpha=0.2, linewidth=0)
        _mark_infinities(ax, curves.episodes[np.isinf(middle)], number)
        settled = np.minimum(low, middle)[len(middle) // 10 :]
        lowest_settled = settled.min(initial=lowest_settled)

    if show == "returns":
        _cut_off_early_lows(ax, lowest_settled)
    else:
        _start_at_zero(ax, rows_of_infinities=len(runs) if ax.texts else 0)
    last = max(curves.episodes.max(initial=1) for curves in all_curves)
    ax.set(xlim=(-last / 50, last * 1.02), xlabel="episode", ylabel=_SHOWN[show])
    if has_labels:
        _legend(ax, lines, runs)
    return ax


def _quartiles(by_seed: Array) -> Array:
    quartiles = np.percentile(by_seed.clip(max=_HUGE), [25, 50, 75], axis=0)
    return np.where(quartiles > _HUGE / 8, np.inf, quartiles)


def _mark_infinities(ax: Axes, episodes: Array, number: int) -> None:
    """Each run has a row of these at the top. At gamma 1, a policy that never ends has an infinite regret."""
    height = 0.95 - 0.03 * number
    colour = _style(number)["color"]
    for episode in episodes:
        ax.text(episode, height, "\N{INFINITY}", ha="center", color=colour, transform=ax.get_xaxis_transform())


def _cut_off_early_lows(ax: Axes, lowest_settled: float) -> None:
    """The first episodes can be so bad that they would flatten the rest."""
    bottom, top = ax.dataLim.intervaly
    span = top - lowest_settled
    if span > 0 and bottom < lowest_settled - span:
        ax.set_ylim(lowest_settled - span, top + span / 10)


def _start_at_zero(ax: Axes, rows_of_infinities: int) -> None:
    top = ax.dataLim.y1 if ax.dataLim.y1 > 0 else 1.0
    ax.set_ylim(-top / 25, top * (1.05 + 0.05 * rows_of_infinities))


def _errors(label: str, run: Any, exact: Any) -> Array:
    """The largest error of each iteration, or NaN where it is infinite."""
    history = getattr(run, "history", run)
    values = getattr(history, "values", run)
    if np.ndim(values) != 2:
        raise ValueError(f"run {label!r} must be (iterations + 1, S) values, or a result of history=True")
    values = np.asarray(values, float)
    if is_labelled(exact):
        exact = _in_the_order_of(run, exact, values.shape[1])
    if exact is None:
        exact = values[-1]
        if len(values) > 1:  # the last row's distance from itself would look like an exact answer
            values = values[:-1]
    if np.shape(exact) != values.shape[1:]:
        raise ValueError(f"exact must be a result or {values.shape[1]} values, as run {label!r} has, not {exact!r:.60}")
    finite = np.isfinite(exact)
    errors = abs(values[:, finite] - np.asarray(exact, float)[finite]).max(axis=1, initial=0)
    return np.where(errors < np.inf, errors, np.nan)  # a first policy may lose forever


def _in_the_order_of(run: Any, exact: Any, n_states: int) -> Any:
    """Values by label, for the states of a run. A bare array of iterations goes in the order of an exact result."""
    if is_result(exact):
        if not is_result(run) or is_a_saved_plan(exact) or exact.states == run.states:
            return exact.values
        value_of = exact.value
    elif callable(exact):
        value_of = exact
    else:
        value_of = dict(exact.items()).get
    labels = run.states if is_result(run) else range(n_states)
    values = [value_of(label) for label in labels]
    if None in values:
        raise ValueError("exact must have a value for every state of the runs")
    return values


def _learning_curves(label: str, results: Any, show: str, smooth: int | None) -> _Curves:
    if hasattr(results, "columns"):
        raise ValueError(
            f"run {label!r} is a table, whose rows could be seeds or episodes; pass one column, or an array of "
            "(seeds, episodes)"
        )
    is_a_list = isinstance(results, Iterable) and not isinstance(results, Mapping) and getattr(results, "ndim", 1) > 0
    results = list(results) if is_a_list else [results]
    if not results or not all(hasattr(result, "returns") for result in results):
        return _own_curves(label, results if is_a_list else None, show, smooth)
    if len({(len(result.returns), tuple(result.checkpoints)) for result in results}) > 1:
        raise ValueError(f"the seeds of run {label!r} must have the same episodes and checkpoints")
    if show in _GRADES:
        if not all(hasattr(result, show) for result in results):
            raise ValueError(f'run {label!r} has no {show}; td_prediction has an "error", and the others a "regret"')
        if not len(results[0].checkpoints):
            raise ValueError(f"run {label!r} has no {show} to show; learn it with checkpoints above 0")
        return _Curves(results[0].checkpoints, np.array([getattr(result, show) for result in results]))
    by_seed = np.array([getattr(result, show) for result in results])
    return _smoothed(by_seed, smooth)


def _own_curves(label: str, numbers: Any, show: str, smooth: int | None) -> _Curves:
    """The curves of plain numbers, with one for each episode."""
    try:
        by_seed = np.array(numbers, float)
    except TypeError, ValueError:
        by_seed = np.empty(0)
    if by_seed.ndim not in (1, 2) or not by_seed.size:
        raise ValueError(
            f"run {label!r} must be a learner's result, such as q_learning's, or a list of them; or numbers as "
            "(episodes,) or (seeds, episodes), with as many episodes for each seed"
        )
    by_seed = np.atleast_2d(by_seed)
    is_valid = np.isfinite(by_seed)
    if show == "regret":
        is_valid |= by_seed == np.inf
    if not is_valid.all():
        seed, episode = np.argwhere(~is_valid)[0]
        raise ValueError(f"run {label!r} has {by_seed[seed, episode]} in episode {episode + 1}; it must be finite")
    if show in _GRADES:
        return _Curves(np.arange(by_seed.shape[1]) + 1, by_seed)
    return _smoothed(by_seed, smooth)


def _smoothed(by_seed: Array, smooth: int | None) -> _Curves:
    """At some of the episodes, the mean over the last `smooth`."""
    n_episodes = by_seed.shape[1]
    window = max(1, n_episodes // 50) if smooth is None else checks.count("smooth", smooth)
    totals = np.pad(by_seed.cumsum(axis=1), [(0, 0), (1, 0)])
    episodes = np.unique(np.linspace(1, n_episodes, _MOST_POINTS).round().astype(int))
    before = (episodes - window).clip(min=0)
    return _Curves(episodes, (totals[:, episodes] - totals[:, before]) / (episodes - before))


def _style(number: int) -> dict[str, Any]:
    """The look of the run with this number. Once the colours are used up, they come again with another line."""
    lap, place = divmod(number, len(_COLOURS))
    return {"color": palette.rgb(_COLOURS[place]), "linestyle": _LINE_STYLES[lap % len(_LINE_STYLES)]}


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=fonts.chart_size(), layout="constrained")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.grid(alpha=0.25)
    return ax


def _legend(ax: Axes, lines: list[Any], labels: Iterable[Any]) -> None:
    draw_legend(ax, lines, labels, most_columns=3, loc="upper center", **below(ax, 0.5, 0.45))
