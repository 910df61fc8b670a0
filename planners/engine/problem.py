"""A model and a discount, made fit for iteration."""

from functools import cached_property

import numpy as np

from ..jit import kernel
from ..model.mdp import MDP
from ..model.rows import Array, Index, Rows, runs
from .components import sure_to_end
from .graph import UNREACHED, Graph, Search, reverse, search
from .loops import FreeLoops, collapse_free_loops, refuse_paying_loops

_BALL_STATES, _BALL_STEPS = 4000, 7


class Problem:
    """Rows whose Bellman equation has one solution, to which sweeps converge from any start.

    At gamma 1 that takes free loops to be collapsed (see `prepare`), and leaves out the `lost` states.
    """

    def __init__(self, rows: Rows, gamma: float, ended: Array | None = None, loops: FreeLoops | None = None) -> None:
        self.original, self.gamma, self.loops = rows, gamma, loops
        self.rows = rows if loops is None else loops.rows
        self.ended = np.zeros(rows.n_states, bool) if ended is None else ended
        if loops is not None:
            self.ended = self.collapse(self.ended)

    @cached_property
    def search(self) -> Search:
        """The states that need solving, ordered outward from the best rewards."""
        graph = reverse(self.rows, self.rows.reward > -np.inf)
        found = self._search(graph, self.rows)
        if self.gamma == 1:
            keep = sure_to_end(self.rows, self.ended, graph, found.rank != UNREACHED)
            if keep is not None:
                safe = self.rows._replace(reward=np.where(keep, self.rows.reward, -np.inf))
                found = self._search(reverse(self.rows, keep), safe)
        return found

    @cached_property
    def lost(self) -> Array:
        """The states worth -inf: whatever the agent does there, it may go on losing forever."""
        if self.gamma < 1:
            return np.zeros(self.rows.n_states, bool)
        return (self.search.rank == UNREACHED) & ~self.ended

    @cached_property
    def width(self) -> int:
        return self.rows.widest()

    @cached_property
    def step_rewards(self) -> tuple[float, float]:
        return self.rows.step_rewards()

    @cached_property
    def can_dawdle(self) -> bool:
        """With neither a discount nor a cost, actions that get nowhere tie with those that make progress."""
        return self.gamma == 1 and len(self.rows.reward) > self.rows.n_states and self.step_rewards[1] >= 0

    @cached_property
    def floor(self) -> float:
        """A value below every state's: for certain if gamma is below 1, and otherwise most likely."""
        if self.gamma < 1:
            return float(if_repeated(self.rows, self.gamma)[~self.ended].min(initial=np.inf))
        cheapest = self.rows.reward.min(initial=0.0, where=self.rows.reward > -np.inf)
        return 10 * float(min(cheapest, self.search.promise[self.search.order].min(initial=0.0)))

    def take_promise(self) -> Array:
        """The search's values, which are then forgotten, since a large solve needs the room."""
        _, promise = self.floor, self.search.promise  # the floor is worked out from them
        self.search = self.search._replace(promise=np.empty(0))
        return promise

    def mixes_fast(self) -> bool:
        """Whether a few steps lead to thousands of states, as on no map. Then no order is better than another."""
        rows = self.rows
        if rows.n_states < 2 * _BALL_STATES:
            return False
        seen, frontier = np.zeros(rows.n_states, bool), np.array([rows.n_states // 2])
        for _ in range(_BALL_STEPS):
            entries = runs(*(rows.first_entry[rows.first_row[frontier + end]] for end in (0, 1)))
            frontier = rows.successor[entries]
            frontier = frontier[~seen[frontier]]
            seen[frontier] = True
            if len(frontier) > _BALL_STATES // 4 and np.count_nonzero(seen) >= _BALL_STATES:
                return True
            frontier = np.unique(frontier)
        return False

    def expand(self, values: Array) -> Array:
        """From the states of `rows` to the original ones."""
        return values if self.loops is None else values[self.loops.group]

    def collapse(self, values: Array) -> Array:
        if self.loops is None:
            return values
        collapsed = np.empty(self.rows.n_states, values.dtype)
        collapsed[self.loops.group] = values
        return collapsed

    def expand_choice(self, choice: Array) -> Array:
        actions = choice if self.loops is None else self.loops.expand_choice(self.original, choice)
        return first_available_where(self.original, self.expand(self.lost | self.ended), actions)

    def collapse_choice(self, actions: Array) -> Array:
        return actions.astype(Index) if self.loops is None else self.loops.collapse_choice(self.original, actions)

    def _search(self, graph: Graph, rows: Rows) -> Search:
        worth = if_repeated(rows, self.gamma)
        seeds = np.flatnonzero((worth > -np.inf) & ~self.ended)
        found = search(graph, seeds, worth[seeds], self.gamma)
        if self.width > 1 and not rows.ends.any():  # an endless random walk follows no best path: go by distance
            return search(graph, seeds, worth[seeds], paid=False)._replace(promise=found.promise)
        return found


def prepare(mdp: MDP, gamma: float) -> Problem:
    problem = Problem(mdp._rows, gamma, mdp._ended)
    if gamma < 1 or problem.step_rewards[1] < 0:
        return problem
    loops = collapse_free_loops(mdp._rows)
    refuse_paying_loops(mdp._rows, loops)
    return Problem(mdp._rows, gamma, mdp._ended, loops)


def first_available_where(rows: Rows, moot: Array, actions: Array) -> Array:
    """Where there was nothing to choose, the first action was taken, whether it is available or not."""
    actions, states = actions.astype(np.int64), np.flatnonzero(moot)
    states = states[rows.reward[rows.first_row[states] + actions[states]] == -np.inf]
    actions[states] = (rows.reward.reshape(rows.n_states, -1)[states] > -np.inf).argmax(axis=1)
    return actions


@kernel
def if_repeated(rows: Rows, gamma: float) -> Array:
    """What each state would be worth if its best row led back to it, or ended."""
    worth = np.empty(len(rows.first_row) - 1)
    forever = 1 / (1 - gamma) if gamma < 1 else 0.0
    for state in range(Index(len(worth))):
        best = -np.inf
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if rows.ends[row]:
                goes_on = 0.0
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    goes_on += rows.probability[entry]
                best = max(best, rows.reward[row] / max(1 - gamma * goes_on, 1e-16))
            elif gamma < 1:
                best = max(best, rows.reward[row] * forever)
        worth[state] = best
    return worth
