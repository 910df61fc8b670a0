"""Turns plain Python loops into kernels.

Numba's cache misses edits to a helper in another file, so a kernel calls only helpers from its own.
"""

import atexit
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
T = TypeVar("T")

_TOY_SIZE = 1000  # array elements
_SHARE_SIZE = 100_000
_LONG_SIZE = 10_000_000
_interpreter_seconds_left = 0.1
_unregistered: list[Callable[..., Any]] = []
_unfinished: set[Future[Any]] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)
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


def interruptible(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs compiled code, which is deaf to Ctrl-C, on a thread that can be abandoned."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    _unfinished.add(outcome)
    outcome.add_done_callback(_unfinished.discard)
    threading.Thread(target=work, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:  # on Windows an endless wait would be deaf too
        pass
    return outcome.result()


@atexit.register
def _exit_cleanly() -> None:
    """Shutting the interpreter down would free memory that abandoned work still uses."""
    if _unfinished and isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        die_of_interrupt()
    wait(_unfinished.copy())


def die_of_interrupt() -> None:
    """Ends the process at once, as an uncaught Ctrl-C would in the end."""
    sys.stdout.flush()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def in_parallel(work: Callable[[tuple[int, int]], T], count: int, size: int) -> list[T]:
    """Calls `work((first, stop))` on shares of range(count): one a core, if `size` elements repay the threads."""
    if size < 2 * _SHARE_SIZE:
        return [work((0, count))]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    shares = max(1, min(int(os.environ.get("NUMBA_NUM_THREADS", cores)), size // _SHARE_SIZE))
    first, *others = ((count * share // shares, count * (share + 1) // shares) for share in range(shares))
    started = [_pool(os.getpid()).submit(work, share) for share in others]
    return [work(first), *(share.result() for share in started)]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(os.cpu_count())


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
