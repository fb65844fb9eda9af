"""Candidate null vectors of a matrix whose columns have norm 1."""

from __future__ import annotations

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.sparse import csc_array

from gaugekit._utils.matrices import times
from gaugekit._utils.types import Columns, FloatArray, IntArray


class Vectors:
    """Vector j is 1 at column free[j], 0 at the other free columns, and T[j] at the `pivots`."""

    pivots: IntArray
    free: IntArray

    def __init__(self, pivots: IntArray, free: IntArray, T: FloatArray) -> None:
        self.pivots, self.free, self.T = pivots, free, T

    def errors(self, probes: FloatArray) -> FloatArray:
        """Estimate ‖Xe‖/‖e‖ for each vector e, from Xᵀ times some random columns."""
        sizes: FloatArray = np.linalg.norm(
            times(self.T, probes[self.pivots]) + probes[self.free], axis=1
        )
        sizes /= np.sqrt(1 + np.einsum("ij,ij->i", self.T, self.T))
        return sizes

    def impose(self, rows: FloatArray, which: IntArray) -> None:
        """Keep only the combinations of the vectors `which` that `rows` send to zero."""
        k = len(rows)
        R, order = qr(rows, mode="r", pivoting=True)
        new, rest = which[order[:k]], which[order[k:]]
        added = np.zeros((len(self.free), k))
        added[rest] = -solve_triangular(R[:, :k], R[:, k:]).T
        self.T[rest] += added[rest] @ self.T[new]
        self.pivots, self.free = np.r_[self.pivots, self.free[new]], np.delete(self.free, new)
        self.T = np.ascontiguousarray(np.delete(np.hstack([self.T, added]), new, axis=0))

    def tidy(self, probes: FloatArray, zero: float, norms: FloatArray, whole: bool) -> None:
        """Take the rounding error out of each vector, as far as it stays null.

        If the matrix was `whole` before its columns were divided by `norms`, so may a vector be.
        """
        from gaugekit.linalg._vectors import round_off

        step = max(1, 2**17 // max(1, len(self.pivots)))
        for start in range(0, len(self.free), step):
            todo = np.arange(start, min(start + step, len(self.free)))
            for noise in (1e-7, 1e-12):
                clean = Vectors(self.pivots, self.free[todo], self.T[todo])
                round_off(clean.T, norms[clean.free] * whole, norms[self.pivots], noise)
                null = clean.errors(probes) <= zero
                self.T[todo[null]], todo = clean.T[null], todo[~null]

    def sparse(self, filled: IntArray, scale: FloatArray) -> Columns:
        """Return the basis for the matrix before it was scaled and cut to the columns `filled`."""
        from gaugekit.linalg._vectors import write_vectors

        pivots, row_of = filled[self.pivots], np.full(len(scale), -1)
        row_of[pivots], row_of[filled[self.free]] = -2, np.arange(len(self.free))
        n = len(scale) - len(pivots)
        nnz = int(np.count_nonzero(self.T)) + n
        # The limit on columns keeps nnz within int32.
        pointers, indices = np.zeros(n + 1, np.int32), np.empty(nnz, np.int32)
        values = np.empty(nnz)
        write_vectors(self.T, pivots, pivots.argsort(), row_of, scale, (pointers, indices, values))
        return csc_array((values, indices, pointers), (len(scale), n))
