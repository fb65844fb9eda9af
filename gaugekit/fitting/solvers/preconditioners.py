"""What makes conjugate gradients take tens of steps, and not thousands."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.core.layout import Layout
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.problem import Problem
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.solvers.direct import Direct
from gaugekit.linalg.conjugate import Diagonal, Preconditioner


class Deflation:
    """Takes the low orders out of the steps on θ, by solving for them exactly."""

    problem: Problem
    penalty: Penalty
    features: IntArray

    def __init__(self, problem: Problem, penalty: Penalty, weak: BoolArray) -> None:
        self.problem, self.penalty, rows = problem, penalty, problem.rows
        self.features, self._coarse = np.zeros(0, np.int64), None
        higher = np.zeros(rows.m, bool) if rows.orders is None else rows.orders > 1
        if penalty.metric is None:
            self.features, low = problem.low(int(higher.any() and not weak[higher].any()))
            self._coarse = Direct(low, penalty.on(self.features)) if len(self.features) else None
        # Least squares is unchanged if the residuals first lose what a ridge on some features
        # explains. With no penalty at all, that stands in for solving the additive part exactly.
        self._absorbing = self._coarse
        if self._coarse is not None and not penalty.diagonal.any() and higher.any():
            which, low = problem.low(1)
            ridge = np.full(len(penalty.strengths), problem.weights.mean())
            self._absorbing = Direct(low, penalty.on(which).at(ridge))

    def weighted_sums(self, f: FloatArray) -> FloatArray:
        """Return XᵀWf, after the low orders have taken up what they can of f. It overwrites f."""
        if self._absorbing is not None:
            f -= self._absorbing.fitted(f)
        f *= self.problem.weights
        return self.problem.rows.transposed_times(f)

    def residual(
        self, theta: FloatArray, y: FloatArray, pull: FloatArray | None, rtol: float
    ) -> FloatArray:
        """Solve for the low orders of θ in place, and return b − Aθ."""
        if self._coarse is not None:
            theta[self.features] = 0
            rest = y - self.problem.rows.times(theta) if theta.any() else y
            own_pull = None if pull is None else pull[self.features]
            theta[self.features] = self._coarse.solve(rest, own_pull, rtol=rtol)
        if self._absorbing is not self._coarse:
            return self.weighted_sums(y - self.problem.rows.times(theta))
        return self.problem.descent(theta, y, self.penalty, pull)


def jacobi(problem: Problem, penalty: Penalty, deflated: IntArray, weak: bool) -> Diagonal:
    """Return the inverse of A's diagonal, or of the penalty's alone if that is `weak`.

    Patterns get the penalty's alone too: their counts lie in directions that are deflated.
    """
    curvature = penalty.diagonal if np.delete(penalty.diagonal, deflated).all() else penalty.shape
    if not (weak or isinstance(problem.rows, PatternRows)):
        curvature = curvature + problem.column_bounds
    weights = 1 / np.where(curvature, curvature, 1)
    weights[deflated] = 0
    return Diagonal(weights)


@dataclass(frozen=True, eq=False)
class Centring:
    """`scaling`, with a `change` to it on the part of each table that lower orders cannot express.

    That part has a curvature near its patterns' counts. The rest has only the penalty's.
    """

    layout: Layout
    scaling: Diagonal
    change: FloatArray
    places: IntArray | slice

    def apply(self, r: FloatArray, z: FloatArray) -> float:
        rho, uniform = self.scaling.apply(r, z), self.layout.space.distribution().table
        centred = self.layout.add_means(r[self.places], uniform, -1)
        centred *= self.change
        added = self.layout.add_means(centred, uniform, -1)
        z[self.places] += added
        return rho + dot(r[self.places], added)


def with_centring(problem: Problem, penalty: Penalty, scaling: Diagonal) -> Preconditioner:
    """Add `Centring`, given more sequences than free parameters and about one penalty per order.

    It suits pairs alone. In a table of triples, the rest has the curvature of pairs.
    """
    rows, weights = problem.rows, problem.weights
    if not isinstance(rows, PatternRows) or penalty.metric is not None or rows.orders.max() > 2:
        return scaling
    if np.count_nonzero(weights) <= 1.5 * rows.layout.rank:
        return scaling
    least = np.full(rows.orders.max() + 1, np.inf)
    np.minimum.at(least, rows.orders, scaling.weights)
    even = least[rows.orders]
    if np.mean(scaling.weights > even) > 0.02:
        return scaling
    counts = rows.transposed_times(weights).clip(0)
    change = even * (1 / (1 + counts * even) - 1)
    return Centring(rows.layout, scaling, change[rows.places], rows.places)


class AdditiveModel:
    """The inverse covariance of the measurements, were their interactions mere noise."""

    def __init__(
        self,
        rows: PatternRows,
        used: BoolArray,
        penalty: Penalty,
        prior: FloatArray,
        noise: FloatArray,
    ) -> None:
        variances = _apparent_variances(rows, prior)
        which, low = rows.low(int(rows.interacting(used)))
        higher = variances[rows.orders]
        higher[which] = 0
        rest = rows.row_sums(higher)
        rest = np.maximum(rest, rest[used].mean() * (1 - rows.agreement) ** 2 or 1)
        self._weights = used / (noise + rest)
        ridge = replace(penalty.on(which), shape=(rows.orders[which] > 0) / variances[1])
        self._model = Direct(Problem(low, self._weights), ridge.at(np.ones(len(ridge.strengths))))

    def mean(self, values: FloatArray) -> float:
        return dot(self._weights, values) / float(self._weights.sum())

    def rounding(self, r: FloatArray) -> float:
        """Return the ρ that may be left of r by rounding alone."""
        return 1e-26 * dot(self._weights * r, r)

    def apply(self, r: FloatArray, z: FloatArray) -> float:
        r -= self.mean(r)  # the constant takes that up, and left in it would drown the rest
        left = r - self._model.fitted(r)
        np.multiply(self._weights, left - self.mean(left), out=z)
        return dot(r, z)


def _apparent_variances(rows: PatternRows, prior: FloatArray) -> FloatArray:
    """Return about how large each order's effects look, with what higher orders add to them.

    A higher-order table adds its mean over its other sites, where two sequences agree by `alike`.
    """
    levels, alike, orders = rows.layout.hierarchy.levels, rows.agreement, rows.orders
    counts = rows.transposed_times(np.ones(rows.n))[rows.places]
    orders, prior = orders[rows.places], prior[rows.places]
    own = np.bincount(orders, prior) / np.bincount(orders)
    common = np.bincount(orders, prior * counts) / np.bincount(orders, counts)
    for k, j in combinations(range(len(levels)), 2):
        own[k] += common[j] * len(levels[j]) * math.comb(j, k) / len(levels[k]) * alike ** (j - k)
    return own
