"""A robot that sometimes slips takes the shortest expected way across a map file."""

import argparse

import gymnasium as gym

from gridworld_env import plot_trajectory, plot_values
from planners import outcomes, rollout, solve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("map_file")
parser.add_argument("--start", type=int, nargs=2, metavar=("ROW", "COL"), required=True)
parser.add_argument("--goal", type=int, nargs=2, metavar=("ROW", "COL"), required=True)
parser.add_argument("--out", default="robot_crossing.png")
options = parser.parse_args()

ends = {"start": options.start, "goal": options.goal}
env = gym.make("GridWorld-v0", map_file=options.map_file, moves=8, slip=0.1, goal_reward=None, gamma=1, **ends)
solution = solve(env)
episode = rollout(env, solution.policy, seed=0)
print(f"{outcomes(env, solution.policy).expected_steps:.1f} steps expected; this time, {episode}")
plot_trajectory(env, episode.states, plot_values(env, solution.values)).figure.savefig(options.out, dpi=90)
