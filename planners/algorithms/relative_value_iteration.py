from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine import tuning
from ..engine.driver import drive
from ..engine.gains import Gains, improve_gains
from ..engine.ladder import LADDER, Work
from ..engine.problem import pose
from ..engine.proof.certificate import certify
from ..engine.proof.ties import break_ties
from ..engine.rungs.attempt import Attempt
from ..engine.ssp import collapse_end_components, end_components
from ..engine.stopping import Stopping
from ..kernels.graph import reachable
from ..kernels.rows import Rows
from ..model.dynamics import NO_ENDINGS, Dynamics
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
    run = Run("relative_value_iteration", model, Stopping(tol, max_iterations, progress))
    mdp = run.mdp._with(None, start)
    inside = _within_reach(mdp)
    part = mdp.dynamics.within(inside)
    states = np.flatnonzero(inside[: mdp.n_states])

    rounds = _Rounds(run)
    answer = _with_one_gain(part, rounds)
    if not answer.is_settled and not rounds.are_spent:
        answer = _with_several_gains(part, rounds)

    values = np.full(mdp.n_states, np.nan)
    values[states] = answer.values[: len(states)] - answer.values[0]
    gains = np.full(mdp.n_states, np.nan)
    gains[states] = answer.gains[: len(states)]
    policy = mdp.dynamics.first_actions()
    policy[states] = part.actions(answer.choice)
    gain = _gain_at_start(mdp, gains, answer.error)
    solution = AverageSolution(gain, values, policy, float(answer.error), rounds.count, run.stats(), gains, _mdp=mdp)
    failure = _failure(part, answer, rounds)
    if failure:
        raise ConvergenceError(failure, solution)
    return solution


class _Answer(NamedTuple):
    """For each state that counts."""

    gains: Array
    values: Array
    choice: Array
    error: float  # of the gains. The policy loses at most twice as much
    is_settled: bool  # whether nothing but rounding is left of that error


class _Rounds:
    """Counts the rounds of one call, up to its `max_iterations`."""

    def __init__(self, run: Run) -> None:
        self.work = run.work
        self.stopping = run.stopping
        self.count = 0

    @property
    def are_spent(self) -> bool:
        return self.stopping.max_iterations is not None and self.count >= self.stopping.max_iterations

    def last(self, rounds: Iterator[Gains]) -> Gains:
        with progress_bar(self.stopping.progress) as report:
            for gains in rounds:
                self.count += 1
                report(self.count, f"error {gains.error:.1e}")
                if self.are_spent:
                    break
        return gains


def _within_reach(mdp: MDP) -> Array:
    part = mdp.dynamics
    if mdp.initial_state_distrib is None:
        return np.ones(len(part.ended), bool)
    inside = reachable(part.rows, mdp._starts().distribution(len(part.ended)) > 0)
    last = part.endings.state[inside[part.rows.owners(part.endings.row)]]
    inside[last[part.ended[last]]] = True
    return inside


def _with_one_gain(part: Dynamics, rounds: _Rounds) -> _Answer:
    """Most models have the same gain in every state. It keeps to one discount, since more would hide a difference."""
    one_group = np.zeros(len(part.ended), np.int64)
    aim = rounds.stopping.aim
    tolerance = 2 * tuning.RESIDUAL_SHARE * aim  # the error is half of the disagreement
    found = rounds.last(improve_gains(part, one_group, tuning.PROXIMAL_DISCOUNTS[:1], tolerance, rounds.work))
    margin = min(found.error, max(aim / 2 - found.error, 0.0))  # the bound grows by it, and so still covers the policy
    discounted = pose(part.rows, tuning.PROXIMAL_DISCOUNTS[0], part.ended)
    problem = replace(discounted, gamma=1.0)
    choice = break_ties(part, problem, found.values, found.backup, margin, aim, rounds.work.solver)
    is_settled = found.disagreement <= tolerance
    return _Answer(found.gain[one_group], found.values, choice, found.error + margin / 2, is_settled)


