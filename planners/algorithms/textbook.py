"""What the textbook's loops are written in. Its values and policies are (S,) arrays of the model's own."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..engine.pose import Posed
from ..engine.rungs.climbing import Tally
from ..engine.rungs.window import laid_out
from ..kernels.bellman import sweep_in_place
from ..kernels.rows import Rows
from ..model.dynamics import Dynamics
from ..runtime.arrays import Array, Index, ranks_of

type Sweep = Literal["ordered", "in_place", "synchronous"]
SWEEPS = get_args(Sweep.__value__)


def chosen_sweep(sweep: str | None, history: bool) -> str:
    """Whoever asks for a history wants to see the book's iterations, and not those of the fastest order."""
    if sweep is None:
        return "synchronous" if history else "ordered"
    if sweep not in SWEEPS:
        raise ValueError(f"sweep must be one of {', '.join(SWEEPS)}, not {sweep!r}")
    return sweep


class Iterate(NamedTuple):
    """What a loop yields after each iteration, and so a row of the history."""

    values: Array
    change: float = math.inf  # the most that the iteration moved a value, where that shows how near the end is
    policy: Array | None = None  # (S,) actions or (S, A) probabilities, if the values are a policy's


class Sweeper(ABC):
    """Sweeps over all the states of a model."""

    def sweep(self, V: Array) -> Array:
        """For each state s: V(s) <- max over a of the sum of p(s', r | s, a) [r + gamma V(s')]. It gives a copy."""
        values, _ = self._sweep(V)
        return values

    def greedy_sweep(self, V: Array) -> tuple[Array, Array]:
        """The same, with the action that was best in each state."""
        values, choice = self._sweep(V)
        return values, self._actions(choice)

    @abstractmethod
    def under(self, policy: Array) -> Sweeper:
        """For the model in which following the policy is the only action."""

    @abstractmethod
    def _sweep(self, V: Array) -> tuple[Array, Array]:
        """The new values, and the choice of rows."""

    @abstractmethod
    def _actions(self, choice: Array) -> Array: ...


def sweeper(posed: Posed, sweep: str, tally: Tally) -> Sweeper:
    if sweep != "ordered":
        return _AsGiven(posed.model, posed.gamma, tally, in_place=sweep == "in_place")
    ordering = posed.problem.ordering()
    rank = ranks_of(ordering.order)
    rows, _ = laid_out(posed.problem, ordering.live, rank, ordering.n_live)
    return _Ordered(posed, rows, rank, tally)


@dataclass(frozen=True, eq=False)
class _AsGiven(Sweeper):
    """The book's sweeps, in the order of the states."""

    model: Dynamics
    gamma: float
    tally: Tally
    in_place: bool

    def under(self, policy: Array) -> Sweeper:
        return replace(self, model=self.model.under(policy))

    def _sweep(self, V: Array) -> tuple[Array, Array]:
        model = self.model
        self.tally.backups += model.rows.n_rows
        if not self.in_place:
            backup = model.backup(self.gamma, V)
            return backup.values, backup.choice
        values = model.stages.extended(V).copy()
        choice = sweep_in_place(model.stages.decisions, self.gamma, values)
        return values[: model.n_states], choice

    def _actions(self, choice: Array) -> Array:
        return self.model.actions(choice)


@dataclass(frozen=True, eq=False)
class _Ordered(Sweeper):
    """The engine's sweeps: in place, outward from the best rewards, and with self-loops solved in closed form."""

    posed: Posed
    rows: Rows  # of the problem's live states in their order, with gamma multiplied in
    rank: Array
    tally: Tally

    def under(self, policy: Array) -> Sweeper:
        choice = self.posed.choice(policy)[self.posed.problem.ordering().live]
        return replace(self, rows=self.rows.following(choice)._replace(lanes=self.rows.lanes))

    def _sweep(self, V: Array) -> tuple[Array, Array]:
        self.tally.backups += self.rows.n_rows
        values = self.posed.start(V)[self.posed.problem.ordering().order]
        choice = sweep_in_place(self.rows, 1.0, values)
        return self.posed.to_model(values[self.rank]), choice

    def _actions(self, choice: Array) -> Array:
        everywhere = np.zeros(len(self.rank), Index)
        everywhere[self.posed.problem.ordering().live] = choice
        return self.posed.actions(everywhere)
