"""Policy iteration: Sutton and Barto, section 4.3."""

from collections.abc import Iterator

import numpy as np

from ..engine.stopping import Stopping
from ..model.chains import as_table
from ..model.mdp import MDP, Model
from ..model.policy import Policy
from ..model.values import Values
from ..results import Solution
from ..runtime.arrays import Array
from ..runtime.progress import Progress
from .book_rung import only_once
from .howard import HowardsSteps, while_float64_can
from .run import Run
from .textbook import Iterate, Sweep, chosen_sweep


def iterate_policies(steps: HowardsSteps, policy: Array, V: Array) -> Iterator[Iterate]:
    """The book's box, with its lines in the comments. The arguments are its step 1, the initialization."""
    while True:
        # 2. Policy evaluation. With a `sweep` it is the loop in policy_evaluation.py, and otherwise a linear solve
        V = steps.evaluate(policy, V)  # V <- the value of the policy
        yield Iterate(V, policy=policy)

        # 3. Policy improvement, for all s at once
        old_policy = policy  # old-action <- policy(s)
        policy = steps.improve(policy, V)  # policy(s) <- argmax over a of the sum of p(s', r | s, a) [r + gamma V(s')]
        policy_stable = np.array_equal(policy, old_policy)  # policy-stable <- true, unless any old-action != policy(s)
        if policy_stable:  # If policy-stable, then stop and return V and the policy; else go to 2
            yield Iterate(V, policy=policy)  # the round that finds nothing to improve counts too
            return


def policy_iteration(
    model: Model,
    gamma: float | None = None,
    *,
    tol: float | None = None,
    sweep: Sweep | None = None,
    initial_policy: Policy | None = None,
    initial_values: Values | None = None,
    max_iterations: int | None = None,
    history: bool = False,
    progress: Progress = False,
) -> Solution:
    """Evaluates a policy in full and makes it greedy, until no action gains. A tie keeps the action that it has.

    At gamma 1, in the states where a deterministic first policy would lose forever, it gets an action toward an ending.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        tol: Bounds the error of the values and the loss of the policy. By default 1e-6, or the finest that float64 can
            certify where that is coarser.
        sweep: Evaluate each policy by "in_place" or "synchronous" sweeps. By default, in the fastest way.
        initial_policy: The first policy. A stochastic one is evaluated as it is. With a history or a textbook `sweep`,
            the default is the first available action in every state, or the uniform policy if that would lose forever.
            Otherwise, or with "ordered", it is a good guess.
        initial_values: Values to start evaluating from. With no `initial_policy`, the first is greedy for them.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        history: Keep the values and the policy after every iteration, and run as the textbook does.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `Solution`, with `values` (S,), `policy` (S,), `q` (S, A) and `error_bound`.

    Raises:
        ValueError: The model or an argument is bad, or at gamma 1 a total is unbounded or undefined.
        ConvergenceError: An explicit `tol` cannot be met, or `max_iterations` was reached.

    Examples:
        >>> import gymnasium as gym, numpy as np, gridworld_env
        >>> from planners import policy_iteration
        >>> env, uniform = gym.make("GridWorld-v0", preset="corners-4x4"), np.full((16, 4), 0.25)
        >>> policy_iteration(env, initial_policy=uniform, history=True).history.values[0, :4].round().tolist()
        [0.0, -14.0, -20.0, -22.0]
    """
    run = Run("policy_iteration", model, Stopping(tol, max_iterations), progress)
    posed = run.pose(gamma)
    kind = chosen_sweep(sweep, history)
    evaluating_sweep = None if sweep == "ordered" else sweep  # a history alone asks for exact evaluations
    steps = HowardsSteps(posed, evaluating_sweep, run.theta(posed), run.solver)
    V = run.first_values(posed, kind, initial_values)
    if initial_policy is not None:
        policy = steps.made_to_end(as_table(run.mdp, initial_policy))
    elif initial_values is not None:
        policy = steps.greedy_for(posed.start(V))
    elif kind == "ordered":
        policy = steps.good_guess()
    else:
        policy = _first_policy_of_the_book(run.mdp, steps)
    iterates = while_float64_can(iterate_policies(steps, policy, V), start=V)
    return run.solution(posed, run.follow(posed, "howard", only_once(iterates), V, history))


def _first_policy_of_the_book(mdp: MDP, steps: HowardsSteps) -> Array:
    """The first available action. Where that would lose forever, the uniform policy of Sutton and Barto's 4.1."""
    first = mdp.dynamics.first_actions()
    if not steps.loses_forever(first).any():
        return first
    return mdp.available / mdp.available.sum(axis=1, keepdims=True)
