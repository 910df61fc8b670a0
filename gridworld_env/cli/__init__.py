"""The `gridworld` command: the only part of this package that uses the planners, and only by their public names."""

import atexit
import gc
import io
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from planners import ConvergenceError

from ..world.presets import PRESETS
from .options import parse
from .planning import is_spokesman
from .solve import run_solve

_MISTAKES = (ValueError, OSError, ImportError, MemoryError, ConvergenceError, gym.error.Error)
"""The errors that get one line, and no traceback."""
_STATUS_OF_A_MISTAKE = 2
_STATUS_OF_A_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # for the arrows
    atexit.register(gc.freeze)  # or the process would end with 0.3 s of collecting numba's objects
    options = None
    try:
        options = parse(argv)
        return _run(options)
    except KeyboardInterrupt:
        _die_of_interrupt()
        raise
    except BrokenPipeError:
        return _STATUS_OF_A_BROKEN_PIPE
    except _MISTAKES as error:
        if options is None or is_spokesman(options):
            print("gridworld:", _one_line(error), file=sys.stderr)
        return _STATUS_OF_A_MISTAKE


def _run(options: Namespace) -> int:
    if options.command == "presets":
        for name, preset in PRESETS.items():
            print(f"{name:<17} gamma {preset.arguments['gamma']:<5g} {preset.about}")
        return 0
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        return run_solve(options)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print("gridworld: warning:", message, file=sys.stderr)


def _one_line(error: BaseException) -> str:
    message = str(error) or "out of memory"
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    return " ".join(message.split())


def _die_of_interrupt() -> None:
    """Ends the process at once, as an uncaught Ctrl-C would in the end. Compiled work may still be running."""
    sys.stdout.flush()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
