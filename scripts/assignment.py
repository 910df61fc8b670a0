"""The class assignment: value iteration, policy iteration and Q-learning on a grid and a forest, small and large."""

import argparse

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from matplotlib.figure import Figure

from gridworld_env import plot_convergence, plot_learning, plot_policy, plot_values
from planners import policy_iteration, problems, q_learning, value_iteration

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="assignment.png")
options = parser.parse_args()

MODELS = {  # each with its gamma, and the steps that an episode may take
    "lake 4 x 4": (gym.make("FrozenLake-v1"), 0.99, 100),
    "lake 20 x 20": (gym.make("FrozenLake-v1", desc=generate_random_map(20, p=0.97, seed=0)), 0.99, 1000),
    "forest of 15 ages": (problems.forest(15), 0.9, 100),
    "forest of 100 ages": (problems.forest(100), 0.9, 100),
}
EPISODES, SEEDS = 30_000, 5
LESSONS = {
    "episodes": EPISODES,
    "alpha": np.geomspace(0.5, 0.005, EPISODES),
    "epsilon": np.geomspace(1, 0.2, EPISODES),
    "checkpoints": [0, 100, 300, *range(1000, EPISODES + 1, 1000)],
}

figure = Figure((17, 3.8 * len(MODELS)), layout="constrained")
for axes, (name, (model, gamma, steps)) in zip(figure.subplots(len(MODELS), 4), MODELS.items(), strict=True):
    learned = [q_learning(model, gamma, max_steps=steps, seed=seed, **LESSONS) for seed in range(SEEDS)]
    runs = {}
    for method, plan in {"value iteration": value_iteration, "policy iteration": policy_iteration}.items():
        plan(model, gamma, history=True)  # a first call also loads compiled code, so time the second
        runs[method] = run = plan(model, gamma, history=True)
        print(f"{name:20}{method:18}iterations: {run.iterations:<6}{run.history.seconds[-1]:.4f} s")
    best, last = runs["policy iteration"], learned[-1]
    print(f"{name:20}{'Q-learning':18}regret: {last.regret[-1]:<10.4f}{last.seconds:.4f} s")

    plot_convergence(runs, gamma, best, axes[0]).set_title(name)
    plot_learning({"Q-learning": learned}, axes[1], show="regret")
    for ax, title, result in [(axes[2], "optimal", best), (axes[3], "learned", last)]:
        if isinstance(model, gym.Env):
            plot_policy(model, result, plot_values(model, result, ax, vmin=0, vmax=1))
        else:
            ax.step(model.states, result.policy, where="mid")
            ax.set(xlabel="the forest's age", yticks=[0, 1], yticklabels=model.actions, ylim=(-0.2, 1.2))
            ax.locator_params("x", integer=True)
        ax.set_title(f"the {title} policy")
figure.savefig(options.out, dpi=70)
