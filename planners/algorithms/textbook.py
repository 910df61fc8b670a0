"""What the textbook's loops are written in. It works on the model as it was given, with (S,) arrays."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..engine.pose import Posed
from ..engine.solver import Tally
from ..kernels.ordered import sweep_components
from ..model.dynamics import Dynamics
from ..runtime.arrays import Array, Index, ranks_of

Sweep = Literal["ordered", "in_place", "synchronous"]
SWEEPS = get_args(Sweep)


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


@dataclass(frozen=True, eq=False)
class Sweeper:
    """Sweeps over all states of a model: synchronous ones, or in place and in an order."""

    model: Dynamics
    gamma: float
    order: Array | None  # None for synchronous sweeps
    tally: Tally

    @classmethod
    def of(cls, posed: Posed, sweep: str, tally: Tally) -> "Sweeper":
        if sweep == "synchronous":
            order = None
        elif sweep == "in_place":
            order = np.arange(posed.model.n_states, dtype=Index)
        else:
            rank = posed.to_model(ranks_of(posed.problem.ordering().order))
            order = np.argsort(rank, kind="stable").astype(Index)
        return cls(posed.model, posed.gamma, order, tally)

    def under(self, policy: Array) -> "Sweeper":
        """For the model in which following the policy is the only action."""
        return replace(self, model=self.model.under(policy))

    def sweep(self, V: Array) -> Array:
        """For each state s: V(s) <- max over a of the sum of p(s', r | s, a) [r + gamma V(s')]. It gives a copy."""
        values, _ = self._sweep(V)
        return values

    def greedy_sweep(self, V: Array) -> tuple[Array, Array]:
        """The same, with the action that was best in each state."""
        values, choice = self._sweep(V)
        return values, self.model.actions(choice)

    def _sweep(self, V: Array) -> tuple[Array, Array]:
        model = self.model
        self.tally.backups += model.rows.n_rows
        if self.order is None:
            backup = model.backup(self.gamma, V)
            return backup.values, backup.choice
        rows = model.stages.decisions
        values = model.stages.extended(V).copy()
        chosen = np.empty(model.n_states, Index)
        no_cycles = np.empty(0, np.int64)  # so that each state takes one backup
        sweep_components(rows, self.gamma, None, self.order, no_cycles, values, chosen, 0, 1, 0.0)
        return values[: model.n_states], chosen - rows.first_row[:-1]
