"""A learner of your own: tabular Q-learning on the vector env, graded by its exact regret."""

import gymnasium as gym
import numpy as np

import gridworld_env  # noqa: F401
from planners import MDP, regret

world, gamma, epsilon, copies = {"preset": "dyna-maze"}, 0.95, 0.5, 256
envs, env = gym.make_vec("GridWorld-v0", copies, **world), gym.make("GridWorld-v0", **world)
model, rng, Q = MDP.from_env(env), np.random.default_rng(0), np.zeros((env.nS, env.nA))

states, _ = envs.reset(seed=0)
resetting = np.zeros(copies, bool)
for step in range(1001):
    if step % 100 == 0:
        at_start = regret(model, Q.argmax(axis=1), gamma, start=env.initial_state_distrib)
        print(f"{step * copies:>7,} steps: regret at the start {at_start:.4f}")
    greedy = (Q[states] + 1e-12 * rng.random((copies, env.nA))).argmax(axis=1)
    actions = np.where(rng.random(copies) < epsilon, rng.integers(env.nA, size=copies), greedy)
    next_states, rewards, terminated, truncated, _ = envs.step(actions)
    targets = rewards + gamma * ~terminated * Q[next_states].max(axis=1)
    # The step after an episode's end only resets that copy, so there is nothing to learn from it.
    taken = states[~resetting], actions[~resetting]
    Q[taken] += 0.5 * (targets[~resetting] - Q[taken])
    states, resetting = next_states, terminated | truncated
