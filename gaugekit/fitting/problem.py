"""A weighted least-squares problem, with what its solvers share."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gaugekit._types import FloatArray, IntArray
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.rows import MeasuredRows


class Problem:
    """Minimize ½ Σ w (y − Xθ)² + ½ θᵀDθ − pullᵀθ, for any y, D and pull."""

    def __init__(self, rows: MeasuredRows, weights: FloatArray) -> None:
        self.rows, self.weights = rows, weights
        self._low: dict[int, tuple[IntArray, Problem]] = {}

    @cached_property
    def gram(self) -> FloatArray:
        """XᵀWX."""
        return self.rows.gram(self.weights)

    @cached_property
    def column_sizes(self) -> FloatArray | None:
        return self.rows.column_sizes(self.weights)

    def low(self, order: int) -> tuple[IntArray, Problem]:
        """Return some features of up to `order`, and the problem on those alone."""
        if order not in self._low:
            which, rows = self.rows.low(order)
            self._low[order] = which, Problem(rows, self.weights)
        return self._low[order]

    def descent(
        self, theta: FloatArray, y: FloatArray, penalty: Penalty, pull: FloatArray | None
    ) -> FloatArray:
        """Return minus the gradient. Taking the residuals first keeps digits when y is large."""
        residuals = y - self.rows.times(theta) if theta.any() else y
        slope = self.rows.transposed_times(self.weights * residuals) - penalty.times(theta)
        return slope if pull is None else slope + pull


def norm(x: FloatArray) -> float:
    """Return ‖x‖ without waking BLAS's threads, which would then spin beside ours."""
    return float(np.sqrt(np.einsum("i,i->", x, x)))


def total_squares(Y: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Σ w (y − mean)² for each row of Y: exactly 0 for a constant one, despite rounding."""
    totals = [np.sum(weights * (y - np.average(y, weights=weights)) ** 2) for y in Y]
    return np.where(np.ptp(Y, axis=1), totals, 0.0)
