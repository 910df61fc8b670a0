"""Arrays and positions, as the whole package takes them."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Position = tuple[int, int]
"""Always (row, col), counted from the top left."""


def read_only(array: Array) -> Array:
    """The same array, which from now on refuses to be changed."""
    array.flags.writeable = False
    return array


def divide_up(count: int, size: int) -> int:
    """How many pieces of that size it takes to hold `count` things."""
    return -(-count // size)
