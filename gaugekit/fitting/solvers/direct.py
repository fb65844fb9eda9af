"""Fitting by a Cholesky factor of the normal equations."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, pinv, solve_triangular
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpstrf

from gaugekit._utils.matrices import norm, times
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.errors import ConvergenceError, TooLargeError
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.gauges.explicit import MAX_DENSE
from gaugekit.linalg.nullspace import null_space_of_chunks
from gaugekit.linalg.selection import pinnable

_WEAK = 1e-9  # a penalty this far below the data's curvature is nearly lost to rounding
_ROUGH = 1e-2  # a tolerance that needs no refinement


class Direct:
    """Solves with A = XᵀWX + D.

    Where D is 0 or weak, A is singular to rounding along the directions Z that the data leave
    open. The solve then pins as many features, and moves along Z to the least penalty. That is
    exact for any D, and for D = 0 it is the limit β → 0⁺.
    """

    problem: Problem
    penalty: Penalty
    open: FloatArray

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self.problem, self.penalty = problem, penalty
        m, metric = problem.rows.m, penalty.metric
        if m > MAX_DENSE:
            raise TooLargeError(
                f"A direct solver takes up to {MAX_DENSE:,} features, and there are {m:,}; use an "
                "iterative one."
            )
        D = np.diag(penalty.diagonal) if metric is None else penalty.strengths[0] * metric.dense
        weak = D.diagonal() <= _WEAK * problem.gram.diagonal()
        if D.diagonal()[weak].any() or (metric is not None and weak.any()):
            weak[:] = True
        self.open, kept = self._open_directions(np.flatnonzero(weak))
        if self.open.size and D[weak].any():  # the penalty is that of θ after it has moved
            D -= times(times(D, self.open), self._shift)
        D += problem.gram
        A = D if len(kept) == m else D[np.ix_(kept, kept)]
        if not (A.diagonal() > 0).all():
            raise _ill_conditioned()
        scale = np.sqrt(A.diagonal())
        A /= scale
        A /= scale[:, None]
        self._factor, order, rank, _ = dpstrf(A.T, tol=1e-15, lower=1, overwrite_a=1)
        if rank < len(kept):
            raise _ill_conditioned()
        self._kept, self._scale = kept[order - 1], scale[order - 1]

    def _open_directions(self, weak: IntArray) -> tuple[FloatArray, IntArray]:
        """Return Z among the features `weak`, and the features that need no pinning."""
        problem, m = self.problem, self.problem.rows.m
        if len(weak) <= 1 and problem.gram[weak, weak].all():
            return np.zeros((m, 0)), np.arange(m)
        chunks = problem.rows.chunks(problem.weights)
        chunks = (X if len(weak) == m else X[:, weak] for X in chunks)
        null = null_space_of_chunks(chunks, None, problem.rows.rounding, None)
        Z = np.zeros((m, null.dimension))
        Z[weak] = null.basis.toarray()
        sparse_first = np.argsort(np.count_nonzero(Z[weak], axis=1), kind="stable")
        return Z, np.delete(np.arange(m), weak[pinnable(null, sparse_first)])

    @cached_property
    def _least(self) -> tuple[FloatArray, FloatArray]:
        """(SZ)⁺ and S, where SᵀS is D, or what stands in for D where that is 0."""
        penalty, Z = self.penalty, self.open
        if penalty.metric is not None:
            S = cholesky(penalty.metric.dense * (penalty.strengths[0] or 1))
            return pinv(times(S, Z)), S
        S = np.sqrt(penalty.diagonal if penalty.diagonal[Z.any(axis=1)].any() else penalty.shape)
        # Strengths of 0 go to 0 together, and faster than any that is merely weak.
        S = np.where(S, S, 1e-5 * S[S > 0].min(initial=1) * penalty.shape)
        weighted = Z * S[:, None]
        sizes = np.linalg.norm(weighted, axis=0).clip(1e-300)
        return pinv(weighted / sizes) / sizes[:, None], S

    @cached_property
    def _shift(self) -> FloatArray:
        """The map from θ to the multiples of Z's columns that are to be taken from it."""
        inverse, S = self._least
        return inverse * S if S.ndim == 1 else times(inverse, S)

    def _spread(self, pinned: FloatArray) -> FloatArray:
        theta = np.zeros((self.problem.rows.m, *pinned.shape[1:]))
        theta[self._kept] = (pinned.T / self._scale).T
        return theta - times(self.open, times(self._shift, theta)) if self.open.size else theta

    def inverse(self, b: FloatArray) -> FloatArray:
        """Return A⁻¹b, less any part along Z."""
        if not len(self._kept):
            return np.zeros(len(b))
        if self.open.size:
            b = b - b @ self.open @ self._shift
        half = dtrsv(self._factor, b[self._kept] / self._scale, lower=1)
        return self._spread(dtrsv(self._factor, half, lower=1, trans=1))

    def fitted(self, y: FloatArray) -> FloatArray:
        """Return XA⁻¹XᵀWy, without the refinement of `solve`."""
        rows = self.problem.rows
        return rows.times(self.inverse(rows.transposed_times(self.problem.weights * y)))

    @cached_property
    def root(self) -> FloatArray:
        """H with HHᵀ = A⁻¹, less any part along Z."""
        return self._spread(solve_triangular(self._factor, np.eye(len(self._kept)), "T", True))

    @cached_property
    def whole_root(self) -> FloatArray:
        """`root`, with the part along Z if the penalty holds it."""
        if not (self.open.size and self.penalty.proper):
            return self.root
        return np.hstack([self.root, times(self.open, self._least[0])])

    def solve(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        rtol: float = 1e-9,
    ) -> FloatArray:
        """Return the minimizer. It needs no `start`."""
        theta: FloatArray = np.zeros(self.problem.rows.m)
        data = norm(np.sqrt(self.problem.weights) * y)
        for turn in range(12):  # iterative refinement wins back digits that forming XᵀWX lost
            step = self.inverse(self.problem.descent(theta, y, self.penalty, pull))
            theta = theta + step
            if rtol >= _ROUGH:
                return theta
            moved, size = (norm(x[self._kept] * self._scale) for x in (step, theta))
            if moved <= rtol * size + 1e-13 * data:
                return theta
            if turn > 2 and moved <= max(rtol, 1e-6) * size + rtol / 10 * data:
                return theta  # it has stalled at rounding, which is large beside a θ near 0
        raise _ill_conditioned()


def _ill_conditioned() -> ConvergenceError:
    return ConvergenceError(
        "The fit is too ill-conditioned to solve: some features are nearly dependent on the "
        "measured sequences, and beta is too small to settle them; give a larger beta."
    )
