"""Compilation for the few loops that numpy cannot express."""

from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def compiled(function: Callable[..., Any], *helpers: Callable[..., Any]) -> Callable[..., Any]:
    """`function` through numba, which loads on first use. `helpers` are the functions that it calls."""
    import numba.extending

    from .caching import cached_jit

    for helper in helpers:
        numba.extending.register_jitable(helper)
    return cached_jit(function, nogil=True)
