"""How the policy, and the number of synchronous sweeps, change with gamma on forbidden-5x5."""

import argparse

import gymnasium as gym
from matplotlib.figure import Figure

from gridworld_env import plot_policy
from planners import value_iteration

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="discount_and_policy.png")
options = parser.parse_args()

env = gym.make("GridWorld-v0", preset="forbidden-5x5")
gammas = [0.1, 0.5, 0.9, 0.99, 0.9999]
figure = Figure((13, 3.1), layout="constrained")
for ax, gamma in zip(figure.subplots(1, len(gammas)), gammas, strict=True):
    solution = value_iteration(env, gamma, sweep="synchronous")
    title = f"gamma {gamma}: {solution.iterations:,} sweeps"
    print(title)
    plot_policy(env, solution.policy, ax).set_title(title, size=10)
figure.savefig(options.out, dpi=80)
