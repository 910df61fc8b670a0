"""Transitions as they were listed, with a reward for each."""

from typing import NamedTuple

from ..runtime.arrays import Array

GOES_ON, TERMINATES, UNFLAGGED = range(3)
"""What an outcome says about the episode. The first two are False and True."""


class Transitions(NamedTuple):
    """A run of outcomes for each row. Until they are checked, `terminated` may hold bytes, some `UNFLAGGED`."""

    first_entry: Array  # (rows + 1,)
    probability: Array  # (entries,)
    successor: Array
    reward: Array
    terminated: Array
