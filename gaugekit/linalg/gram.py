"""The Gram matrix of a sparse matrix."""

from __future__ import annotations

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.sparse import csr_array

from gaugekit._utils.threads import run_split
from gaugekit._utils.types import FloatArray, Rows

_BLAS_SPEEDUP = 40  # dense multiply-adds in the time of one sparse one
_PARTS = 8


def lower_gram(X: Rows) -> FloatArray:
    """Return the lower triangle of XᵀX in Fortran order, for LAPACK. X has sorted columns."""
    from gaugekit.linalg._rows import add_gram

    n, m = X.shape
    gram = np.zeros((m, m))
    work = int(np.square(np.diff(X.indptr), dtype=np.float64).sum())
    if work * _BLAS_SPEEDUP > n * m * m:
        step = max(32, 2**21 // m)  # threaded OpenBLAS overruns its buffer on a larger block
        for start in range(0, n, step):
            dsyrk(1, X[start : start + step].toarray().T, 1, gram.T, lower=1, overwrite_c=1)
        return gram.T
    places = csr_array(
        (np.arange(X.nnz, dtype=X.indptr.dtype), X.indices, X.indptr), (n, m)
    ).tocsc()
    csr, csc = (X.indptr, X.indices, X.data), (places.indptr, places.indices, places.data)

    def add(first: int, last: int) -> None:
        for part in range(first, last):
            add_gram(csr, csc, gram, part, _PARTS)

    run_split(add, _PARTS, work)
    return gram.T
