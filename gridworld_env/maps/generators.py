"""Seeded random layouts. Each starts at the bottom left and has a way to its goal at the top right."""

import numpy as np

from ..base import checks
from ..base.arrays import Array, divide_up
from ..base.compiled import compiled
from ..tiles.codes import FLOOR, GOAL, PIT, START, WALL


def maze(shape: tuple[int, int], *, seed: int | None = None) -> list[str]:
    """A perfect maze: one path between any two cells. An even size leaves the last row or column solid.

    Args:
        shape: (rows, columns).
        seed: The same seed gives the same map.

    Returns:
        Rows of text, for `layout=`.

    Examples:
        >>> from gridworld_env import maze
        >>> maze((1, 5), seed=0)
        ['S...G']
    """
    rows, cols = _shape(shape)
    cells = np.full((rows, cols), WALL, np.uint8)
    n_even_cells = divide_up(rows, 2) * divide_up(cols, 2)
    dice = np.random.default_rng(seed).integers(12, size=n_even_cells, dtype=np.uint8)
    compiled(_carve)(cells, dice, np.empty((n_even_cells, 2), np.int32))
    return _layout(cells, bottom=(rows - 1) // 2 * 2, right=(cols - 1) // 2 * 2)


def rooms(shape: tuple[int, int], *, room_size: int = 7, seed: int | None = None) -> list[str]:
    """Square rooms, with a door at a random place in every wall between two of them.

    Args:
        shape: (rows, columns).
        room_size: The side of each room, in cells.
        seed: The same seed gives the same map.

    Returns:
        Rows of text, for `layout=`.

    Examples:
        >>> import gymnasium as gym
        >>> from gridworld_env import rooms
        >>> gym.make("GridWorld-v0", layout=rooms((15, 31), seed=0)).shape
        (15, 31)
    """
    rows, cols = _shape(shape)
    pitch = checks.count("room_size", room_size) + 1
    rng = np.random.default_rng(seed)
    cells = np.full((rows, cols), FLOOR, np.uint8)
    for view in (cells, cells.T):
        view[pitch - 1 : -1 : pitch] = WALL
    for view in (cells, cells.T):
        walls = np.arange(pitch - 1, view.shape[0] - 1, pitch)[:, None]
        room_starts = np.arange(0, view.shape[1], pitch)
        room_ends = np.minimum(room_starts + pitch - 1, view.shape[1])
        doors = rng.integers(room_starts, room_ends, (len(walls), len(room_starts)))
        view[walls, doors] = FLOOR
    return _layout(cells, rows - 1, cols - 1)


def scatter(shape: tuple[int, int], *, walls: float = 0.2, pits: float = 0.0, seed: int | None = None) -> list[str]:
    """Open floor with walls and pits at random, but for one random path that is kept clear.

    Args:
        shape: (rows, columns).
        walls: The chance that a cell is a wall.
        pits: The chance that it is a pit.
        seed: The same seed gives the same map.

    Returns:
        Rows of text, for `layout=`.

    Examples:
        >>> from gridworld_env import scatter
        >>> scatter((2, 4), walls=0, seed=0)
        ['...G', 'S...']
    """
    rows, cols = _shape(shape)
    if checks.fraction("walls", walls) + checks.fraction("pits", pits) > 1:
        raise ValueError(f"walls and pits must add up to at most 1, not {walls + pits}")
    rng = np.random.default_rng(seed)
    draws = rng.random((rows, cols), np.float32)
    # A lookup is several times as fast as assigning through random masks.
    thresholds_above = (draws < walls).view(np.uint8) + (draws < walls + pits)
    cells = np.array([FLOOR, PIT, WALL], np.uint8)[thresholds_above]
    goes_up = rng.permutation(rows + cols - 2) < rows - 1
    path_rows = rows - 1 - np.cumsum(goes_up)
    path_cols = np.cumsum(~goes_up)
    cells[path_rows, path_cols] = FLOOR
    return _layout(cells, rows - 1, cols - 1)


def _shape(shape: tuple[int, int]) -> tuple[int, int]:
    rows, cols = checks.map_shape("shape", shape)
    if max(rows, cols) < 3:
        raise ValueError(f"shape must be at least 3 cells long one way, not {shape!r}")
    return rows, cols


def _layout(cells: Array, bottom: int, right: int) -> list[str]:
    cells[bottom, 0] = START
    cells[0, right] = GOAL
    return [row.tobytes().decode() for row in cells]


def _carve(cells: Array, dice: Array, trail: Array) -> None:
    """Depth-first search over the even cells. A 12-sided die picks fairly among 1 to 4 ways."""
    ways = np.empty((4, 2), np.int32)
    cells[0, 0] = FLOOR
    trail[0, 0] = 0
    trail[0, 1] = 0
    depth = 0
    n_carved = 0
    while depth >= 0:
        row = trail[depth, 0]
        col = trail[depth, 1]
        n_ways = 0
        for down, right in ((-2, 0), (2, 0), (0, -2), (0, 2)):
            to_row = row + down
            to_col = col + right
            if 0 <= to_row < cells.shape[0] and 0 <= to_col < cells.shape[1]:
                ways[n_ways, 0] = to_row
                ways[n_ways, 1] = to_col
                n_ways += cells[to_row, to_col] == WALL  # an `if` here would be mispredicted half of the time
        if n_ways == 0:
            depth -= 1
            continue
        way = dice[n_carved] % n_ways
        to_row = ways[way, 0]
        to_col = ways[way, 1]
        cells[(row + to_row) // 2, (col + to_col) // 2] = FLOOR
        cells[to_row, to_col] = FLOOR
        n_carved += 1
        depth += 1
        trail[depth, 0] = to_row
        trail[depth, 1] = to_col