def _with_several_gains(part: Dynamics, rounds: _Rounds) -> _Answer:
    """Every episode ends, or comes to stay in an end component, and each of those has one gain.

    So the best gain is the optimal total of a model that pays only for choosing a component to stay in: its gain.
    """
    rows = part.rows
    label, internal = end_components(rows, np.ones(len(rows.reward), bool))
    is_member = np.zeros(rows.n_states, bool)
    is_member[rows.owners(np.flatnonzero(internal))] = True
    own = _within_components(part, label, internal, is_member, rounds)

    collapse = collapse_end_components(rows, label, internal)
    is_staying = internal[collapse.origin]
    pays = np.where(is_staying, own.gains[rows.owners(collapse.origin)], 0.0)
    ended = collapse.collapse(part.ended)
    choosing = Dynamics(
        collapse.rows._replace(reward=pays), NO_ENDINGS, ended, part.action[collapse.origin], part.n_actions
    )
    problem = pose(choosing.rows, 1.0, ended)
    proof = partial(certify, choosing, problem, rounds.work.solver)
    stopping = Stopping(default_tol=rounds.stopping.aim / 2)
    outcome = drive(problem, LADDER, Attempt(problem.start(0.0)), proof, stopping, rounds.work)

    chosen = outcome.certificate.choice()
    stays = is_staying[collapse.rows.chosen(chosen)][collapse.group]
    choice = np.where(stays, own.choice, collapse.expand_choice(chosen))
    gains = outcome.values[collapse.group]
    values = _relative_values(part, choice, gains, stays, own.values, rounds.work)
    error = own.error + max(outcome.certificate.error, outcome.certificate.loss / 2)
    return _Answer(gains, values, choice, error, own.is_settled and not outcome.failure)


def _within_components(part: Dynamics, label: Array, internal: Array, is_member: Array, rounds: _Rounds) -> _Answer:
    """The best that an agent can do who never leaves its end component. Other states get zeros."""
    n_states = len(is_member)
    answer = _Answer(np.zeros(n_states), np.zeros(n_states), np.zeros(n_states, np.uint32), 0.0, True)
    if not is_member.any():
        return answer
    members = part.within(is_member, internal)
    group = np.unique(label[is_member], return_inverse=True)[1]
    tolerance = tuning.RESIDUAL_SHARE * rounds.stopping.aim / 2  # choosing among them adds an error of its own
    found = rounds.last(improve_gains(members, group, tuning.PROXIMAL_DISCOUNTS, tolerance, rounds.work))
    chosen_rows = np.flatnonzero(internal)[members.rows.chosen(found.backup.choice)]
    answer.gains[is_member] = found.gain[group]
    answer.values[is_member] = found.values
    answer.choice[is_member] = chosen_rows - part.rows.first_row[:-1][is_member]
    return answer._replace(error=found.error, is_settled=found.disagreement <= tolerance)


def _relative_values(part: Dynamics, choice: Array, gains: Array, stays: Array, own: Array, work: Work) -> Array:
    """A component's `own` where the policy stays in it. Elsewhere, those plus the rewards less the gain on the way."""
    chain = part.rows.select(part.rows.chosen(choice))
    is_real = part.padded(np.ones(part.n_states, bool), False)
    on_the_way = chain.reward - np.where(is_real, gains, 0.0)
    stopped: Rows = chain.without_entries(chain.per_entry(stays))._replace(reward=np.where(stays, own, on_the_way))
    problem = pose(stopped, 1.0, part.ended)
    tolerance = Stopping().aim / tuning.LIKELY_HORIZON
    return work.refine(problem, work.settle(problem, tolerance, problem.start(0.0)), tolerance).values


def _gain_at_start(mdp: MDP, gains: Array, error: float) -> float:
    if np.nanmin(gains) == np.nanmax(gains):
        return float(np.nanmin(gains))
    if mdp.initial_state_distrib is not None:
        starts = mdp._starts()
        return float(gains[starts.states] @ starts.chances)
    rich, poor = gains.argmax(), gains.argmin()
    if gains[rich] - gains[poor] > 2 * min(error, Stopping().aim + tuning.BEYOND_ROUNDING * EPSILON * magnitude(gains)):
        states = mdp.labels.states
        raise ValueError(
            f"the gain depends on the start: it is {gains[rich] + 0:.6g} from {states.name(rich)} and "
            f"{gains[poor] + 0:.6g} from {states.name(poor)}; pass start=, and read the others in the result's gains"
        )
    return float(gains[rich] + gains[poor]) / 2


def _failure(part: Dynamics, answer: _Answer, rounds: _Rounds) -> str:
    """Why the answer falls short, if that is an error."""
    stopping, error = rounds.stopping, answer.error
    if 2 * error <= stopping.aim:
        return ""
    if rounds.are_spent and not answer.is_settled:
        return (
            f"stopped at max_iterations={rounds.count} with an error bound of {error:.3g}; raise max_iterations or tol"
        )
    rewards = part.rows.reward
    reward_rounding = EPSILON * magnitude(rewards) + part.reward_error.cancelled
    spread = np.ptp(np.append(rewards, 0.0) if part.rows.ends.any() else rewards)
    if not answer.is_settled or error > max(tuning.ILL_CONDITIONED * spread, tuning.BEYOND_ROUNDING * reward_rounding):
        return (
            f"the states mix too slowly for float64: their relative values reach {magnitude(answer.values):.3g}, which "
            f"leaves the gain known only to within {error:.3g}; use solve with a discount"
        )
    if stopping.tol is not None:
        return f"tol={stopping.tol:g} is finer than float64 can certify here, which is {2 * error:.3g}"
    return ""
