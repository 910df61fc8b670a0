"""Error and regret against the size of an approximation, on a 100 x 100 world."""

import argparse

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from scipy import sparse

import gridworld_env  # noqa: F401
from planners import MDP, aggregate, fitted_value_iteration, regret, solve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="approximation.png")
options = parser.parse_args()

env = gym.make("GridWorld-v0", shape=(100, 100), slip=0.2, gamma=0.98)
model = MDP.from_env(env)
exact, (row, col) = solve(model).values, np.divmod(np.arange(env.nS), 100)


def by_blocks(per_side: int):
    smaller = aggregate(model, row * per_side // 100 * per_side + col * per_side // 100)
    return smaller.lift(solve(smaller.mdp))


def by_interpolation(per_side: int):
    knots = np.linspace(0, 99, per_side).round().astype(int)
    hats = sparse.csr_array(np.array([np.interp(np.arange(100), knots, peak) for peak in np.eye(per_side)]).T)
    return fitted_value_iteration(model, sparse.kron(hats, hats))


figure = Figure((10, 3.6), layout="constrained")
methods = {"aggregate: square blocks": by_blocks, "fitted: bilinear features": by_interpolation}
for ax, (name, method) in zip(figure.subplots(1, 2, sharey=True), methods.items(), strict=True):
    sides, figures = np.array([3, 5, 10, 20, 50, 100]), []
    for per_side in sides:
        solution = method(per_side)
        figures.append(
            (solution.error_bound, abs(solution.values - exact).max(), regret(model, solution.policy).mean())
        )
        print(
            "{}, {:>6,} numbers: bound {:.3g}, error {:.3g}, mean regret {:.3g}".format(name, per_side**2, *figures[-1])
        )
    ax.plot(sides**2, figures, "o-", label=["error bound", "largest error", "mean regret"])
    ax.set(title=name, xlabel="numbers stored", xscale="log")
    ax.set_yscale("symlog", linthresh=0.01)
ax.legend(frameon=False)
figure.savefig(options.out, dpi=85)
