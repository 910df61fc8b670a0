"""Exact questions about any policy, answered from the model with no sampling."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .algorithms.finite_horizon import Totals, totals
from .algorithms.policy_evaluation import evaluate, evaluate_within
from .algorithms.run import Run
from .engine.chains import Visits, long_run_shares, visits_of
from .engine.rungs.ladder import LADDER
from .engine.stopping import Stopping
from .model.chains import chain_of, periods_of
from .model.discount import read_gamma
from .model.export import matrices_of
from .model.flow import Flow
from .model.mdp import MDP, Model, as_mdp
from .model.policy import Policy
from .model.starts import Starts, read_targets
from .results import ConvergenceError, Evaluation, ReadOnly
from .runtime import checks
from .runtime.arrays import Array, magnitude

_FINE = Stopping(default_tol=1e-8)


@dataclass(frozen=True, eq=False)
class Outcomes(ReadOnly):
    """Where a policy's episodes end, and how long they take.

    Examples:
        >>> import planners
        >>> ends = planners.outcomes(planners.problems.gambler(0.5, goal=4), lambda capital: 1, start=2)
        >>> ends.endings.round(6).tolist(), round(ends.expected_steps, 6)
        ([0.5, 0.0, 0.0, 0.0, 0.5], 4.0)
    """

    endings: Array
    """(S,): the chance that the episode ends on arriving in each state."""
    ended_from: Array
    """(S,): the chance that its last action is taken in each state. This tells exit cells apart."""
    never: float
    """The chance that it never ends, or with a horizon, that it has not ended by then."""
    expected_steps: float
    """Without a horizon, it is infinite if `never` is above 0."""
    states: Sequence[Any] = field(default=(), repr=False)
    """The label of each state, in the order of the arrays."""
    visits: Array | None = field(default=None, repr=False)
    """(S,): the expected number of steps taken from each state. It is None in a result that 0.2 stored."""


def regret(
    model: Model, policy: Policy, gamma: float | None = None, *, start: Any = None, horizon: int | None = None
) -> Any:
    """What a policy loses against the best one. It is exactly 0 where the error bounds cannot tell the two apart.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: In any form that `evaluate_policy` takes.
        gamma: By default that of a result given as the policy, or else the model's own, or else 0.99.
        start: A state, a list of states, (S,) chances, or chances by label as a dict or a pandas Series.
        horizon: Count only so many steps. The best policy may then depend on the steps that are left.

    Returns:
        (S,): V* minus the policy's value. With `start`, one number: the mean under that start distribution.

    Examples:
        >>> import planners
        >>> from planners import regret
        >>> round(regret(planners.problems.gambler(), lambda capital: 1, start=50), 6)
        0.4
    """
    mdp = as_mdp(model)
    starts = None if start is None else mdp._starts(start)
    grader = Grader(mdp, read_gamma(gamma, mdp.gamma, policy), horizon)
    return grader.by_state(policy) if starts is None else grader.at_start(policy, starts)


class Grader:
    """Finds the regret of many policies, from one solve."""

    def __init__(self, mdp: MDP, gamma: float, horizon: int | None = None) -> None:
        self._mdp = mdp
        self._gamma = gamma
        self._horizon = None if horizon is None else checks.count("horizon", horizon, least=1)
        self._best = self._optimum()

    def by_state(self, policy: Policy) -> Array:
        best = self._best
        own = self._evaluate(policy)
        gap = np.subtract(best.values, own.values, out=np.zeros(len(own.values)), where=best.values > -np.inf)
        bound = best.error_bound + own.error_bound
        is_in_doubt = (gap > 0) & (gap <= bound)
        if bound <= 2 * _FINE.aim or not is_in_doubt.any():
            return np.where(gap > bound, gap, 0.0)
        sizes = np.maximum(self._sizes(policy, own.values), _size(best.values))
        return np.where(gap > _doubt(best, sizes) + _doubt(own, sizes), gap, 0.0)

    def at_start(self, policy: Policy, starts: Starts) -> float:
        return float(self.by_state(policy)[starts.states] @ starts.chances)

    def _optimum(self) -> Evaluation | Totals:
        if self._horizon is not None:
            return totals([(self._mdp.dynamics, self._horizon)], self._horizon, self._gamma, self._mdp.n_actions)
        run = Run("regret", self._mdp, _FINE)
        posed = run.pose(self._gamma)
        return run.result(Evaluation, posed, run.climb(posed, LADDER, run.start(posed, None)))

    def _evaluate(self, policy: Policy) -> Evaluation:
        run = Run("regret", self._mdp, _FINE)
        if self._horizon is None:
            return evaluate(run, policy, self._gamma)
        return evaluate_within(run, policy, self._gamma, self._horizon)

    def _sizes(self, policy: Policy, values: Array) -> Array:
        """For each state, the size of the numbers that the policy's first backup adds up."""
        first = next(periods_of(self._mdp, policy, self._horizon or 1))
        chain = self._mdp.dynamics.under(first.table)
        unsigned = replace(chain, rows=chain.rows.paying(abs(chain.rows.reward)))
        return _size(unsigned.backup(self._gamma, _size(values)).values)


