"""The best reward per step: Puterman, chapters 8 and 9."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import tuning
from ..engine.average.gains import Gains
from ..engine.average.multichain import Averages, with_one_gain, with_several_gains, within_reach
from ..engine.stopping import DEFAULT_TOL, Stopping
from ..model.dynamics import Dynamics
from ..model.mdp import MDP, Model
from ..results import ConvergenceError, Result, Stats
from ..runtime.arrays import EPSILON, Array, magnitude
from ..runtime.progress import Progress, progress_bar
from .run import Run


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
    """The best long-run reward per step, as a mean over the starts."""
    values: Array
    """(S,): each state's advantage over the first that the start can reach; NaN where it cannot."""
    policy: Array
    """(S,): the number of an action for each state."""
    error_bound: float
    """Proven, for `gain` and `gains`."""
    iterations: int
    """The rounds that were run."""
    stats: Stats
    """What the call took."""
    gains: Array | None = None
    """(S,): the best reward per step from each state; NaN where the start cannot reach it. None in old pickles."""

    @property
    def gamma(self) -> None:
        """It has no discount to bring, so it is graded under the model's own."""
        return None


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
        ValueError: The gain differs from state to state, and there is no start to say which is meant.
        ConvergenceError: The states mix too slowly for float64, an explicit `tol` cannot be met, or `max_iterations`
            was reached.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import relative_value_iteration
        >>> round(relative_value_iteration(gym.make("GridWorld-v0", preset="teleport-5x5")).gain, 5)
        2.0
    """
    run = Run("relative_value_iteration", model, Stopping(tol, max_iterations), progress)
    mdp = run.mdp._with(None, start)
    can_start = np.ones(mdp.n_states, bool)
    if mdp.initial_state_distrib is not None:
        can_start = mdp._starts().distribution(mdp.n_states) > 0
    part, states = within_reach(mdp.dynamics, can_start)

    rounds = _Rounds(run)
    found = with_one_gain(part, run.stopping.aim, rounds.follow, run.solver)
    if not found.is_settled and not rounds.are_spent:
        found = with_several_gains(part, run.stopping.aim, rounds.follow, run.solver)

    values = np.full(mdp.n_states, np.nan)
    values[states] = found.values[: len(states)] - found.values[0]
    gains = np.full(mdp.n_states, np.nan)
    gains[states] = found.gains[: len(states)]
    policy = mdp.dynamics.first_actions()
    policy[states] = part.actions(found.choice)
    solution = AverageSolution(
        gain=_gain_at_start(mdp, gains, found.error),
        values=values,
        policy=policy,
        error_bound=float(found.error),
        iterations=rounds.count,
        stats=run.stats(),
        gains=gains,
        _mdp=mdp,
    )
    failure = _failure(part, found, run.stopping, rounds.are_spent)
    if failure:
        raise ConvergenceError(failure, solution)
    return solution


class _Rounds:
    """Counts the rounds of one call, up to its `max_iterations`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.count = 0

    @property
    def are_spent(self) -> bool:
        return self.count >= self._run.stopping.cap

    def follow(self, rounds: Iterator[Gains]) -> Gains:
        with progress_bar(self._run.progress) as report:
            for gains in rounds:
                self.count += 1
                report(self.count, f"error {gains.error:.1e}")
                if self.are_spent:
                    break
        return gains


def _gain_at_start(mdp: MDP, gains: Array, error: float) -> float:
    if np.nanmin(gains) == np.nanmax(gains):
        return float(np.nanmin(gains))
    if mdp.initial_state_distrib is not None:
        starts = mdp._starts()
        return float(gains[starts.states] @ starts.chances)
    rich = gains.argmax()
    poor = gains.argmin()
    rounding = tuning.BEYOND_ROUNDING * EPSILON * magnitude(gains)
    if gains[rich] - gains[poor] > 2 * min(error, DEFAULT_TOL + rounding):
        states = mdp.labels.states
        raise ValueError(
            f"the gain depends on the start: it is {gains[rich]:z.6g} from {states.name(rich)} and "
            f"{gains[poor]:z.6g} from {states.name(poor)}; pass start=, and read the others in the result's gains"
        )
    return float(gains[rich] + gains[poor]) / 2


def _failure(model: Dynamics, found: Averages, stopping: Stopping, are_rounds_spent: bool) -> str:
    """Why the answer falls short, if that is an error."""
    if 2 * found.error <= stopping.aim:
        return ""
    if are_rounds_spent and not found.is_settled:
        return stopping.at_the_cap(found.error)
    rewards = model.rows.reward
    if model.rows.ends.any():
        rewards = np.append(rewards, 0.0)
    rounding = EPSILON * magnitude(rewards) + model.reward_error.cancelled
    says_little = found.error > max(tuning.ILL_CONDITIONED * np.ptp(rewards), tuning.BEYOND_ROUNDING * rounding)
    if says_little or not found.is_settled:
        return (
            f"the states mix too slowly for float64: their relative values reach {magnitude(found.values):.3g}, which "
            f"leaves the gain known only to within {found.error:.3g}; use solve with a discount"
        )
    if stopping.tol is not None:
        return stopping.too_fine(2 * found.error)
    return ""
