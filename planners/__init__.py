"""Planners for any finite MDP. Every answer carries a proven error bound.

Start with `solve(env)` and `rollout(env, solution)`. `MDP` makes a model from a function, a table, a simulator, a log
or arrays. `regret` grades any policy exactly, and `q_learning` and the other learners learn one. In these
docstrings, S is the number of states and A the number of actions.
"""

from . import distributed, problems
from .algorithms.backward_induction import Plan, backward_induction
from .algorithms.modified_policy_iteration import modified_policy_iteration
from .algorithms.operators import bellman_backup, greedy_policy, q_values
from .algorithms.policy_evaluation import evaluate_policy
from .algorithms.policy_iteration import policy_iteration
from .algorithms.relative_value_iteration import AverageSolution, relative_value_iteration
from .algorithms.soft_backward_induction import SoftPlan
from .algorithms.soft_value_iteration import SoftSolution, soft_value_iteration
from .algorithms.solve import solve
from .algorithms.value_iteration import value_iteration
from .analysis import LongRun, Outcomes, can_reach, long_run, markov_chain, occupancy, outcomes, regret
from .approximate.aggregation import Aggregation, aggregate
from .approximate.fitted import FittedSolution, fitted_value_iteration
from .episode import Episode
from .learning.learners import (
    Learning,
    double_q_learning,
    dyna_q,
    expected_sarsa,
    monte_carlo,
    prioritized_sweeping,
    q_learning,
    sarsa,
)
from .learning.prediction import Prediction, td_prediction
from .model.mdp import MDP, Model
from .model.policy import Policy
from .play.rollout import rollout
from .results import ConvergenceError, Evaluation, History, Solution, Stats

__all__ = [
    "MDP",
    "Aggregation",
    "AverageSolution",
    "ConvergenceError",
    "Episode",
    "Evaluation",
    "FittedSolution",
    "History",
    "Learning",
    "LongRun",
    "Model",
    "Outcomes",
    "Plan",
    "Policy",
    "Prediction",
    "SoftPlan",
    "SoftSolution",
    "Solution",
    "Stats",
    "aggregate",
    "backward_induction",
    "bellman_backup",
    "can_reach",
    "distributed",
    "double_q_learning",
    "dyna_q",
    "evaluate_policy",
    "expected_sarsa",
    "fitted_value_iteration",
    "greedy_policy",
    "long_run",
    "markov_chain",
    "modified_policy_iteration",
    "monte_carlo",
    "occupancy",
    "outcomes",
    "policy_iteration",
    "prioritized_sweeping",
    "problems",
    "q_learning",
    "q_values",
    "regret",
    "relative_value_iteration",
    "rollout",
    "sarsa",
    "soft_value_iteration",
    "solve",
    "td_prediction",
    "value_iteration",
]
