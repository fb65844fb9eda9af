"""How far predictions are from measurements."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import FloatArray


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """½ Σ w (y − f)², as a function of the predictions f. Its curvature is w."""

    y: FloatArray
    weights: FloatArray

    def value(self, f: FloatArray | float) -> float:
        residuals = self.y - f
        return dot(self.weights * residuals, residuals) / 2

    def gradient(self, f: FloatArray | float) -> FloatArray:
        """Return the slope in each prediction. Subtracting first keeps digits when y is large."""
        return self.weights * (f - self.y)

    @cached_property
    def baseline(self) -> float:
        """The value at the best constant: exactly 0 for a constant y, despite rounding."""
        varies = np.ptp(self.y[self.weights > 0]) > 0
        return self.value(float(np.average(self.y, weights=self.weights))) if varies else 0.0

    def r_squared(self, f: FloatArray) -> float:
        """Return the share of `baseline` that the predictions remove, or 1 if there is none."""
        return 1 - self.value(f) / (self.baseline or np.inf)
