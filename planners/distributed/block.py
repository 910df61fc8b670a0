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

    def renumbered(self, number: Array) -> Ranks:
        """The team for new numbers of the states and ghosts, without those that have gone NOWHERE."""

        def kept(places: Array, counts: Array) -> tuple[Array, Array]:
            stays = number[places] != NOWHERE
            other_end = np.arange(self.size).repeat(counts)[stays]
            return number[places][stays].astype(int), np.bincount(other_end, minlength=self.size)

        sent, counts_out = kept(self.sent, self.counts_out)
        received, counts_in = kept(self.received, self.counts_in)
        return Ranks(self.link, sent, counts_out, received, counts_in)


def read_block(source: Any, link: Link) -> tuple[Dynamics, range, Ranks]:
    """This rank's rows and states. Successors are renumbered: first its own states, and then its ghosts."""
    read = _read_arrays if isinstance(source, tuple) else _read_env
    dynamics, bounds = read(source, link)
    own = _own_states(bounds, link)
    ghosts = _renumber_successors(dynamics.rows.successor, own, bounds[-1])
    team = _meet(link, bounds, ghosts)

    ended = np.zeros(len(own) + team.n_ghosts, bool)
    ended[: dynamics.n_states] = dynamics.ended
    team.exchange(ended)
    return dynamics.ending_at(ended), own[: dynamics.n_states], team


def _read_arrays(arrays: tuple[Any, ...], link: Link) -> tuple[Dynamics, Array]:
    """This rank's checked rows, and where each rank's states begin."""
    if len(arrays) not in (2, 3) or np.ndim(arrays[1]) != 2:
        raise ValueError("a block of arrays must be (T, R) or (T, R, available), with R of shape (states, actions)")
    T, R = arrays[:2]
    available = arrays[2] if len(arrays) == 3 else None
    shapes = link.from_all(np.shape(R))
    if len({n_actions for _, n_actions in shapes}) > 1:
        raise ValueError(f"every rank's R must have the same number of actions, but their shapes are {shapes}")
    bounds = np.cumsum([0] + [n_states for n_states, _ in shapes])
    n_all_states = int(bounds[-1])
    if not 0 < n_all_states <= MAX_INDEX:
        raise ValueError(f"the blocks must hold from 1 to {MAX_INDEX:,} states in all, not {n_all_states:,}")
    return dynamics_from_matrices(T, R, available, _own_states(bounds, link).start, n_all_states), bounds


def _read_env(source: Any, link: Link) -> tuple[Dynamics, Array]:
    """The same, from an env that every rank has."""
    env = unwrap(source)
    if not has_arrays(env):
        raise ValueError("a block must be (T, R) for this rank's states, or a GridWorld whose P has not been built")
    if len(set(link.from_all((env.nS, env.nA)))) > 1:
        raise ValueError("every rank must pass the same world, but their sizes differ")
    bounds = bands(env, link.comm.size)
    return dynamics_from_arrays(env, _own_states(bounds, link)), bounds


def _own_states(bounds: Array, link: Link) -> range:
    rank = link.comm.rank
    return range(bounds[rank], bounds[rank + 1])


def _meet(link: Link, bounds: Array, ghosts: Array) -> Ranks:
    """Tells each rank which of its states this one keeps as ghosts, and learns the same from them."""
    own = _own_states(bounds, link)
    by_owner = np.argsort(ghosts)
    wanted = ghosts[by_owner]
    counts_in = np.diff(wanted.searchsorted(bounds))
    one_each = np.ones(link.comm.size, int)
    counts_out = link.swap(counts_in, one_each, one_each)
    wanted_by_others = link.swap(wanted, counts_in, counts_out)
    return Ranks(
        link=link,
        sent=wanted_by_others.astype(int) - own.start,
        counts_out=counts_out,
        received=len(own) + by_owner,
        counts_in=counts_in,
    )


def _renumber_successors(successor: Array, own: range, n_all_states: int) -> Array:
    """Renumbers them in place, and returns the state that each ghost stands for."""
    # Only the touched pages of these two take memory.
    place = np.zeros(n_all_states, Index)
    ghosts = np.empty(len(successor), Index)
    n_ghosts = _renumber(successor, own.start, len(own), place, ghosts)
    return ghosts[:n_ghosts]


@kernel
def _renumber(successor: Array, first: int, size: int, place: Array, ghosts: Array) -> int:
    """Lists the ghosts as they turn up, and returns their number. `place` counts from 1, so that 0 means unseen."""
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
