"""Planners for any finite MDP. Every answer carries a proven error bound."""

from . import distributed, problems
from .algorithms.backward_induction import backward_induction
from .algorithms.modified_policy_iteration import modified_policy_iteration
from .algorithms.policy_evaluation import evaluate_policy
from .algorithms.policy_iteration import policy_iteration
from .algorithms.relative_value_iteration import relative_value_iteration
from .algorithms.soft_value_iteration import soft_value_iteration
from .algorithms.solve import solve
from .algorithms.value_iteration import value_iteration
from .analysis import occupancy, outcomes, regret
from .approximate.aggregation import aggregate
from .approximate.fitted import fitted_value_iteration
from .episode import Episode
from .model.mdp import MDP
from .operators import bellman_backup, greedy_policy, q_values
from .playing import rollout
from .results import ConvergenceError, Solution

__all__ = [
    "MDP",
    "ConvergenceError",
    "Episode",
    "Solution",
    "aggregate",
    "backward_induction",
    "bellman_backup",
    "distributed",
    "evaluate_policy",
    "fitted_value_iteration",
    "greedy_policy",
    "modified_policy_iteration",
    "occupancy",
    "outcomes",
    "policy_iteration",
    "problems",
    "q_values",
    "regret",
    "relative_value_iteration",
    "rollout",
    "soft_value_iteration",
    "solve",
    "value_iteration",
]
