"""Null spaces of real or filled-in matrices, by a rank-revealing factorization.

A pivoted Cholesky factor of the Gram matrix of some rows proposes null vectors. It squares the
condition number and misses rare rows, so it only rules out what is far from null. Every proposal is
then held against all of X, and those that fail are settled by an SVD, which squares nothing.
"""

from __future__ import annotations

from typing import Final

import numpy as np
from scipy.linalg import qr, solve_triangular, svd
from scipy.linalg.lapack import dpotrs, dpstrf
from scipy.sparse import csc_array, csr_array

from gaugekit._checks import require_memory
from gaugekit._matrices import with_values
from gaugekit._types import FloatArray, IntArray, Rows
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.linalg.elimination import Survey
from gaugekit.linalg.gram import lower_gram
from gaugekit.linalg.result import EPSILON, NullSpace, default_tolerance

MAX_DENSE_COLUMNS: Final = 50_000
_DOUBT = 100  # a singular value this close above the default tolerance is neither 0 nor clearly not
_PROBES = 6


class _Basis:
    """Vectors that are the identity at the columns `free`, and `T` at the columns `pivots`."""

    def __init__(self, pivots: IntArray, free: IntArray, T: FloatArray) -> None:
        self.pivots, self.free, self.T = pivots, free, T

    def times(self, A: FloatArray) -> FloatArray:
        """Return A times the vectors."""
        product: FloatArray = A[:, self.pivots] @ self.T + A[:, self.free]
        return product

    def errors(self, probes: FloatArray) -> FloatArray:
        """Estimate ‖Xe‖/‖e‖ for each vector e, from random combinations of X's rows."""
        sizes: FloatArray = np.linalg.norm(self.times(probes), axis=0)
        sizes /= np.sqrt(1 + np.einsum("ij,ij->j", self.T, self.T))
        return sizes

    def impose(self, rows: FloatArray, which: IntArray) -> None:
        """Keep only the combinations of the vectors `which` that `rows` send to zero."""
        k = len(rows)
        R, order = qr(rows, mode="r", pivoting=True)
        new, rest = which[order[:k]], which[order[k:]]
        added = np.zeros((k, len(self.free)))
        added[:, rest] = -solve_triangular(R[:, :k], R[:, k:])
        self.T[:, rest] += self.T[:, new] @ added[:, rest]
        self.pivots, self.free = np.r_[self.pivots, self.free[new]], np.delete(self.free, new)
        self.T = np.delete(np.vstack([self.T, added]), new, axis=1)


def factored_null_space(X: Rows, facts: Survey, tolerance: float | None) -> NullSpace:
    """Return the numerical null space of X with its columns scaled to norm 1."""
    zero = default_tolerance(X) if tolerance is None else max(tolerance, 8 * EPSILON)
    clear = zero * (_DOUBT if tolerance is None else 1)
    filled, rng = np.flatnonzero(facts.counts), np.random.default_rng(0)
    _require_size(X.shape[0], len(filled))
    A, norms = _unit_columns(
        X if len(filled) == X.shape[1] else X[:, filled], facts.largest[filled]
    )
    probes = (A.T @ (rng.random((A.shape[0], _PROBES)) - 0.5)).T * np.sqrt(12 / _PROBES)

    basis, least = _propose(A, probes, zero, clear, facts.whole, norms, rng)
    while len(bad := np.flatnonzero(basis.errors(probes) > zero / 2)):
        sizes, rows = _singular_rows(A, basis, bad, rng)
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
        basis.impose(rows[:n_clear], bad)
        least = min(least, sizes[n_clear - 1])
    _tidy(basis, probes, zero / 2, facts.whole, norms)

    scale = np.zeros(X.shape[1])
    scale[filled] = norms
    gap = least / max(basis.errors(probes).max(initial=0), EPSILON)
    return NullSpace(_sparse(basis, filled, scale, facts.whole), False, float(gap), scale)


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


def _unit_columns(X: Rows, largest: FloatArray) -> tuple[Rows, FloatArray]:
    A = with_values(X, X.data / largest[X.indices])
    norms = np.sqrt(np.bincount(A.indices, A.data**2, X.shape[1]))
    A.data /= norms[A.indices]
    return A, norms * largest


