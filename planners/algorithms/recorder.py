"""Keeps a run's history."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from ..results import History
from ..runtime.arrays import Array

MAX_HISTORY_BYTES = 2**31
AT_RANDOM = -1


class Recorder:
    def __init__(self, began: float) -> None:
        self._began, self._paused = began, began
        # These become arrays without a copy.
        self._values, self._policies, self._seconds = bytearray(), bytearray(), bytearray()

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Recording can cost more than the sweep that it records, so its time is left out."""
        self._paused = time.perf_counter()
        yield
        self._began += time.perf_counter() - self._paused

    def keep(self, values: Array, policy: Array) -> None:
        if policy.ndim == 2:
            policy = np.where(np.count_nonzero(policy, axis=1) == 1, policy.argmax(axis=1), AT_RANDOM)
        rounds = len(self._values) // values.nbytes
        if (rounds + 1) * (values.nbytes + policy.nbytes + 16) > MAX_HISTORY_BYTES:
            raise ValueError(
                f"the history passed its limit of {MAX_HISTORY_BYTES >> 30} GiB after "
                f"{rounds:,} iterations; leave it off, or set max_iterations or a larger tol"
            )
        self._values += values.tobytes()
        self._policies += policy.astype(np.int64, copy=False).tobytes()
        self._seconds += np.float64(self._paused - self._began).tobytes()

    def history(self) -> History:
        seconds = np.frombuffer(self._seconds)
        values = np.frombuffer(self._values).reshape(len(seconds), -1)
        finite = (np.where(row > -np.inf, row, 0.0) for row in values)
        residuals = np.fromiter((abs(after - before).max() for before, after in pairwise(finite)), float)
        return History(values, np.frombuffer(self._policies, np.int64).reshape(values.shape), residuals, seconds)
