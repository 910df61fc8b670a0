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


def cached_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    function.__qualname__ = f"{function.__name__}_{_package_digest():x}"  # numba names its cache files by this
    dispatcher = numba.njit(function, **options)
    # With no folder to write to, or a numba whose private classes have changed, every process compiles for itself.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        dispatcher._cache = _forgiving_cache_class()(function)
    return dispatcher


@functools.cache
def _package_digest() -> int:
    """Numba notices edits only in a function's own file, though helpers, records and constants come from others."""
    package = Path(__file__).parents[1]
    sources = sorted(package.rglob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


@functools.cache
def _forgiving_cache_class() -> type:
    from numba.core.caching import FunctionCache

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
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

    return ForgivingCache
