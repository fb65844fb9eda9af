"""Fitting by conjugate gradients on the measurements, for a fit that nearly passes through them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from gaugekit._matrices import dot
from gaugekit._types import FloatArray
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.direct import Direct
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows import MutationRows
from gaugekit.fitting.sharing import first_of_each

_MAX_STEPS = 3000


class Dual:
    """Solves (XD⁻¹Xᵀ + W⁻¹)α = y, with α orthogonal to the constant. Then θ = D⁻¹Xᵀα.

    XᵀWX + D grows ill-conditioned as the penalty weakens. This system does not, so long as each
    sequence has an effect of its own, and without W⁻¹ it is the limit β → 0⁺. Replicates are
    averaged first. The preconditioner is the additive model that counts interactions as noise.
    """

    def __init__(
        self, problem: Problem, penalty: Penalty, report: Callable[[str], None] | None = None
    ) -> None:
        assert isinstance(problem.rows, MutationRows)
        self.problem, self.report, rows = problem, report, problem.rows
        precision = penalty.diagonal if penalty.proper else penalty.shape
        self._prior = np.divide(1, precision, np.zeros(rows.m), where=precision > 0)
        self._first = first_of_each(rows, problem.weights > 0)
        self._totals = np.bincount(rows.groups, problem.weights)[rows.groups]
        self._totals[~self._first] = np.inf
        self._noise = penalty.proper / self._totals

        variances = _apparent_variances(rows, self._prior)
        which, low = rows.low(int(rows.interacting(self._first)))
        own = variances[rows.orders]
        own[which] = 0
        rest = rows.row_sums(own)
        rest = np.maximum(rest, rest[self._first].mean() * (1 - rows.agreement) ** 2 or 1)
        self._weights = self._first / (self._noise + rest)
        ridge = replace(penalty.on(which), shape=(rows.orders[which] > 0) / variances[1])
        low_problem = Problem(low, self._weights)
        self._low = Direct(low_problem, ridge.at(np.ones(len(ridge.strengths))))

    def _precondition(self, residual: FloatArray) -> FloatArray:
        low, weights = self._low.problem.rows, self._low.problem.weights
        fitted = low.times(self._low.inverse(low.transposed_times(weights * residual)))
        return weights * self._centred(residual - fitted)

    def _mean(self, values: FloatArray) -> float:
        weights = self._low.problem.weights
        return dot(weights, values) / float(weights.sum())

    def _centred(self, values: FloatArray) -> FloatArray:
        return values - self._mean(values)

    def solve(
        self,
        y: FloatArray,
        pull: FloatArray | None = None,
        start: FloatArray | None = None,
        tolerance: float = 1e-9,
    ) -> FloatArray:
        """Return the minimizer, to `tolerance` of what the additive model leaves of y."""
        rows = self.problem.rows
        y = np.bincount(rows.groups, self.problem.weights * y)[rows.groups] / self._totals
        pull = np.zeros(rows.m) if pull is None else pull
        alpha = self._first * (-pull[0] / self._first.sum())  # the constant's own equation
        theta = self._prior * (pull + rows.transposed_times(alpha))
        residual = self._centred(y - rows.times(theta) - self._noise * alpha)
        direction = z = self._precondition(residual)
        size = first = dot(residual, z)
        for step in range(_MAX_STEPS):
            if size <= tolerance**2 * first:
                theta = self._prior * (pull + rows.transposed_times(alpha))
                theta[0] = self._mean(y - rows.times(theta) - self._noise * alpha)
                return theta
            image = rows.transposed_times(direction)
            image *= self._prior
            image = self._centred(rows.times(image) + self._noise * direction)
            length = size / dot(direction, image)
            alpha += length * direction
            residual -= length * image
            z, before = self._precondition(residual), size
            size = dot(residual, z)
            direction = z + size / before * direction
            if self.report:
                self.report(
                    f"step {step + 1}: residual {abs(size / first) ** 0.5:.0e} of its start"
                )
        raise ConvergenceError(f"The fit did not converge in {_MAX_STEPS:,} steps; raise beta.")


def _apparent_variances(rows: MutationRows, prior: FloatArray) -> FloatArray:
    """Return about how large each order's effects look, with what higher orders add to them.

    A higher-order table adds its mean over its other sites, where two sequences agree by `alike`.
    """
    levels, alike, orders = rows.embedding.hierarchy.levels, rows.agreement, rows.orders
    counts = rows.transposed_times(np.ones(rows.n))
    own = np.bincount(orders, prior) / np.bincount(orders)
    common = np.bincount(orders, prior * counts) / np.bincount(orders, counts)
    for k, j in combinations(range(len(levels)), 2):
        own[k] += common[j] * len(levels[j]) * math.comb(j, k) / len(levels[k]) * alike ** (j - k)
    return own
