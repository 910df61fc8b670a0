"""The files that `gridworld solve` writes."""

import csv
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..base.files import replacing
from ..pictures.envs import as_grid, layer_map_of
from ..routes.saved import FORMAT_VERSION, about_the_map
from .job import Job
from .report import start_name


def write(options: Namespace, job: Job) -> None:
    if options.out:
        with replacing(options.out) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **_arrays(job))
    if options.path:
        _write_waypoints(options.path, job)
    if options.gif:
        job.episode.save(options.gif)
    if options.plot or options.html:
        _write_figures(options, job)


def _write_figures(options: Namespace, job: Job) -> None:
    from . import figures  # it loads matplotlib

    if options.plot:
        with replacing(options.plot) as scratch:
            figures.figure_of(job).savefig(scratch)
    if options.html:
        figures.animation_of(job).save(options.html)


def _write_waypoints(path: Path, job: Job) -> None:
    n_starts = np.count_nonzero(job.start_chances)
    if job.waypoints is None:
        print(f"gridworld: warning: there is no route to a goal, so {path} lists no waypoints", file=sys.stderr)
    elif n_starts > 1:
        print(
            f"gridworld: warning: there are {n_starts:,} starts, and {path} has the route from "
            f"{start_name(job)}; for another, pass just that one as --start",
            file=sys.stderr,
        )
    rows = [] if job.waypoints is None else job.waypoints.tolist()
    with replacing(path) as scratch, scratch.open("w", newline="") as file:
        if path.suffix.lower() == ".json":
            json.dump(rows, file)
        else:
            header = ("row", "col") if job.env.world.frame.placement is None else ("x", "y")
            csv.writer(file).writerows([header, *rows])


def _arrays(job: Job) -> dict[str, Any]:
    """What `load_plan` will read."""
    arrays = {}
    for name in ("values", "q", "optimal_actions", "error_bound", "gamma", "iterations"):
        if hasattr(job.solution, name):  # a distributed solve has only some
            arrays[name] = getattr(job.solution, name)
    for name in ("states", "actions", "rewards"):
        arrays[name] = getattr(job.episode, name)
    arrays["format_version"] = FORMAT_VERSION
    arrays["policy"] = job.policy
    if job.goals.any():
        arrays["has_route"] = job.has_route
    if as_grid(job.env) is not None:
        arrays |= about_the_map(layer_map_of(job.env))
    return arrays
