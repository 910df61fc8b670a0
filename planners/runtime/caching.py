"""Numba's disk cache, made safe against upgrades, damage and a full disk."""

import functools
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


def cached_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    import numba

    function.__qualname__ = f"{function.__name__}_{_package_digest():x}"  # numba names its cache files by this
    dispatcher = numba.njit(function, **options)
    # With no folder to write to, or a numba whose private classes have changed, every process compiles for itself.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        dispatcher._cache = _forgiving_cache_class()(function)
    return dispatcher


@functools.cache
def has_a_cache() -> bool:
    """Whether any kernel is cached beside the source or in NUMBA_CACHE_DIR. Asking numba would mean loading it."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parents[1]
    return any(Path(folder).rglob(f"*_{_package_digest():x}-*.nbi"))


@functools.cache
def _say_once_that_it_compiles() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("planners: compiling for some seconds; later runs will not need to", file=sys.stderr)


@functools.cache
def _package_digest() -> int:
    """Numba notices edits only in a function's own file, though helpers, records and constants come from others."""
    return zlib.crc32(b"".join(source.read_bytes() for source in sorted(Path(__file__).parents[1].rglob("*.py"))))


@functools.cache
def _forgiving_cache_class() -> type:
    from numba.core.caching import FunctionCache

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, sig: Any, target_context: Any) -> Any:
            loaded = self._load(sig, target_context)
            if loaded is None:
                _say_once_that_it_compiles()
            return loaded

        def _load(self, sig: Any, target_context: Any) -> Any:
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
