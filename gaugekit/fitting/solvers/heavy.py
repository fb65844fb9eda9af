"""Rows that a fit must pass through, or very nearly."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.problem import Problem


class HeavyRows:
    """Gives a problem's heavy rows C the rest of their weight, δ, by Woodbury's identity.

    With G = A⁻¹Cᵀ, a minimizer moves by G(1/δ + CG)⁻¹(y − Cθ). That holds up to δ = ∞, and needs
    of a solver only `solve`, which fits a vector of measurements.
    """

    def __init__(self, problem: Problem, solve: Callable[[FloatArray], FloatArray]) -> None:
        rows, self._heavy = problem.rows, problem.heavy
        _, first, group = np.unique(
            rows.groups[self._heavy], return_index=True, return_inverse=True
        )
        missing = (problem.full_weights - problem.weights)[self._heavy]
        self._slack = 1 / np.bincount(group, missing)
        self._means = np.equal.outer(range(len(first)), group) * missing * self._slack[:, None]
        alone = [(np.arange(rows.n) == i) * 1.0 for i in self._heavy[first]]
        self._C = np.array([rows.transposed_times(unit) for unit in alone])
        G = np.column_stack([solve(unit / (problem.weights @ unit)) for unit in alone])
        self._gain = G @ np.linalg.pinv(np.diag(self._slack) + self._C @ G, 1e-12)

    def added(self, theta: FloatArray, y: FloatArray) -> FloatArray:
        """Return the minimizer with the rows' full weights, from the one without."""
        return theta + self._gain @ (self._means @ y[self._heavy] - self._C @ theta)

    def conditioned(self, errors: FloatArray) -> FloatArray:
        """Return what is left of some columns of errors in θ."""
        left: FloatArray = errors - self._gain @ (self._C @ errors)
        return left

    def root(self, root: FloatArray) -> FloatArray:
        """Return a factor of the covariance with the rows' full weights, from one without."""
        return np.hstack([self.conditioned(root), self._gain * np.sqrt(self._slack)])

    @property
    def leverage(self) -> float:
        """The number of parameters that the added weight decides."""
        return float(np.trace(self._C @ self._gain))
