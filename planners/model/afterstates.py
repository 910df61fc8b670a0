"""Afterstates (Sutton and Barto, section 6.8): points that take no time, where chance acts.

Many actions can lead to one afterstate, and so share its distribution of next states. A backup then computes that
expectation once.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.bellman import Backup, bellman_operator, row_values
from ..kernels.rows import Rows
from ..kernels.twins import find_twins
from ..runtime.arrays import Array, Index, runs


class Stages(NamedTuple):
    """A step in two stages: an action, and then the chance move from any afterstate that it leads to.

    The successors of `decisions` number the states first and the afterstates after them.
    """

    decisions: Rows
    afterstates: Rows  # one row each, which pays nothing and leads to states

    @classmethod
    def split(cls, rows: Rows, n_states: int) -> Stages:
        """Views of `rows`, whose states from `n_states` on are the afterstates."""
        return cls(rows.between(0, n_states), rows.between(n_states, rows.n_states))

    def extended(self, values: Array) -> Array:
        """The states' values, followed by each afterstate's: the mean over where it leads."""
        if not self.afterstates.n_states:
            return values
        return np.append(values, row_values(self.afterstates, 1.0, values))

    def q(self, gamma: float, values: Array) -> Array:
        """For each row of `decisions`."""
        return row_values(self.decisions, gamma, self.extended(values))

    def backup(self, gamma: float, values: Array, temperature: float | None = None) -> Backup:
        backup = bellman_operator(self.decisions, gamma, self.extended(values), temperature)
        return backup._replace(values=backup.values[: len(values)])

    def of_states(self, states: Array) -> Stages:
        """With the decisions of just these states. The first values of a backup are then theirs, in this order."""
        rows = self.decisions
        return self._replace(decisions=rows.select(rows.of_states(states), np.diff(rows.first_row)[states]))

    def successors(self, n_states: int) -> Array:
        """The mask of the states whose values a backup may read."""
        marks = np.zeros(n_states + self.afterstates.n_states, bool)
        marks[self.decisions.successor[: self.decisions.first_entry[-1]]] = True
        first_entry = self.afterstates.first_entry
        taken = np.flatnonzero(marks[n_states:])
        marks[self.afterstates.successor[runs(first_entry[taken], first_entry[taken + 1])]] = True
        return marks[:n_states]


def shared_rows(rows: Rows, n_columns: int, most_share: float) -> Stages | None:
    """The same rows, with an afterstate for each distinct one. None if those hold over `most_share` of the entries.

    The successors of `rows` may number up to `n_columns`.
    """
    twin, distinct = find_twins(rows)
    n_distinct_entries = (rows.first_entry[distinct + 1] - rows.first_entry[distinct]).sum()
    if n_distinct_entries > most_share * len(rows.successor):
        return None
    # Each decision has one entry, which leads to its afterstate for certain.
    decisions = rows._replace(successor=twin + Index(n_columns), probability=np.ones(len(twin)), lanes=(0,))
    afterstates = rows.select(distinct)._replace(reward=np.zeros(len(distinct)))
    return Stages(decisions, afterstates)