def _propose(
    A: Rows,
    probes: FloatArray,
    zero: float,
    clear: float,
    whole: bool,
    norms: FloatArray,
    rng: np.random.Generator,
) -> tuple[_Basis, float]:
    """Return vectors that span every null vector, and the least singular value on the rest."""
    m, floor = A.shape[1], max(1e-6, 10 * clear)
    sample = A if _is_wide(*A.shape) else _sample(A, rng)
    loose = np.inf if _is_wide(*A.shape) else (30 * floor) ** 2
    # Common columns make better pivots: the rare ones are then short sums of them.
    counts = np.bincount(sample.indices, minlength=m)
    favour = np.sqrt(np.maximum(counts / counts.max(initial=1), 1e-3))
    while loose < 1:
        gram = lower_gram(with_values(sample, sample.data * favour[sample.indices]))
        factor, order, rank, _ = dpstrf(gram, tol=loose, lower=1, overwrite_a=1)
        order = order.astype(np.int64) - 1
        factor[:, :rank] /= favour[order, None]
        L = np.asfortranarray(factor[:rank, :rank])
        least = _least_singular_value(L, rng) if rank else 0
        if least < floor:  # pivoting can hide a small one
            loose *= 1000
            continue
        T = solve_triangular(L, -factor[rank:, :rank].T, "T", True, check_finite=False)
        basis = _Basis(order[:rank], order[rank:], np.ascontiguousarray(T))
        del gram, factor, T
        _tidy(basis, probes, zero / 2, whole, norms)
        # Win back the digits that squaring lost.
        bad = np.flatnonzero(basis.errors(probes) > zero / 2)
        left, right = sample[:, basis.pivots], sample[:, basis.free[bad]]
        for _ in range(2 if len(bad) else 0):
            residual = left @ basis.T[:, bad] + right
            basis.T[:, bad] -= dpotrs(L, left.T @ residual, lower=1)[0]
        return basis, least
    return _Basis(np.zeros(0, np.int64), np.arange(m), np.zeros((0, m))), 1.0


def _sample(A: Rows, rng: np.random.Generator) -> Rows:
    """Return a few more rows than there are columns, with some entries from each column."""
    from gaugekit.linalg._rows import cover_columns

    n, m = A.shape
    if n <= 2 * m:
        return A
    chosen = rng.random(n) < (1.3 * m + 64) / n
    wanted = 4 - np.bincount(A[chosen].indices, minlength=m)
    rest = np.flatnonzero(~chosen)
    cover_columns((A.indptr, A.indices, A.data), rest, wanted, chosen)
    return A[chosen]


def _least_singular_value(L: FloatArray, rng: np.random.Generator) -> float:
    x = rng.standard_normal(len(L))
    for _ in range(3):
        x = dpotrs(L, x / np.linalg.norm(x), lower=1)[0]
    return float(np.linalg.norm(x) ** -0.5)


def _singular_rows(
    A: Rows, basis: _Basis, which: IntArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return A's singular values on the span of the vectors `which`, and a row that tests each."""
    n, height, hashes = A.shape[0], 4 * len(which) + 256, 4
    if n > 2 * height:  # adding the rows up at random keeps singular values to a small factor
        signs = rng.choice([-0.5, 0.5], n * hashes)
        targets = rng.integers(height // hashes, size=(n, hashes)) * hashes + np.arange(hashes)
        mix = csc_array((signs, targets.ravel(), np.arange(n + 1) * hashes), (height, n))
        A = csr_array(mix.tocsr() @ A)
    images = A[:, basis.pivots] @ basis.T[:, which] + A[:, basis.free[which]].toarray()
    if not len(basis.pivots):
        _, sizes, rows = svd(images, full_matrices=False, lapack_driver="gesvd")
        return sizes, rows
    R = np.linalg.qr(np.vstack([np.eye(len(which)), basis.T[:, which]]), mode="r")
    images = solve_triangular(R, images.T, "T").T  # as if the vectors were orthonormal
    _, sizes, rows = svd(images, full_matrices=False, lapack_driver="gesvd")
    return sizes, rows @ R


def _tidy(basis: _Basis, probes: FloatArray, zero: float, whole: bool, norms: FloatArray) -> None:
    """Take the rounding error out of each vector, as far as it stays null."""
    units = norms[basis.free] / norms[basis.pivots, None] if whole else None
    todo = np.arange(len(basis.free))
    for noise in (1e-7, 1e-12):
        T = basis.T if len(todo) == len(basis.free) else basis.T[:, todo]
        if units is None:
            clean = np.where(np.abs(T) > noise, T, 0)
        else:
            step = units if T is basis.T else units[:, todo]
            clean = np.rint(T * step) / step
            np.copyto(clean, T, where=np.abs(clean - T) > noise)
        null = _Basis(basis.pivots, basis.free[todo], clean).errors(probes) <= zero
        if null.all() and T is basis.T:
            basis.T = clean
            return
        basis.T[:, todo[null]], todo = clean[:, null], todo[~null]


def _sparse(
    basis: _Basis, filled: IntArray, scale: FloatArray, whole: bool
) -> csc_array[np.float64]:
    """Return the basis in X's own units, with a unit vector for each empty column."""
    pivots, free = filled[basis.pivots], filled[basis.free]
    columns = np.setdiff1d(np.arange(len(scale)), pivots)
    rows = csr_array(basis.T)
    values = rows.data * scale[free][rows.indices] / np.repeat(scale[pivots], np.diff(rows.indptr))
    if whole:
        np.rint(values, out=values, where=np.abs(np.rint(values) - values) < 4e-15 * np.abs(values))
    pointers = np.r_[rows.indptr, rows.nnz + 1 + np.arange(len(columns))]
    indices = np.r_[np.searchsorted(columns, free)[rows.indices], np.arange(len(columns))]
    shape = (len(scale), len(columns))
    stacked = csr_array((np.r_[values, np.ones(len(columns))], indices, pointers), shape)
    return stacked[np.argsort(np.r_[pivots, columns])].tocsc()
