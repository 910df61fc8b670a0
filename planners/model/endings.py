"""The transitions that end an episode. They have no entry in `Rows`, so they are listed apart."""

from typing import NamedTuple

import numpy as np

from ..kernels.rows import Rows
from ..runtime.arrays import Array, Index
from ..runtime.checks import MAX_NUMBER


class Endings(NamedTuple):
    """An entry for each transition that ends the episode, but for those from states where it is already over."""

    row: Array
    state: Array  # where it arrives
    probability: Array
    reward: Array

    def only(self, kept: Array) -> Endings:
        return Endings(self.row[kept], self.state[kept], self.probability[kept], self.reward[kept])


NO_ENDINGS = Endings(np.empty(0, Index), np.empty(0, Index), np.empty(0), np.empty(0))


class Inferred(NamedTuple):
    """The endings that the model did not state. They stand for moves into states that stay put and pay 0."""

    endings: Array  # (endings,) whether each was inferred
    absorbing: Array  # (states,) whether the state has no flags, and is `ended` only because it stays put


def inferred_pays(rows: Rows, row: Array, state: Array, probability: Array) -> Array:
    """What each ending seems to pay, given only rows' expected rewards. It serves just to break ties."""
    if not len(row):
        return np.empty(0)
    step = rows.step_rewards().most
    if step == -np.inf:
        step = 0.0
    _, row_number, endings_in_row = np.unique(row, return_inverse=True, return_counts=True)
    chance_to_end = np.bincount(row_number, probability)[row_number]
    pays = step + (rows.reward[row] - step) / chance_to_end.clip(1e-9)
    pays = pays.clip(-MAX_NUMBER, MAX_NUMBER)

    # A row with several endings shows only their mean, so ask the rows that have one.
    is_alone = endings_in_row[row_number] == 1
    known = np.full(state.max() + 1, np.nan)
    known[state[is_alone]] = pays[is_alone]
    return np.where(is_alone | np.isnan(known[state]), pays, known[state])
