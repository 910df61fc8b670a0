"""Keeps a run's history."""

import time
from itertools import pairwise

import numpy as np

from ..model.dynamics import Dynamics
from ..results import History
from ..runtime.arrays import Array, largest_change
from .textbook import Iterate

MAX_HISTORY_BYTES = 2**31
AT_RANDOM = -1
"""In a history's policies, for a state where the policy draws its action."""


class Recorder:
    def __init__(self, model: Dynamics, gamma: float, began: float) -> None:
        self._model = model
        self._gamma = gamma
        self._began = began
        # These become arrays without a copy.
        self._values = bytearray()
        self._policies = bytearray()
        self._seconds = bytearray()

    def keep(self, iterate: Iterate) -> None:
        """Recording can cost more than the sweep that it records, so its time is left out."""
        now = time.perf_counter()
        values = iterate.values
        policy = self._actions(iterate)
        n_rows = len(self._values) // values.nbytes
        if (n_rows + 1) * (values.nbytes + policy.nbytes + 16) > MAX_HISTORY_BYTES:
            raise ValueError(
                f"the history passed its limit of {MAX_HISTORY_BYTES >> 30} GiB after "
                f"{n_rows:,} iterations; leave it off, or set max_iterations or a larger tol"
            )
        self._values += values.tobytes()
        self._policies += policy.astype(np.int64, copy=False).tobytes()
        self._seconds += np.float64(now - self._began).tobytes()
        self._began += time.perf_counter() - now

    def history(self) -> History:
        seconds = np.frombuffer(self._seconds)
        values = np.frombuffer(self._values).reshape(len(seconds), -1)
        policies = np.frombuffer(self._policies, np.int64).reshape(values.shape)
        finite = (np.where(row > -np.inf, row, 0.0) for row in values)
        residuals = np.fromiter((largest_change(before, after) for before, after in pairwise(finite)), float)
        return History(values, policies, residuals, seconds)

    def _actions(self, iterate: Iterate) -> Array:
        policy = iterate.policy
        if policy is None:
            return self._model.greedy(self._gamma, iterate.values)
        if policy.ndim == 1:
            return policy
        is_certain = np.count_nonzero(policy, axis=1) == 1
        return np.where(is_certain, policy.argmax(axis=1), AT_RANDOM)
