"""Modified policy iteration on one block, with an exchange of ghosts after every sweep."""

import numpy as np

from ..engine.bellman import noise_level, relaxed_sweep, sweep
from ..engine.centred import WARM_UP_SWEEPS, best_paying, rough_goal
from ..engine.evaluator import STEADY_BOLDNESS
from ..engine.graph import UNREACHED, reverse, search
from ..engine.iterate import Iterate
from ..engine.layout import Chain, lay_out
from ..engine.problem import Problem, if_repeated
from ..model.rows import Array, Index, Rows
from .block import Block

_MOST_POLICY_SWEEPS = 50
_MOST_SEARCHES = 1000


class BlockEstimate(Iterate):
    """Every rank computes the same `change` and `noise`, so all of them take the same decisions."""

    def __init__(self, block: Block, rows: Rows, gamma: float, bold_rounds: int = 100) -> None:
        self._bold_rounds = bold_rounds
        self.block, self.link, self.gamma, self.rows = block, block.link, gamma, rows
        self._boldness, self._first_change = STEADY_BOLDNESS, 0.0
        self.choice = np.zeros(block.size, Index)
        self._rank: Array | None = None
        self._places: tuple[Array, Array] | None = None
        padded = rows._replace(first_row=np.pad(rows.first_row, (0, block.n_ghosts), "edge"))
        mixes = block.n_ghosts > max(block.size / 2, 4000) or Problem(padded, gamma).mixes_fast()
        mixes_anywhere, ends_anywhere = self.link.largest(mixes, rows.ends.any())
        self._centred = bool(mixes_anywhere and not ends_anywhere)
        if self._centred:
            self.values, self._spare = np.zeros(padded.n_states), np.zeros(padded.n_states)
            self._chain = Chain(rows)
            self._chain.follow(best_paying(rows))
            for _ in range(WARM_UP_SWEEPS):
                self._sweep(self._chain.rows, self.choice)
        else:
            self._lay_out_and_warm_up(padded)

    def improve(self) -> None:
        self.change = self._sweep(self.rows, self.choice)
        self.iterations, self._first_change = self.iterations + 1, self._first_change or self.change

    def evaluate_roughly(self) -> None:
        if self.change <= self.goal:
            return
        self._chain.follow(self.choice)
        sweeps = min(4 + 2 * self.iterations, _MOST_POLICY_SWEEPS)
        if self._centred:
            unused, goal = np.empty_like(self.choice), rough_goal(self.change, self._first_change, self.goal / 4)
            for _ in range(2 * sweeps):
                if self._sweep(self._chain.rows, unused) <= goal:
                    break
            return
        diverged = self._relax(sweeps, self._boldness) > 10 * self.change
        if self._boldness and (diverged or self.iterations == self._bold_rounds):
            self.values[:-1], self._boldness = self._floor, 0.0  # plain sweeps from the floor always converge

    def noise(self) -> float:
        return self.link.largest(noise_level(self.values))[0]

    def all_values(self) -> Array:
        """A copy of the values of own states and ghosts, in the block's numbering."""
        return self.values.copy() if self._rank is None else self.values[self._rank]

    def all_choices(self) -> Array:
        return (
            self.choice
            if self._rank is None
            else np.append(self.choice, Index(0)).take(self._rank[: self.block.size], mode="clip")
        )

    def release(self) -> None:
        """Frees the working copies of the model, after the last step."""
        del self.rows, self._chain

    def _lay_out_and_warm_up(self, padded: Rows) -> None:
        order, promise = self._search(padded)
        size = len(order) - self.block.n_ghosts
        self._rank = np.full(padded.n_states, UNREACHED, Index)
        self._rank[order] = np.arange(len(order), dtype=Index)
        laid_out = lay_out(padded, self.gamma, order, self._rank, fold=True)
        self.rows, self.gamma = laid_out._replace(first_row=laid_out.first_row[: size + 1]), 1.0
        self._rank[self._rank == UNREACHED] = len(order)  # ended states share one last value, which stays 0
        self._places = self.block.places_under(self._rank)
        self.values, self.choice = np.zeros(len(order) + 1), np.zeros(size, Index)
        sweep(self.rows, 1.0, promise, self.values, self.choice, (0, size), 1, 0.0)
        del order, promise
        self.values[:-1], self._chain = self._floor, Chain(self.rows)
        self._chain.follow(self.choice)
        self._relax(1, 1.0)
        self._relax(3, self._boldness)

    def _search(self, padded: Rows) -> tuple[Array, Array]:
        """The own live states, best first, and then the ghosts; and the value that the search promises for each."""
        block, states = self.block, np.arange(padded.n_states, dtype=Index)
        graph, worth = reverse(padded, padded.reward > -np.inf), if_repeated(padded, self.gamma)
        self._floor = -self.link.largest(-worth[: block.size].min(initial=np.inf))[0]
        for _ in range(_MOST_SEARCHES):  # each carries the order over one more border between blocks
            found = search(graph, states, worth, self.gamma)
            promise = block.with_ghosts(found.promise[: block.size])
            if not self.link.largest((promise > found.promise)[block.size :].any())[0]:
                break
            worth[block.size :] = promise[block.size :]
        own = found.order[found.order < block.size]
        order = np.append(own[~block.ended[own]], states[block.size :])
        return order, promise[order]

    def _sweep(self, rows: Rows, choice: Array) -> float:
        new = self._spare if self._centred else self.values
        _, lowest, highest = sweep(rows, self.gamma, self.values, new, choice, (0, len(choice)), 1, 0.0)
        fall, rise = self.link.largest(-lowest, highest)
        if self._centred:
            new[: self.block.size] += self.gamma / (1 - self.gamma) * (rise - fall) / 2
            self.values, self._spare = new, self.values
        self.block.exchange(self.values, self._places)
        return (rise + fall) / 2 if self._centred else max(rise, fall)

    def _relax(self, sweeps: int, boldness: float) -> float:
        for _ in range(sweeps):
            residual = relaxed_sweep(self._chain.rows, 1.0, self.values, self._chain.overshoot, boldness, 1, 0.0)
            self.block.exchange(self.values, self._places)
        return self.link.largest(residual)[0]
