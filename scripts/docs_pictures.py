"""Regenerates the pictures in docs/images, but for the benchmark's chart. DQN's needs stable-baselines3."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
from matplotlib.figure import Figure
from PIL import Image

import gridworld_env as gw
import planners
from gridworld_env.cli import main

SCRIPTS = Path(__file__).parent
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--depot", help="depot.yaml from ROS navigation2, for the picture of a real map")
parser.add_argument("--out", type=Path, default=SCRIPTS.parent / "docs/images")
parser.add_argument("--gallery", action="store_true", help="draw only the pictures of docs/gallery.md")
options = parser.parse_args()
options.out.mkdir(exist_ok=True)


def run_example(name: str) -> None:
    out = options.out / f"{name}.png"
    subprocess.run([sys.executable, SCRIPTS / f"{name}.py", "--out", out], check=True)


def draw_gallery() -> None:
    """Runs the page's code, and keeps each picture that it saves, in few colours so that the file is small."""
    page = (SCRIPTS.parent / "docs/gallery.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    gallery = options.out / "gallery"
    gallery.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.py").write_text(code, encoding="utf-8")
        subprocess.run([sys.executable, "page.py"], cwd=folder, env=os.environ | {"MPLBACKEND": "agg"}, check=True)
        for picture in Path(folder).glob("*.png"):
            with Image.open(picture) as image:
                few_colours = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            few_colours.save(gallery / picture.name, optimize=True)


def solved(**world):
    env = gym.make("GridWorld-v0", render_mode="rgb_array", **world)
    return env, planners.solve(env)


def draw_all(env, solution, ax) -> None:
    gw.plot_values(env, solution.values, ax)
    gw.plot_policy(env, solution.optimal_actions, ax)
    gw.plot_trajectory(env, planners.rollout(env, solution.policy, seed=0).states, ax)


draw_gallery()
if options.gallery:
    sys.exit()

figure = Figure((11, 4.4), layout="constrained")
small, large = figure.subplots(1, 2)
draw_all(*solved(), small)
env, solution = solved(layout=gw.rooms((95, 95), room_size=15, seed=1), slip=0.2, gamma=0.999)
draw_all(env, solution, large)
figure.savefig(options.out / "overview.png", dpi=80)

figure = Figure((15, 8.5), layout="constrained")
axes = figure.subplot_mosaic("qqppoo;cccwww", height_ratios=[1.1, 1])
gw.plot_occupancy(env, planners.occupancy(env, solution.policy), axes["o"]).set_title("plot_occupancy")
env, solution = solved(preset="obstacle-3x4", slip=0.2)
gw.plot_q(env, solution.q, axes["q"]).set_title("plot_q")
soft = planners.soft_value_iteration(env, 0.9, temperature=8)
gw.plot_policy(env, soft.probabilities, axes["p"]).set_title("plot_policy, of a stochastic policy")
for key, preset in (("c", "cliff"), ("w", "windy")):
    draw_all(*solved(preset=preset), axes[key])
    axes[key].set_title(f"values, policy and trajectory on {preset}")
figure.savefig(options.out / "plots.png", dpi=75)

figure = Figure((13, 3.2), layout="constrained")
frames = []
for preset, steps in (("door-key", (2, -8)), ("coins", (-5,)), ("four-rooms-goals", (6,))):
    env, solution = solved(preset=preset)
    env.set_overlay(values=solution if preset != "door-key" else None, policy=solution if preset != "coins" else None)
    frames += [planners.rollout(env, solution, seed=3).frames[step] for step in steps]
for ax, frame in zip(
    figure.subplots(1, 4, width_ratios=[f.shape[1] / f.shape[0] for f in frames]), frames, strict=True
):
    ax.imshow(frame)
    ax.set_axis_off()
figure.savefig(options.out / "layers.png", dpi=90)

env, solution = solved(preset="dyna-maze", slip=0.2)
env.set_overlay(values=solution.values, policy=solution.policy)
planners.rollout(env, solution.policy, seed=0).save(options.out / "rollout.gif")
history = planners.value_iteration(gym.make("GridWorld-v0"), history=True).history
gw.animate(gym.make("GridWorld-v0"), history.values, history.policies, titles="sweep").save(options.out / "sweeps.gif")

for example in ("vi_beside_pi", "discount_and_policy", "approximation", "assignment"):
    run_example(example)
if find_spec("stable_baselines3"):
    run_example("dqn_regret")
if options.depot:
    robot = "--metres --start 2,13 --goal 28,2 --moves 8 --slip 0.1 --radius 0.3 --clearance 0.5"
    main(["solve", options.depot, *robot.split(), "--plot", str(options.out / "route.png")])
