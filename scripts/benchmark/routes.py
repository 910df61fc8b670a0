"""From a map file to a route, against scikit-image."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import route_peer
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from timing import best_time, check_close, duration, header, row, times

import gridworld_env
import planners

# It runs the module that it is given, and at the end prints the process's own peak memory in kB.
MEASURED = """
import atexit, re, runpy, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
sys.argv.pop(0)
runpy.run_module(sys.argv[0], run_name="__main__")
"""


class Task(NamedTuple):
    path: Path
    start: tuple[int, int]
    goal: tuple[int, int]


def warehouse(rng: np.random.Generator) -> np.ndarray:
    """1674 x 1006, with two rows of racks."""
    walls = np.pad(np.zeros((1004, 1672), bool), 1, constant_values=True)
    for top in (80, 560):
        for left in range(100, 1600, 90):
            walls[top : top + rng.integers(250, 380), left : left + 24] = True
    return walls


def tasks(options: Namespace, folder: Path) -> Iterator[Task]:
    rng = np.random.default_rng(options.seed)
    drawn = {
        "warehouse": warehouse(rng),
        "scattered walls": rng.random((1024, 1024)) < 0.1,
        "rooms": np.array([list(line) for line in gridworld_env.rooms((1200, 1200), seed=options.seed)]) == "#",
    }
    for name, walls in drawn.items():
        walls[20:23, 20:23] = walls[-23:-20, -23:-20] = False
        Image.fromarray(np.uint8(255 * ~walls)).save(folder / f"{name}.png")
        yield Task(folder / f"{name}.png", (21, 21), (len(walls) - 22, walls.shape[1] - 22))
    if options.maps:
        yield Task(options.maps / "movingai/Berlin_0_1024.map", (3, 19), (1002, 1005))


def ours(task: Task, slip: float) -> np.ndarray:
    env = gym.make("GridWorld-v0", map_file=task.path, start=task.start, goal=task.goal, moves=8, slip=slip)
    return env.to_position(np.array(env.route(planners.solve(env))))


def shortest_length(task: Task) -> float:
    """By scipy's Dijkstra. Unlike scikit-image's, our moves cut no corners."""
    is_free = np.pad(route_peer.read(task.path), 1)
    cells = np.flatnonzero(is_free)
    flat, width = is_free.ravel(), is_free.shape[1]
    graph = sparse.csr_array((flat.size, flat.size))
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        sources = cells[flat[cells + down * width + right] & flat[cells + down * width] & flat[cells + right]]
        lengths = np.full(len(sources), np.hypot(down, right))
        ends = sources.astype(np.int32), (sources + down * width + right).astype(np.int32)
        graph = graph + sparse.csr_array((lengths, ends), graph.shape)
    start, goal = (np.ravel_multi_index(np.add(end, 1), is_free.shape) for end in (task.start, task.goal))
    return dijkstra(graph, directed=False, indices=start)[goal]


def routes(options: Namespace) -> None:
    header("map, 8 moves", "cells", "`MCP_Geometric`", "ours", "lead", "ours with slip 0.1", "lead")
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks(options, Path(folder)):
            peer = best_time(partial(route_peer.route, *task)).seconds
            cells = []
            for slip in (0, 0.1):
                ours(task, slip)  # compiles
                mine = best_time(partial(ours, task, slip), budget=4)
                length = np.hypot(*np.diff(mine.result, axis=0).T).sum()
                check_close(task.path.stem, length, shortest_length(task), 0.1 * length if slip else 1e-6)
                cells += [duration(mine.seconds), times(peer / mine.seconds)]
            row(task.path.stem, f"{route_peer.read(task.path).size:,}", duration(peer), *cells)


def peak_of_process(*arguments: str) -> int:
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *arguments], cwd=Path(__file__).parent, capture_output=True, check=True
    )
    return 1024 * int(done.stderr.split()[-1])


def route_command(options: Namespace) -> None:
    header("the warehouse, as a process", "time", "peak memory", "bytes a cell above the libraries")
    with tempfile.TemporaryDirectory() as folder:
        task = next(tasks(options, Path(folder)))
        small = Task(Path(folder) / "small.png", (0, 0), (149, 149))  # just large enough to load numba
        Image.new("L", (150, 150), 255).save(small.path)

        def ends(task: Task) -> tuple[str, str]:
            return "{},{}".format(*task.start), "{},{}".format(*task.goal)

        def command(task: Task) -> int:
            start, goal = ends(task)
            options = f"--start {start} --goal {goal} --moves 8 --path {folder}/ours.csv"
            return peak_of_process("gridworld_env", "solve", str(task.path), *options.split())

        def script(task: Task) -> int:
            return peak_of_process("route_peer", str(task.path), *ends(task), f"{folder}/theirs.csv")

        for name, run in (("`gridworld solve --path`", command), ("a script of `MCP_Geometric`", script)):
            libraries = min(run(small), run(small))
            timed = best_time(partial(run, task), budget=10, most=5)
            per_cell = (timed.result - libraries) / route_peer.read(task.path).size
            row(name, duration(timed.seconds), f"{timed.result / 1e6:,.0f} MB", f"{per_cell:.0f}")
