"""Checks of the matrices that users pass."""

from __future__ import annotations

from reprlib import repr as brief
from typing import cast

import numpy as np

from gaugekit._utils.checks import real_array
from gaugekit._utils.types import Columns, FloatArray, Indices, Rows
from gaugekit.errors import Argument, InvalidInputError

_DENSE = 0.1  # the share of nonzero entries from which BLAS is faster


def sparse_matrix(matrix: object, name: str, keep_float32: bool = False) -> Rows:
    """Return a finite float64 `csr_array` with sorted columns. It may share `matrix`'s memory."""
    from scipy.sparse import csr_array, issparse

    given = cast("Rows", matrix if issparse(matrix) else real_array(matrix, name))
    if given.ndim != 2 or given.dtype.kind not in "biuf":
        raise InvalidInputError(
            Argument(name),
            f" has shape {given.shape} and type {given.dtype}; give a matrix of real "
            f"numbers, dense or sparse, in place of {brief(matrix)}.",
        )
    if given.dtype != np.float64 and not (keep_float32 and given.dtype == np.float32):
        given = given.astype(np.float64)  # before duplicates are summed, which could wrap
    X: Rows = given if isinstance(given, csr_array) else csr_array(given)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(np.einsum("i->", X.data))
    if suspect and len(bad := np.flatnonzero(~np.isfinite(X.data))):
        row = np.searchsorted(X.indptr, entry := bad[0], side="right") - 1
        raise InvalidInputError(
            Argument(name),
            f" has {X.data[entry]} at row {row}, column {X.indices[entry]}; replace it with a "
            "finite number.",
        )
    return X


def as_rows(matrix: object) -> Rows:
    """Return one of our own matrices as a `csr_array`."""
    from scipy.sparse import csr_array

    return csr_array(cast("Rows", matrix))


def with_values(X: Rows, values: FloatArray) -> Rows:
    """Return the matrix with X's pattern and other values."""
    from scipy.sparse import csr_array

    return csr_array((values, X.indices, X.indptr), X.shape)


def diagonal(entries: FloatArray) -> Rows:
    """Return the sparse matrix with `entries` on its diagonal."""
    from scipy.sparse import diags_array

    return as_rows(diags_array(entries))


def times(matrix: Rows | Columns | FloatArray, x: FloatArray) -> FloatArray:
    """Return `matrix @ x`.

    Dense matrices go through scipy's BLAS, as factorizations do. NumPy's is another library, whose
    idle threads would spin on the same cores.
    """
    if isinstance(matrix, np.ndarray) and x.ndim == 2 and matrix.size and x.size:
        from scipy.linalg.blas import dgemm

        (a, flip_a), (b, flip_b) = (
            (m, 1) if m.flags.f_contiguous else (m.T, 0) for m in (x, matrix)
        )
        return dgemm(1, a, b, trans_a=flip_a, trans_b=flip_b).T
    return cast(FloatArray, matrix @ x)


def dot(x: FloatArray, y: FloatArray) -> float:
    """Return xᵀy without waking BLAS's threads, which would then spin beside ours."""
    return float(np.einsum("i,i->", x, y))


def norm(x: FloatArray) -> float:
    return float(np.sqrt(dot(x, x)))


def metric_matrix(metric: object, name: str) -> Rows:
    """Return a checked metric from a matrix, or from a vector for its diagonal."""
    from scipy.sparse import issparse

    if not issparse(metric) and (entries := real_array(metric, name)).ndim == 1:
        metric = diagonal(entries)
    return positive_definite(sparse_matrix(metric, name), name)


def positive_definite(matrix: Rows, name: str) -> Rows:
    """Return the symmetric part of `matrix`, having checked that it is a metric."""
    from scipy.linalg.lapack import dpstrf
    from scipy.sparse.linalg import splu

    def refuse(fault: str) -> InvalidInputError:
        return InvalidInputError(
            Argument(name), f" {fault}; give a symmetric positive definite matrix."
        )

    n, entries = matrix.shape[0], matrix.diagonal()
    if matrix.shape != (n, n):
        raise refuse(f"has shape {matrix.shape}")
    if not (entries > 0).all():
        i = int(entries.argmin())
        raise refuse(f"is not positive definite: its diagonal has {entries[i]:.3g} at {i}")
    if matrix.nnz == n:
        return matrix
    scale = diagonal(entries**-0.5)
    unit = as_rows(scale @ matrix @ scale)
    skew = as_rows(abs(unit - unit.T)).tocoo()
    if skew.nnz and skew.data.max() > 1e-8:
        i, j = (int(axis[skew.data.argmax()]) for axis in skew.coords)
        raise refuse(
            f"is not symmetric: [{i}, {j}] is {matrix[i, j]:.6g} and [{j}, {i}] is "
            f"{matrix[j, i]:.6g}"
        )
    # Elimination down the diagonal meets only positive pivots iff the matrix is definite.
    if unit.nnz > n * n // 20:
        factor, _, _, failed = dpstrf(unit.toarray(order="F"), overwrite_a=True)
        least = 0 if failed else factor.diagonal().min() ** 2
    else:
        try:
            lu = splu(unit.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            least = lu.U.diagonal().min() if np.array_equal(lu.perm_r, lu.perm_c) else 0
        except RuntimeError:
            least = 0
    if least < 1e-13:
        raise refuse("is not positive definite: it has an eigenvalue that is negative or nearly 0")
    return as_rows((matrix + matrix.T) / 2)


def from_entries(
    values: FloatArray | float, rows: Indices, columns: Indices, shape: tuple[int, int]
) -> Rows:
    """Return the sparse matrix with these entries, of which repeats add up."""
    from scipy.sparse import coo_array

    data = np.broadcast_to(values, len(rows)).astype(np.float64)
    X = as_rows(coo_array((data, (rows, columns)), shape))
    X.eliminate_zeros()
    return X


def column_sizes(X: Rows | Columns) -> FloatArray:
    """Return the largest entry of each column."""
    entries, sizes = X.tocoo(), np.zeros(X.shape[1])
    np.maximum.at(sizes, entries.coords[1], np.abs(entries.data))
    return sizes


def stored(matrix: object) -> Rows | FloatArray:
    """Return a matrix as dense or as sparse, whichever multiplies faster."""
    if isinstance(matrix, np.ndarray):
        return matrix
    rows = as_rows(matrix)
    return rows.toarray() if rows.nnz > _DENSE * rows.shape[0] * rows.shape[1] else rows
