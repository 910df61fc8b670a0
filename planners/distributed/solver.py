"""The distributed solve, from blocks to a proven answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import checked_gamma
from ..engine.bellman import mark_ties, rounding, sweep
from ..engine.bounds import Proof, proof_over_horizon
from ..engine.loop import Loop, Progress, Stopping
from ..engine.run import finished
from ..engine.ties import ARRIVAL_ROUNDS, PATIENCE, arrival_goal, rounded
from ..model.rows import Array, Index
from .block import Block
from .estimate import BlockEstimate
from .link import Link, world


@dataclass(frozen=True, eq=False)
class BlockSolution:
    states: range
    """The states that `values` and `policy` cover."""
    values: Array
    policy: Array
    error_bound: float
    """For the whole model, and the same on every rank."""
    gamma: float
    iterations: int
    bytes_per_exchange: int
    """What this rank sends after each sweep."""

    def gather(self, comm: Any = None, root: int = 0) -> "BlockSolution | None":
        """The solution of all states on `root`, and None elsewhere. Every rank must call it."""
        parts = (world() if comm is None else comm).gather(self, root)
        if parts is None:
            return None
        return replace(
            self,
            states=range(parts[-1].states.stop),
            values=np.concatenate([part.values for part in parts]),
            policy=np.concatenate([part.policy for part in parts]),
            bytes_per_exchange=sum(part.bytes_per_exchange for part in parts),
        )


def solve(
    block: Any,
    gamma: float | None = None,
    *,
    comm: Any = None,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> BlockSolution:
    """Solves one model whose states are split into consecutive blocks, in rank order. Every rank must call it.

    Args:
        block: `(T, R)` or `(T, R, available)` for this rank's states, with T's columns numbering all states;
            or a GridWorld env, of which each rank builds its own band; or a function that returns either,
            so that a failure to load reaches the other ranks too.
        gamma: Below 1.
        comm: An mpi4py communicator; by default all ranks.
    """
    everyone = world()
    link = Link(everyone if comm is None else comm)
    with link.sharing_failures():
        source = block() if callable(block) else block
        own_gamma = getattr(getattr(source, "unwrapped", source), "gamma", None)
        gamma = checked_gamma(own_gamma if gamma is None else gamma, below_one="a distributed solve")
        stopping = Stopping(tol, max_iterations, progress if link.comm.rank == 0 else False)
        if len(set(link.from_all((gamma, tol, max_iterations)))) > 1:
            raise ValueError("every rank must pass the same gamma, tol and max_iterations")
        own = Block(source, link)

        estimate = BlockEstimate(own, own.rows, gamma)
        loop = Loop(
            estimate,
            lambda tol: _prove(own, gamma, estimate.all_values(), tol),
            stopping,
            horizon=1 / (1 - gamma),
            entries=0,
        )
        for _ in loop:
            estimate.improve()
            estimate.evaluate_roughly()
        values = estimate.all_values()[: own.size]
        estimate.release()
        policy = loop.proof.policy()
    solution = BlockSolution(
        own.states,
        values,
        policy,
        float(loop.proof.error),
        gamma,
        estimate.iterations,
        own.bytes_per_exchange,
    )
    return finished(solution, loop)


def _prove(block: Block, gamma: float, values: Array, tol: float) -> Proof:
    """As on one machine, with the extremes of the one plain backup taken over all ranks."""
    backed_up, greedy = np.empty(block.size), np.empty(block.size, Index)
    _, lowest, highest = sweep(block.rows, gamma, values, backed_up, greedy, (0, block.size), 1, 0.0)
    fall, rise, noise = block.link.largest(-lowest, highest, rounding(block.rows.widest(), values, backed_up))
    return proof_over_horizon(
        fall,
        rise,
        noise,
        1 / (1 - gamma),
        tol,
        lambda margin: _break_ties(block, gamma, values, margin, greedy),
    )


def _break_ties(block: Block, gamma: float, values: Array, margin: float, greedy: Array) -> Array:
    """Among the actions within `margin` of the best, those that reach the model's best-paying ending soonest."""
    rows, endings, actions = block.rows, block.endings, greedy.astype(np.int64)
    pays = rounded(endings.reward)
    best_pay = block.link.largest(pays.max(initial=-np.inf))[0]
    if best_pay == -np.inf:
        return actions
    is_tied = np.empty(len(rows.reward), bool)
    mark_ties(rows, gamma, values, greedy, margin, is_tied, (0, block.size))
    tied = np.flatnonzero(is_tied).astype(Index)
    ties = rows.select(tied, np.diff(tied.searchsorted(rows.first_row)))
    arrives = is_tied[endings.row] & (pays == best_pay)
    ties.reward[:] = np.bincount(tied.searchsorted(endings.row[arrives]), endings.probability[arrives], len(tied))

    timing = BlockEstimate(block, ties, PATIENCE, bold_rounds=15)
    timing.goal = block.link.largest(arrival_goal(block.size))[0]
    while timing.change > timing.goal and timing.iterations < ARRIVAL_ROUNDS:
        timing.improve()
        timing.evaluate_roughly()
    quickest = tied[ties.first_row[:-1] + timing.all_choices()] - rows.first_row[:-1]
    return np.where(timing.all_values()[: block.size] > 0, quickest, actions)
