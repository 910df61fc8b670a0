"""A model in the forms that other code reads: matrices, and the outcomes of each action."""

from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .dynamics import Dynamics
from .transitions import Transitions

MAX_WRITTEN_OUT = 2**27
"""The most entries that writing out a model's junctions may make."""


def matrices_of(part: Dynamics) -> tuple[Any, Array]:
    """As `MDP.to_arrays` gives them."""
    from scipy.sparse import csr_array

    endings, pair, n_states, n_actions = part.endings, part.pairs(), part.n_states, part.n_actions
    absorbed = part.ended[endings.state]
    extra = int(not absorbed.all())
    n_pairs, n_columns = (n_states + extra) * n_actions, n_states + extra
    reward = np.append(part.by_action(part.rows.reward, -np.inf), np.zeros(extra * n_actions))
    is_over = np.append(part.ended[:n_states], np.ones(extra, bool))
    staying = np.flatnonzero(is_over.repeat(n_actions) | (reward == -np.inf))

    # For now the junctions come last among the rows, and among the columns.
    pair = np.append(pair, n_pairs + np.arange(part.n_afterstates))
    moves, shape = part.rows.matrix(), (n_pairs + part.n_afterstates, n_columns + part.n_afterstates)
    moves.indices[moves.indices >= n_states] += extra
    index, counts = moves.indices.dtype, np.zeros(shape[0] + 1, moves.indices.dtype)
    counts[pair + 1] = np.diff(moves.indptr)
    going_on = csr_array((moves.data, moves.indices, counts.cumsum(dtype=index)), shape=shape)
    going_on.sum_duplicates()
    row = np.concatenate([pair[endings.row], staying])
    column = np.concatenate([np.where(absorbed, endings.state, n_states), staying // n_actions])
    chance = np.concatenate([endings.probability, np.ones(len(staying))])
    T = going_on + csr_array((chance, (row.astype(index), column.astype(index))), shape=shape)
    if part.n_afterstates:
        into, onward = T[:n_pairs, n_columns:], T[n_pairs:, :n_columns]
        if (size := np.diff(onward.indptr)[into.indices].sum()) > MAX_WRITTEN_OUT:
            raise ValueError(
                f"T would need {size:,} entries for the moves that lead to a random start, past the limit of "
                f"{MAX_WRITTEN_OUT:,}; give the world fewer starts, or pass the model itself to a planner"
            )
        T = T[:n_pairs, :n_columns] + into @ onward
    return T, reward.reshape(-1, n_actions)


def outcomes_of(part: Dynamics) -> Transitions:
    """For each row, what an env would do. Every move into a state where the episode is over is flagged."""
    ended = part.padded(part.ended, False)
    if part.listed is not None:
        listed = part.listed()
        first_entry = np.append(0, listed.first_entry[1:][np.diff(listed.first_entry) > 0])  # an empty row is no row
        return Transitions(
            first_entry, listed.probability.clip(min=0), *listed[2:4], listed.terminated | ended[listed.successor]
        )
    rows, endings = part.rows, part.endings  # here all the outcomes of a row pay the same
    staying = np.flatnonzero(rows.per_row(ended))
    row = np.concatenate([rows.per_entry(np.arange(len(rows.reward))), endings.row, staying]).astype(np.int64)
    order = np.argsort(row, kind="stable")
    return Transitions(
        np.append(0, np.bincount(row).cumsum()),
        np.concatenate([rows.probability, endings.probability, np.ones(len(staying))])[order],
        np.concatenate([rows.successor, endings.state, rows.owners(staying)]).astype(np.int32)[order],
        rows.reward[row[order]],
        order >= len(rows.successor),
    )
