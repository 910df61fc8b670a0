"""A route by scikit-image, as a script: MAP START GOAL OUT."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.graph import MCP_Geometric


def read(path: Path) -> np.ndarray:
    """The mask of the free cells."""
    if path.suffix == ".map":
        return np.array([np.frombuffer(line, np.uint8) for line in path.read_bytes().splitlines()[4:]]) == ord(".")
    return np.asarray(Image.open(path)) > 127


def route(path: Path, start: tuple[int, ...], goal: tuple[int, ...]) -> list[tuple[int, int]]:
    search = MCP_Geometric(np.where(read(path), 1.0, np.inf))
    search.find_costs([goal])
    return search.traceback(start)


if __name__ == "__main__":
    ends = (tuple(map(int, end.split(","))) for end in sys.argv[2:4])
    np.savetxt(sys.argv[4], route(Path(sys.argv[1]), *ends), "%d", ",")
