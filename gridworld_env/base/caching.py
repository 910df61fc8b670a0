"""Numba's disk cache, made safe against upgrades, damage and a full disk.

The planners have the same file, since neither package may import the other.
"""

import functools
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache


def cached_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`numba.njit` with a cache that is keyed on the source of the whole package."""
    function.__qualname__ = f"{function.__name__}_{_package_digest():x}"  # numba names its cache files by this
    dispatcher = numba.njit(function, **options)
    with suppress(RuntimeError):  # no folder can be written, so compile in every process
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


@functools.cache
def _package_digest() -> int:
    """Numba notices edits only in a function's own file, though helpers, records and constants come from others."""
    package = Path(__file__).parents[1]
    sources = sorted(package.rglob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A file that cannot be read or written only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # The index is written first, so after a failed write it can point to code for other types.
        if loaded is None or loaded.signature.args != tuple(sig):
            return None
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
