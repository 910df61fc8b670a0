"""One rank's block of states, and the copies that it keeps of values that other ranks own."""

from typing import Any

import numpy as np

from ..jit import kernel
from ..model.build import MAX_INDEX, Endings, Part, inferred_pays
from ..model.envs import part_from_env, unwrap
from ..model.matrices import part_from_matrices
from ..model.rows import Array, Index
from .link import Link


class Block:
    """Successors are renumbered: first the rank's own states, then its ghosts, the others that its rows reach."""

    def __init__(self, source: Any, link: Link) -> None:
        self.link = link
        (self.rows, self.endings, self.ended), self._bounds = _read(source, link)
        self.states = range(*self._bounds[link.comm.rank : link.comm.rank + 2])
        self.size = len(self.states)

        # Only the touched pages of these two take memory.
        place, ghosts = np.zeros(self._bounds[-1], Index), np.empty(len(self.rows.successor), Index)
        ghosts = ghosts[: _renumber(self.rows.successor, self.states.start, self.size, place, ghosts)]
        self.n_ghosts = len(ghosts)
        by_owner = np.argsort(ghosts)
        self._slots = self.size + by_owner
        self._counts_in = np.diff(ghosts[by_owner].searchsorted(self._bounds))
        one_each = np.ones(link.comm.size, int)
        self._counts_out = link.swap(self._counts_in, one_each, one_each)
        self._wanted = link.swap(ghosts[by_owner], self._counts_in, self._counts_out).astype(int) - self.states.start
        self.bytes_per_exchange = 8 * len(self._wanted)
        self._recognise_remote_endings()

    def with_ghosts(self, own: Array) -> Array:
        values = np.append(own, np.zeros(self.n_ghosts))
        self.exchange(values)
        return values

    def exchange(self, values: Array, places: tuple[Array, Array] | None = None) -> None:
        """Refreshes the ghosts in `values`. `places` is from `places_under`, for values in another order."""
        wanted, slots = places or (self._wanted, self._slots)
        values[slots] = self.link.swap(values.take(wanted), self._counts_out, self._counts_in)

    def places_under(self, rank: Array) -> tuple[Array, Array]:
        return rank[self._wanted].astype(int), rank[self._slots].astype(int)

    def _recognise_remote_endings(self) -> None:
        """Matrices have no flags, so that a move ends the episode may show only on another rank."""
        ended = self.with_ghosts(self.ended) > 0
        if not ended[self.size :].any():
            return
        rows = self.rows
        entry = np.flatnonzero(ended[rows.successor])
        row = rows.first_entry.searchsorted(entry, side="right") - 1
        found = row, rows.successor[entry], rows.probability[entry]
        row, state, probability = map(np.concatenate, zip(self.endings[:3], found, strict=True))
        renumber = np.where(ended, -1, np.arange(len(ended)))
        self.rows = rows.select(np.arange(len(rows.reward)), np.diff(rows.first_row), renumber)
        self.endings = Endings(row, state, probability, inferred_pays(self.rows, row, state, probability))


def _read(source: Any, link: Link) -> tuple[Part, Array]:
    """This rank's checked rows, and where each rank's states begin."""
    rank, n_ranks = link.comm.rank, link.comm.size
    if isinstance(source, tuple):
        if len(source) not in (2, 3) or np.ndim(source[1]) != 2:
            raise ValueError("a block of arrays must be (T, R) or (T, R, available), with R of shape (states, actions)")
        shapes = link.from_all(np.shape(source[1]))
        if len({n_actions for _, n_actions in shapes}) > 1:
            raise ValueError(f"every rank's R must have the same number of actions, but their shapes are {shapes}")
        bounds = np.cumsum([0] + [n_states for n_states, _ in shapes])
        if not 0 < bounds[-1] <= MAX_INDEX:
            raise ValueError(f"the blocks must hold from 1 to {MAX_INDEX:,} states in all, not {bounds[-1]:,}")
        T, R, available = (*source, None)[:3]
        return part_from_matrices(T, R, available, int(bounds[rank]), int(bounds[-1])), bounds
    env = unwrap(source)
    if not hasattr(env, "transition_arrays") or env.transition_arrays(range(0)) is None:
        raise ValueError("a block must be (T, R) for this rank's states, or a GridWorld whose P has not been built")
    if len(set(link.from_all((env.nS, env.nA)))) > 1:
        raise ValueError("every rank must pass the same world, but their sizes differ")
    bounds = env.nS * np.arange(n_ranks + 1) // n_ranks
    return part_from_env(env, range(bounds[rank], bounds[rank + 1])), bounds


@kernel
def _renumber(successor: Array, first: int, size: int, place: Array, ghosts: Array) -> int:
    """Renumbers `successor` in place, lists the ghosts as they turn up, and returns their number."""
    for state in range(size):
        place[first + state] = state + 1
    count = 0
    for entry in range(len(successor)):
        state = successor[entry]
        if place[state] == 0:
            ghosts[count] = state
            count += 1
            place[state] = size + count
        successor[entry] = place[state] - 1
    return count
