"""Null spaces of real or filled-in matrices, by a rank-revealing factorization.

A pivoted Cholesky factor of the Gram matrix of some rows proposes null vectors. It squares the
condition number and misses rare rows, so it only rules out what is far from null. Every proposal is
then held against all of X, and those that fail are settled by an SVD, which squares nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np
from scipy.linalg import solve_triangular, svd
from scipy.linalg.lapack import dgetrf, dgetrs, dpotrs, dpstrf
from scipy.sparse import csc_array

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import as_rows, times, with_values
from gaugekit._utils.types import FloatArray, IntArray, Rows
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.linalg.elimination import Survey
from gaugekit.linalg.gram import lower_gram
from gaugekit.linalg.result import NullSpace
from gaugekit.linalg.rounding import EPSILON
from gaugekit.linalg.vectors import Vectors

MAX_DENSE_COLUMNS: Final = 50_000
_DOUBT = 100  # a singular value this close above the default tolerance is neither 0 nor clearly not
_PROBES = 6


def factored_null_space(X: Rows, facts: Survey, tolerance: float | None) -> NullSpace:
    """Return the numerical null space of X with its columns scaled to norm 1."""
    zero = facts.rounding if tolerance is None else max(tolerance, 8 * EPSILON)
    clear = zero * (_DOUBT if tolerance is None else 1)
    filled, rng = np.flatnonzero(facts.counts), np.random.default_rng(0)
    n, m = X.shape[0], len(filled)
    _require_size(n, m)
    scale = _column_norms(X, facts.largest)
    norms = scale[filled]
    mixed = times(X.T, rng.random((n, _PROBES)) - 0.5)
    probes = mixed[filled] / norms[:, None] * np.sqrt(12 / _PROBES)

    def unit(rows: Rows) -> Rows:
        rows = rows if m == X.shape[1] else rows[:, filled]
        return with_values(rows, rows.data / norms[rows.indices])

    vectors, least = Vectors(np.zeros(0, np.int64), np.arange(m), np.zeros((m, 0))), 1.0
    untidy, floor = False, max(1e-6, 10 * clear)
    if 0 < n < m and (by_rows := _propose_by_rows(unit(X), floor)):
        (vectors, least), untidy = by_rows, True
    elif not _is_wide(n, m):
        sample = unit(_sample(X, m, rng))
        # Common indicators make the best pivots: the other columns are short sums of them.
        counts = facts.counts[filled]
        indicators = np.isclose(norms / facts.largest[filled], np.sqrt(counts))
        favour = np.sqrt(np.where(indicators, np.maximum(counts / n, 1e-3), 1e-4))
        if proposal := _propose(sample, favour / favour.max(), floor):
            vectors, L, least = proposal
            vectors.tidy(probes, zero / 2, norms, facts.whole)
            untidy = _refine(vectors, sample, L, probes, zero / 2)
    while len(bad := np.flatnonzero(vectors.errors(probes) > zero / 2)):
        sizes, rows = _singular_rows(unit(_fewer_rows(X, len(bad), rng)), vectors, bad)
        n_clear = int((sizes > clear).sum())
        if not n_clear:
            if sizes[0] > zero:
                raise InvalidInputError(
                    f"The rank of X cannot be decided: with its columns scaled to norm 1 it has a "
                    f"singular value of about {sizes[0]:.1e}, too large for rounding error and too "
                    f"small to trust. Give tolerance={clear:.0e} to count it as zero, or "
                    f"tolerance={sizes[0] / 10:.0e} to keep it."
                )
            break
        vectors.impose(rows[:n_clear], bad)
        least, untidy = min(least, sizes[n_clear - 1]), True
    if untidy:
        vectors.tidy(probes, zero / 2, norms, facts.whole)
    gap = least / max(vectors.errors(probes).max(initial=0), EPSILON)
    return NullSpace(vectors.sparse(filled, scale), False, float(gap), scale)


def _is_wide(n: int, m: int) -> bool:
    """Whether an SVD of the matrix itself is as cheap as a Gram matrix."""
    return n * m * min(n, m) < 2**24 or 16 * n < m


def _require_size(n: int, m: int) -> None:
    what = f"X has {m:,} nonzero columns and does not stay sparse under elimination"
    remedy = "split it into independent blocks of columns, or use fewer features"
    entries = 6 * n * m if _is_wide(n, m) else 2 * m * m
    if entries > 2 * MAX_DENSE_COLUMNS**2:
        raise TooLargeError(f"{what}. The limit is then {MAX_DENSE_COLUMNS:,}; {remedy}.")
    require_memory(8 * entries, f"{what}, so it", remedy)


def _column_norms(X: Rows, largest: FloatArray) -> FloatArray:
    from gaugekit.linalg._rows import add_squares

    squares = np.zeros(X.shape[1])
    add_squares((X.indptr, X.indices, X.data), 1 / np.where(largest, largest, 1), squares)
    return np.sqrt(squares) * largest


def _sample(X: Rows, m: int, rng: np.random.Generator) -> Rows:
    """Return a few more rows than `m`, with some entries from each column."""
    from gaugekit.linalg._rows import cover_columns

    n = X.shape[0]
    if n <= 2 * m:
        return X
    chosen = rng.random(n) < (1.3 * m + 64) / n
    wanted = 4 - np.bincount(X[chosen].indices, minlength=X.shape[1])
    cover_columns((X.indptr, X.indices, X.data), np.flatnonzero(~chosen), wanted, chosen)
    return X[chosen]


def _solve(L: FloatArray, b: FloatArray) -> FloatArray:
    return np.asarray(dpotrs(L, b, lower=1)[0])


def _propose(A: Rows, favour: FloatArray, floor: float) -> tuple[Vectors, FloatArray, float] | None:
    """Return vectors that span every null vector, and the Cholesky factor of their pivots.

    Third comes the pivots' least singular value, which is above `floor`.
    """
    loose = (30 * floor) ** 2
    while loose < 1:
        gram = lower_gram(with_values(A, A.data * favour[A.indices]))
        factor, order, rank, _ = dpstrf(gram, tol=loose, lower=1, overwrite_a=1)
        pivots, free = np.split(order.astype(np.int64) - 1, [rank])
        L = np.asfortranarray(factor[:rank, :rank] / favour[pivots, None])
        if rank and (least := _least_singular_value(partial(_solve, L), rank)) >= floor:
            below = np.divide(factor[rank:, :rank], -favour[free, None], order="C")
            T = solve_triangular(L, below.T, "T", True, overwrite_b=True, check_finite=False)
            return Vectors(pivots, free, np.ascontiguousarray(T.T)), L, least
        loose *= 1000  # pivoting can hide a small singular value
    return None


def _propose_by_rows(A: Rows, floor: float) -> tuple[Vectors, float] | None:
    """Return the null vectors of a wide matrix if its rows are clearly independent, by one LU."""
    n, m = A.shape
    factor, swaps, singular = dgetrf(A.toarray().T, overwrite_a=1)
    square, unmoved = np.asfortranarray(factor[:n]), np.arange(n, dtype=np.int32)

    def solve(x: FloatArray) -> FloatArray:
        return np.asarray(dgetrs(square, unmoved, dgetrs(square, unmoved, x, trans=1)[0])[0])

    if singular or not (least := _least_singular_value(solve, n)) >= floor:
        return None
    order = np.arange(m)
    for i, j in enumerate(swaps):
        order[[i, j]] = order[[j, i]]
    below = np.negative(factor[n:], order="C")
    T = solve_triangular(square, below.T, "T", True, True, overwrite_b=True, check_finite=False)
    return Vectors(order[:n], order[n:], np.ascontiguousarray(T.T)), least


def _least_singular_value(solve: Callable[[FloatArray], FloatArray], n: int) -> float:
    """Estimate it from solves with the Gram matrix. It is NaN if they overflow."""
    x: FloatArray = np.random.default_rng(0).standard_normal(n)
    with np.errstate(all="ignore"):
        for _ in range(3):
            x = solve(x / np.linalg.norm(x))
        return float(np.linalg.norm(x) ** -0.5)


def _refine(vectors: Vectors, A: Rows, L: FloatArray, probes: FloatArray, zero: float) -> bool:
    """Win back the digits that squaring lost, and return whether any vector needed it."""
    for turn in range(2):
        bad = np.flatnonzero(vectors.errors(probes) > zero)
        if not len(bad):
            return turn > 0
        left: Rows | FloatArray = A[:, vectors.pivots]
        if len(bad) * A.nnz > 4 * A.shape[0] * A.shape[1] and 40 * A.nnz > A.shape[0] * A.shape[1]:
            left = as_rows(left).toarray()
        residual = times(left, vectors.T[bad].T) + A[:, vectors.free[bad]].toarray()
        vectors.T[bad] -= _solve(L, times(left.T, residual)).T
    return True


def _fewer_rows(X: Rows, dimension: int, rng: np.random.Generator) -> Rows:
    """Add up the rows at random, which keeps norms in a small subspace to a small factor."""
    n, height, hashes = X.shape[0], 4 * dimension + 256, 4
    if n <= 2 * height:
        return X
    signs = rng.choice([-0.5, 0.5], n * hashes)
    targets = rng.integers(height // hashes, size=(n, hashes)) * hashes + np.arange(hashes)
    mix = csc_array((signs, targets.ravel(), np.arange(n + 1) * hashes), (height, n))
    return as_rows(mix.tocsr() @ X)


def _singular_rows(A: Rows, vectors: Vectors, which: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return A's singular values on the span of the vectors `which`, and a row that tests each."""
    T = vectors.T[which].T
    images = times(A[:, vectors.pivots], T) + A[:, vectors.free[which]].toarray()
    if not len(T):
        return svd(images, full_matrices=False)[1:]
    R = np.linalg.qr(np.vstack([np.eye(len(which)), T]), mode="r")  # to make them orthonormal
    _, sizes, rows = svd(solve_triangular(R, images.T, "T").T, full_matrices=False)
    return sizes, rows @ R
