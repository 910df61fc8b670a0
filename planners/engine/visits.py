"""How often a chain visits each state: the solution of its transpose."""

from dataclasses import replace

import numpy as np

from ..kernels.rows import Rows
from ..runtime.arrays import Array
from .ladder import Work
from .ordering import along_the_flow
from .problem import pose


def expected_visits(chain: Rows, gamma: float, begins: Array, work: Work, tolerance: float = 0.0) -> Array:
    """Solves d = begins + gamma P'd. At gamma 1, the chain's episodes must end."""
    transpose = pose(Rows.from_matrix(chain.matrix().T.tocsr(), begins), gamma)
    downstream = along_the_flow(chain)
    if downstream is not None:
        transpose = replace(transpose, ordering=lambda: downstream)
    return work.settle(transpose, tolerance, np.zeros(chain.n_states)).values.clip(min=0)
