"""Least squares on sparse features, factorised once for many targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.bellman import sweep
from ..kernels.rows import Rows
from ..runtime.arrays import Array, Index


def normal_equations(X: Any) -> Callable[[Array], Array]:
    """A function from targets to weights. It copies the factors, since SuperLU's own must stay on this thread."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    gram = X.T @ X
    ridge = sparse.diags_array(np.where(gram.diagonal() > 0, 1e-13 * gram.diagonal(), 1.0))
    factors = splu((gram + ridge).tocsc())  # the ridge makes redundant features harmless
    forward, backward = _substitution(factors.L.tocsr()), _substitution(factors.U.tocsr()[::-1, ::-1])
    row_order, column_rank = np.argsort(factors.perm_r), factors.perm_c.copy()
    return lambda targets: backward(forward((X.T @ targets)[row_order])[::-1])[::-1][column_rank]


def _substitution(lower: Any) -> Callable[[Array], Array]:
    """Solves a lower triangular system, which one Gauss-Seidel sweep does exactly."""
    from scipy import sparse

    diagonal = lower.diagonal()
    rows = Rows.from_matrix((sparse.diags_array(-1 / diagonal) @ sparse.tril(lower, -1)).tocsr(), diagonal)

    def solve(right: Array) -> Array:
        x, unused = np.zeros(len(right)), np.empty(len(right), Index)
        sweep(rows._replace(reward=right / diagonal), 1.0, None, x, x, unused, 1, 0.0, (0, len(x)))
        return x

    return solve
