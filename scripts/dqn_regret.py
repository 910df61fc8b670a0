"""Trains Stable-Baselines3's DQN on the default world, and plots its exact regret. Needs stable-baselines3."""

import argparse

import gymnasium as gym
from matplotlib.figure import Figure
from stable_baselines3 import DQN

import gridworld_env  # noqa: F401
from planners import regret

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=6000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="dqn_regret.png")
options = parser.parse_args()

env = gym.make("GridWorldOneHot-v0", max_steps=50)
curve = []


def grade(*_) -> bool:
    if agent.num_timesteps % 100 == 0:
        policy, _ = agent.predict(env.observations(), deterministic=True)  # the whole table in one batch
        regrets = regret(env, policy, agent.gamma)
        curve.append((agent.num_timesteps, regrets @ env.initial_state_distrib, regrets.max()))
    return True


agent = DQN(
    "MlpPolicy",
    env,
    policy_kwargs={"net_arch": [128, 128]},
    gamma=0.9,  # at 0.99 the best action leads by only 2%, which is within the noise of the network
    learning_rate=1e-3,
    target_update_interval=50,
    exploration_fraction=0.6,
    exploration_final_eps=0.3,
    train_freq=2,
    seed=options.seed,
    device="cpu",
)
agent.learn(options.steps, callback=grade)

steps, at_start, at_worst = zip(*curve, strict=True)
print(f"regret at the start after {steps[-1]:,} steps: {at_start[-1]:g}")
figure = Figure((6.4, 3.4), layout="constrained")
ax = figure.subplots()
ax.plot(steps, at_worst, color="#d55e00", linestyle="--", label="in the worst state")
ax.plot(steps, at_start, color="#0072b2", label="at the start")
ax.set(xlabel="training steps", ylabel="exact regret")
ax.legend()
figure.savefig(options.out, dpi=90)
