from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import arguments
from ..engine.bellman import back_up, noise_level, rounding
from ..engine.bounds import Proof
from ..engine.graph import reachable, reverse, search
from ..engine.iterate import Iterate
from ..engine.loop import Loop, Progress, Stopping
from ..engine.run import finished
from ..model.mdp import MDP, Model, as_mdp
from ..model.rows import Array, Rows


@dataclass(frozen=True, eq=False)
class AverageSolution:
    gain: float
    """The best long-run reward per step."""
    values: Array
    """(S,): each state's advantage over the first that the start can reach; NaN where it cannot."""
    policy: Array
    """(S,)"""
    error_bound: float
    """Proven, for `gain`."""
    iterations: int


def relative_value_iteration(
    model: Model,
    *,
    start: Any = None,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> AverageSolution:
    """Maximises the long-run reward per step. Once an episode has ended, every step pays 0.

    Only the states that `start` can reach count: by default the env's start, or else every state.
    Raises `ValueError` if their gains differ.
    """
    mdp, stopping = as_mdp(model), Stopping(tol, max_iterations, progress)
    estimate = _Relative(mdp, start)
    loop = Loop(estimate, estimate.prove, stopping, horizon=0.5, entries=len(estimate.rows.successor))
    for _ in loop:
        estimate.improve()
        if estimate.iterations >= 16 and estimate.iterations.bit_count() == 1:
            estimate.refuse_unequal_gains(stopping.aim)

    values, policy = np.full(mdp.n_states, np.nan), mdp.available.argmax(axis=1)
    real = estimate.states < mdp.n_states
    values[estimate.states[real]], policy[estimate.states[real]] = (
        estimate.values[real],
        loop.proof.policy()[real],
    )
    gain = (estimate.backup.lowest + estimate.backup.highest) / 2
    return finished(AverageSolution(gain, values, policy, float(loop.proof.error), estimate.iterations), loop)


class _Relative(Iterate):
    def __init__(self, mdp: MDP, start: Any) -> None:
        T, R = mdp.to_arrays()  # here an ending is an ordinary absorbing state
        closed = Rows.from_matrix(T, R.reshape(-1), mdp.n_actions, can_end=False)
        everywhere = start is None and mdp.initial_state_distrib is None
        seeds = np.arange(mdp.n_states) if everywhere else np.flatnonzero(arguments.start_distribution(mdp, start))
        inside = reachable(closed, seeds)
        self.rows, self.states = closed.restricted(np.ones(R.size, bool), inside), np.flatnonzero(inside)
        self._n_real_states = mdp.n_states
        self.values = np.zeros(len(self.states))
        self.backup = back_up(self.rows, 1.0, self.values)

    def improve(self) -> None:
        """h <- Th - Th(first state), but only half way there, which damps the cycling of a periodic chain."""
        self.values = (self.values + self.backup.values) / 2
        self.values -= self.values[0]
        self.backup = back_up(self.rows, 1.0, self.values)
        self.iterations, self.change = self.iterations + 1, (self.backup.highest - self.backup.lowest) / 2

    def noise(self) -> float:
        return max(noise_level(self.values), noise_level(self.backup.values))

    def prove(self, tol: float) -> Proof:
        """Odoni's bounds: every gain lies between the least and the greatest of Th - h."""
        error = (self.backup.highest - self.backup.lowest) / 2 + rounding(
            self.rows.widest(), self.values, self.backup.values
        )
        return Proof(error, 2 * error, self.backup.choice.copy)

    def refuse_unequal_gains(self, tol: float) -> None:
        """The same bounds hold for each state, taken over just the states that it can reach."""
        rows, step = self.rows, self.backup.values - self.values
        states, greedy = np.arange(len(step)), np.zeros(len(rows.reward), bool)
        greedy[rows.first_row[:-1] + self.backup.choice] = True
        at_most = search(reverse(rows, rows.reward > -np.inf), states, step, paid=False).promise
        at_least = -search(reverse(rows, greedy), states, -step, paid=False).promise
        if at_least.max() - at_most.min() > max(tol / 4, 4 * rounding(rows.widest(), self.values, self.backup.values)):
            rich, poor = (
                f"state {state}" if state < self._n_real_states else "the end of the episode"
                for state in self.states[[at_least.argmax(), at_most.argmin()]]
            )
            raise ValueError(
                f"there is no single gain: it is at least {at_least.max():.6g} from {rich} and at most "
                f"{at_most.min():.6g} from {poor}; pass a start= that reaches just one, or use solve with a discount"
            )
