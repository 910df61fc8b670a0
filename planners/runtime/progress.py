"""Progress bars for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

type Progress = bool | Literal["auto"]
type Report = Callable[[int, str], Any]
"""Takes how much is done, and a note."""


def no_report(done: int, note: str) -> None:
    """The `Report` for when there is no bar."""


@contextmanager
def progress_bar(progress: Progress, total: int | None = None, task: str = "solving") -> Iterator[Report]:
    """Gives a function to report to. "auto" shows a bar only on a terminal, and only after a second."""
    is_auto = progress == "auto"
    if not progress or (is_auto and not sys.stderr.isatty()):
        yield no_report
        return
    from tqdm import tqdm

    with tqdm(desc=task, total=total, delay=1 if is_auto else 0, leave=not is_auto) as bar:

        def report(done: int, note: str) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        yield report
