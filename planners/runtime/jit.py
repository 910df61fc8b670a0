"""Turns plain Python loops into kernels."""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .threads import interruptible

P = ParamSpec("P")
T = TypeVar("T")

_TOY_SIZE = 1000  # array elements
_LONG_SIZE = 10_000_000
# About as long as loading numba takes. It is a count and not a clock, so that every run takes the same path.
_interpreter_elements_left = 300_000
_unregistered: list[Callable[..., Any]] = []
_loading = threading.Lock()


def helper(function: Callable[P, T]) -> Callable[P, T]:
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


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compiles `function` on first use; it then runs without the GIL.

    Loading numba takes far longer than solving a classroom example, so until something else has loaded it,
    toy inputs run through the same code in the interpreter, for about half a second in all.
    """
    compiled = functools.cache(lambda: _compile(function))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        size = _largest_array(args[0])
        if size > _LONG_SIZE:
            return interruptible(compiled(), *args, **kwargs)
        if not _is_interpreted(size):
            return compiled()(*args, **kwargs)
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return call


def expect_work(elements: int) -> None:
    """Says that the next kernel may go over so many array elements, which is more than one pass over its input."""
    global _interpreter_elements_left
    _interpreter_elements_left -= elements


def _is_interpreted(size: int) -> bool:
    if size > _TOY_SIZE or size > _interpreter_elements_left or "numba" in sys.modules:
        return False
    expect_work(size)
    return True


def _largest_array(argument: Any) -> int:
    return max(map(len, argument)) if isinstance(argument, tuple) else argument.size


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba.extending

    from .caching import cached_jit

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
