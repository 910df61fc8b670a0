"""The planners against their peers."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import peers
from control import CONTROL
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
from verification import VERIFICATION, read
from workloads import WORKLOADS, Workload, field, grid, without_walls

import planners

PEER_LIMIT = 60.0
BY_NAME_LIMIT = 15.0  # most of these runs take many minutes
REAL_MAPS = [("ros/depot.yaml", (20, 20), (280, 580)), ("movingai/Berlin_0_1024.map", (3, 19), (1002, 1005))]


def ours(solver, workload: Workload) -> Timed:
    """From arrays to a solution, whose Bellman residual is then checked with scipy."""
    T, R, gamma = workload

    def work():
        return solver(planners.MDP.from_arrays(T, R), gamma).values

    work()  # compiles
    timed = best_time(work, budget=1.5)
    backed_up, size = (R + gamma * (T @ timed.result).reshape(R.shape)).max(axis=1), largest(timed.result)
    check_close(solver.__name__, backed_up, timed.result, max(1e-6 * max(1 - gamma, 1e-3), 1e-14 * size))
    return timed


def largest(values: np.ndarray) -> float:
    return abs(values[np.isfinite(values)]).max()


def theirs(name: str, prepare, mine: Timed, limit: float = PEER_LIMIT) -> Timed:
    timed = best_time_within(limit, prepare)
    if timed.result is not None:
        tolerance = 1e-2 * largest(mine.result) if name == "Storm" else 1e-5 + 1e-10 * largest(mine.result)
        check_close(name, timed.result, mine.result, tolerance)  # Storm's default is looser
    return timed


def race(workload: Workload, question: str = "Rmin") -> tuple[Timed, str, float]:
    """Our time, and the fastest peer with its time. One that falls well behind the fastest so far is stopped."""
    mine, rivals = ours(planners.solve, workload), {"Storm": partial(peers.storm, workload, question)}
    if workload.gamma < 1:
        methods = {"modified PI": "mpi", "PI": "pi", "VI": "vi"}
        quantecon = {f"quantecon {name}": partial(peers.quantecon, workload, code) for name, code in methods.items()}
        rivals = quantecon | rivals | {"mdpsolver": partial(peers.mdpsolver, workload)}
    fastest, seconds = "", PEER_LIMIT
    for rival, prepare in rivals.items():
        timed = theirs(rival, prepare, mine, min(PEER_LIMIT, 1.1 * seconds + 0.3))
        if timed.seconds <= seconds:
            fastest, seconds = rival, timed.seconds
    return mine, fastest, seconds


def family(options: Namespace, title: str, races: Iterable[tuple[str, Workload, list]]) -> None:
    """A row for each model, with geometric means over its races."""
    header(title, "states", "gamma", "`solve`", "fastest peer", "its time", "lead", "least lead")
    leads = options.leads[title] = {}
    for name, workload, results in races:
        mine, peer = ([result[0].seconds for result in results], [result[2] for result in results])
        leads[name] = geometric_mean(peer) / geometric_mean(mine)
        times_taken = duration(geometric_mean(mine)), results[0][1], duration(geometric_mean(peer))
        least = times(min(np.divide(peer, mine)))
        row(name, f"{len(workload.R):,}", workload.gamma, *times_taken, times(leads[name]), least)
    row("geometric mean", *[""] * 5, f"**{times(geometric_mean(leads.values()))}**", "")


def on_seeds(options: Namespace, builders: dict) -> Iterator[tuple[str, Workload, list]]:
    for name, build in builders.items():
        yield name, build(options.seed), [race(build(options.seed + step)) for step in range(options.seeds)]


def solve(options: Namespace) -> None:
    family(options, "maps and others", on_seeds(options, WORKLOADS))


def control(options: Namespace) -> None:
    family(options, "control", on_seeds(options, CONTROL))


def verification(options: Namespace) -> None:
    def races():
        for name, (question, published) in VERIFICATION.items():
            workload, start = read(options.models / f"{name}.npz")
            results = [race(workload, question) for _ in range(options.seeds)]
            check_close(name, results[0][0].result[start], published, 1e-6)
            yield name, workload, results

    if options.models:
        family(options, "verification", races())


def real_maps(options: Namespace) -> None:
    if not options.maps:
        return
    header("map, 8 moves, gamma 1", "slip", "`solve`", "one `bellman_backup`", "ratio", "`stats.backups`")
    for (name, start, goal), slip in product(REAL_MAPS, (0.1, 0.3)):
        env = gym.make("GridWorld-v0", map_file=options.maps / name, start=start, goal=goal, moves=8, slip=slip)
        mdp = planners.MDP.from_env(env)
        solution = planners.solve(mdp, 1)
        solving = best_time(partial(planners.solve, mdp, 1)).seconds
        backup = best_time(partial(planners.bellman_backup, mdp, solution.values, 1))
        check_close(name, backup.result, solution.values, 1e-9)
        cells = duration(solving), duration(backup.seconds), f"{solving / backup.seconds:.0f}"
        row(Path(name).name, slip, *cells, f"{solution.stats.backups:.0f}")


def by_name(options: Namespace) -> None:
    header("workload", "`value_iteration`", "quantecon", "lead", "`policy_iteration`", "quantecon", "lead")
    leads = {"vi": [], "pi": []}
    for name, build in WORKLOADS.items():
        workload, cells = build(options.seed), []
        if workload.gamma < 1:
            for method, solver in (("vi", planners.value_iteration), ("pi", planners.policy_iteration)):
                mine = ours(solver, workload)
                rival = theirs("quantecon", partial(peers.quantecon, workload, method), mine, BY_NAME_LIMIT)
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

    if options.maps:
        path = options.maps / "movingai/random512-10-0.map"
        env = gym.make("GridWorld-v0", map_file=path, start=(0, 0), goal=(511, 511), slip=0.2)
        workload = without_walls(env, 0.999)
        mine = ours(planners.solve, workload)
        rival = theirs("quantecon", partial(peers.quantecon, workload, "mpi"), mine)
        compare(f"{path.name}, slip 0.2, gamma 0.999", mine, "quantecon modified PI", rival)


def chart(families: dict[str, dict[str, float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 1 + 0.25 * sum(map(len, families.values()))), layout="constrained")
    ax = figure.subplots()
    for (title, leads), colour in zip(families.items(), ("#0072b2", "#009e73", "#d55e00"), strict=False):
        label = f"{title}: {times(geometric_mean(leads.values()))}"
        bars = ax.barh(list(leads), np.array(list(leads.values())) - 1, left=1, color=colour, label=label)
        ax.bar_label(bars, [times(lead) for lead in leads.values()], padding=3)
    ax.set(xscale="log", xlim=(0.1, 2000), xlabel="times as fast as the fastest peer")
    ax.invert_yaxis()
    ax.margins(y=0.01)
    ax.legend(frameon=False, loc="lower right", title="geometric means")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
