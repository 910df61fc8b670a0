"""Array types and small helpers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

type Array = NDArray[Any]
Index = np.uint32
"""Unsigned, so that compiled code skips the check for negative indices."""
NOWHERE = 2**32 - 1
"""The `Index` that stands for no place."""
EPSILON = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).tiny)


def numbering(marks: Array) -> Array:
    """Consecutive numbers for the places that the mask marks, and NOWHERE for the others."""
    marked = np.flatnonzero(marks)
    number = np.full(len(marks), NOWHERE, Index)
    number[marked] = np.arange(len(marked), dtype=Index)
    return number


def ranks_of(order: Array) -> Array:
    """The inverse of a permutation: each item's place in `order`."""
    rank = np.empty(len(order), Index)
    rank[order] = np.arange(len(order), dtype=Index)
    return rank


def offsets(counts: Array) -> Array:
    """Where each run begins, and where the last one stops."""
    starts = np.zeros(counts.size + 1, Index)
    np.cumsum(counts, out=starts[1:], dtype=Index)
    return starts


def runs(first: Array, stop: Array) -> Array:
    """The concatenation of range(first[i], stop[i])."""
    counts = (stop - first).astype(np.int64)
    return np.arange(counts.sum()) + (stop - counts.cumsum()).repeat(counts)


def magnitude(numbers: Array) -> float:
    """The size of the largest number, leaving out -inf."""
    return float(_magnitude(numbers.reshape(-1)))


@kernel
def _magnitude(numbers: Array) -> float:
    largest = 0.0
    has_nan = False
    for number in numbers:
        largest = max(largest, abs(number) if number > -np.inf else 0.0)
        has_nan |= number != number
    return np.nan if has_nan else largest


def largest_change(before: Array, after: Array) -> float:
    """max |after - before|, where staying at -inf is no change."""
    with np.errstate(invalid="ignore"):
        changes = after - before
    return float(np.fmax.reduce(np.abs(changes, out=changes), initial=0.0))  # fmax skips NaN


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
