"""Compilation for the few loops that numpy cannot express."""

from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def compiled(function: Callable[..., Any], *helpers: Callable[..., Any]) -> Callable[..., Any]:
    """`function` through numba, which loads on first use. `helpers` are the functions that it calls."""
    import numba.extending

    for helper in helpers:
        numba.extending.register_jitable(helper)
    try:
        return numba.njit(function, cache=True, nogil=True)
    except RuntimeError:  # no folder can be written, so compile in every process
        return numba.njit(function, nogil=True)
