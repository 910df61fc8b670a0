"""Keeps Ctrl-C quiet while the `gridworld` command is still importing. Other programs are left alone."""

import os
import sys
from types import TracebackType


def _report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if not isinstance(error, KeyboardInterrupt):
        sys.__excepthook__(kind, error, traceback)


_program = os.path.basename(sys.argv[0]) if sys.argv else ""
if _program in ("gridworld", "gridworld.exe") or sys.orig_argv[1:3] == ["-m", "gridworld_env"]:
    sys.excepthook = _report
