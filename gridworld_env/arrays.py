"""Arrays and positions, as the whole package takes them."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Position = tuple[int, int]
"""Always (row, col), counted from the top left."""


def array_of(given: Any, *fields: str) -> Any:
    """The first of these `fields` that a planner's or a learner's result has. Anything else stands for itself."""
    if not (hasattr(given, "error_bound") or hasattr(given, "returns")):
        return given
    for name in fields:
        if hasattr(given, name):
            return getattr(given, name)
    raise ValueError(f"this {type(given).__name__} has no {fields[-1]} to draw")
