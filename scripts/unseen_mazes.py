"""Trains on some mazes, with a partial view, and reports the exact regret on mazes that the agent has never seen.

The agent is a random forest that imitates the optimal policy. It needs scikit-learn.
"""

import gymnasium as gym
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from gridworld_env import maze
from planners import occupancy, regret, solve


def world(mazes: list) -> gym.Env:
    return gym.make("GridWorld-v0", random_layout=mazes, observation="view", view_radius=2, gamma=0.98)


def views(env: gym.Env) -> np.ndarray:
    return env.observations().reshape(env.nS, -1)


def train(env: gym.Env) -> RandomForestClassifier:
    teacher = solve(env)
    visited = occupancy(env, teacher) > 0
    return RandomForestClassifier(50, bootstrap=False, random_state=0).fit(views(env)[visited], teacher.policy[visited])


def exact_regret(agent: RandomForestClassifier, env: gym.Env) -> float:
    policy = np.zeros((env.nS, env.nA))
    policy[:, agent.classes_] = agent.predict_proba(views(env))
    return regret(env, policy, start=env.initial_state_distrib)


mazes = list(dict.fromkeys(tuple(maze((9, 9), seed=seed)) for seed in range(1500)))  # each one once
unseen = world(mazes[-200:])
for count in (1, 10, 100, 1000):
    agent = train(seen := world(mazes[:count]))
    own, other = exact_regret(agent, seen), exact_regret(agent, unseen)
    print(f"{count:>4} mazes: regret {own:4.1f} on those, and {other:4.1f} on 200 others")
