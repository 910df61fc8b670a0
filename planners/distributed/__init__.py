"""One model across MPI ranks, none of which ever holds all of it."""

from .link import world
from .solver import BlockSolution, solve

__all__ = ["BlockSolution", "solve", "world"]
