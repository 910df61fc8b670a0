"""How fast runs approach the answer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import palette
from .canvas import rgb

_COLOURS = (palette.AGENT, palette.TRAIL, palette.KINDS["goal"], palette.KINDS["teleport"], palette.START)


def plot_convergence(runs: Mapping[str, Any], gamma: float, exact: Any = None, ax: Axes | None = None) -> Axes:
    """Each run's largest error by iteration on a log scale, beside the bound gamma ** k times the first error.

    `runs` maps labels to (iterations + 1, S) values, such as `solution.history.values`. Errors are measured
    against `exact`, or else against each run's last values. A run that becomes exact drops off the bottom.
    """
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError("runs must map labels to values by iteration, such as {'VI': solution.history.values}")
    errors = [_errors(label, values, exact) for label, values in runs.items()]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    positive = np.concatenate([[1.0], *errors])
    floor = max(positive[positive > 0].min(), 1e-16 * positive.max()) / 10

    lines = []
    for number, error in enumerate(errors):
        marker = "os^Dv"[number % 5] if len(error) <= 60 else ""
        lines += ax.plot(error.clip(floor / 10), marker=marker, markersize=4, color=rgb(_COLOURS[number % 5]))
    steps = np.arange(max(map(len, errors)))
    bound = max(error[0] for error in errors) * float(gamma) ** steps
    lines += ax.plot(bound.clip(floor / 10), "--", color="0.35")
    ax.set(yscale="log", ylim=(floor, 3 * positive.max()), xlabel="iteration k", ylabel="largest error")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(alpha=0.25)
    legend = ax.legend(lines, ["label"] * len(errors) + [rf"$\gamma^k$ bound, $\gamma$ = {gamma:g}"], frameon=False)
    for text, label in zip(legend.get_texts(), runs, strict=False):
        text.set(text=str(label), parse_math=False)
    return ax


def _errors(label: str, values: Any, exact: Any) -> Any:
    if np.ndim(values) != 2 or (exact is not None and np.shape(exact) != np.shape(values)[1:]):
        raise ValueError(f"run {label!r} must be (iterations + 1, S) values, such as solution.history.values")
    values = np.asarray(values, float)
    target = values[-1] if exact is None else np.asarray(exact, float)
    finite = np.isfinite(target)
    return abs(values[:, finite] - target[finite]).max(axis=1, initial=0)
