"""The records that planners return. S counts states and A actions."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .kernels.bellman import action_values, magnitude
from .model.mdp import MDP
from .model.rows import Array


class ConvergenceError(RuntimeError):
    """The tolerance was not met. `partial` holds the unfinished result, with the bound that it has."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


class ReadOnly:
    """A record whose arrays cannot be written either, so that what is derived from them stays true."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False)
class History(ReadOnly):
    values: Array
    """(iterations + 1, S): the values after k iterations."""
    policies: Array
    """(iterations + 1, S): the policy that policy iteration evaluated, and otherwise the greedy one."""
    residuals: Array
    """(iterations,): the largest change in a value that each iteration made."""


@dataclass(frozen=True)
class Stats:
    method: str
    """The function that was called."""
    seconds: float
    """From the call to the result, reading the model included."""
    backups: float
    """The rows backed up, over the model's rows: the work, in units of one `bellman_backup`."""
    rungs: tuple[str, ...]
    """The methods that worked on the values, in order."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(ReadOnly):
    values: Array
    """(S,)"""
    error_bound: float
    """Proven: no value is further than this from the true one."""
    gamma: float
    iterations: int
    history: History | None = None
    stats: Stats | None = None
    _mdp: MDP = field(repr=False)

    @cached_property
    def q(self) -> Array:
        """(S, A): the value of taking each action first; -inf where it is unavailable."""
        values = self.values.copy()  # numba would compile anew for a read-only array
        return read_only(action_values(self._mdp._part, self.gamma, values))

    def __getstate__(self) -> dict[str, Any]:
        """Pickles what was left for first use, in place of the far larger model that it comes from."""
        lazy = {name: getattr(self, name) for name in ("q", "optimal_actions") if hasattr(type(self), name)}
        return {**vars(self), **lazy, "_mdp": None}

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.values):,} states, gamma={self.gamma:.10g}, values from "
            f"{self.values.min():.6g} to {self.values.max():.6g}, error_bound={self.error_bound:.2g}, "
            f"iterations={self.iterations:,})"
        )

    def _repr_html_(self) -> str:
        return f"<code>{html.escape(repr(self))}</code>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Evaluation):
    policy: Array
    """(S,): an action for each state."""

    @cached_property
    def optimal_actions(self) -> Array:
        """(S, A): whether `error_bound` leaves it possible that each action is optimal."""
        doubt = 2 * (self.error_bound + self._mdp._part.rounding() * magnitude(self.values))
        possible = (self.q >= self.q.max(axis=1, keepdims=True) - doubt) & self._mdp.available
        possible[np.arange(len(possible)), self.policy] = True
        return read_only(possible)