def _doubt(result: Evaluation | Totals, sizes: Array) -> Array:
    """A coarse bound is that of the largest value. Each state is solved to its own scale, so takes its share."""
    share = np.minimum(sizes / (magnitude(result.values) or 1.0), 1.0)
    return np.maximum(result.error_bound * share, min(result.error_bound, _FINE.aim))


def _size(values: Array) -> Array:
    return np.where(np.isfinite(values), abs(values), 0.0)


def occupancy(
    model: Model, policy: Policy, gamma: float | None = None, *, start: Any = None, horizon: int | None = None
) -> Array:
    """The expected number of steps taken from each state, where step t counts gamma ** t.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: In any form that `evaluate_policy` takes.
        gamma: By default that of a result given as the policy, or else the model's own, or else 0.99.
        start: As for `regret`; by default the model's own.
        horizon: Count only so many steps.

    Returns:
        (S,). At gamma 1 with no horizon, it is infinite in the states that the agent can keep returning to.

    Examples:
        >>> import planners
        >>> from planners import occupancy
        >>> occupancy(planners.problems.forest(), lambda age: "wait", gamma=1, horizon=2).tolist()
        [1.1, 0.9, 0.0]
    """
    mdp = as_mdp(model)
    gamma = read_gamma(gamma, mdp.gamma, policy)
    begins = mdp._starts(start).distribution(mdp.n_states)
    if horizon is None:
        return _trusted(visits_of(chain_of(mdp, policy), gamma, begins)).counts
    visits = np.zeros(mdp.n_states)
    for stretch in _stretches(mdp, policy, gamma, begins, horizon):
        visits += stretch.visits
    return visits


def outcomes(model: Model, policy: Policy, *, start: Any = None, horizon: int | None = None) -> Outcomes:
    """Where episodes under a policy end, and how long they take.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: In any form that `evaluate_policy` takes.
        start: As for `regret`; by default the model's own.
        horizon: Stop each episode after so many steps, as a time limit does.

    Returns:
        The `Outcomes`.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from planners import outcomes
        >>> env = gym.make("FrozenLake-v1")
        >>> float(outcomes(env, planners.solve(env, 0.99), horizon=100).endings[15].round(6))
        0.740165
    """
    mdp = as_mdp(model)
    begins, already_over = _split_starts(mdp, start)
    stretches: Iterable[_Stretch]
    if horizon is None:
        chain = chain_of(mdp, policy)
        whole = _trusted(visits_of(chain, 1.0, begins))
        stretches = [_Stretch(Flow(chain), whole.counts, whole.never)]
    else:
        stretches = _stretches(mdp, policy, 1.0, begins, horizon)

    endings = already_over.distribution(mdp.n_states)
    ended_from = already_over.distribution(mdp.n_states)
    visits = np.zeros(mdp.n_states)
    for stretch in stretches:
        endings += stretch.flow.endings(stretch.visits)
        chance = stretch.flow.chance_of_ending()
        can_end = np.flatnonzero(chance > 0)  # which leaves out the endless visits
        ended_from[can_end] += stretch.visits[can_end] * chance[can_end]
        visits += stretch.visits
    return Outcomes(endings, ended_from, stretch.going_on, float(visits.sum()), mdp.states, visits)


def can_reach(model: Model, targets: Any, policy: Policy | None = None) -> Array:
    """Whether there is any chance of getting to one of the `targets` from each state.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        targets: A state or a list of states by label, or an (S,) numpy mask. A target can reach itself.
        policy: In any form that `evaluate_policy` takes. By default, any available action may be taken.

    Returns:
        An (S,) mask.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import can_reach
        >>> can_reach(gym.make("GridWorld-v0", layout=["S.X.G"]), [4]).tolist()
        [False, False, False, True, True]
    """
    mdp = as_mdp(model)
    dynamics = mdp.dynamics if policy is None else chain_of(mdp, policy)
    return dynamics.can_reach(read_targets(mdp.labels.states, targets))


