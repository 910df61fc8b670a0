"""Arrays and positions, as the whole package takes them."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Position = tuple[int, int]
"""Always (row, col), counted from the top left."""
