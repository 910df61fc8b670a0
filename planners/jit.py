"""Turns plain Python loops into kernels.

Numba's cache misses edits to a helper in another file, so a kernel calls only helpers from its own.
"""

import functools
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .threads import interruptible

P = ParamSpec("P")
T = TypeVar("T")

_TOY_SIZE = 1000  # array elements
_LONG_SIZE = 10_000_000
_interpreter_seconds_left = 0.1
_unregistered: list[Callable[..., Any]] = []
_loading = threading.Lock()


def helper(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function that kernels call."""
    _unregistered.append(function)
    return function


def prefetch(array: Any, index: Any) -> None:
    """In a kernel, starts loading `array[index]` into the cache. Any index is safe."""


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compiles `function` on first use; it then runs without the GIL.

    Loading numba takes far longer than solving a classroom example, so until something else has loaded it,
    toy inputs run through the same code in the interpreter, for a tenth of a second in all.
    """
    compiled = functools.cache(lambda: _compile(function))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        global _interpreter_seconds_left
        size = _largest_array(args[0])
        if size > _LONG_SIZE:
            return interruptible(compiled(), *args, **kwargs)
        if size > _TOY_SIZE or _interpreter_seconds_left <= 0 or "numba" in sys.modules:
            return compiled()(*args, **kwargs)
        began = time.perf_counter()
        with np.errstate(all="ignore"):
            result = function(*args, **kwargs)
        _interpreter_seconds_left -= time.perf_counter() - began
        return result

    return call


def _largest_array(argument: Any) -> int:
    return max([array.size for array in argument]) if isinstance(argument, tuple) else argument.size


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba.extending

    from . import prefetch as _  # noqa: F401

    with _loading:
        while _unregistered:
            # Helpers allocate nothing, and counting references to their arrays can cost far more than they do.
            numba.extending.register_jitable(forceinline=True, _nrt=False)(_unregistered.pop())
    # No fastmath: it breaks infinities. No parallel=True: its thread pools break under fork or threads.
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no folder can be written, so compile in every process
        return numba.njit(function, **options)
