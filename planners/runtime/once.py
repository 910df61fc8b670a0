"""Work that is put off until it is needed."""

from collections.abc import Callable


def once[T](work: Callable[[], T]) -> Callable[[], T]:
    """`functools.cache` for a function of no arguments. Setting that one up takes a tenth of a small solve."""
    results: list[T] = []

    def remembered() -> T:
        if not results:
            results.append(work())
        return results[0]

    return remembered
