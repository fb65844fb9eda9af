"""A weighted least-squares problem, with what its solvers share."""

from __future__ import annotations

from functools import cached_property
from typing import Final

import numpy as np

from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.rows.base import MeasuredRows

MAX_HEAVY: Final = 32  # sequences, each of which costs one more solve
_HEAVY = 1e5  # times the typical weight


class Problem:
    """Minimize ½ Σ w (y − Xθ)² + ½ θᵀDθ − pullᵀθ, for any y, D and pull.

    A few rows may be `heavy`: they outweigh the rest by so much that XᵀWX would lose the rest to
    rounding. They have an ordinary weight in `weights`, and `HeavyRows` adds what is missing.
    """

    rows: MeasuredRows
    full_weights: FloatArray
    weights: FloatArray
    heavy: IntArray

    def __init__(self, rows: MeasuredRows, weights: FloatArray) -> None:
        self.rows, self.full_weights, self.weights = rows, weights, weights
        self.heavy = np.zeros(0, np.int64)
        self._low: dict[int, tuple[IntArray, Problem]] = {}
        if weights.max() > _HEAVY * weights.min(where=weights > 0, initial=np.inf):
            typical = typical_weight(weights)
            heavy = np.flatnonzero(weights > _HEAVY * typical)
            heaviest_first = rows.groups[heavy[np.argsort(-weights[heavy])]].tolist()
            sequences = list(dict.fromkeys(heaviest_first))[:MAX_HEAVY]
            self.heavy = heavy[np.isin(rows.groups[heavy], sequences)]
            self.weights = weights.copy()
            self.weights[self.heavy] = typical

    @cached_property
    def gram(self) -> FloatArray:
        """XᵀWX."""
        return self.rows.gram(self.weights)

    @cached_property
    def column_bounds(self) -> FloatArray:
        """About XᵀWX's diagonal, or more."""
        return self.rows.column_bounds(self.weights)

    def low(self, order: int) -> tuple[IntArray, Problem]:
        """Return some features of up to `order`, and the problem on those alone."""
        if order not in self._low:
            which, rows = self.rows.low(order)
            self._low[order] = which, Problem(rows, self.weights)
        return self._low[order]

    def descent(
        self, theta: FloatArray, y: FloatArray, penalty: Penalty, pull: FloatArray | None
    ) -> FloatArray:
        """Return minus the gradient in θ."""
        f = self.rows.times(theta) if theta.any() else 0.0
        slope = self.rows.transposed_times(-SquaredLoss(y, self.weights).gradient(f))
        slope -= penalty.times(theta)
        return slope if pull is None else slope + pull


def typical_weight(weights: FloatArray) -> float:
    """Return a weight that no few measurements can move: the lower median of those in use."""
    return float(np.quantile(weights[weights > 0], 0.5, method="lower"))


def tempered(weights: FloatArray) -> FloatArray:
    """Return weights for scoring a fit, in which no very precise measurement outvotes the rest."""
    return np.minimum(weights, 100 * typical_weight(weights))
