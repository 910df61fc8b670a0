"""Curves over iterations or episodes: how fast planners converge, and how fast learners learn."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from .. import checks
from ..arrays import Array, array_of
from . import palette
from .canvas import rgb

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
        ax.text(0.01, floor, "exact", size=8, color="0.35", va="center", transform=ax.get_yaxis_transform())
    _legend(ax, lines, runs, rf"$\gamma^k$ bound, $\gamma$ = {gamma:g}")
    return ax


def plot_learning(
    runs: Mapping[str, Any],
    ax: Axes | None = None,
    *,
    show: Literal["returns", "regret"] = "returns",
    smooth: int | None = None,
) -> Axes:
    """Learning curves: the mean over each label's seeds, in a band that holds the middle half of them.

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
    lines = []
    for number, (episodes, by_seed) in enumerate(curves):
        colour, finite = rgb(_COLOURS[number % 5]), np.where(np.isfinite(by_seed).all(axis=0), by_seed, np.nan)
        lines += ax.plot(episodes, finite.mean(axis=0), color=colour, marker="." if show == "regret" else "")
        ax.fill_between(episodes, *np.percentile(finite, [25, 75], axis=0), color=colour, alpha=0.2, linewidth=0)
        if len(endless := episodes[np.isnan(finite[0])]):  # at gamma 1, a policy that never ends
            ax.plot(
                endless,
                np.ones(len(endless)),
                "^",
                color=colour,
                transform=ax.get_xaxis_transform(),
                clip_on=False,
                markersize=4,
            )
    ax.set(xlabel="episode", ylabel="return" if show == "returns" else "regret of the greedy policy")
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


def _legend(ax: Axes, lines: list[Any], labels: Iterable[Any], *own_labels: str) -> None:
    """Beneath the axes, where it covers no curve. The user's labels stay text, even with a $ or a leading _."""
    shown = ["label"] * (len(lines) - len(own_labels)) + list(own_labels)
    below = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        lines, shown, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2, frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=False):
        text.set(text=str(label), parse_math=False)
