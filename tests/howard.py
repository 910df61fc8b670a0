"""An oracle for models too large for fractions: Howard's method on scipy's sparse LU, refined in extended precision."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu

STOP = -1  # the action of staying forever for free


class IllConditioned(Exception):
    """The policy's episodes are too long for an LU in float64."""


def _distance_to(moves, targets):
    if not targets.any():
        return np.full(len(targets), np.inf)
    backward = sparse.csr_matrix(moves.T)
    backward.indices, backward.indptr = backward.indices.astype(np.int32), backward.indptr.astype(np.int32)  # old scipy
    return dijkstra(backward, indices=np.flatnonzero(targets), unweighted=True, min_only=True)


class Oracle:
    """At gamma 1, for models where no loop pays."""

    def __init__(self, mdp, gamma):
        self.T, self.R = mdp.to_arrays()
        self.T.eliminate_zeros()
        self.gamma, self.states, self.steps = gamma, np.arange(len(self.R)), 1.0
        self.can_stop = np.full(len(self.R), gamma == 1)
        while (self.can_stop != (fewer := ((self.R == 0) & self._within(self.can_stop)).any(axis=1))).any():
            self.can_stop = fewer

    def _within(self, states):
        return (self.T @ ~states * 1.0 == 0).reshape(self.R.shape)

    def evaluate(self, policy):
        """The values of (S,) actions or (S, A) chances, and a bound on their error."""
        policy, (n_states, n_actions) = np.asarray(policy), self.R.shape
        weights = (policy[:, None] == np.arange(n_actions)) * 1.0 if policy.ndim == 1 else policy
        weights = np.pad(weights, ((0, n_states - len(weights)), (0, 0)))
        mix = sparse.csr_array((weights.ravel(), (self.states.repeat(n_actions), np.arange(weights.size))))
        mix.eliminate_zeros()
        moves, reward = mix @ self.T, mix @ self.R.ravel()
        values, passing = np.zeros(n_states), weights.any(axis=1)
        if self.gamma == 1:
            label, entries = connected_components(moves, connection="strong")[1], moves.tocoo()
            recurs = ~np.isin(label, label[entries.row[label[entries.row] != label[entries.col]]])
            values[_distance_to(moves, recurs & (reward != 0)) < np.inf] = -np.inf
            passing = ~recurs & (values == 0)
        if not passing.any():
            return values, 0.0
        exact = moves.astype(np.longdouble)
        exact = (sparse.diags_array(1 / exact.sum(axis=1).clip(0.5)) @ exact)[passing][:, passing]
        exact = sparse.identity(passing.sum(), np.longdouble) - self.gamma * exact
        try:
            solve = splu(sparse.csc_matrix(exact.astype(float))).solve
        except RuntimeError as error:
            raise IllConditioned from error
        steps, solved = solve(np.ones(passing.sum())), np.zeros(passing.sum(), np.longdouble)
        if not 0 < steps.min() <= steps.max() < 1e13:
            raise IllConditioned
        for _ in range(4):
            solved += solve((reward[passing] - exact @ solved).astype(float))
        values[passing], self.steps = solved, steps.max()
        return values, float(abs(solved).max()) * (100 * np.finfo(np.longdouble).eps * steps.max() + 1e-15)

    def proper_policy(self):
        """One that is sure to stop from every state where any is."""
        sure = np.ones(len(self.R), bool)
        while True:
            safe = self._within(sure) & np.isfinite(self.R)
            owners = sparse.csr_array((safe.ravel() * 1.0, (self.states.repeat(safe.shape[1]), np.arange(safe.size))))
            moves = owners @ self.T
            moves.eliminate_zeros()
            distance = _distance_to(moves, self.can_stop)
            if (sure == (distance < np.inf)).all():
                break
            sure = distance < np.inf
        entries = self.T.tocoo()
        closer = distance[entries.col] < distance[entries.row // safe.shape[1]]
        progress = np.bincount(entries.row, entries.data * closer, safe.size).reshape(safe.shape)
        return np.where(self.can_stop, STOP, np.where(np.isfinite(self.R), progress * safe, -1).argmax(axis=1))

    def optimise(self, policy):
        """Improves on `policy` until no action gains. Returns V* and a bound on the error of its evaluation."""
        policy = np.pad(policy, (0, len(self.R) - len(policy)))
        values, error = self.evaluate(policy)
        if values.min() == -np.inf:
            policy = np.where(values == -np.inf, self.proper_policy(), policy)
            values, error = self.evaluate(policy)
        for _ in range(1000):
            q = self.R + self.gamma * (self.T @ values).reshape(self.R.shape)
            stops = self.can_stop & (q.max(axis=1) < 0)
            best = np.where(stops, 0.0, q.max(axis=1))
            gains = best > values + error / 50 + 1e-16 * (20 + np.diff(self.T.indptr).max()) * abs(
                values[np.isfinite(values)]
            ).max(initial=0)
            if not gains.any():
                return values, error + (best[values > -np.inf] - values[values > -np.inf]).max(initial=0) * self.steps
            policy = np.where(gains, np.where(stops, STOP, q.argmax(axis=1)), policy)
            values, error = self.evaluate(policy)
        raise IllConditioned
