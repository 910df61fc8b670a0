"""Turns a model at gamma 1 into a stochastic shortest path problem (Bertsekas and Tsitsiklis, 1991).

That is one where every policy that may never end loses without bound. An *end component* is a set of states
and rows that can hold the agent forever. Those with zero reward are collapsed, and those that pay are refused.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import bellman_operator, row_values
from ..kernels.components import Components, drop_dead_ends, drop_dead_ends_in_order, stays_within, strong_components
from ..kernels.graph import Search, reverse
from ..kernels.rows import Rows
from ..model.dynamics import Dynamics, Endings
from ..model.labels import Names
from ..runtime.arrays import NOWHERE, Array, Index, runs
from . import tuning
from .ordering import search_from_rewards
from .reachability import make_arrive, nearness
from .team import ALONE

_REMEDY = "use gamma below 1, a horizon (backward_induction), or the reward per step (relative_value_iteration)"
_BREAKS_EVEN = 1e-12  # a gain below this share of the rewards and values counts as none


def end_components(rows: Rows, allowed: Array, components: Components | None = None) -> tuple[Array, Array]:
    """The maximal end components of the `allowed` rows: a label for each state, and the mask of their rows.

    The strongly connected `components` of all rows, if known, spare the first round and mostly the others too.
    """
    alone = np.arange(rows.n_states, dtype=Index)
    # A row that only stays put connects nothing, and would hide that its state has no other way on.
    staying = stays_within(rows, allowed & ~rows.ends, alone)
    keep = allowed & ~rows.ends & ~staying
    if components is not None:
        keep, cycles = stays_within(rows, keep, components.label), components.cycles
        cyclic = components.order[runs(cycles[::2], cycles[1::2])]
        drop_dead_ends_in_order(rows, keep, cyclic, np.zeros(len(alone), bool), tuning.SURVIVING_SHARE)
    while keep.any():
        drop_dead_ends(rows, keep, reverse(rows, keep), np.zeros(rows.n_states, bool))
        if not keep.any():
            break
        label = strong_components(rows.restricted(keep)).label
        before, keep = keep, stays_within(rows, keep, label)
        if np.array_equal(before, keep):
            return label, keep | staying
    return alone, staying


class Collapse(NamedTuple):
    """A model in which each zero-reward end component has become one state.

    That state has all their other rows, and one more that ends with nothing: staying forever.
    """

    original: Rows
    rows: Rows
    group: Array  # (original states,) the state that each has become
    internal: Array  # (original rows,) whether the row belongs to such a component
    origin: Array  # (rows,) the original of each row; an internal one stands for staying forever

    @property
    def merges(self) -> bool:
        """False if this is a mere renumbering, in which every state keeps all its rows."""
        return self.rows.n_states < self.original.n_states or len(self.origin) < len(self.internal)

    def expand_choice(self, choice: Array) -> Array:
        """For the original states: each component walks for free to the member that takes its chosen row."""
        if not self.merges:
            return choice.take(self.group)
        original, chosen = self.original, self.origin[self.rows.chosen(choice)]
        leaves, expanded = np.zeros(len(self.internal), bool), np.zeros(original.n_states, Index)
        leaves[chosen], owner = True, original.owners(chosen)
        expanded[owner] = chosen - original.first_row[owner]
        return make_arrive(original, self.internal | leaves, leaves, expanded)[0]

    def collapse_choice(self, choice: Array) -> Array:
        """For each component, a row by which `choice` leaves it, or else staying forever."""
        preference = np.where(self.internal[self.origin], 1.0, 2.0 * self.original.mask(choice)[self.origin])
        return bellman_operator(self.rows._replace(reward=preference), 0.0, np.zeros(self.rows.n_states)).choice

    def as_part(self, part: Dynamics, pay: float) -> Dynamics:
        """Where nothing `merges`: the original `part` in the new numbering, with staying forever as an ending."""
        row = np.append(part.endings.row, np.flatnonzero(self.internal))
        owner, staying = self.original.owners(row), np.ones(len(row) - len(part.endings.row))
        row = self.rows.first_row[self.group[owner]] + (row - self.original.first_row[owner])
        chance, pays = np.append(part.endings.probability, staying), np.append(part.endings.reward, pay * staying)
        return part._replace(rows=self.rows, endings=Endings(row, owner, chance, pays), ended=self.collapse(part.ended))

    def collapse(self, by_state: Array) -> Array:
        collapsed = np.empty(self.rows.n_states, by_state.dtype)
        collapsed[self.group] = by_state
        return collapsed


def collapse_end_components(rows: Rows, label: Array, internal: Array, order: Array | None = None) -> Collapse:
    """If every component is a single state, the states are put in `order`. Else they keep the order that they have."""
    if order is not None:
        group, origin = np.empty(len(order), Index), rows.of_states(order)
        group[order] = np.arange(len(order), dtype=Index)
        collapsed = rows.select(origin, np.diff(rows.first_row).take(order), group)
    else:
        _, first_member, number = np.unique(label, return_index=True, return_inverse=True)
        group, kept = np.argsort(np.argsort(first_member)).astype(Index)[number], ~internal
        internal_rows = np.flatnonzero(internal)
        kept[internal_rows[np.unique(group[rows.owners(internal_rows)], return_index=True)[1]]] = True
        collapsed, origin = rows.merged(group, kept)
    staying = np.flatnonzero(internal.take(origin))
    collapsed.probability[runs(collapsed.first_entry[staying], collapsed.first_entry[staying + 1])] = 0
    collapsed.ends[staying] = True
    return Collapse(rows, collapsed, group, internal, origin)


class PayingLoop(ValueError):
    """Its arguments are a state's number and what is wrong there, for whoever knows the state's label."""

    def about(self, states: Names) -> str:
        return f"at gamma 1 the total reward from {states.name(self.args[0])} is {self.args[1]}; {_REMEDY}"


def refuse_paying_loops(rows: Rows, collapse: Collapse | None, totals_of: Callable[[Rows], Array | None]) -> None:
    """Raises unless every end component that is left loses without bound. `totals_of` evaluates a chain."""
    original, rows = rows, rows if collapse is None else collapse.rows
    inside = end_components(rows, rows.reward > -np.inf)[1]

    def refuse(loop: Array, problem: str) -> None:
        paying = np.flatnonzero(loop & (rows.reward > 0))[:1]
        for state in original.owners(paying if collapse is None else collapse.origin[paying]):
            raise PayingLoop(state, problem)

    # Policy iteration for an agent that may stop at any time: it chooses never to stop only if that pays.
    rows = rows._replace(reward=np.where(inside, rows.reward, -np.inf))
    values, chosen = np.zeros(rows.n_states), np.full(rows.n_states, -1)
    while True:
        roundoff = _BREAKS_EVEN * max(values.max(), rows.reward.max(), 0)
        best = bellman_operator(rows, 1.0, values)
        better = best.values > values + roundoff
        if not better.any():
            break
        chosen[better] = rows.chosen(best.choice)[better]
        playing, followed = chosen >= 0, np.zeros(len(inside), bool)
        followed[chosen[playing]] = True
        refuse(end_components(rows, followed)[1], "unbounded: a loop there pays forever")
        totals = totals_of(rows.restricted(followed, playing))
        if totals is None or not (totals > values[playing] + roundoff / 2).any():
            refuse(followed, "too large to compute: a loop there pays almost forever")
        values[playing] = totals
    breaks_even = row_values(rows, 1.0, values) >= rows.per_row(values) - 2 * roundoff
    refuse(end_components(rows, breaks_even)[1], "undefined: gains and losses on a loop there cancel forever")


def search_surely(rows: Rows, ended: Array, steps: tuple[float, float], components: Components | None) -> Search:
    """The backward search, by just the rows that keep an ending certain. What it misses is ended or worth -inf."""
    graph, found = search_from_rewards(rows, 1.0, ended, steps, ALONE, components)
    lost = (found.rank == NOWHERE) & ~ended
    states = np.flatnonzero(lost)
    if lost[graph.source[runs(graph.first[states], graph.first[states + 1])]].all():
        return found  # no other state risks them
    keep = ~stays_within(rows, ~rows.ends, np.arange(rows.n_states, dtype=Index))
    while True:
        drop_dead_ends(rows, keep, graph, lost)
        unreached = nearness(rows, keep, rows.ends) == -np.inf
        if not (unreached & ~lost).any():
            safe = rows._replace(reward=np.where(keep, rows.reward, -np.inf))
            return search_from_rewards(safe, 1.0, ended, steps, ALONE, components)[1]
        lost |= unreached
