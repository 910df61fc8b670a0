"""An *end component* is a set of states and rows that can hold the agent forever."""

from typing import NamedTuple

import numpy as np

from ..kernels.bellman import best_choice
from ..kernels.components import Components, drop_dead_ends, drop_dead_ends_in_order, stays_within, strong_components
from ..kernels.graph import reverse
from ..kernels.rows import Rows
from ..runtime.arrays import Array, Index, ranks_of, runs
from . import tuning
from .reachability import make_arrive


class EndComponents(NamedTuple):
    label: Array  # (states,) shared just within a component; a state outside any has one of its own
    internal: Array  # (rows,) whether the row belongs to a component

    @property
    def merges(self) -> bool:
        """Whether any component may have more than one state."""
        return not np.array_equal(self.label, np.arange(len(self.label), dtype=Index))


def end_components(rows: Rows, allowed: Array | None = None, components: Components | None = None) -> EndComponents:
    """The maximal ones, of all rows or of those that are `allowed`.

    The strongly connected `components` of all rows, if known, spare the first round and mostly the others too.
    """
    alone = np.arange(rows.n_states, dtype=Index)
    goes_on = ~rows.ends if allowed is None else allowed & ~rows.ends
    # A row that only stays put connects nothing, and would hide that its state has no other way on.
    staying = stays_within(rows, goes_on, alone)
    keep = goes_on & ~staying
    if components is not None:
        keep = stays_within(rows, keep, components.label)
        cyclic = components.order[runs(components.cycles[::2], components.cycles[1::2])]
        drop_dead_ends_in_order(rows, keep, cyclic, np.zeros(rows.n_states, bool), tuning.SURVIVING_SHARE)
    while keep.any():
        drop_dead_ends(rows, keep, reverse(rows, keep), np.zeros(rows.n_states, bool))
        if not keep.any():
            break
        label = strong_components(rows.restricted(keep)).label
        inside = stays_within(rows, keep, label)
        if np.array_equal(inside, keep):
            return EndComponents(label, keep | staying)
        keep = inside
    return EndComponents(alone, staying)


class Collapse(NamedTuple):
    """A model in which each of some end components has become one state.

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
        return self.rows.n_states < self.original.n_states or self.rows.n_rows < self.original.n_rows

    def collapse(self, by_state: Array) -> Array:
        """Each component takes the entry of one of its members."""
        collapsed = np.empty(self.rows.n_states, by_state.dtype)
        collapsed[self.group] = by_state
        return collapsed

    def collapse_choice(self, choice: Array) -> Array:
        """For each component, a row by which `choice` leaves it, or else staying forever."""
        is_chosen = self.original.mask(choice)[self.origin]
        is_staying = self.internal[self.origin]
        return best_choice(self.rows, np.select([is_staying, is_chosen], [1.0, 2.0], 0.0))

    def expand_choice(self, choice: Array) -> Array:
        """For the original states: each component walks for free to the member that takes its chosen row."""
        if not self.merges:
            return choice.take(self.group)
        original = self.original
        chosen = self.origin[self.rows.chosen(choice)]
        is_chosen = np.zeros(original.n_rows, bool)
        is_chosen[chosen] = True
        owner = original.owners(chosen)
        expanded = np.zeros(original.n_states, Index)
        expanded[owner] = chosen - original.first_row[owner]
        return make_arrive(original, self.internal | is_chosen, is_chosen, expanded).choice

    def renumbered_rows(self, row: Array) -> Array:
        """Where nothing `merges`: what each of these original rows has become."""
        owner = self.original.owners(row)
        return self.rows.first_row[self.group[owner]] + (row - self.original.first_row[owner])


def collapse_end_components(rows: Rows, components: EndComponents) -> Collapse:
    """The states keep the order that they have."""
    _, first_member, number = np.unique(components.label, return_index=True, return_inverse=True)
    group = ranks_of(np.argsort(first_member))[number]
    internal_rows = np.flatnonzero(components.internal)
    _, one_for_each = np.unique(group[rows.owners(internal_rows)], return_index=True)
    kept = ~components.internal
    kept[internal_rows[one_for_each]] = True
    merged, origin = rows.merged(group, kept)
    return _with_staying_as_an_ending(Collapse(rows, merged, group, components.internal, origin))


def renumber(rows: Rows, internal: Array, order: Array) -> Collapse:
    """The collapse of components that are single states, with all states put in `order`."""
    group = ranks_of(order)
    origin = rows.of_states(order)
    reordered = rows.select(origin, np.diff(rows.first_row).take(order), group)
    return _with_staying_as_an_ending(Collapse(rows, reordered, group, internal, origin))


def _with_staying_as_an_ending(collapse: Collapse) -> Collapse:
    rows = collapse.rows
    staying = np.flatnonzero(collapse.internal.take(collapse.origin))
    rows.probability[runs(rows.first_entry[staying], rows.first_entry[staying + 1])] = 0
    rows.ends[staying] = True
    return collapse
