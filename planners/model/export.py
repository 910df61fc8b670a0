"""A model in the forms that other code reads: matrices, and a list of its transitions."""

from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .dynamics import Dynamics
from .transitions import Transitions, run_starts

MAX_WRITTEN_OUT = 2**27
"""The most entries that writing out a model's afterstates may make."""


# As matrices


def matrices_of(dynamics: Dynamics) -> tuple[Any, Array]:
    """T and R, as `MDP.to_arrays` gives them.

    A matrix has no flags, so an ending in a state where the episode could go on leads to an extra, absorbing state.
    """
    n_extra = 0 if dynamics.ended[dynamics.endings.state].all() else 1
    n_columns = dynamics.n_states + n_extra
    n_pairs = n_columns * dynamics.n_actions
    reward = np.append(dynamics.by_action(dynamics.rows.reward, -np.inf), np.zeros(n_extra * dynamics.n_actions))
    is_over = np.append(dynamics.ended, np.ones(n_extra, bool))
    staying = np.flatnonzero(is_over.repeat(dynamics.n_actions) | (reward == -np.inf))

    # For now the afterstates come last among the rows, and among the columns.
    new_row = np.append(dynamics.pairs(), n_pairs + np.arange(dynamics.n_afterstates))
    shape = (n_pairs + dynamics.n_afterstates, n_columns + dynamics.n_afterstates)
    going_on = _going_on(dynamics, new_row, n_extra, shape)
    T = going_on + _not_going_on(dynamics, new_row, staying, going_on)
    if dynamics.n_afterstates:
        T = _without_afterstates(T, n_pairs, n_columns)
    return T, reward.reshape(-1, dynamics.n_actions)


def _going_on(dynamics: Dynamics, new_row: Array, n_extra: int, shape: tuple[int, int]) -> Any:
    """The matrix of the moves after which the episode goes on."""
    from scipy.sparse import csr_array

    moves = dynamics.rows.matrix()
    moves.indices[moves.indices >= dynamics.n_states] += n_extra
    index = moves.indices.dtype
    widths = np.zeros(shape[0] + 1, index)
    widths[new_row + 1] = np.diff(moves.indptr)
    matrix = csr_array((moves.data, moves.indices, widths.cumsum(dtype=index)), shape=shape)
    matrix.sum_duplicates()
    return matrix


def _not_going_on(dynamics: Dynamics, new_row: Array, staying: Array, like: Any) -> Any:
    """The matrix of the endings and of the pairs that are `staying` put, with the shape and index type of another."""
    from scipy.sparse import csr_array

    endings = dynamics.endings
    extra_state = dynamics.n_states
    last_state = np.where(dynamics.ended[endings.state], endings.state, extra_state)
    row = np.concatenate([new_row[endings.row], staying]).astype(like.indices.dtype)
    column = np.concatenate([last_state, staying // dynamics.n_actions]).astype(like.indices.dtype)
    chance = np.concatenate([endings.probability, np.ones(len(staying))])
    return csr_array((chance, (row, column)), shape=like.shape)


def _without_afterstates(T: Any, n_pairs: int, n_columns: int) -> Any:
    """Each move into an afterstate becomes the moves that lead on from it."""
    into = T[:n_pairs, n_columns:]
    onward = T[n_pairs:, :n_columns]
    size = np.diff(onward.indptr)[into.indices].sum()
    if size > MAX_WRITTEN_OUT:
        raise ValueError(
            f"T would need {size:,} entries for the moves that lead to a random start, past the limit of "
            f"{MAX_WRITTEN_OUT:,}; give the world fewer starts, or pass the model itself to a planner"
        )
    return T[:n_pairs, :n_columns] + into @ onward


# As transitions


def transitions_of(dynamics: Dynamics) -> Transitions:
    """What an env would do for each of `dynamics.rows`. Every move to where the episode is over is flagged."""
    if dynamics.listed is None:
        return _from_rows(dynamics)
    given = dynamics.listed()
    is_available = np.diff(given.first_entry) > 0
    ended = dynamics.padded(dynamics.ended, False)
    return given._replace(
        first_row=dynamics.rows.first_row,
        action=dynamics.action,
        first_entry=np.append(0, given.first_entry[1:][is_available]),
        probability=given.probability.clip(min=0),
        flag=given.terminated | ended[given.successor],
    )


def _from_rows(dynamics: Dynamics) -> Transitions:
    """The transitions of a model in which all those of a row pay the same."""
    rows = dynamics.rows
    endings = dynamics.endings
    staying = np.flatnonzero(rows.per_row(dynamics.padded(dynamics.ended, False)))

    # First the moves that go on, then the endings, and then the rows of the states where the episode is over.
    row = np.concatenate([rows.per_entry(np.arange(rows.n_rows)), endings.row, staying]).astype(np.int64)
    order = np.argsort(row, kind="stable")
    return Transitions(
        first_row=rows.first_row,
        action=dynamics.action,
        first_entry=run_starts(np.bincount(row)),
        successor=np.concatenate([rows.successor, endings.state, rows.owners(staying)]).astype(np.int32)[order],
        probability=np.concatenate([rows.probability, endings.probability, np.ones(len(staying))])[order],
        flag=order >= len(rows.successor),
        reward=rows.reward[row[order]],
    )
