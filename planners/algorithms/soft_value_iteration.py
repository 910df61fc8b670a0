from dataclasses import dataclass

import numpy as np

from .. import arguments
from ..engine.bellman import rounding, row_values, soft_sweep
from ..engine.bounds import Proof
from ..engine.loop import Loop, Progress, Stopping
from ..engine.ordered import Ordered
from ..engine.problem import prepare
from ..engine.run import finished
from ..model.mdp import MDP, Model, as_mdp
from ..model.rows import EPSILON, Array
from ..results import Evaluation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SoftSolution(Evaluation):
    probabilities: Array
    """(S, A): the policy, proportional to exp(q / temperature)."""
    temperature: float


def soft_value_iteration(
    model: Model,
    gamma: float | None = None,
    temperature: float = 1.0,
    *,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> SoftSolution:
    """Maximises reward plus `temperature` times the policy's entropy. Ended states are worth 0."""
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    gamma = arguments.discount(mdp, gamma, below_one="soft_value_iteration")
    estimate = _Soft(mdp, gamma, arguments.positive("temperature", temperature))
    loop = Loop(
        estimate,
        estimate.prove,
        stopping,
        horizon=1 / (1 - gamma),
        entries=10 * len(mdp._rows.successor),
    )
    for sweeps in loop:
        estimate.improve(sweeps)  # V(s) <- temperature * log of the sum over a of exp(Q(s, a) / temperature)
    solution = SoftSolution(
        values=estimate.all_values(),
        probabilities=loop.proof.policy(),
        temperature=estimate.temperature,
        error_bound=float(loop.proof.error),
        gamma=gamma,
        iterations=estimate.iterations,
        _mdp=mdp,
    )
    return finished(solution, loop)


class _Soft(Ordered):
    _folds_self_loops = False  # the closed form holds only for a hard maximum

    def __init__(self, mdp: MDP, gamma: float, temperature: float) -> None:
        super().__init__(prepare(mdp, gamma))
        self.mdp, self.temperature = mdp, temperature

    def prove(self, tol: float) -> Proof:
        rows, gamma, values = self.problem.rows, self.problem.gamma, self.all_values()
        q = row_values(rows, gamma, values).reshape(len(values), -1)
        best = q.max(axis=1, keepdims=True)
        with np.errstate(over="ignore", under="ignore"):
            weights = np.exp((q - best) / self.temperature)
        total = weights.sum(axis=1, keepdims=True)
        backed_up = np.where(self.mdp._ended, 0.0, (best + self.temperature * np.log(total))[:, 0])
        noise = rounding(self.problem.width, values, backed_up) + 4 * q.shape[1] * EPSILON * self.temperature
        error = (abs(backed_up - values).max() + noise) / (1 - gamma)
        return Proof(error, error, lambda: weights / total)

    def noise(self) -> float:
        return super().noise() + 4 * EPSILON * self.temperature

    def _sweep(self, sweeps: int) -> None:
        done, self.change = soft_sweep(self.rows, self.gamma, self.temperature, self.values, sweeps, self.goal)
        self.iterations += done
