"""Type names shared by the package."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Position = tuple[int, int]
"""Always (row, col), counted from the top left."""
