"""Runs kernels, which release the GIL, on Python's own threads."""

import atexit
import functools
import math
import os
import signal
import sys
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SHARE_SIZE = 100_000  # array elements
_unfinished: set[Future[Any]] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)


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


def thread_limit() -> int:
    """NUMBA_NUM_THREADS, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    if asked and not asked.isdecimal():
        raise ValueError(f"the environment variable NUMBA_NUM_THREADS must be a whole number, not {asked!r}")
    return max(1, int(asked or min(cores, _cpu_quota())))


@functools.cache
def _cpu_quota(folder: Path = Path("/sys/fs/cgroup")) -> float:
    """The cores' worth of time that a container grants, under either version of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
            return math.ceil(quota / period) if quota > 0 else math.inf
    return math.inf


def within_thread_limit() -> AbstractContextManager[Any]:
    """Holds BLAS, which starts threads of its own, to `thread_limit`."""
    if thread_limit() >= (os.cpu_count() or 1):
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(thread_limit(), user_api="blas")


def in_parallel(work: Callable[[tuple[int, int]], T], count: int, size: int, before: Any = None) -> list[T]:
    """Calls `work((first, stop))` on shares of range(count): one a core, if `size` elements repay the threads.

    `before[i]` is the work that comes before item i, where items differ.
    """
    if size < 2 * _SHARE_SIZE:
        return [work((0, count))]
    shares = min(thread_limit(), int(size) // _SHARE_SIZE)
    cuts = [count * share // shares for share in range(shares + 1)]
    if before is not None:
        cuts[1:-1] = (bisect_left(before, int(before[-1]) * share // shares) for share in range(1, shares))
    first, *others = pairwise(cuts)
    started = [_pool(os.getpid()).submit(work, share) for share in others]
    return [work(first), *(share.result() for share in started)]


def ahead(work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """`map`, where a second thread does each item while the caller is busy with the last one's result."""
    if len(items) < 2 or thread_limit() < 2:
        yield from map(work, items)
        return
    coming = _pool(os.getpid()).submit(work, items[0])
    for item in items[1:]:
        result, coming = coming.result(), _pool(os.getpid()).submit(work, item)
        yield result
    yield coming.result()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(os.cpu_count())
