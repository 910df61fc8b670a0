"""The one loop that owns stopping, history and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import arguments
from ..model.rows import EPSILON, Array
from .bounds import Proof
from .iterate import Iterate

DEFAULT_TOL = 1e-6
MAX_HISTORY_BYTES = 2**31
_ENTRIES_BETWEEN_LOOKS = 30_000_000  # a few hundredths of a second, so that Ctrl-C is prompt
Progress = bool | Literal["auto"]


@dataclass(frozen=True)
class Stopping:
    tol: float | None = None
    max_iterations: int | None = None
    progress: Progress = False
    default_tol: float = DEFAULT_TOL

    def __post_init__(self) -> None:
        if self.tol is not None:
            arguments.positive("tol", self.tol)
        if self.max_iterations is not None:
            arguments.count("max_iterations", self.max_iterations)

    @property
    def aim(self) -> float:
        return float(self.tol or self.default_tol)


class Loop:
    """Iterating over it yields until the answer is proven, or cannot be.

    Each item is how many sweeps may run before the loop needs another look. Afterwards `proof` holds what was
    proven, and `failure` says why that falls short, if it does.
    """

    proof: Proof

    def __init__(
        self,
        estimate: Iterate,
        prove: Callable[[float], Proof],
        stopping: Stopping,
        *,
        horizon: float,
        entries: int,
        snapshot: Callable[[], tuple[Array, ...]] | None = None,
    ) -> None:
        """`horizon` guesses the ratio of the error to the last change; `entries` is the work in a sweep."""
        self.estimate, self.stopping, self.failure = estimate, stopping, ""
        self.snapshots: list[tuple[Array, ...]] = []
        self._prove, self._snapshot = prove, snapshot
        self._low, self._low_at, self._looks_since_low, self._stalls = np.inf, 0, 0, 0
        self._longest_batch = 1 if snapshot else max(1, _ENTRIES_BETWEEN_LOOKS // (entries + 1))
        self._wanted = estimate.goal = stopping.aim / horizon / 8

    def __iter__(self) -> Iterator[int]:
        estimate, tol, cap = self.estimate, self.stopping.aim, self.stopping.max_iterations
        with progress_bar(self.stopping.progress) as report:
            while True:
                self._record()
                report(estimate.iterations, f"change {estimate.change:.1e}")
                noise = estimate.noise()
                at_limit = estimate.change <= noise or self._is_stuck(noise) or estimate.is_hopeless()
                capped = cap is not None and estimate.iterations >= cap
                if estimate.change <= self._wanted or at_limit or capped:
                    self.proof = self._prove(tol)
                    if self.proof.loss <= tol:
                        return
                    at_limit |= self.proof.is_final and self.proof.loss > 3 * tol
                    size = max(noise / (4 * EPSILON), tol)
                    # So poor a bound is more likely the fault of a shortcut, or of wild first values, than of float64.
                    is_suspect = self.proof.loss > 1e-6 * size
                    if not (at_limit or capped):
                        self._wanted = estimate.change * min(max(tol / self.proof.loss / 2, 1e-3), 0.5)
                    elif capped or not (is_suspect and estimate.start_over()):
                        self._fall_short(at_limit, size)
                        return
                    noise = estimate.noise()
                estimate.goal = max(self._wanted, noise)
                batch = min(max(1, estimate.iterations // 2), self._longest_batch)
                yield batch if cap is None else min(batch, cap - estimate.iterations)

    def _is_stuck(self, noise: float) -> bool:
        """Whether rounding keeps the change from shrinking: it is tiny, and has long set no new low."""
        estimate = self.estimate
        self._looks_since_low += 1
        if estimate.change < self._low or estimate.change > 1e8 * noise:
            self._low, self._low_at, self._looks_since_low = estimate.change, estimate.iterations, 0
        if self._looks_since_low >= 2 and estimate.change <= 2 * noise:
            return True
        if self._looks_since_low < 20 or estimate.iterations < 1.5 * self._low_at:
            return False
        self._low = np.inf
        estimate.calm()
        self._stalls += 1
        return estimate.change <= 4 * 1.4**self._stalls * estimate.noise()

    def _fall_short(self, at_limit: bool, size: float) -> None:
        loss = self.proof.loss
        if not at_limit:
            self.failure = (
                f"stopped at max_iterations={self.stopping.max_iterations} with an error bound of "
                f"{self.proof.error:.3g}; raise max_iterations or tol"
            )
        elif loss > size:
            self.failure = "float64 cannot certify these values: episodes can last too long; use a smaller gamma"
        elif self.stopping.tol is not None:
            self.failure = f"tol={self.stopping.tol:g} is finer than float64 can certify here, which is {loss:.3g}"
        elif loss > DEFAULT_TOL:
            self.proof = self.proof._replace(error=loss)  # this bound stands in for tol, so it covers the policy

    def _record(self) -> None:
        if self._snapshot is not None:
            self.snapshots.append(self._snapshot())
            if len(self.snapshots) * (16 * self.snapshots[0][0].size + 512) > MAX_HISTORY_BYTES:
                raise ValueError(
                    f"the history passed its limit of {MAX_HISTORY_BYTES >> 30} GiB after "
                    f"{self.estimate.iterations:,} iterations; leave it off, or set max_iterations or a larger tol"
                )


@contextmanager
def progress_bar(progress: Progress, total: int | None = None) -> Iterator[Callable[[int, str], Any]]:
    """Gives a function to report to. "auto" shows a bar only on a terminal, and only after a second."""
    if not progress or (progress == "auto" and not sys.stderr.isatty()):
        yield lambda done, note: None
        return
    from tqdm import tqdm

    with tqdm(desc="solving", total=total, delay=progress == "auto", leave=progress != "auto") as bar:

        def report(done: int, note: str) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        yield report
