"""Cholesky factors of many small matrices, which LAPACK would take one call at a time."""

import numpy as np

from gaugekit._utils.jit import kernel
from gaugekit._utils.types import FloatArray


@kernel
def factor_all(S: FloatArray, kept: FloatArray, first: int, last: int) -> None:
    """Factor each lower triangle in place. `kept` gets the least share of a diagonal entry left."""
    for m in range(first, last):
        L, kept[m] = S[m], 1.0
        for i in range(len(L)):
            for j in range(i + 1):
                total = 0.0
                for k in range(j):
                    total += L[i, k] * L[j, k]
                left = L[i, j] - total
                if j < i:
                    L[i, j] = left / L[j, j]
                else:
                    kept[m] = min(kept[m], left / L[i, i] if left > 0 else 0.0)
                    L[i, i] = np.sqrt(left) if left > 0 else 1.0


@kernel
def solve_all(S: FloatArray, b: FloatArray, first: int, last: int) -> None:
    """Solve in place with each factor of `factor_all`."""
    for m in range(first, last):
        L, x = S[m], b[m]
        for i in range(len(x)):
            total = 0.0
            for k in range(i):
                total += L[i, k] * x[k]
            x[i] = (x[i] - total) / L[i, i]
        for i in range(len(x) - 1, -1, -1):
            x[i] /= L[i, i]
            known = x[i]
            for k in range(i):
                x[k] -= L[i, k] * known
