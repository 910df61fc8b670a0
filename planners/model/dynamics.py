"""The checked model, and the operators on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.bellman import Backup, near_best
from ..kernels.graph import reverse
from ..kernels.rows import Rows, rounding_of
from ..kernels.search import reachable, search
from ..runtime.arrays import NOWHERE, Array, Index, numbering
from ..runtime.checks import MAX_NUMBER
from .afterstates import Stages
from .endings import Endings, Inferred, inferred_pays
from .rewards import RewardError, expected_rewards
from .transitions import Transitions

MAX_REWARD = MAX_NUMBER
MAX_INDEX = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The transitions and rewards of a range of states, which is all of them except on MPI ranks.

    `rows` has a row for each available action. After the states it may have afterstates, with one row each. The
    operators take and give arrays over just the states, so only code that reads `rows` need know of afterstates.
    """

    rows: Rows
    endings: Endings
    ended: Array  # (states,) whether every action stays put and pays nothing, and no flag says that the episode goes on
    action: Array  # (rows,) the action that each row stands for
    n_actions: int
    reward_error: RewardError = field(default_factory=RewardError)
    listed: Callable[[], Transitions] | None = None  # as they were given, if those of some row pay differently
    inferred: Inferred | None = None
    idle: Array = field(default_factory=lambda: np.empty(0, np.int64))  # states with no action, whose one row ends
    stuck: Array = field(default_factory=lambda: np.empty(0, np.int64))  # they stay put for free, and do not end

    # Sizes

    @property
    def n_states(self) -> int:
        """The number of states, without the afterstates."""
        return len(self.ended)

    @property
    def n_afterstates(self) -> int:
        return self.rows.n_states - self.n_states

    @property
    def n_pairs(self) -> int:
        """The number of available pairs of a state and an action, which are the first of the rows."""
        return len(self.action) - self.n_afterstates

    @property
    def is_complete(self) -> bool:
        """Whether every action is available in every state."""
        return self.n_pairs == self.n_states * self.n_actions

    @cached_property
    def width(self) -> int:
        """The most entries in any row."""
        return self.rows.widest()

    def rounding(self, mixed: int = 0) -> float:
        """Bounds the relative error of a backup, whose rows may each be `mixed` from so many."""
        one_stage = rounding_of(self.width + mixed)
        return 2 * one_stage if self.n_afterstates else one_stage

    # The Bellman operators

    @cached_property
    def stages(self) -> Stages:
        return Stages.split(self.rows, self.n_states)

    def q(self, gamma: float, values: Array) -> Array:
        """(S, A): r(s, a) + gamma * E[values(s')], or -inf where the action is unavailable."""
        return self.by_action(self.stages.q(gamma, values), -np.inf)

    def backup(self, gamma: float, values: Array) -> Backup:
        """One synchronous sweep of the optimality operator."""
        return self.stages.backup(gamma, values)

    def greedy(self, gamma: float, values: Array) -> Array:
        """(S,): the first action with the best q."""
        return self.actions(self.backup(gamma, values).choice)

    def at_least(self, gamma: float, values: Array, least: Array) -> Array:
        """(S, A): whether the action is available, and its q is at least the state's `least`."""
        decisions = self.stages.decisions
        marks = near_best(decisions, gamma, self.stages.extended(values), least, 0.0)
        marks[decisions.of_states(np.flatnonzero(least == -np.inf).astype(Index))] = True
        return self.by_action(marks, False)

    def under(self, policy: Array) -> Dynamics:
        """The Markov chain of (S,) actions or (S, A) probabilities: a model whose one action is to follow them."""
        rows = self.rows
        if policy.ndim == 1:
            choice = self.choice(policy)
            chain = rows.following(choice)
            weight = rows.mask(choice)
            error = self.reward_error
        else:
            weight = self.padded(self.by_pair(policy), 1)
            reward, mixing_error = expected_rewards(weight, rows.reward, rows.first_row, rows.ends)
            chain = rows.mixed(weight, reward)
            error = self.reward_error.after_mixing(mixing_error, self.n_actions)
        endings = self.endings
        if len(endings.row):
            taken = endings.only(weight[endings.row] > 0)
            endings = taken._replace(row=rows.owners(taken.row), probability=taken.probability * weight[taken.row])
        return Dynamics(chain, endings, self.ended, np.zeros(rows.n_states, np.uint8), 1, error)

    # Where episodes can go

    def reachable(self, seeds: Array) -> Array:
        """From a mask of states, to that of the states which they can lead to while the episode goes on."""
        return reachable(self.rows, self.padded(seeds, False))[: self.n_states]

    def can_reach(self, targets: Array) -> Array:
        """The mask of states that can lead to a state among the mask `targets`, if only by an ending."""
        last_rows = self.endings.row[targets[self.endings.state]]
        return self._can_lead_to(self.padded(targets.copy(), False), last_rows)

    def can_end(self) -> Array:
        """The mask of states from which an episode can end."""
        return self._can_lead_to(np.zeros(self.rows.n_states, bool), np.flatnonzero(self.rows.ends))

    def _can_lead_to(self, marks: Array, rows: Array) -> Array:
        marks[self.rows.owners(rows)] = True
        found = search(reverse(self.rows), np.where(marks, 0.0, -np.inf))
        return found.rank[: self.n_states] != NOWHERE

    # Between rows and actions

    def pairs(self) -> Array:
        """For each available pair, state * n_actions + action."""
        owners = self.stages.decisions.owners().astype(np.int64)
        return owners * self.n_actions + self.action[: self.n_pairs]

    def by_action(self, by_row: Array, unavailable: Any) -> Array:
        """From something known for each row or pair, to an (S, A) table."""
        by_pair = by_row[: self.n_pairs]
        if self.is_complete:
            return by_pair.reshape(self.n_states, self.n_actions)
        table = np.full((self.n_states, self.n_actions), unavailable, by_row.dtype)
        table.reshape(-1)[self.pairs()] = by_pair
        return table

    def by_pair(self, table: Array) -> Array:
        """From an (S, A) table, to its entries for the available pairs."""
        flat = table.reshape(-1)
        return flat if self.is_complete else flat[self.pairs()]

    def first_actions(self) -> Array:
        """(S,): the first available action."""
        return self.action[self.rows.first_row[: self.n_states]].astype(np.int64)

    def actions(self, choice: Array) -> Array:
        """From the place of a row among each state's own, to (S,) actions."""
        choice = choice[: self.n_states]
        if self.is_complete:
            return choice.astype(np.int64)
        return self.action[self.stages.decisions.chosen(choice)].astype(np.int64)

    def choice(self, actions: Array) -> Array:
        """From (S,) available actions, to the place of a row among its own for each state of `rows`."""
        actions = self.padded(actions, 0)
        if self.is_complete:
            return actions.astype(Index)
        chosen = np.flatnonzero(self.action == self.rows.per_row(actions))
        return (chosen - self.rows.first_row[:-1]).astype(Index)

    def offers(self, actions: Array) -> Array:
        """(S,): whether each of (S,) actions is available in its state."""
        decisions = self.stages.decisions
        matches = self.action[: self.n_pairs] == decisions.per_row(actions)
        return np.logical_or.reduceat(matches, decisions.first_row[:-1].astype(int))

    def padded(self, array: Array, filler: Any) -> Array:
        """From something known for each state or pair, to the afterstates too."""
        if not self.n_afterstates:
            return array
        return np.append(array, np.full(self.n_afterstates, filler, array.dtype))

    # Other models

    def with_afterstates(self, count: int) -> Dynamics:
        """With the last `count` of its states as afterstates."""
        states = slice(self.n_states - count)
        inferred = self.inferred
        if inferred is not None:
            inferred = inferred._replace(absorbing=inferred.absorbing[states])
        return replace(self, ended=self.ended[states], inferred=inferred)

    def with_rewards(self, by_pair: Array) -> Dynamics:
        """The same moves, where each available pair pays this. A state where the episode is over pays nothing."""
        decisions = self.stages.decisions
        pays_on_staying = self.inferred is not None and by_pair[decisions.per_row(self.inferred.absorbing)].any()
        model = self.as_stated if pays_on_staying else self
        reward = np.where(decisions.per_row(model.ended), 0.0, by_pair) if model.ended.any() else by_pair.copy()
        rows = model.rows.paying(self.padded(reward, 0.0))
        endings = model.endings
        if len(endings.row):
            endings = endings._replace(reward=inferred_pays(rows, endings.row, endings.state, endings.probability))
        stuck = model.stuck
        if len(stuck):
            stuck = np.setdiff1d(stuck, decisions.owners(np.flatnonzero(reward)))
        return Dynamics(
            rows,
            endings,
            model.ended,
            model.action,
            model.n_actions,
            inferred=model.inferred,
            idle=model.idle,
            stuck=stuck,
        )

    def within(self, marks: Array, keep: Array | None = None) -> Dynamics:
        """Just the marked states of `rows`, with all their rows or those to `keep`. Only endings may leave them."""
        if keep is None:
            keep = self.rows.per_row(marks)
        endings = self.endings.only(keep[self.endings.row])
        return Dynamics(
            rows=self.rows.restricted(keep, marks),
            endings=endings._replace(row=numbering(keep)[endings.row]),
            ended=self.ended[marks[: self.n_states]],
            action=self.action[keep],
            n_actions=self.n_actions,
            reward_error=self.reward_error,
        )

    @cached_property
    def as_stated(self) -> Dynamics:
        """With the inferred endings as the moves that they were, for whatever may give an absorbing state a value."""
        if self.inferred is None:
            return replace(self)  # a copy, since a cached reference to itself would keep the arrays alive
        moves = self.endings.only(self.inferred.endings)
        stated = self.endings.only(~self.inferred.endings)
        staying = np.flatnonzero(self.stages.decisions.per_row(self.inferred.absorbing))
        row = np.append(moves.row, staying)
        successor = np.append(moves.state, self.rows.owners(staying))
        probability = np.append(moves.probability, np.ones(len(staying)))
        ends = self.rows.ends.copy()
        ends[row] = False
        ends[stated.row] = True
        rows = self.rows.with_entries(row, successor, probability)._replace(ends=ends)
        return replace(self, rows=rows, endings=stated, ended=self.ended & ~self.inferred.absorbing, inferred=None)

    def ending_at(self, ended: Array) -> Dynamics:
        """With the moves to the marked successors as endings. A range of states cannot tell which others are ended."""
        entry = self.rows.entries_into(ended)
        if not len(entry):
            return self
        new_row = (self.rows.first_entry.searchsorted(entry, side="right") - 1).astype(Index)
        row = np.append(self.endings.row, new_row)
        state = np.append(self.endings.state, self.rows.successor[entry])
        probability = np.append(self.endings.probability, self.rows.probability[entry])
        rows = self.rows.without_entries(ended[self.rows.successor])
        pays = inferred_pays(rows, row, state, probability)
        pays[: len(self.endings.row)] = self.endings.reward
        return replace(self, rows=rows, endings=Endings(row, state, probability, pays), inferred=None)


def check_size(n_rows: int, n_entries: int) -> None:
    if max(n_rows, n_entries) > MAX_INDEX:
        raise ValueError(f"the model has more than {MAX_INDEX:,} transitions; see planners.distributed")
