"""Least squares on sparse features, factorised once for many targets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array, Index
from ..runtime.jit import kernel, unsigned

_RIDGE = 1e-13  # of each feature's own square, which makes redundant features harmless


def normal_equations(X: Any) -> Callable[[Array], Array]:
    """A function from targets to weights. It copies the factors, since SuperLU's own must stay on this thread."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    gram = X.T @ X
    squares = gram.diagonal()
    ridge = sparse.diags_array(np.where(squares > 0, _RIDGE * squares, 1.0))
    factors = splu((gram + ridge).tocsc())
    lower = _Triangle.of(factors.L)
    upper = _Triangle.of(factors.U)
    row_order = np.argsort(factors.perm_r)
    column_rank = factors.perm_c.copy()

    def weights(targets: Array) -> Array:
        x = (X.T @ targets)[row_order]
        _substitute(lower, x, False)
        _substitute(upper, x, True)
        return x[column_rank]

    return weights


class _Triangle(NamedTuple):
    """A triangular matrix by rows, with its diagonal apart."""

    diagonal: Array
    first_entry: Array  # (rows + 1,)
    column: Array  # (entries,)
    weight: Array  # (entries,) divided by the row's diagonal

    @classmethod
    def of(cls, matrix: Any) -> _Triangle:
        from scipy import sparse

        diagonal = matrix.diagonal()
        off_diagonal = sparse.tril(matrix, -1) + sparse.triu(matrix, 1)
        scaled = (sparse.diags_array(1 / diagonal) @ off_diagonal).tocsr()
        return cls(diagonal, scaled.indptr.astype(Index), scaled.indices.astype(Index), scaled.data)


@kernel
def _substitute(triangle: _Triangle, x: Array, is_upper: bool) -> None:
    """Solves the system in place: `x` begins as its right side. An upper triangle is solved from the last row back."""
    for step in range(len(x)):
        row = len(x) - 1 - step if is_upper else step
        total = x[unsigned(row)] / triangle.diagonal[unsigned(row)]
        for entry in range(triangle.first_entry[unsigned(row)], triangle.first_entry[unsigned(row + 1)]):
            total -= triangle.weight[entry] * x[triangle.column[entry]]
        x[unsigned(row)] = total
