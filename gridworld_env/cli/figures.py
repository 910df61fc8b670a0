"""The pictures of `--plot` and `--html`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import planners

from ..base.arrays import Array
from ..pictures.animation import Animation, animate, shown_iterations
from ..pictures.canvas import panel_size
from ..pictures.envs import as_grid, layer_map_of
from ..pictures.plots import plot_policy, plot_trajectory, plot_values
from .envs import is_small_grid
from .job import Job
from .report import title

_MOST_ANIMATED_SWEEPS = 5000
_CLOSE_ENOUGH = 1e-3  # as a share of the values' size: an error below it does not show


def figure_of(job: Job) -> Figure:
    """A panel for each method, with its values, its policy and the path."""
    n_panels = len(job.answers)
    width, height = panel_size(layer_map_of(job.env))
    figure = Figure((width * n_panels, height + 0.3), dpi=130, layout="compressed")
    figure.suptitle(f"{job.name}, {title(job)}", parse_math=False)
    [axes] = figure.subplots(1, n_panels, squeeze=False)
    for ax, answer in zip(axes, job.answers, strict=True):
        _draw_panel(ax, job, answer.solution)
        if n_panels > 1:
            ax.set_title(answer.method.replace("_", " "), size="medium")
    return figure


def animation_of(job: Job) -> Animation:
    """Policy iteration round by round if that was the method, and otherwise value spreading sweep by sweep."""
    mdp = job.mdp
    assert mdp is not None  # --distributed takes no --html
    gamma = job.solution.gamma
    is_small = is_small_grid(as_grid(job.env))
    if job.answers[0].method == "policy_iteration":
        sweep: Any = None if is_small else "ordered"
        history: Any = planners.policy_iteration(mdp, gamma, sweep=sweep, history=True).history
        return animate(job.env, history.values, history.policies, titles="policy iteration, round")

    values_by_sweep = _sweeps_to_show(mdp, gamma, job.solution.values)
    values = list(values_by_sweep.values())
    policies = [planners.greedy_policy(mdp, each, gamma) for each in values] if is_small else None
    titles = [f"value iteration, sweep {k}" for k in values_by_sweep]
    return animate(job.env, values, policies, titles=titles)


def _draw_panel(ax: Axes, job: Job, solution: Any) -> None:
    """A small map shows every tie and the rollout. A large one shows one policy, and the route if there is one."""
    is_small = is_small_grid(as_grid(job.env))
    plot_values(job.env, solution, ax)
    shows_ties = is_small and hasattr(solution, "q")
    plot_policy(job.env, solution.optimal_actions if shows_ties else job.policy, ax)
    if job.episode.actions:
        shows_route = job.route is not None and not is_small
        plot_trajectory(job.env, job.route if shows_route else job.episode, ax)


def _sweeps_to_show(mdp: planners.MDP, gamma: float, optimal: Array) -> dict[int, Array]:
    """The values after some of the sweeps from 0, up to the one that looks like the `optimal` values."""
    is_finite = np.isfinite(optimal)
    exact = optimal[is_finite]
    tolerance = _CLOSE_ENOUGH * max(np.ptp(exact), abs(exact).max()) if len(exact) else 0
    shown = shown_iterations(_MOST_ANIMATED_SWEEPS + 1)
    values_by_sweep = {}
    values = np.zeros(mdp.n_states)
    sweep = 0
    while sweep < _MOST_ANIMATED_SWEEPS and abs(values[is_finite] - exact).max(initial=0) > tolerance:
        if sweep in shown:
            values_by_sweep[sweep] = values
        values = planners.bellman_backup(mdp, values, gamma)
        sweep += 1
    values_by_sweep[sweep] = values
    return values_by_sweep
