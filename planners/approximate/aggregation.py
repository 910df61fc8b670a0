"""State aggregation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.pose import pose_discounted
from ..engine.proof.certificate import certify
from ..engine.rungs.attempt import Attempt
from ..engine.solver import Solver
from ..engine.stopping import DEFAULT_TOL
from ..model.chains import as_table
from ..model.discount import checked_gamma
from ..model.labelled import for_each_state
from ..model.labels import Labels, Names
from ..model.mdp import MDP, Model, as_mdp
from ..model.merging import merged
from ..model.values import read_values
from ..results import ReadOnly, Solution
from ..runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Aggregation(ReadOnly):
    """A smaller model, and the way back from its solution to the original states.

    Examples:
        >>> import gymnasium as gym, numpy as np, gridworld_env, planners
        >>> env = gym.make("GridWorld-v0", shape=(4, 4), gamma=0.9)
        >>> rows = planners.aggregate(env, np.arange(16) // 4)
        >>> rows.groups[:6].tolist()
        [0, 0, 0, 0, 1, 1]
    """

    mdp: MDP
    """The smaller model, with a state for each group."""
    groups: Array
    """(S,): the state of `mdp` that each original state belongs to."""
    _original: MDP = field(repr=False)

    def lift(self, solution: Solution) -> Solution:
        """Gives each state its group's value and action.

        Args:
            solution: Of the smaller model, at a gamma below 1.

        Returns:
            A `Solution` of the original model. Its `error_bound` is for the values, against the true V*.

        Examples:
            >>> import gymnasium as gym, numpy as np, gridworld_env, planners
            >>> env = gym.make("GridWorld-v0", shape=(4, 4), gamma=0.9)
            >>> rows = planners.aggregate(env, np.arange(16) // 4)
            >>> rows.lift(planners.solve(rows.mdp)).values.shape
            (16,)
        """
        if not isinstance(solution, Solution) or len(solution.values) != self.mdp.n_states:
            raise ValueError(f"lift needs a Solution of the smaller model, {self.mdp}, not {solution!r:.80}")
        mdp = self._original
        gamma = checked_gamma(solution.gamma, below_one="aggregation")
        values = np.where(mdp.dynamics.ended, 0.0, read_values(self.mdp, solution)[self.groups])
        policy = as_table(self.mdp, solution)[self.groups]
        is_available = mdp.available[np.arange(mdp.n_states), policy]
        posed = pose_discounted(mdp.dynamics, gamma)
        certificate = certify(posed, Attempt(posed.from_model(values)), DEFAULT_TOL, Solver())
        return Solution(
            values=values,
            policy=np.where(is_available, policy, mdp.dynamics.greedy(gamma, values)),
            error_bound=float(certificate.error),
            gamma=gamma,
            iterations=solution.iterations,
            stats=solution.stats,
            _mdp=mdp,
        )


def aggregate(model: Model, groups: Any) -> Aggregation:
    """Merges states into groups. A group acts as the mean of those of its members where the episode is not over.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        groups: (S,) numbers or names; or by label, a dict, a pandas Series or a function. States with the same one
            are merged.

    Returns:
        An `Aggregation`, whose `mdp` is the smaller model.

    Examples:
        >>> import gymnasium as gym, numpy as np, gridworld_env, planners
        >>> env = gym.make("GridWorld-v0", shape=(4, 4), gamma=0.9)
        >>> rows = planners.aggregate(env, np.arange(16) // 4)
        >>> rows.mdp
        MDP(4 states, 4 actions)
    """
    mdp = as_mdp(model)
    group = _group_numbers(mdp, groups)
    dynamics = merged(mdp.dynamics, group)
    labels = Labels(Names("state", range(dynamics.n_states)), mdp.labels.actions)
    starts = None if mdp.initial_state_distrib is None else np.bincount(group, mdp.initial_state_distrib)
    return Aggregation(MDP(dynamics, labels, mdp.gamma, starts), group, mdp)


def _group_numbers(mdp: MDP, groups: Any) -> Array:
    """(S,): the number of each state's group, in the order of the groups' names."""
    names = np.asarray(for_each_state(groups, mdp.labels.states, "groups"))
    if names.shape != (mdp.n_states,) or names.dtype == object or (names != names).any():  # NaN is unequal to itself
        raise ValueError(f"groups must be {mdp.n_states} numbers or names, one for each state; got shape {names.shape}")
    _, numbers = np.unique(names, return_inverse=True)
    return numbers
