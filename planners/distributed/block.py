"""One rank's block of states, and the copies that it keeps of values that other ranks own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.team import Team
from ..model.dynamics import MAX_INDEX, Dynamics
from ..model.read.env_arrays import bands, dynamics_from_arrays, has_arrays
from ..model.read.matrices import dynamics_from_matrices
from ..model.read.wrappers import unwrap
from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import kernel
from .link import Link


@dataclass(frozen=True, eq=False)
class Ranks(Team):
    """The engine's `Team`, over MPI. Both lists of places are grouped by the rank at the other end."""

    link: Link
    sent: Array  # the places of the own states that others keep as ghosts
    counts_out: Array
    received: Array  # the places of the ghosts
    counts_in: Array

    @property
    def size(self) -> int:
        return self.link.comm.size

    @property
    def n_ghosts(self) -> int:
        return len(self.received)

    def exchange(self, values: Array) -> None:
        values[self.received] = self.link.swap(values.take(self.sent), self.counts_out, self.counts_in)

    def maxima(self, *numbers: Any) -> list[float]:
        return self.link.largest(*numbers)

    def totals(self, *numbers: Any) -> list[float]:
        return self.link.total(*numbers)

    def renumbered(self, number: Array) -> "Ranks":
        def kept(places: Array, counts: Array) -> tuple[Array, Array]:
            stays = number[places] != NOWHERE
            other_end = np.arange(self.size).repeat(counts)[stays]
            return number[places][stays].astype(int), np.bincount(other_end, minlength=self.size)

        return Ranks(self.link, *kept(self.sent, self.counts_out), *kept(self.received, self.counts_in))


def read_block(source: Any, link: Link) -> tuple[Dynamics, range, Ranks]:
    """This rank's rows and states. Successors are renumbered: first its own states, and then its ghosts."""
    part, bounds = _read(source, link)
    states = range(*bounds[link.comm.rank : link.comm.rank + 2])
    # Only the touched pages of these two take memory.
    place, ghosts = np.zeros(bounds[-1], Index), np.empty(len(part.rows.successor), Index)
    ghosts = ghosts[: _renumber(part.rows.successor, states.start, len(states), place, ghosts)]
    by_owner, one_each = np.argsort(ghosts), np.ones(link.comm.size, int)
    counts_in = np.diff(ghosts[by_owner].searchsorted(bounds))
    counts_out = link.swap(counts_in, one_each, one_each)
    sent = link.swap(ghosts[by_owner], counts_in, counts_out).astype(int) - states.start
    team = Ranks(link, sent, counts_out, len(states) + by_owner, counts_in)
    ended = np.zeros(len(states) + team.n_ghosts, bool)
    ended[: part.n_states] = part.ended
    team.exchange(ended)
    return part.ending_at(ended), states[: part.n_states], team


def _read(source: Any, link: Link) -> tuple[Dynamics, Array]:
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
        return dynamics_from_matrices(T, R, available, int(bounds[rank]), int(bounds[-1])), bounds
    env = unwrap(source)
    if not has_arrays(env):
        raise ValueError("a block must be (T, R) for this rank's states, or a GridWorld whose P has not been built")
    if len(set(link.from_all((env.nS, env.nA)))) > 1:
        raise ValueError("every rank must pass the same world, but their sizes differ")
    bounds = bands(env, n_ranks)
    return dynamics_from_arrays(env, range(bounds[rank], bounds[rank + 1])), bounds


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
