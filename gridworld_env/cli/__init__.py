"""The `gridworld` command: the only part of this package that uses the planners."""

import io
import sys
import warnings
from collections.abc import Sequence

import gymnasium as gym

from planners import ConvergenceError
from planners.threads import die_of_interrupt

from ..world.presets import PRESETS
from .options import parse
from .solve import is_spokesman, run


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # for the arrows
    options = None
    try:
        options = parse(argv)
        if options.command == "presets":
            for name, (about, arguments) in PRESETS.items():
                print(f"{name:<17} gamma {arguments['gamma']:<5g} {about}")
        else:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: print("gridworld: warning:", message, file=sys.stderr)
                return run(options)
    except KeyboardInterrupt:
        die_of_interrupt()
    except BrokenPipeError:
        return 141
    except (ValueError, OSError, ImportError, MemoryError, ConvergenceError, gym.error.Error) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else str(error) or "out of memory"  # type: ignore[union-attr]
        if options is None or is_spokesman(options):
            print("gridworld:", *message.split(), file=sys.stderr)
        return 2
    return 0
