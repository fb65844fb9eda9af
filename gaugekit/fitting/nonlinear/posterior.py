"""The posterior of θ when the link is uncertain too, by Laplace's approximation."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.fitting.data import Data
from gaugekit.fitting.local import Cross
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.posterior import Posterior
from gaugekit.fitting.problem import Problem


class LinkedPosterior(Posterior):
    """Given the link, θ is as in a linear fit, conditioned on its `constraints`.

    The link's parameters have the Schur complement as their precision, and θ moves with them.
    """

    def __init__(
        self,
        problem: Problem,
        penalty: Penalty,
        data: Data,
        link_precision: FloatArray,
        cross: Cross | None,
        constraints: FloatArray,
    ) -> None:
        super().__init__(problem, penalty, data.openness, data.solver)
        self._link_precision, self._cross, self._constraints = link_precision, cross, constraints

    def _solved(self, rows: Iterable[FloatArray], k: int) -> tuple[FloatArray, FloatArray]:
        """Return Y, whose `k` columns are Xᵀ times each of `rows`, and A⁻¹Y."""
        w, X = self.problem.full_weights, self.problem.rows
        Y, G = np.empty((2, X.m, k))
        for j, row in enumerate(rows):
            Y[:, j] = X.transposed_times(row)
            G[:, j] = self._minimizer.solve(np.divide(row, w, np.zeros(X.n), where=w > 0))
        return Y, G

    @cached_property
    def _conditioning(self) -> tuple[FloatArray, FloatArray]:
        Y, G = self._solved(self._constraints, len(self._constraints))
        return G @ np.linalg.inv(Y.T @ G), Y.T

    def _conditioned(self, errors: FloatArray) -> FloatArray:
        gain, constraints = self._conditioning
        left: FloatArray = errors - gain @ (constraints @ errors)
        return left

    @cached_property
    def _spread(self) -> FloatArray:
        """A factor of what the link adds to the covariance."""
        if self._cross is None:
            return np.zeros((self.problem.rows.m, 0))
        k = len(self._link_precision)
        Y, G = self._solved(map(self._cross.transposed_times, np.eye(k)), k)
        moves, scale = self._conditioned(G), np.sqrt(self._link_precision.diagonal().clip(1e-300))
        precision = (self._link_precision - Y.T @ moves) / np.outer(scale, scale)
        sizes, axes = np.linalg.eigh((precision + precision.T) / 2)
        spread: FloatArray = moves / scale @ (axes / np.sqrt(sizes.clip(1e-12)))
        return spread

    def root(self) -> FloatArray:
        return np.hstack([self._conditioned(super().root()), self._spread])

    def draw(self, rng: np.random.Generator) -> FloatArray:
        from_link = self._spread @ rng.standard_normal(self._spread.shape[1])
        return self._conditioned(super().draw(rng)) + from_link