def markov_chain(model: Model, policy: Policy) -> tuple[Any, Array]:
    """The Markov chain that a policy makes of a model. Its values solve v = r + gamma P v.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: In any form that `evaluate_policy` takes.

    Returns:
        P, sparse (S, S), and the expected rewards r (S,). A move that ends the episode in a state that is not
            absorbing has no entry, so its row adds up to less than 1.

    Examples:
        >>> import planners
        >>> from planners import markov_chain
        >>> P, r = markov_chain(planners.problems.forest(), lambda age: "cut")
        >>> P.toarray()[:, 0].tolist(), r.tolist()
        ([1.0, 1.0, 1.0], [0.0, 1.0, 2.0])
    """
    mdp = as_mdp(model)
    T, R = matrices_of(chain_of(mdp, policy))
    states = slice(mdp.n_states)
    return T[states, states], R[states, 0]


@dataclass(frozen=True, eq=False)
class LongRun(ReadOnly):
    """What a policy does on average over ever more steps.

    Examples:
        >>> import planners
        >>> planners.long_run(planners.problems.forest(), lambda age: "wait").distribution.round(6).tolist()
        [0.1, 0.09, 0.81]
    """

    gain: float
    """The reward per step. Once an episode has ended, every step pays 0."""
    distribution: Array
    """(S,): the share of the steps that are spent in each state. An episode that has ended stays where it arrived."""
    states: Sequence[Any] = field(default=(), repr=False)
    """The label of each state, in the order of the array."""


def long_run(model: Model, policy: Policy, *, start: Any = None) -> LongRun:
    """A policy's reward per step, and where it spends its time. The chain may be periodic, or have many classes.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        policy: In any form that `evaluate_policy` takes.
        start: As for `regret`; by default the model's own.

    Returns:
        The `LongRun`.

    Examples:
        >>> import planners
        >>> from planners import long_run
        >>> round(long_run(planners.problems.forest(), lambda age: "wait").gain, 6)
        3.24
    """
    mdp = as_mdp(model)
    chain = chain_of(mdp, policy)
    begins, already_over = _split_starts(mdp, start)
    visits = _trusted(visits_of(chain, 1.0, begins)).counts
    is_recurrent = visits == np.inf
    passing = np.where(is_recurrent, 0.0, visits)
    flow = Flow(chain)
    settled = long_run_shares(chain, np.where(is_recurrent, begins + flow.onward(passing), 0.0))
    if settled.failure:
        raise ConvergenceError(settled.failure)
    gain = float(settled.shares @ chain.stages.decisions.reward)
    shares = settled.shares + already_over.distribution(mdp.n_states) + flow.endings(passing)
    return LongRun(gain, shares, mdp.states)


def _split_starts(mdp: MDP, start: Any) -> tuple[Array, Starts]:
    """The (S,) chances of starting where the episode goes on, and the starts at which it is already over."""
    starts = mdp._starts(start)
    is_over = mdp.dynamics.ended[starts.states]
    already_over = Starts(states=starts.states[is_over], chances=starts.chances[is_over])
    begins = starts.distribution(mdp.n_states)
    begins[already_over.states] = 0
    return begins, already_over


class _Stretch(NamedTuple):
    """What happens in a run of steps under one table of the policy."""

    flow: Flow
    visits: Array
    going_on: float  # the chance that the episode has not ended after it


def _stretches(mdp: MDP, policy: Policy, gamma: float, present: Array, horizon: int) -> Iterator[_Stretch]:
    """From the chance of being `present` in each state at the first step. Step t counts gamma ** t."""
    weight = 1.0
    for period in periods_of(mdp, policy, checks.count("horizon", horizon, least=1)):
        flow = Flow(mdp.dynamics.under(period.table))
        visits = np.zeros(mdp.n_states)
        for _ in range(period.n_steps):
            visits += weight * present
            weight *= gamma
            present = flow.onward(present)
            if not present.any():
                yield _Stretch(flow, visits, 0.0)
                return
        yield _Stretch(flow, visits, float(present.sum()))


def _trusted(visits: Visits) -> Visits:
    if visits.failure:
        raise ConvergenceError(visits.failure)
    return visits
