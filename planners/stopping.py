"""When the user wants a planner to stop, and what it shows until then."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from . import arguments

DEFAULT_TOL = 1e-6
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
