"""Every other public function, on a small and a large world."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from timing import best_time, duration, header, row

import gridworld_env as gw
import planners

SIDES = (16, 512)


def tasks(side: int, seed: int, folder: Path) -> dict[str, Callable[[], object]]:
    layout = gw.rooms((side, side), room_size=5, seed=seed)
    make = partial(gym.make, "GridWorld-v0", slip=0.1, gamma=0.998)
    env = make(layout=layout, render_mode="rgb_array")
    mdp = planners.MDP.from_env(env)
    best = planners.solve(mdp)
    uniform, episode = np.full((env.nS, 4), 0.25), planners.rollout(env, best.policy, seed=seed)
    rows, cols = np.divmod(np.arange(env.nS), side)
    (folder / "map.txt").write_text("\n".join(layout))
    Image.fromarray(env.desc != b"#").save(folder / "map.png")

    def plot(function, data) -> None:
        function(env, data, Figure().subplots()).figure.savefig(folder / "plot.png")

    return {
        "reading a text map": partial(make, map_file=folder / "map.txt"),
        "reading an image": partial(make, map_file=folder / "map.png", start=(0, 0), goal=(1, 1)),
        "building `env.P`": lambda: len(make(layout=layout).P),
        "`MDP.from_env`": partial(planners.MDP.from_env, env),
        "`solve`": partial(planners.solve, mdp),
        "`bellman_backup`": partial(planners.bellman_backup, mdp, best.values),
        "`evaluate_policy`, optimal": partial(planners.evaluate_policy, mdp, best.policy),
        "`evaluate_policy`, uniform": partial(planners.evaluate_policy, mdp, uniform),
        "`regret`": partial(planners.regret, mdp, best.policy),
        "`occupancy`": partial(planners.occupancy, mdp, best.policy),
        "`outcomes`": partial(planners.outcomes, mdp, best.policy),
        "`backward_induction`, 100 steps": partial(planners.backward_induction, mdp, 100),
        "`relative_value_iteration`": partial(planners.relative_value_iteration, mdp),
        "`soft_value_iteration`, gamma 0.99": partial(planners.soft_value_iteration, mdp, 0.99, 0.1),
        "`aggregate`": partial(planners.aggregate, mdp, rows // 4 * side + cols // 4),
        "`fitted_value_iteration`, gamma 0.9": partial(
            planners.fitted_value_iteration, mdp, np.c_[rows, cols, rows**0], 0.9
        ),
        "`rollout`, with frames": partial(planners.rollout, env, best.policy, seed=seed),
        "`Episode.save`": partial(episode.save, folder / "episode.gif"),
        "`plot_values`, saved": partial(plot, gw.plot_values, best.values),
        "`plot_policy`, saved": partial(plot, gw.plot_policy, best.policy),
        "`plot_q`, saved": partial(plot, gw.plot_q, best.q),
        "`animate`, 10 frames, saved": lambda: gw.animate(env, [best.values] * 10).save(folder / "sweeps.html"),
    }


def others(options: Namespace) -> None:
    header("rooms, slip 0.1, gamma 0.998", *(f"{side} x {side}" for side in SIDES))
    seconds: dict[str, list[str]] = {}
    for side in SIDES:
        with tempfile.TemporaryDirectory() as folder:
            for name, task in tasks(side, options.seed, Path(folder)).items():
                if side == SIDES[0]:
                    task()  # compiles
                seconds.setdefault(name, []).append(duration(best_time(task, budget=1).seconds))
    for name, cells in seconds.items():
        row(name, *cells)

    header("2048 x 2048", "generating", "building its table")
    for generate in (gw.maze, gw.rooms, gw.scatter):
        generated = best_time(partial(generate, (2048, 2048), seed=options.seed), budget=1)
        table = best_time(lambda layout=generated.result: gym.make("GridWorld-v0", layout=layout).table, budget=1)
        row(f"`{generate.__name__}`", duration(generated.seconds), duration(table.seconds))
