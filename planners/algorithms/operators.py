"""The Bellman operators, for people who write their own loop. Convert the model to an `MDP` once, first."""

import numpy as np

from ..model.chains import as_table
from ..model.discount import read_gamma
from ..model.mdp import MDP, Model, as_mdp
from ..model.policy import Policy
from ..model.values import Values, read_values
from ..runtime.arrays import Array


def q_values(model: Model, values: Values, gamma: float | None = None) -> Array:
    """r(s, a) + gamma * E[values(s')], where a stated ending is worth 0.

    To call it often, make an `MDP` of the model once.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        values: (S,) values; or by label, a result, a dict, a pandas Series or a function.
        gamma: From 0 to 1. By default that of a result that is passed, or else the model's own, or else 0.99.

    Returns:
        (S, A), with -inf for an unavailable action.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import q_values
        >>> env = gym.make("GridWorld-v0", layout=["S.G"], moves="LR")
        >>> q_values(env, [0, 100, 0], gamma=0.5)[0].tolist()
        [-1.0, 49.0]
    """
    mdp = as_mdp(model)
    gamma = read_gamma(gamma, mdp.gamma, values)
    return mdp.dynamics.as_stated.q(gamma, _read(mdp, values, gamma))


def bellman_backup(model: Model, values: Values, gamma: float | None = None, policy: Policy | None = None) -> Array:
    """One synchronous sweep. To call it often, make an `MDP` of the model once.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        values: (S,) values; or by label, a result, a dict, a pandas Series or a function.
        gamma: From 0 to 1. By default that of a result that is passed, or else the model's own, or else 0.99.
        policy: In any form that `evaluate_policy` takes.

    Returns:
        (S,): the best q in each state, or with a `policy` its mean q.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import bellman_backup
        >>> env = gym.make("GridWorld-v0", layout=["S.G"], moves="LR")
        >>> bellman_backup(env, [0, 0, 0]).tolist()
        [-1.0, 100.0, 0.0]
    """
    mdp = as_mdp(model)
    gamma = read_gamma(gamma, mdp.gamma, values, policy)
    dynamics = mdp.dynamics.as_stated
    if policy is not None:
        dynamics = dynamics.under(as_table(mdp, policy))
    return dynamics.backup(gamma, _read(mdp, values, gamma)).values


def greedy_policy(model: Model, values: Values, gamma: float | None = None) -> Array:
    """The first action with the best q in each state. Unlike the planners, it does not look into ties.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        values: (S,) values; or by label, a result, a dict, a pandas Series or a function.
        gamma: From 0 to 1. By default that of a result that is passed, or else the model's own, or else 0.99.

    Returns:
        (S,) action numbers.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import greedy_policy
        >>> env = gym.make("GridWorld-v0", layout=["S.G"], moves="LR")
        >>> greedy_policy(env, [98, 100, 0]).tolist()
        [1, 1, 0]
    """
    mdp = as_mdp(model)
    gamma = read_gamma(gamma, mdp.gamma, values)
    return mdp.dynamics.as_stated.greedy(gamma, _read(mdp, values, gamma))


def _read(mdp: MDP, values: Values, gamma: float) -> Array:
    numbers = read_values(mdp, values)
    return numbers if gamma > 0 else np.zeros_like(numbers)  # 0 * -inf must not make NaN
