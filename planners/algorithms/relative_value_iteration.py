from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import arguments
from ..engine import tuning
from ..engine.attempt import Attempt, Budget, has_stalled
from ..engine.certificate import Certificate
from ..engine.driver import drive
from ..engine.ladder import Work
from ..engine.problem import Problem, pose
from ..engine.ties import break_ties
from ..kernels.bellman import SweepResult, magnitude, row_values, with_junctions
from ..kernels.graph import reachable, reverse, search
from ..model.labels import Names
from ..model.mdp import Model
from ..model.part import Part
from ..model.rows import EPSILON, Array
from ..progress import Progress
from ..results import Result, Stats
from ..stopping import Stopping
from .run import Run, finished


@dataclass(frozen=True, eq=False)
class AverageSolution(Result):
    """The best reward per step, and a policy that earns it.

    Examples:
        >>> import planners
        >>> best = planners.relative_value_iteration(planners.problems.forest())
        >>> round(best.gain, 5), best.action(2)
        (3.24, 'wait')
    """

    gain: float
    """The best long-run reward per step."""
    values: Array
    """(S,): each state's advantage over the first that the start can reach; NaN where it cannot."""
    policy: Array
    """(S,): the number of an action for each state."""
    error_bound: float
    """Proven, for `gain`."""
    iterations: int
    """The rounds that were run."""
    stats: Stats
    """What the call took."""

    def value(self, state: Any) -> float:
        """The relative value of the state with this label."""
        return self.values.item(self._labels.states.number(state))

    def action(self, state: Any) -> Any:
        """The label of the action to take in the state with this label."""
        return self.actions[self.policy[self._labels.states.number(state)]]


def relative_value_iteration(
    model: Model,
    *,
    start: Any = None,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> AverageSolution:
    """Maximises the long-run reward per step. Once an episode has ended, every step pays 0.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        start: Only the states that it can reach count. By default the model's own start, or else every state.
        tol: Bounds the error of the gain. By default 1e-6.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        An `AverageSolution`, with the `gain`, relative `values` (S,) and a `policy` (S,).

    Raises:
        ValueError: The gain differs among the states that count.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import relative_value_iteration
        >>> round(relative_value_iteration(gym.make("GridWorld-v0", preset="teleport-5x5")).gain, 5)
        2.0
    """
    run = Run("relative_value_iteration", model, Stopping(tol, max_iterations, progress))
    mdp, endings, inside = run.mdp, run.mdp._part.endings, np.ones(len(run.mdp._part.ended), bool)
    if start is not None or mdp.initial_state_distrib is not None:
        inside = reachable(mdp._part.rows, mdp._part.padded(arguments.start_distribution(mdp, start) > 0, False))
        last = endings.state[inside[mdp._part.rows.owners(endings.row)]]
        inside[last[mdp._part.ended[last]]] = True
    part, states = mdp._part.within(inside), np.flatnonzero(inside[: mdp.n_states])
    problem, can_end = pose(part.rows, 1.0, part.ended), bool(part.rows.ends.any())
    problem = replace(problem, ordering=pose(part.rows, tuning.PROXIMAL_DISCOUNT, part.ended).ordering)

    def gains(values: Array, backup: SweepResult) -> tuple[float, float]:
        """Odoni's bounds: every gain lies between the least and the greatest of Th - h."""
        step = (backup.values - values)[: len(states)]
        return (min(step.min(), 0), max(step.max(), 0)) if can_end else (step.min(), step.max())

    def roundoff(values: Array, backup: SweepResult) -> float:
        both = np.append(values, backup.values)
        return problem.roundoff(both) * (2 if part.n_junctions else 1) + part.reward_error.beside(magnitude(both))

    def vanishing_discount(_: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
        values, gain, residuals = start.values, 0.0, list[float]()
        while not has_stalled(residuals, tuning.STALL_ROUNDS):
            values = _proximal_step(part, values, gain, budget.tolerance, run.work)
            values = with_junctions(part, values if can_end else values - values[0])
            backup = problem.backup(values)
            least, most = gains(values, backup)
            gain = 0.0 if can_end else (least + most) / 2
            residuals.append((most - least) / 2)
            yield Attempt(values, residuals[-1], len(part.action), backup=backup)
            margin = max(budget.tolerance, 4 * roundoff(values, backup))
            _refuse_unequal_gains(part, mdp._labels.states, states, values, backup, margin)

    def certify(attempt: Attempt, tol: float) -> Certificate:
        backup = attempt.backup or problem.backup(attempt.values)
        least, most = gains(attempt.values, backup)
        error = (most - least) / 2 + roundoff(attempt.values, backup)
        margin = min(error, max(tol / 2 - error, 0))  # the bound grows by it, and so still covers the policy
        ties = partial(break_ties, part, problem, attempt.values, backup, margin, tol, run.work.solver)
        return Certificate(
            error + margin / 2, 2 * error + margin, ties, max(backup.residual, part.reward_error.cancelled / EPSILON)
        )

    first = Attempt(np.zeros(len(part.ended)))
    outcome = drive(problem, [vanishing_discount], first, certify, run.stopping, run.work, horizon=1)
    values, policy = np.full(mdp.n_states, np.nan), mdp._part.first_actions()
    values[states] = outcome.values[: len(states)] - outcome.values[0]
    policy[states] = part.actions(outcome.certificate.choice())
    least, most = gains(outcome.values, problem.backup(outcome.values))
    gain, error = float(least + most) / 2, float(outcome.certificate.error)
    return finished(AverageSolution(gain, values, policy, error, outcome.iterations, run.stats(), _mdp=mdp), outcome)


def _proximal_step(part: Part, values: Array, gain: float, tolerance: float, work: Work) -> Array:
    """Adds the optimal values, under a slight discount, of a model that pays each row's advantage less the gain."""
    rows, charge = part.rows, part.padded(np.full(part.n_states, gain), 0.0)
    shaped = rows._replace(reward=row_values(rows, 1.0, values) - rows.per_row(values) - rows.per_row(charge))
    return values + work.settle(pose(shaped, tuning.PROXIMAL_DISCOUNT, part.ended), tolerance / 2).values


def _refuse_unequal_gains(
    part: Part, names: Names, states: Array, values: Array, backup: SweepResult, margin: float
) -> None:
    """Odoni's bounds hold for each state too, taken over just the states that it can reach."""
    rows, step, greedy = part.rows, (backup.values - values)[: len(states)], part.rows.mask(backup.choice)

    def highest_within_reach(keep: Array, numbers: Array) -> Array:
        numbers, ending = part.padded(numbers, -np.inf), rows.owners(np.flatnonzero(keep & rows.ends))
        numbers[ending] = numbers[ending].clip(min=0)
        highest = search(reverse(rows, keep), numbers, step=0.0).value[: len(states)]
        return np.append(highest, 0.0) if rows.ends.any() else highest

    at_most, at_least = highest_within_reach(rows.reward > -np.inf, step.copy()), -highest_within_reach(greedy, -step)
    if at_least.max() - at_most.min() > margin:
        rich, poor = (
            names.name(states[place]) if place < len(states) else "the end of the episode"
            for place in (at_least.argmax(), at_most.argmin())
        )
        raise ValueError(
            f"there is no single gain: it is at least {at_least.max() + 0:.6g} from {rich} and at most "
            f"{at_most.min():.6g} from {poor}; pass a start= that reaches just one, or use solve with a discount"
        )
