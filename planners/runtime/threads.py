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
from typing import Any

SHARE_SIZE = 100_000  # array elements
_unfinished: set[Future[Any]] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)


def interruptible[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs compiled code, which is deaf to Ctrl-C, on a thread that can be abandoned."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    _unfinished.add(future)
    future.add_done_callback(_unfinished.discard)
    threading.Thread(target=work, daemon=True).start()
    while not wait([future], timeout=0.1).done:  # on Windows an endless wait would be deaf too
        pass
    return future.result()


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
    asked = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    if not asked:
        return max(1, int(min(_cores(), _cpu_quota())))
    if not asked.isdecimal():
        raise ValueError(f"the environment variable NUMBA_NUM_THREADS must be a whole number, not {asked!r}")
    return max(1, int(asked))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return _all_cores()


def _all_cores() -> int:
    """The machine's cores, whether or not this process may use them."""
    count = os.cpu_count()
    return 1 if count is None else count


@functools.cache
def _cpu_quota(folder: Path = Path("/sys/fs/cgroup")) -> float:
    """The cores' worth of time that a container grants, under either version of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            text = " ".join((folder / name).read_text() for name in names)
            quota, period = map(int, text.split())
            return math.ceil(quota / period) if quota > 0 else math.inf
    return math.inf


def within_thread_limit() -> AbstractContextManager[Any]:
    """Holds BLAS, which starts threads of its own, to `thread_limit`."""
    if thread_limit() >= _all_cores():
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(thread_limit(), user_api="blas")


def in_parallel[T](work: Callable[[tuple[int, int]], T], count: int, size: int, before: Any = None) -> list[T]:
    """Calls `work((first, stop))` on shares of range(count): one a core, if `size` elements repay the threads.

    `before[i]` is the work that comes before item i, where items differ.
    """
    if size < 2 * SHARE_SIZE:
        return [work((0, count))]
    shares = min(thread_limit(), int(size) // SHARE_SIZE)
    cuts = [count * share // shares for share in range(shares + 1)]
    if before is not None:
        cuts[1:-1] = (bisect_left(before, int(before[-1]) * share // shares) for share in range(1, shares))
    first, *others = pairwise(cuts)
    started = [_pool(os.getpid()).submit(work, share) for share in others]
    return [work(first), *(share.result() for share in started)]


def ahead[T](work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """`map`, where a second thread does each item while the caller is busy with the last one's result."""
    if len(items) < 2 or thread_limit() < 2:
        yield from map(work, items)
        return
    coming = _pool(os.getpid()).submit(work, items[0])
    for item in items[1:]:
        result = coming.result()
        coming = _pool(os.getpid()).submit(work, item)
        yield result
    yield coming.result()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(os.cpu_count())
