"""Recovers a reward from an expert's episodes, by maximum-entropy inverse RL, and grades the result exactly."""

import gymnasium as gym
import numpy as np

import gridworld_env  # noqa: F401
import planners

HORIZON = 15
env = gym.make("GridWorld-v0", layout=[".....", ".##..", ".....", "..#..", "....."], slip=0.2, gamma=1)
true_reward = np.zeros(env.nS)
true_reward[[4, 22]] = 1
true_reward[[9, 12, 21]] = -1
world = planners.MDP.from_env(env).with_rewards(true_reward)

expert = planners.soft_value_iteration(world, horizon=HORIZON)
episodes = [planners.rollout(world, expert, seed=seed) for seed in range(500)]
observed = np.mean([np.bincount(episode.states[:-1], minlength=env.nS) for episode in episodes], axis=0)

# The gradient of the episodes' likelihood is the visits that were observed less those that the guess expects.
guess = np.zeros(env.nS)
for _ in range(300):
    policy = planners.soft_value_iteration(world.with_rewards(guess), horizon=HORIZON)
    guess += 0.1 * (observed - planners.occupancy(world, policy, horizon=HORIZON))

for name, plan in {
    "the noisy expert": expert,
    "the best plan for the recovered reward": planners.backward_induction(world.with_rewards(guess), HORIZON),
}.items():
    print(f"regret of {name}: {planners.regret(world, plan, start=world.initial_state_distrib, horizon=HORIZON):.3f}")
