"""The distributed solve, from blocks to a proven answer."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.driver import Driver
from ..engine.pose import pose_discounted
from ..engine.rungs.attempt import Attempt
from ..engine.rungs.ladder import LADDER
from ..engine.solver import Solver
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.labels import Labels, Names
from ..model.read.envs import own_start
from ..model.read.wrappers import may_move_the_start, model_owner
from ..results import ConvergenceError, Result
from ..runtime.arrays import Array
from ..runtime.progress import Progress, progress_bar
from .block import read_block
from .link import Link, world


@dataclass(frozen=True, eq=False)
class BlockSolution(Result):
    """One rank's share of a solution. `value` and `action` know its own `states`, and `start_value` is the model's.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> part = planners.distributed.solve(gym.make("GridWorld-v0"), gamma=0.99)
        >>> len(part.states) == len(part.values)
        True
    """

    states: range = field()
    """The states that `values` and `policy` cover."""
    values: Array
    """(len(states),): the optimal values."""
    policy: Array
    """(len(states),): an action for each."""
    error_bound: float
    """For the whole model, and the same on every rank."""
    gamma: float
    """The discount that was used."""
    iterations: int
    """The sweeps or rounds that were run."""
    bytes_per_exchange: int
    """What this rank sends in each exchange."""
    _n_actions: int | None = field(default=None, repr=False)  # None in results that an earlier release stored
    _start_value: float | None = field(default=None, repr=False)

    @property
    def start_value(self) -> float:
        """The mean value over an env's start distribution. It is the same on every rank."""
        if self._start_value is None:
            raise ValueError("blocks of arrays have no start distribution; read one state's value")
        return self._start_value

    @cached_property
    def _labels(self) -> Labels:
        n_actions = self._n_actions
        if n_actions is None:
            n_actions = int(self.policy.max(initial=0)) + 1
        return Labels(Names("state", self.states), Names("action", range(n_actions)))

    def gather(self, comm: Any = None, root: int = 0) -> BlockSolution | None:
        """Collects all shares on one rank. Every rank must call it.

        Args:
            comm: The communicator of the solve.
            root: The rank that gets the result.

        Returns:
            The solution of all states on `root`, and None elsewhere.

        Examples:
            >>> import gymnasium as gym, gridworld_env, planners
            >>> part = planners.distributed.solve(gym.make("GridWorld-v0"), gamma=0.99)
            >>> part.gather().states
            range(0, 16)
        """
        comm = world() if comm is None else comm
        from mpi4py.util import pkl5  # plain gather counts bytes in 32 bits

        parts = pkl5.Intracomm(comm).gather(self, root)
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
        block: `(T, R)` or `(T, R, available)` for this rank's states, with T's columns numbering all states; or a
            GridWorld env, of which each rank builds its own band; or a function that returns either, so that a
            failure to load reaches the other ranks too.
        gamma: Below 1. By default the env's own, or else 0.99.
        comm: An mpi4py communicator; by default all ranks.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest that float64 can
            certify where that is coarser.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `BlockSolution`, with the `values` and `policy` of this rank's `states`.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> part = planners.distributed.solve(gym.make("GridWorld-v0"), gamma=0.99)
        >>> part.error_bound <= 1e-6
        True
    """
    everyone = world()
    link = Link(everyone if comm is None else comm)
    with link.sharing_failures():
        source = block() if callable(block) else block
        own_gamma = getattr(model_owner(source), "gamma", None)
        gamma = read_gamma(gamma, own_gamma, below_one="a distributed solve")
        stopping = Stopping(tol, max_iterations)
        if len(set(link.from_all((gamma, tol, max_iterations)))) > 1:
            raise ValueError("every rank must pass the same gamma, tol and max_iterations")
        dynamics, states, team = read_block(source, link)
        posed = pose_discounted(dynamics, gamma, team)
        with progress_bar(progress if link.comm.rank == 0 else False) as report:
            answer = Driver(posed, LADDER, stopping, Solver(), report).drive(Attempt(posed.start()))
        values = posed.to_model(answer.attempt.values)
        policy = dynamics.actions(answer.certificate.choice())
        start_value = None if isinstance(source, tuple) else _start_value(source, states, values, link)
    solution = BlockSolution(
        states=states,
        values=values,
        policy=policy,
        error_bound=float(answer.certificate.error),
        gamma=gamma,
        iterations=answer.iterations,
        bytes_per_exchange=8 * len(team.sent),
        _n_actions=dynamics.n_actions,
        _start_value=start_value,
    )
    if answer.failure:
        raise ConvergenceError(answer.failure, solution)
    return solution


def _start_value(env: Any, states: range, values: Array, link: Link) -> float | None:
    """The mean value over the env's starts, if they are known. Every rank adds its own share."""
    owner = model_owner(env)
    chances = None if may_move_the_start(env) else own_start(owner, owner.nS)
    if chances is None:
        return None
    own = chances[states.start : states.stop]
    return link.total(values[own > 0] @ own[own > 0])[0]
