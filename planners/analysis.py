"""Exact questions about any policy, answered from the model with no sampling."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from .algorithms.finite_horizon import Totals, totals
from .algorithms.policy_evaluation import evaluate, evaluate_within
from .algorithms.run import Run, finished
from .engine import tuning
from .engine.ladder import LADDER, Work
from .engine.problem import pose, pose_discounted
from .engine.reachability import nearness
from .engine.ssp import end_components
from .engine.stopping import Stopping
from .engine.visits import expected_visits
from .kernels.bellman import row_values
from .kernels.graph import reachable
from .kernels.rows import Rows
from .model.chains import chains_by_step, tables_by_step, under_policy
from .model.discount import read_gamma
from .model.dynamics import Dynamics
from .model.mdp import MDP, Model, as_mdp
from .model.policy import Policy
from .model.starts import Starts, read_targets
from .results import ConvergenceError, Evaluation, ReadOnly
from .runtime.arrays import EPSILON, Array, magnitude
from .runtime.checks import count

_FINE = Stopping(default_tol=1e-8)
_CHANCE_TOLERANCE = 1e-6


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

    def __init__(self, mdp: MDP, gamma: float | None, horizon: int | None = None) -> None:
        self._run, self._gamma, self._horizon = Run("regret", mdp, _FINE), read_gamma(gamma, mdp.gamma), horizon
        if horizon is None:
            run, problem = self._run, self._run.pose(gamma)
            outcome, fields = run.converge(problem, LADDER, run.start(problem, "ordered", None), history=False)
            self._best: Evaluation | Totals = finished(Evaluation(**fields), outcome)
        else:
            self._best = totals(mdp, lambda step: mdp.dynamics, count("horizon", horizon, least=1), self._gamma)

    def by_state(self, policy: Policy) -> Array:
        run, best = Run("regret", self._run.mdp, _FINE), self._best
        own = (
            evaluate(run, policy, self._gamma)
            if self._horizon is None
            else evaluate_within(run, policy, self._gamma, self._horizon)
        )
        gap = np.subtract(best.values, own.values, out=np.zeros(len(own.values)), where=best.values > -np.inf)
        bound = best.error_bound + own.error_bound
        if bound <= 2 * _FINE.aim or not ((gap > 0) & (gap <= bound)).any():
            return np.where(gap > bound, gap, 0.0)
        sizes = np.maximum(self._sizes(policy, own.values), _size(best.values))
        return np.where(gap > _doubt(best, sizes) + _doubt(own, sizes), gap, 0.0)

    def _sizes(self, policy: Policy, values: Array) -> Array:
        """For each state, the size of the numbers that the policy's backup adds up."""
        mdp = self._run.mdp
        chain = chains_by_step(mdp, tables_by_step(mdp, policy, self._horizon or 1))(0)
        unsigned = chain.rows._replace(reward=abs(chain.rows.reward))
        return _size(row_values(unsigned, self._gamma, chain.padded(_size(values), 0.0))[: mdp.n_states])

    def at_start(self, policy: Policy, starts: Starts) -> float:
        return float(self.by_state(policy)[starts.states] @ starts.chances)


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
    begins = mdp._starts(start).distribution(len(mdp.dynamics.ended))
    if horizon is not None:
        steps = _flow(mdp, policy, begins, horizon)
        return sum(gamma**t * present for t, (_, present, _) in enumerate(steps))[: mdp.n_states]  # type: ignore[index]
    chain = under_policy(mdp, policy).dynamics
    rows, gamma = (chain.rows, gamma) if gamma == 1 else ((posed := pose_discounted(chain, gamma)).rows, posed.gamma)
    return _visits(rows, gamma, begins)[0][: mdp.n_states]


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
    begins = mdp._starts(start).distribution(mdp.n_states)
    already_over = np.where(mdp._ended, begins, 0.0)
    begins, endings, ended_from = mdp.dynamics.padded(begins - already_over, 0), already_over, already_over
    if horizon is None:
        chain = under_policy(mdp, policy).dynamics
        visits, never = _visits(chain.rows, 1.0, begins)
        by_chain: Iterable[tuple[Dynamics, Array, float]] = [(chain, visits, never)]
    else:
        by_chain = _by_chain(_flow(mdp, policy, begins, horizon))
    all_visits = np.zeros(mdp.n_states)
    for chain, visits, never in by_chain:  # noqa: B007
        last_state, end_state, chance, _ = chain.endings
        endings = endings + np.bincount(end_state, visits[last_state] * chance, mdp.n_states)
        ending_chance = _chance_of_ending(chain)
        ended_from = ended_from + np.where(ending_chance > 0, visits[: mdp.n_states], 0.0) * ending_chance
        all_visits += visits[: mdp.n_states]
    return Outcomes(endings, ended_from, never, float(all_visits.sum()), mdp.states, all_visits)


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
    is_target = read_targets(mdp.labels.states, targets)
    part = (mdp if policy is None else under_policy(mdp, policy)).dynamics
    arrives = part.rows.per_row(part.padded(is_target, False))
    arrives[part.endings.row[is_target[part.endings.state]]] = True
    return nearness(part.rows, np.ones(len(arrives), bool), arrives)[: mdp.n_states] > -np.inf


