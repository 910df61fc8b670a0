"""Curves over iterations or episodes: how fast planners converge, and how fast learners learn."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import checks
from ..arrays import Array, array_of
from . import palette
from .canvas import below, draw_legend, rgb

_COLOURS = (palette.AGENT, palette.KINDS["pit"], palette.KINDS["goal"], palette.KINDS["teleport"], palette.START)


def plot_convergence(runs: Mapping[str, Any], gamma: float, exact: Any = None, ax: Axes | None = None) -> Axes:
    """Each run's largest error by iteration on a log scale, beside the bound gamma ** k times the first error.

    An error of exactly 0 is drawn on a line of its own, marked "exact", at the foot of the plot.

    Args:
        runs: From each label to a result with a history, or to (iterations + 1, S) values.
        gamma: The discount, for the bound.
        exact: (S,) values or a result to measure against; by default each run's own last values.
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
    errors, ax = [_errors(label, run, array_of(exact, "values")) for label, run in runs.items()], _axes(ax)
    every = np.concatenate(errors)
    highest = every.max() or 1.0
    floor = max(every.min(initial=highest, where=every > 0), 1e-16 * highest) / 30

    lines = []
    for number, error in enumerate(errors):
        marker = "os^Dv"[number % 5] if len(error) <= 60 else ""
        lines += ax.plot(error.clip(floor), marker=marker, markersize=4, color=rgb(_COLOURS[number % 5]))
    bound = max(error[0] for error in errors) * float(gamma) ** np.arange(max(map(len, errors)))
    lines += ax.plot(np.where(bound >= floor, bound, np.nan), "--", color="0.35")
    ax.set(yscale="log", ylim=(floor / 3, 3 * highest), xlabel="iteration k", ylabel="largest error")
    if (every < floor).any():
        ax.axhspan(floor / 3, floor * 3, color="0.92", zorder=0)
        ax.text(1.01, floor, "exact", size=8, color="0.35", va="center", transform=ax.get_yaxis_transform())
    _legend(ax, lines, [*runs, f"the bound, {gamma:g}\N{MODIFIER LETTER SMALL K} times the first error"])
    return ax


def plot_learning(
    runs: Mapping[str, Any],
    ax: Axes | None = None,
    *,
    show: Literal["returns", "regret"] = "returns",
    smooth: int | None = None,
) -> Axes:
    """Learning curves: the mean return or the median regret of each label's seeds, in a band for their middle half.

    An infinite regret is marked above the axes. Very low returns in the first tenth of the episodes are cut off.

    Args:
        runs: From each label to a learner's result, or to a list of them with one for each seed.
        ax: The axes to draw on; by default new ones.
        show: "returns" is what each episode earned while exploring. "regret" is the greedy policy's exact regret.
        smooth: The returns are averaged over so many episodes; by default a fiftieth of them.

    Returns:
        The axes.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import plot_learning
        >>> env = gym.make("GridWorld-v0", preset="cliff")
        >>> runs = {"SARSA": [planners.sarsa(env, episodes=200, seed=seed) for seed in range(5)]}
        >>> plot_learning(runs, show="regret").figure.savefig("learning.png")
    """
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError("runs must map labels to learners' results, such as {'SARSA': [result, ...]}")
    if show not in ("returns", "regret") or (show == "regret" and smooth is not None):
        raise ValueError(f'show must be "returns", or "regret" with no smooth=; not {show!r}')
    curves, ax = [_learning_curves(label, results, show, smooth) for label, results in runs.items()], _axes(ax)
    lines, settled = [], []
    for number, (episodes, by_seed) in enumerate(curves):
        colour = rgb(_COLOURS[number % 5])
        low, median, high = np.percentile(by_seed, [25, 50, 75], axis=0, method="nearest")
        middle = median if show == "regret" else by_seed.mean(axis=0)  # one infinite regret would swamp a mean
        lines += ax.plot(episodes, middle, color=colour, marker="." if show == "regret" else "")
        ax.fill_between(episodes, low, high, color=colour, alpha=0.2, linewidth=0)
        settled.append(np.minimum(low, middle)[len(episodes) // 10 :].min(initial=np.inf))
        if len(endless := episodes[np.isinf(middle)]):  # at gamma 1, a policy that never ends
            above: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "color": colour}
            for episode in endless:
                ax.text(episode, 1.005 + 0.03 * number, "\N{INFINITY}", ha="center", **above)
    if show == "returns":  # the first episodes can be so bad that they would flatten the rest
        bottom, top = ax.dataLim.intervaly
        if bottom < min(settled) - (span := top - min(settled)) and span > 0:
            ax.set_ylim(min(settled) - span, top + span / 10)
    else:
        top = max(ax.dataLim.y1, 0.0) or 1.0
        ax.set_ylim(-top / 25, top * 1.05)
    last = max(episodes.max(initial=1) for episodes, _ in curves)
    ax.set(
        xlim=(-last / 50, last * 1.02),
        xlabel="episode",
        ylabel="return" if show == "returns" else "regret of the greedy policy",
    )
    _legend(ax, lines, runs)
    return ax


def _errors(label: str, run: Any, exact: Any) -> Array:
    values = getattr(getattr(run, "history", run), "values", run)
    if np.ndim(values) != 2 or (exact is not None and np.shape(exact) != np.shape(values)[1:]):
        raise ValueError(f"run {label!r} must be (iterations + 1, S) values, or a result of history=True")
    values = np.asarray(values, float)
    target = values[-1] if exact is None else np.asarray(exact, float)
    return abs(values[:, np.isfinite(target)] - target[np.isfinite(target)]).max(axis=1, initial=0)


def _learning_curves(label: str, results: Any, show: str, smooth: int | None) -> tuple[Array, Array]:
    """The episodes, and a row for each seed."""
    results = list(results) if isinstance(results, Iterable) else [results]
    if not results or not all(hasattr(result, "returns") for result in results):
        raise ValueError(f"run {label!r} must be a learner's result, such as q_learning's, or a list of them")
    if len({(len(result.returns), tuple(result.checkpoints)) for result in results}) > 1:
        raise ValueError(f"the seeds of run {label!r} must have the same episodes and checkpoints")
    if show == "regret":
        return results[0].checkpoints, np.array([result.regret for result in results])
    n_episodes = len(results[0].returns)
    window = max(1, n_episodes // 50) if smooth is None else checks.count("smooth", smooth)
    totals = np.pad(np.cumsum([result.returns for result in results], axis=1), [(0, 0), (1, 0)])
    episodes = np.unique(np.linspace(1, n_episodes, 2000).round().astype(int))
    before = (episodes - window).clip(min=0)
    return episodes, (totals[:, episodes] - totals[:, before]) / (episodes - before)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4.4), layout="constrained")[1]
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.grid(alpha=0.25)
    return ax


def _legend(ax: Axes, lines: list[Any], labels: Iterable[Any]) -> None:
    draw_legend(ax, lines, labels, loc="upper center", ncols=2, **below(ax, 0.5, 0.45))
