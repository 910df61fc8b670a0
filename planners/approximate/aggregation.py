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
from ..model.read.build import dynamics_from_entries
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
        mdp, gamma = self._original, checked_gamma(solution.gamma, below_one="aggregation")
        values = np.where(mdp.dynamics.ended, 0.0, read_values(self.mdp, solution)[self.groups])
        policy = as_table(self.mdp, solution)[self.groups]
        possible = mdp.available[np.arange(mdp.n_states), policy]
        posed = pose_discounted(mdp.dynamics, gamma)
        certificate = certify(posed, Attempt(posed.from_model(values)), DEFAULT_TOL, Solver())
        return Solution(
            values=values,
            policy=np.where(possible, policy, mdp.dynamics.greedy(gamma, values)),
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
    from scipy import sparse

    mdp = as_mdp(model)
    labels = np.asarray(for_each_state(groups, mdp.labels.states, "groups"))
    if labels.shape != (mdp.n_states,) or labels.dtype == object or (labels != labels).any():
        raise ValueError(
            f"groups must be {mdp.n_states} numbers or names, one for each state; got shape {labels.shape}"
        )
    real_group, n_junctions = np.unique(labels, return_inverse=True)[1], mdp.dynamics.n_afterstates
    group = np.append(real_group, real_group.max() + 1 + np.arange(n_junctions))  # each junction stays one
    n_groups, n_actions, rows, endings = group.max() + 1, mdp.n_actions, mdp.dynamics.rows, mdp.dynamics.endings

    is_live = ~mdp.dynamics.padded(mdp.dynamics.ended, False)
    live_group = np.bincount(group, is_live) > 0
    member = np.flatnonzero(rows.per_row(is_live))
    merged = (rows.per_row(group) * n_actions + mdp.dynamics.action)[member]
    size = (n_groups * n_actions, len(rows.reward))
    mean = sparse.csr_array((1 / np.bincount(merged)[merged], (merged, member)), size)

    # Columns below n_groups go on in that group; the same columns again, above, end there.
    by_group = sparse.csr_array(
        (
            np.concatenate([rows.probability, endings.probability]),
            (
                np.concatenate([rows.per_entry(np.arange(size[1])), endings.row]),
                np.concatenate([group[rows.successor], n_groups + group[endings.state]]),
            ),
        ),
        (size[1], 2 * n_groups),
    )
    over = np.flatnonzero(~live_group.repeat(n_actions))
    T = mean @ by_group + sparse.csr_array(
        (np.ones(len(over)), (over, n_groups + over // n_actions)), (size[0], 2 * n_groups)
    )
    counts = np.diff(T.indptr).astype(np.int64)
    reward = (mean @ rows.reward).repeat(counts)
    successor = (T.indices % n_groups).astype(np.int32)
    part = dynamics_from_entries(
        (counts.reshape(-1, n_actions), T.data, successor, reward, T.indices >= n_groups), 0, n_groups
    )
    small_labels = Labels(Names("state", range(n_groups - n_junctions)), mdp.labels.actions)
    starts = None if mdp.initial_state_distrib is None else np.bincount(real_group, mdp.initial_state_distrib)
    return Aggregation(MDP(part.with_afterstates(n_junctions), small_labels, mdp.gamma, starts), real_group, mdp)