def _chance_of_ending(chain: Dynamics) -> Array:
    """For the step from each real state, and any junction that it passes."""
    chance = np.bincount(chain.endings.row, chain.endings.probability, len(chain.ended)).astype(float)
    at_junctions = chance * (np.arange(len(chance)) >= chain.n_states)
    return row_values(chain.rows._replace(reward=chance), 1.0, at_junctions)[: chain.n_states]


def _flow(mdp: MDP, policy: Policy, present: Array, horizon: int) -> Iterator[tuple[Dynamics, Array, float]]:
    """For each step: its chain, the chance of taking it from each state, and the chance of going on after it."""
    chain_at = chains_by_step(mdp, tables_by_step(mdp, policy, count("horizon", horizon, least=1)))
    chain = None
    for step in range(horizon):
        if chain is not (chain := chain_at(step)):
            moves, n_states = chain.rows.matrix(), chain.n_states
            from_states, from_junctions = moves[:n_states].T, moves[n_states:].T
        later = from_states @ present[:n_states]
        if chain.n_junctions:  # they are passed within the step
            present = np.append(present[:n_states], later[n_states:])
            later += from_junctions @ later[n_states:]
        yield chain, present, (going_on := float(later[:n_states].sum()))
        if not going_on:
            return
        present = later


def _by_chain(steps: Iterator[tuple[Dynamics, Array, float]]) -> Iterator[tuple[Dynamics, Array, float]]:
    """The same, added up over each run of steps that share their chain."""
    for _, run in groupby(steps, lambda step: id(step[0])):
        yield reduce(lambda before, step: (step[0], before[1] + step[1], step[2]), run)


def _visits(chain: Rows, gamma: float, begins: Array) -> tuple[Array, float]:
    """Solves d = begins + gamma P'd. Also gives the chance of entering a loop with no way out, at gamma 1."""
    reached = reachable(chain, begins > 0)
    endless = np.zeros(chain.n_states, bool)
    if gamma == 1:
        endless = end_components(chain, reached)[1]
    visits, passing = np.zeros(chain.n_states), reached & ~endless
    if passing.any():
        forward = chain.restricted(passing, passing)
        visits[passing] = expected_visits(forward, gamma, begins[passing], Work())
        _check_visits(forward, gamma, begins[passing], visits[passing])
    never = float((begins + chain.matrix().T @ visits)[endless].sum()) if endless.any() else 0.0
    visits[endless] = np.inf
    return visits, min(never, 1.0)


def _check_visits(chain: Rows, gamma: float, begins: Array, visits: Array) -> None:
    """All that begins must leave again, by an ending or by the discount."""
    going_on = row_values(chain._replace(reward=np.zeros(chain.n_states)), gamma, np.ones(chain.n_states))
    leaving = ((1 - going_on) * visits).sum()
    if abs(leaving - begins.sum()) <= _CHANCE_TOLERANCE and visits.sum() * EPSILON <= _CHANCE_TOLERANCE:
        return
    steps = Work().least_steps(pose(chain, gamma))
    if steps * EPSILON > _CHANCE_TOLERANCE / tuning.LIKELY_HORIZON:
        raise ConvergenceError(
            f"episodes under this policy last too long for float64 to count their steps: at least {steps:.2g} from "
            "some states; pass horizon=, or a smaller gamma"
        )
    raise ConvergenceError(
        f"the linear solve failed: the chances add up to {leaving / begins.sum():.9g}; pass horizon="
    )
