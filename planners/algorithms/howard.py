"""The two steps of Howard's policy iteration, and the policies that it can start from."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..engine.chains import chain_values
from ..engine.driver import pose_model
from ..engine.pose import Posed
from ..engine.solver import Solver
from ..kernels.bellman import keep_unless_better
from ..runtime.arrays import Array
from .book_rung import until_at_rest
from .policy_evaluation import iterate_evaluation
from .textbook import Iterate, sweeper


class _EpisodesTooLong(Exception):
    """The policy ends, but too slowly for float64 to find its value."""


@dataclass(frozen=True, eq=False)
class HowardsSteps:
    """Its policies and values are the model's own: (S,) actions or (S, A) probabilities, and (S,) values."""

    posed: Posed
    sweep: str | None  # the textbook's kind, with which an evaluation begins; the engine finishes it
    theta: float
    solver: Solver

    def evaluate(self, policy: Array, V: Array) -> Array:
        """The policy's values, found from V."""
        chain = self._sharing_the_order(policy)
        if chain is None:
            chain = self._chain(policy)
        start = chain.start(V)
        if self.sweep is not None:
            loop = partial(iterate_evaluation, sweeper(self.posed, self.sweep, self.solver.tally).under(policy))
            iterates = until_at_rest(loop, chain.problem)(chain.to_model(start), self.theta / 4)
            start = chain.start(deque(iterates, maxlen=1).pop().values)
        values = chain_values(chain.problem, self.solver, self.theta / 4, start)
        if values is None:
            raise _EpisodesTooLong
        return chain.to_model(values)

    def improve(self, policy: Array, V: Array) -> Array:
        """The greedy policy for V. An action stays unless another gains more than V's error, so ties cannot cycle."""
        model = self.posed.model
        gamma = self.posed.gamma
        self.solver.tally.backups += model.rows.n_rows
        choice = model.backup(gamma, V).choice
        if policy.ndim == 2:  # where it is worth -inf, V says nothing about the actions
            return self.made_to_end(model.actions(choice))
        values = model.stages.extended(V)
        current = model.choice(policy)
        rounding = 2 * self.posed.problem.rounding
        keep_unless_better(model.stages.decisions, gamma, values, current, choice, self.theta / 2, rounding)
        return model.actions(choice)

    def good_guess(self) -> Array:
        """A policy that heads for the best rewards."""
        optimistic = self.posed.problem.ordering().optimistic
        return self.greedy_for(self.posed.start() if optimistic is None else optimistic)

    def greedy_for(self, values: Array) -> Array:
        """The greedy policy for the problem's values, pointed toward an ending wherever it would lose forever."""
        problem = self.posed.problem
        return self.posed.actions(problem.proper(problem.backup(values).choice))

    def loses_forever(self, policy: Array) -> Array:
        """(S,): whether the policy is worth -inf where another is not."""
        lost = self.posed.problem.lost
        nowhere = np.zeros(self.posed.model.n_states, bool)
        if lost is None:
            return nowhere
        own = self._chain(policy)
        if own.problem.lost is None:
            return nowhere
        return own.to_model(own.problem.lost) & ~self.posed.to_model(lost)

    def made_to_end(self, policy: Array) -> Array:
        """A deterministic policy gets an action toward an ending wherever it would lose forever."""
        if policy.ndim == 2 or self.posed.problem.lost is None:
            return policy
        proper = self.posed.actions(self.posed.problem.proper(self.posed.choice(policy)))
        return np.where(self.loses_forever(policy), proper, policy)

    def _chain(self, policy: Array) -> Posed:
        return pose_model(self.posed.model.under(policy), self.posed.gamma, self.solver)

    def _sharing_the_order(self, policy: Array) -> Posed | None:
        """The policy's chain within the model's own problem, if that can hold it. This spares a search for an order."""
        posed = self.posed
        problem = posed.problem
        merges = posed.collapse is not None and posed.collapse.merges
        is_solved_by_its_search = problem.width <= 1 and problem.lost is None  # as a chain of certain moves is
        if policy.ndim == 2 or merges or is_solved_by_its_search:
            return None
        return replace(posed, problem=problem.with_rows(problem.rows.following(posed.choice(policy))))


def while_float64_can(iterates: Iterator[Iterate], start: Array) -> Iterator[Iterate]:
    """Ends the loop at a policy that cannot be evaluated. If that is the first, it gives the `start` in its place."""
    has_begun = False
    with suppress(_EpisodesTooLong):
        for iterate in iterates:
            has_begun = True
            yield iterate
    if not has_begun:
        yield Iterate(start)
