"""The validated model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .build import Part
from .envs import part_from_env, start_chances, unwrap
from .matrices import matrices_of, part_from_matrices
from .rows import Array
from .tables import part_from_table

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Model = Any
"""An env (wrapped or not) with a `P`, a `P` table, or an `MDP`."""


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite MDP, checked and stored sparsely. Build one with a `from_` method."""

    _part: Part
    gamma: float | None = None
    """The env's own discount, if it has one."""
    initial_state_distrib: Array | None = None
    """The env's own chance of starting in each state, if it has one."""

    @classmethod
    def from_env(cls, env: Any) -> "MDP":
        env = unwrap(env)
        part = part_from_env(env)
        starts = start_chances(env, part.n_states)
        return cls(part, getattr(env, "gamma", None), None if starts is None else _sparse_copy(starts))

    @classmethod
    def from_P(cls, P: Any) -> "MDP":
        """From `P[s][a] = [(probability, next_state, reward, terminated), ...]`, as dicts or lists."""
        return cls(part_from_table(P))

    @classmethod
    def from_arrays(cls, T: Any, R: Any, available: Any = None) -> "MDP":
        """From T, sparse (S*A, S) with row s*A + a or dense (S, A, S), and R (S, A).

        An action is unavailable where the (S, A) mask `available` is false, or R is -inf.
        """
        return cls(part_from_matrices(T, R, available))

    @property
    def n_states(self) -> int:
        return self._part.n_states

    @property
    def n_actions(self) -> int:
        return self._part.n_actions

    @property
    def available(self) -> Array:
        """(S, A): whether each action can be taken."""
        return self._part.by_action(np.ones(len(self._part.action), bool), False)

    @property
    def _ended(self) -> Array:
        return self._part.ended[: self.n_states]

    def to_arrays(self) -> tuple["csr_array", Array]:
        """(T, R) as `from_arrays` takes them. An unavailable action stays put and has a reward of -inf.

        If the episode can end in a state that is not absorbing, one that is gets appended.
        """
        return matrices_of(self._part)

    def __repr__(self) -> str:
        return f"MDP({self.n_states:,} states, {self.n_actions} actions)"


def as_mdp(model: Model) -> MDP:
    if isinstance(model, MDP):
        return model
    return MDP.from_P(model) if isinstance(model, Mapping | list | tuple | np.ndarray) else MDP.from_env(model)


def _sparse_copy(array: Array) -> Array:
    """Zeros that are never written take no memory."""
    copy, nonzero = np.zeros(array.shape), array.nonzero()
    copy[nonzero] = array[nonzero]
    return copy
