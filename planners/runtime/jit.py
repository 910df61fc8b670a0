"""Turns plain Python loops into kernels."""

import functools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .caching import cached_jit, has_a_cache
from .threads import interruptible

_MOST_INTERPRETED_ELEMENTS = 1_000_000  # in one call, which then takes a second or two
_LONG_SIZE = 10_000_000


class _Budget(NamedTuple):
    """What the interpreter may take on."""

    size: float  # of a kernel's input, in array elements
    seconds: float  # in all: about what the first compiled kernels would cost


_WITH_A_CACHE = _Budget(5000, 0.4)
_WITHOUT_A_CACHE = _Budget(30_000, 3.0)
_seconds_interpreted = 0.0
_unregistered: list[Callable[..., Any]] = []
_loading = threading.Lock()


def helper[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function that kernels call."""
    _unregistered.append(function)
    return function


def prefetch(array: Any, index: Any) -> None:
    """In a kernel, starts loading `array[index]` into the cache. Any index is safe."""


def signed(number: Any) -> int:
    """As int64. In a kernel `int` leaves an unsigned number so, and mixing the two kinds makes floats."""
    return int(number)


def unsigned(index: Any) -> Any:
    """In a kernel, promises that `index` is not negative, which saves a test on each use."""
    return index


def kernel[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Compiles `function` on first use; it then runs without the GIL.

    That takes far longer than solving a classroom example. So toy inputs run through the same code in the interpreter,
    until they have taken as long as compiling would. Both ways give the same bits.
    """
    compiled = None

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        nonlocal compiled
        first: Any = args[0]
        size = max(map(len, first)) if isinstance(first, tuple) else first.size
        if compiled is None:
            if is_interpreted(size):
                with interpreting():
                    return function(*args, **kwargs)
            compiled = _compile(function)
        if size > _LONG_SIZE:
            return interruptible(compiled, *args, **kwargs)
        return compiled(*args, **kwargs)

    return call


def long_kernel[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A kernel whose work has nothing to do with the size of its input, so that it is always compiled."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return _compile(function)(*args, **kwargs)

    return call


def is_interpreted(size: int) -> bool:
    """Whether a kernel that has not been compiled would do without, for so many array elements."""
    if size <= _WITH_A_CACHE.size and _seconds_interpreted < _WITH_A_CACHE.seconds:
        return True
    return size <= _WITHOUT_A_CACHE.size and _seconds_interpreted < _WITHOUT_A_CACHE.seconds and not has_a_cache()


@contextmanager
def interpreting() -> Iterator[None]:
    """Counts the time against the interpreter's budget. As in compiled code, arithmetic never warns."""
    global _seconds_interpreted
    began = time.perf_counter()
    with np.errstate(all="ignore"):
        yield
    _seconds_interpreted += time.perf_counter() - began


def expect_work(elements: int) -> None:
    """Says that the next kernel may go over so many array elements, which is more than one pass over its input."""
    if elements > _MOST_INTERPRETED_ELEMENTS:
        stop_interpreting()


def stop_interpreting() -> None:
    """From now on every kernel is compiled."""
    global _seconds_interpreted
    _seconds_interpreted = math.inf


@functools.cache
def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba.extending

    with _loading:
        _teach_intrinsics()
        while _unregistered:
            # Helpers allocate nothing, and counting references to their arrays can cost far more than they do.
            numba.extending.register_jitable(forceinline=True, no_cfunc_wrapper=True, _nrt=False)(_unregistered.pop())
    # No fastmath: it breaks infinities. No parallel=True: its thread pools break under fork or threads.
    return cached_jit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


@functools.cache
def _teach_intrinsics() -> None:
    from .intrinsics import teach

    teach(prefetch, signed, unsigned)
