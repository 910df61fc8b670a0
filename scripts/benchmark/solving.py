"""The planners against their peers."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import peers
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from timing import (
    Timed,
    best_time,
    best_time_within,
    check_close,
    duration,
    geometric_mean,
    header,
    row,
    times,
)
from workloads import WORKLOADS, Workload, field, grid, without_walls

import planners

PEER_LIMIT = 60.0


def ours(solver, workload: Workload) -> Timed:
    """From arrays to a solution, whose Bellman residual is then checked with scipy."""
    T, R, gamma = workload

    def work():
        return solver(planners.MDP.from_arrays(T, R), gamma, tol=1e-6).values

    work()  # compiles
    timed = best_time(work)
    backed_up = (R + gamma * (T @ timed.result).reshape(R.shape)).max(axis=1)
    check_close(solver.__name__, backed_up, timed.result, 1e-6 * max(1 - gamma, 1e-3))
    return timed


def theirs(name: str, prepare, mine: Timed, limit: float = PEER_LIMIT) -> Timed:
    timed = best_time_within(limit, prepare)
    if timed.result is not None:
        size = abs(mine.result[np.isfinite(mine.result)]).max()
        check_close(name, timed.result, mine.result, 1e-2 * size if name == "Storm" else 1e-5)  # Storm is looser
    return timed


def solve(options: Namespace) -> None:
    header("workload", "states", "gamma", "`solve`", "fastest peer", "its time", "lead")
    leads = {}
    for name, build in WORKLOADS.items():
        workload = build(options.seed)
        mine = ours(planners.solve, workload)
        rivals = {"Storm": partial(peers.storm, workload)}
        if workload.gamma < 1:
            rivals |= {
                f"quantecon {method.upper()}": partial(peers.quantecon, workload, method)
                for method in ("mpi", "pi", "vi")
            }
            rivals["mdpsolver"] = partial(peers.mdpsolver, workload)
        fastest, seconds = "", PEER_LIMIT
        for rival, prepare in rivals.items():  # one that falls well behind the fastest so far is stopped
            timed = theirs(rival, prepare, mine, min(PEER_LIMIT, 1.5 * seconds + 0.3))
            if timed.seconds <= seconds:
                fastest, seconds = rival.replace("MPI", "modified PI"), timed.seconds
        leads[name] = seconds / mine.seconds
        row(
            name,
            f"{len(workload.R):,}",
            workload.gamma,
            duration(mine.seconds),
            fastest,
            duration(seconds),
            times(leads[name]),
        )
    row("geometric mean", *[""] * 5, f"**{times(geometric_mean(leads.values()))}**")
    if options.chart:
        chart(leads, options.chart)


def by_name(options: Namespace) -> None:
    header("workload", "`value_iteration`", "quantecon", "lead", "`policy_iteration`", "quantecon", "lead")
    leads = {"vi": [], "pi": []}
    for name, build in WORKLOADS.items():
        workload, cells = build(options.seed), []
        if workload.gamma < 1:
            for method, solver in (("vi", planners.value_iteration), ("pi", planners.policy_iteration)):
                mine = ours(solver, workload)
                rival = theirs("quantecon", partial(peers.quantecon, workload, method), mine)
                leads[method].append(rival.seconds / mine.seconds)
                cells += [
                    duration(mine.seconds),
                    "stopped" if rival.result is None else duration(rival.seconds),
                    times(leads[method][-1]),
                ]
            row(name, *cells)
    row(
        "geometric mean",
        *(cell for ratios in leads.values() for cell in ("", "", f"**{times(geometric_mean(ratios))}**")),
    )


def special(options: Namespace) -> None:
    """Shortest paths, small models and a real map."""
    from bettermdptools.algorithms.planner import Planner

    header("task", "ours", "peer", "its time", "lead")

    def compare(task: str, mine: Timed, peer: str, rival: Timed) -> None:
        row(task, duration(mine.seconds), peer, duration(rival.seconds), times(rival.seconds / mine.seconds))

    for moves in (4, 8):
        T, R, _ = workload = grid(field(512, options.seed), 1.0, moves=moves, goal_reward=None)
        mine, sources = ours(planners.solve, workload), np.arange(R.size) // R.shape[1]
        moving = T.indices != sources
        graph = sparse.csr_matrix((-R.ravel()[moving], (T.indices[moving], sources[moving])), (len(R),) * 2)
        rival = best_time(partial(dijkstra, graph, indices=len(R) - 1))
        check_close("Dijkstra", -rival.result, mine.result, 1e-6)
        compare(f"shortest paths, field 512, {moves} moves", mine, "scipy's Dijkstra on a ready graph", rival)

    for name in ("FrozenLake8x8", "Taxi"):
        P = gym.make(max(spec.id for spec in gym.registry.values() if spec.name == name)).unwrapped.P
        mine = best_time(lambda P=P: planners.solve(P, 0.99).values, most=200)
        rival = best_time(lambda P=P: Planner(P).value_iteration_vectorized(0.99)[0], most=200)
        check_close("bettermdptools", rival.result, mine.result, 1e-4)
        compare(f"{name}, from `P`", mine, "bettermdptools' vectorised VI", rival)

    if options.map:
        env = gym.make("GridWorld-v0", map_file=options.map, start=(0, 0), goal=(511, 511), slip=0.2)
        workload = without_walls(env, 0.999)
        mine = ours(planners.solve, workload)
        rival = theirs("quantecon", partial(peers.quantecon, workload, "mpi"), mine)
        compare(f"{Path(options.map).name}, slip 0.2, gamma 0.999", mine, "quantecon modified PI", rival)


def chart(leads: dict[str, float], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 3.4), layout="constrained")
    ax, mean = figure.subplots(), geometric_mean(leads.values())
    bars = ax.barh(list(leads), np.array(list(leads.values())) - 1, left=1, color="#0072b2")
    ax.bar_label(bars, [times(lead) for lead in leads.values()], padding=3)
    ax.axvline(mean, color="#d55e00", linestyle="--", zorder=0, label=f"geometric mean, {times(mean)}")
    ax.set(
        xscale="log",
        xlim=(min(1, *leads.values()), 2 * max(leads.values())),
        xlabel="times as fast as the fastest peer",
    )
    ax.invert_yaxis()
    ax.legend(frameon=False, loc="center right", bbox_to_anchor=(1, 0.28))
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
