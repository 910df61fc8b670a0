"""Fitted value iteration."""

from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..algorithms.run import Run
from ..engine.proof.certificate import certify
from ..engine.proof.ties import break_ties
from ..engine.rungs.attempt import checked
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.labelled import for_each_state
from ..model.mdp import MDP, Model
from ..results import ConvergenceError, Solution
from ..runtime import checks
from ..runtime.arrays import EPSILON, Array, Index, magnitude
from ..runtime.progress import Progress, progress_bar
from ..runtime.threads import interruptible
from .normal_equations import normal_equations


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedSolution(Solution):
    """A `Solution` whose values come from a fitted function.

    Examples:
        >>> import numpy as np, planners
        >>> fitted = planners.fitted_value_iteration(planners.problems.forest(), np.eye(3))
        >>> fitted.regressor.coef_.shape
        (3,)
    """

    regressor: Any
    """The last fit. That of least squares has its weights in `coef_`."""


def fitted_value_iteration(
    model: Model,
    features: Any,
    gamma: float | None = None,
    *,
    regressor: Any = None,
    sample: Any = None,
    seed: int | None = 0,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> FittedSolution:
    """Value iteration that fits a function of the features to each sweep's results.

    It stops when the fit has settled to `tol`, or merely wanders. `error_bound` then says how far the values
    can be from V*, which depends on the features and not on `tol`.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        features: (S, d), dense or sparse; or by label, a dict, a pandas frame or a function.
        gamma: Below 1. By default the model's own, or else 0.99.
        regressor: Anything with `fit(X, y)` and `predict(X)`; it is copied. By default, least squares.
        sample: The states to fit on, as a list of labels or an array of numbers; or how many to draw. By default all.
        seed: For that draw.
        tol: How little the fit must change to count as settled. By default 1e-6.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `FittedSolution`, with `values` (S,), `policy` (S,) and the `regressor`.

    Raises:
        ConvergenceError: The fit diverged, or `max_iterations` was reached.

    Examples:
        >>> import numpy as np, planners
        >>> fitted = planners.fitted_value_iteration(planners.problems.forest(), np.eye(3))
        >>> fitted.values.round(3).tolist()
        [26.244, 29.484, 33.484]
    """
    run = Run("fitted_value_iteration", model, Stopping(tol, max_iterations), progress)
    mdp = run.mdp
    gamma = read_gamma(gamma, mdp.gamma, below_one="fitted_value_iteration")
    features = _feature_matrix(mdp, features)
    is_sampled = _sampled(mdp, sample, seed)
    regressor = _LeastSquares() if regressor is None else deepcopy(regressor)

    # Until the end, values are needed only in the sampled states and where those lead.
    stages = mdp.dynamics.stages.of_states(np.flatnonzero(is_sampled).astype(Index))
    n_sampled = stages.decisions.n_states
    is_needed = is_sampled | stages.successors(mdp.n_states)
    sampled_features = features[is_sampled]
    needed_features = features[is_needed]

    values = np.zeros(mdp.n_states)
    changes: list[float] = []
    judge = _Judge(gamma, magnitude(mdp.dynamics.rows.reward) / (1 - gamma), run.stopping)
    with progress_bar(progress) as report:
        while not judge.stops(changes, magnitude(values)):
            targets = stages.backup(gamma, values).values[:n_sampled]  # max over a of Q(s, a)
            regressor.fit(sampled_features, targets)
            predicted = np.ravel(regressor.predict(needed_features))
            if not np.isfinite(predicted).all():
                raise ConvergenceError("fitted value iteration diverged: the regressor predicts NaN or infinity")
            changes.append(float(abs(predicted - values[is_needed]).max()))
            values[is_needed] = predicted
            report(len(changes), f"change {changes[-1]:.1e}")
    if changes:
        values = np.where(mdp.dynamics.ended, 0.0, np.ravel(regressor.predict(features)))

    run.tally.backups = len(changes) * stages.decisions.n_rows
    policy, error_bound = _policy_and_bound(run, gamma, values)
    solution = FittedSolution(
        values=values,
        policy=policy,
        error_bound=error_bound,
        gamma=gamma,
        iterations=len(changes),
        regressor=regressor,
        stats=run.stats(),
        _mdp=mdp,
    )
    if judge.failure:
        raise ConvergenceError(judge.failure, solution)
    return solution


def _policy_and_bound(run: Run, gamma: float, values: Array) -> tuple[Array, float]:
    """The policy that is greedy for the values, and how far they can be from V*."""
    tol = run.stopping.aim
    posed = run.pose(gamma)
    attempt = checked(posed.problem, posed.from_model(values))
    margin = tol * (1 - gamma) / 2
    choice = break_ties(posed, attempt.values, attempt.backed_up(posed.problem), margin, tol, run.solver)
    certificate = certify(posed, attempt, tol, run.solver)
    return run.mdp.dynamics.actions(choice), float(certificate.error)


class _Judge:
    """Decides when to stop. A fit is no contraction, so the changes may shrink, wander or grow."""

    def __init__(self, gamma: float, largest_true_value: float, stopping: Stopping) -> None:
        self.failure = ""  # why it has stopped, if that is an error
        self._gamma = gamma
        self._ceiling = largest_true_value
        self._stopping = stopping
        self._least_change = np.inf
        self._least_at = 0

    def stops(self, changes: list[float], size: float) -> bool:
        """From the largest change of each iteration so far, and the size of the largest value now."""
        settled = max(self._stopping.aim * (1 - self._gamma) / 4, 16 * EPSILON * size)
        if changes and changes[-1] <= settled:
            return True
        is_wandering = self._is_wandering(changes)
        if size > (2 if is_wandering else 1000) * self._ceiling:
            self.failure = (
                f"fitted value iteration diverged: a value reached {size:.3g}, though no true one passes "
                f"{self._ceiling:.3g}; use richer features, or a regressor that averages its targets"
            )
            return True
        if is_wandering:
            return True
        if len(changes) == self._stopping.max_iterations:
            self.failure = f"stopped at max_iterations={len(changes)} before the fit settled"
            return True
        return False

    def _is_wandering(self, changes: list[float]) -> bool:
        """Whether the changes have long reached no new low, and follow no trend."""
        if changes and changes[-1] < self._least_change * (1 - (1 - self._gamma) / 1000):
            self._least_change = changes[-1]
            self._least_at = len(changes)
        if len(changes) - self._least_at <= 20 + 2 / (1 - self._gamma):
            return False
        steps = np.diff(changes[-20:])
        return not ((steps > 0).all() or (steps < 0).all())


class _LeastSquares:
    """Factorises the features once, since only the targets change from fit to fit."""

    coef_: Array

    def __init__(self) -> None:
        self._solve: Any = None

    def fit(self, X: Any, y: Array) -> None:
        if self._solve is None:
            if isinstance(X, np.ndarray):
                self._solve = interruptible(np.linalg.pinv, X).dot
            else:
                self._solve = interruptible(normal_equations, X)
        self.coef_ = self._solve(y)

    def predict(self, X: Any) -> Array:
        return X @ self.coef_

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_solve": None}


def _feature_matrix(mdp: MDP, features: Any) -> Any:
    from scipy import sparse

    if not sparse.issparse(features):
        features = for_each_state(features, mdp.labels.states, "features")
    if isinstance(features, list) and features and isinstance(features[0], dict):  # the rows of a frame
        features = [[row[column] for column in features[0]] for row in features]
    matrix = sparse.csr_array(features, dtype=float) if sparse.issparse(features) else np.asarray(features, float)
    if matrix.ndim != 2 or matrix.shape[0] != mdp.n_states or not matrix.shape[1]:
        raise ValueError(f"features must have shape ({mdp.n_states}, d), not {matrix.shape}")
    is_finite = np.isfinite(matrix.sum(axis=1))
    if not is_finite.all():
        raise ValueError(f"the features of {mdp.labels.states.name(is_finite.argmin())} are not all finite")
    return matrix


def _sampled(mdp: MDP, sample: Any, seed: int | None) -> Array:
    """The mask of states to fit on. Ended states are known to be worth 0."""
    live = np.flatnonzero(~mdp.dynamics.ended)
    if sample is None:
        states = live
    elif isinstance(sample, Integral):
        states = np.random.default_rng(seed).permutation(live)[: checks.count("sample", sample, least=1)]
    elif np.iterable(sample) and not isinstance(sample, np.ndarray):  # only a bare array holds numbers
        states = np.asarray([mdp.labels.states.find(state) for state in sample])
    else:
        states = np.asarray(sample)
    if states.dtype.kind not in "iu" or ((states < 0) | (states >= mdp.n_states)).any():
        raise ValueError(f"sample must be a count, or a list of states; {mdp.labels.states}")
    chosen = np.isin(np.arange(mdp.n_states), states) & ~mdp.dynamics.ended
    if not chosen.any():
        raise ValueError("there is nothing to fit: the episode is already over in every sampled state")
    return chosen
