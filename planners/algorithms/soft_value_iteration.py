from dataclasses import dataclass, replace

import numpy as np

from .. import arguments
from ..engine.attempt import Attempt
from ..engine.ladder import LADDER
from ..model.mdp import Model
from ..model.rows import Array
from ..progress import Progress
from ..results import Evaluation
from ..stopping import Stopping
from .run import Run, finished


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
    run = Run("soft_value_iteration", model, Stopping(tol, max_iterations, progress))
    part, temperature = run.mdp._part, arguments.positive("temperature", temperature)
    hard = run.pose(arguments.discount(run.mdp, gamma, below_one="soft_value_iteration"))
    # V(s) = temperature * log of the sum over a of exp(Q(s, a) / temperature)
    problem = replace(hard, temperature=temperature, mixed=hard.mixed + part.n_actions)
    spare = part.rows.per_row(part.ended)  # with one row left, an ended state earns no entropy
    spare[part.rows.first_row[:-1]] = False
    posed = replace(problem, rows=hard.rows._replace(reward=np.where(spare, -np.inf, part.rows.reward)))

    lower = posed.start()
    entropy = (posed.backup(lower).values - lower)[~part.ended].min(initial=np.inf) / (1 - problem.gamma)
    outcome, fields = run.converge(posed, LADDER, Attempt(posed.start(lower + max(entropy, 0))), history=False)
    probabilities = part.by_action(problem.soft_policy(outcome.values), 0.0)
    solution = SoftSolution(probabilities=probabilities, temperature=temperature, stats=run.stats(), **fields)
    return finished(solution, outcome)
