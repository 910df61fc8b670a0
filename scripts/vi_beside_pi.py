"""Value iteration beside policy iteration on the default world, in the textbook's own sweeps."""

import argparse

import gymnasium as gym
from matplotlib.figure import Figure

from gridworld_env import plot_convergence, plot_policy, plot_values
from planners import policy_iteration, value_iteration

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--slip", type=float, default=0.2)
parser.add_argument("--gamma", type=float, default=0.9)
parser.add_argument("--out", default="vi_beside_pi.png")
options = parser.parse_args()

env = gym.make("GridWorld-v0", slip=options.slip, gamma=options.gamma)
solutions = {
    "value iteration": value_iteration(env, history=True),
    "policy iteration": policy_iteration(env, history=True),
}

figure = Figure((13, 3.8), layout="constrained")
*map_axes, error_ax = figure.subplots(1, 3)
for ax, (name, solution) in zip(map_axes, solutions.items(), strict=True):
    print(f"{name}: {solution}")
    plot_values(env, solution.values, ax)
    plot_policy(env, solution.optimal_actions, ax).set_title(f"{name}: {solution.iterations} iterations")
plot_convergence(solutions, env.gamma, solutions["policy iteration"], error_ax)
figure.savefig(options.out, dpi=80)
