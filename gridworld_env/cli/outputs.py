"""The files that `gridworld solve` writes."""

import csv
import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import planners

from ..base.arrays import Array
from ..base.files import replacing
from ..pictures.envs import as_grid, layer_map_of
from ..routes.saved import FORMAT_VERSION, about_the_map
from .job import Job, is_small_grid
from .report import start_name, title

_SUFFIXES = {
    "gif": (".gif",),
    "plot": (".png", ".svg", ".pdf", ".jpg", ".jpeg"),
    "html": (".html", ".htm"),
    "out": (".npz",),
    "path": (".csv", ".json"),
}
_INPUTS = {"map_file": "map", "keepout": "mask", "speed": "mask", "costs": "costs"}
_MOST_ANIMATED_SWEEPS = 5000


def check_paths(options: Namespace) -> None:
    """Fails now for a file that could not be written after a long solve."""
    for name, suffixes in _SUFFIXES.items():
        path = getattr(options, name)
        if path is None:
            continue
        target = path.expanduser().resolve()
        if target.suffix.lower() not in suffixes:
            raise ValueError(f"--{name} {path}: the name must end in {' or '.join(suffixes)}")
        if target.is_dir():
            raise ValueError(f"--{name} {path} is a folder")
        for read in _INPUTS.keys() & vars(options).keys():
            if target == Path(vars(options)[read]).expanduser().resolve():
                raise ValueError(f"--{name} {path} would overwrite the {_INPUTS[read]}")
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise ValueError(f"--{name} {path}: cannot write in {target.parent}: {error.strerror}") from None


def write(options: Namespace, job: Job) -> None:
    if options.out:
        with replacing(options.out) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **_arrays(job))
    if options.path:
        _write_path(options.path, job)
    if options.gif:
        job.episode.save(options.gif)
    if options.plot:
        with replacing(options.plot) as scratch:
            _figure(job).savefig(scratch)
    if options.html:
        _animation(job).save(options.html)


def _write_path(path: Path, job: Job) -> None:
    waypoints = job.path
    if waypoints is None:
        print(f"gridworld: warning: there is no route to a goal, so {path} lists no waypoints", file=sys.stderr)
    elif np.count_nonzero(job.starts) > 1:
        print(
            f"gridworld: warning: there are {np.count_nonzero(job.starts):,} starts, and {path} has the route from "
            f"{start_name(job)}; for another, pass just that one as --start",
            file=sys.stderr,
        )
    rows = [] if waypoints is None else waypoints.tolist()
    with replacing(path) as scratch, scratch.open("w", newline="") as file:
        if path.suffix.lower() == ".json":
            json.dump(rows, file)
        else:
            csv.writer(file).writerows([("x", "y") if job.env.world.frame.placement else ("row", "col"), *rows])


def _arrays(job: Job) -> dict[str, Any]:
    fields = ("values", "q", "optimal_actions", "error_bound", "gamma", "iterations")
    arrays = {name: getattr(job.solution, name) for name in fields if hasattr(job.solution, name)}
    arrays |= {name: getattr(job.episode, name) for name in ("states", "actions", "rewards")}
    arrays |= {"format_version": FORMAT_VERSION, "policy": job.policy}
    if job.goals.any():
        arrays["has_route"] = job.has_route
    return arrays | ({} if as_grid(job.env) is None else about_the_map(layer_map_of(job.env)))


def _figure(job: Job) -> Any:
    from matplotlib.figure import Figure

    from ..pictures import canvas, plots

    shows_route = job.route is not None and not is_small_grid(as_grid(job.env))
    width, height = canvas.panel_size(layer_map_of(job.env))
    figure = Figure((width * len(job.answers), height + 0.3), dpi=130, layout="compressed")
    figure.suptitle(f"{job.name}, {title(job)}", parse_math=False)
    for ax, (method, solution, _) in zip(
        figure.subplots(1, len(job.answers), squeeze=False)[0], job.answers, strict=True
    ):
        plots.plot_values(job.env, solution.values, ax)
        plots.plot_policy(
            job.env,
            solution.optimal_actions if is_small_grid(as_grid(job.env)) and hasattr(solution, "q") else job.policy,
            ax,
        )
        if job.episode.actions:
            plots.plot_trajectory(job.env, job.route if shows_route else job.episode, ax)
        if len(job.answers) > 1:
            ax.set_title(method.replace("_", " "), size=10)
    return figure


def _animation(job: Job) -> Any:
    """Policy iteration round by round if that was the method, and otherwise value spreading sweep by sweep."""
    from ..pictures.animation import animate, shown_iterations

    mdp, gamma, small = job.mdp or planners.MDP.from_env(job.env), job.solution.gamma, is_small_grid(as_grid(job.env))
    if job.answers[0].method == "policy_iteration":
        history: Any = planners.policy_iteration(mdp, gamma, sweep=None if small else "ordered", history=True).history
        return animate(job.env, history.values, history.policies, titles="policy iteration, round")

    finite = np.isfinite(job.solution.values)
    exact, values = job.solution.values[finite], np.zeros(mdp.n_states)
    close = 1e-3 * max(np.ptp(exact), abs(exact).max()) if finite.any() else 0
    frames: dict[int, Array] = {}
    shown = shown_iterations(_MOST_ANIMATED_SWEEPS + 1)
    for sweep in range(_MOST_ANIMATED_SWEEPS + 1):
        done = sweep == _MOST_ANIMATED_SWEEPS or abs(values[finite] - exact).max(initial=0) <= close
        if done or sweep in shown:
            frames[sweep] = values
        if done:
            break
        values = planners.bellman_backup(mdp, values, gamma)
    policies = [planners.greedy_policy(mdp, frame, gamma) for frame in frames.values()] if small else None
    return animate(job.env, list(frames.values()), policies, titles=[f"value iteration, sweep {k}" for k in frames])
