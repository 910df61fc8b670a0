"""Sweeps slip and gamma on a process pool. MPIPoolExecutor or a Dask client's executor serves as well."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import gymnasium as gym

from gridworld_env import scatter
from planners import solve

if __name__ == "__main__":
    layout = scatter((60, 60), pits=0.02, seed=0)
    settings = list(product([0.0, 0.1, 0.3], [0.9, 0.99, 0.999]))
    envs = [gym.make("GridWorld-v0", layout=layout, slip=slip, gamma=gamma) for slip, gamma in settings]
    with ProcessPoolExecutor() as executor:
        for (slip, gamma), solution in zip(settings, executor.map(solve, envs), strict=True):
            print(f"slip {slip}, gamma {gamma}: the start is worth {solution.start_value:.3f}")
