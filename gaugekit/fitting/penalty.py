"""What a fit's penalty θᵀDθ is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from reprlib import repr as brief
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from gaugekit._utils.checks import non_negative, real_array
from gaugekit._utils.matrices import dot, metric_matrix, norm, times
from gaugekit._utils.types import BoolArray, FloatArray, IntArray, MatrixLike, Operator
from gaugekit.errors import Argument, ConvergenceError, InvalidInputError
from gaugekit.gauges.explicit import to_matrix


class Metric:
    """A metric that is not diagonal."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    @cached_property
    def dense(self) -> FloatArray:
        return metric_matrix(to_matrix(self.operator), "metric").toarray()

    def power(self, exponent: float, x: FloatArray) -> FloatArray:
        """Return Λ to the `exponent` times x, by Lanczos's method."""
        basis, before = [x / norm(x)], np.zeros(0)
        middle: list[float] = []
        beside: list[float] = []
        for _ in range(min(1000, 2**28 // len(x))):
            image = self.operator @ basis[-1]
            middle.append(float(np.sum(image * basis[-1])))
            image = image - middle[-1] * basis[-1] - (beside[-1] * basis[-2] if beside else 0)
            values, vectors = eigh_tridiagonal(middle, beside)
            if values[0] < -1e-9 * values[-1]:
                raise InvalidInputError("metric is not positive definite; give one that is.")
            weights = vectors @ (values.clip(1e-15 * values[-1]) ** exponent * vectors[0])
            beside.append(norm(image))
            if (
                norm(weights - np.r_[before, 0]) < 1e-5 * norm(weights)
                or beside[-1] < 1e-12 * values[-1]
            ):
                return times(np.transpose(basis), norm(x) * weights)
            basis.append(image / beside[-1])
            before = weights
        raise ConvergenceError("metric is too ill-conditioned to draw from; give a more even one.")


class Means(NamedTuple):
    """Sets of features that are drawn to a common mean, each of which is drawn weakly to 0."""

    members: BoolArray
    """A row for each set. No two sets meet."""
    precisions: FloatArray
    """In D's units, or in those of `shape` where the strengths are 0."""


@dataclass(frozen=True, eq=False)
class Penalty:
    """D = βΛ, with a strength β for each group of features. Λ is diag(`shape`), or `metric`."""

    groups: IntArray
    shape: FloatArray
    metric: Metric | None
    strengths: FloatArray
    default: bool = False
    """Whether Λ is ours to refine, and not the user's."""
    means: Means | None = None
    """`Minimizer` applies these. `times` and the rest are D without them."""

    def at(self, strengths: FloatArray) -> Penalty:
        return replace(self, strengths=strengths)

    def scaled(self, factor: float) -> Penalty:
        means = self.means and self.means._replace(precisions=factor * self.means.precisions)
        return replace(self, strengths=factor * self.strengths, means=means)

    def limit(self) -> Penalty:
        """Return the penalty as it goes to 0 with its ratios kept."""
        unit = self.scaled(1 / (self.diagonal.max() or 1))
        return replace(unit, shape=unit.diagonal, strengths=0 * self.strengths)

    def about_means(self, theta: FloatArray) -> FloatArray:
        """Return θ less the means that it is drawn to."""
        if self.means is None:
            return theta
        theta = theta.copy()
        for members, precision in zip(*self.means, strict=True):
            own = self.diagonal[members]
            theta[members] -= dot(own, theta[members]) / (own.sum() + precision)
        return theta

    def gradient(self, theta: FloatArray) -> FloatArray:
        """Return the slope of ½ θᵀDθ, with the means at their best."""
        return self.times(self.about_means(theta))

    def on(self, features: IntArray) -> Penalty:
        """Return a diagonal penalty's part on some features."""
        return replace(self, groups=self.groups[features], shape=self.shape[features], means=None)

    @cached_property
    def diagonal(self) -> FloatArray:
        """D's diagonal, or β everywhere under a metric."""
        return self.strengths[self.groups] * self.shape

    @property
    def proper(self) -> bool:
        """Whether every feature that Λ penalizes has a positive strength."""
        return bool(self.diagonal[self.shape > 0].all())

    def times(self, theta: FloatArray) -> FloatArray:
        if self.metric is None:
            return (theta.T * self.diagonal).T
        product: FloatArray = self.strengths[0] * (self.metric.operator @ theta)
        return product

    def power(self, exponent: float, x: FloatArray) -> FloatArray:
        """Return D to the `exponent` times x, with 0 for a feature that has no penalty."""
        if self.metric is None:
            return np.power(self.diagonal, exponent, np.zeros(len(x)), where=self.diagonal > 0) * x
        scaled: FloatArray = self.strengths[0] ** exponent * self.metric.power(exponent, x)
        return scaled


def default_penalty(m: int, orders: IntArray | None) -> Penalty:
    """Return ridge with order 0 left out, and a strength per order."""
    groups = np.zeros(m, np.int64) if orders is None else orders
    shape = np.ones(m) if orders is None else (orders > 0) * 1.0
    return Penalty(groups, shape, None, np.ones(groups.max() + 1), default=True)


def metric_penalty(m: int, metric: MatrixLike | Operator) -> Penalty:
    """Return the penalty with one strength and the user's Λ."""
    groups, one = np.zeros(m, np.int64), np.ones(1)
    if not isinstance(metric, LinearOperator):
        metric = aslinearoperator(metric_matrix(metric, "metric"))
    if metric.shape != (m, m):
        raise InvalidInputError(
            Argument("metric"), f" has shape {metric.shape}; give shape ({m}, {m})."
        )
    # Many gauges have a diagonal metric, which every solver can make more of.
    probe = np.random.default_rng(0).uniform(1, 2, m)
    entries = metric @ np.ones(m)
    if (entries > 0).all() and np.allclose(metric @ probe, entries * probe, rtol=1e-14, atol=0):
        return Penalty(groups, entries, None, one)
    return Penalty(groups, np.ones(m), Metric(metric), one)


def given_strengths(beta: object, penalty: Penalty, by_order: bool) -> FloatArray:
    """Return a strength per group from one number, or from one number per order."""
    n = len(penalty.strengths)
    if isinstance(beta, str):
        raise InvalidInputError(
            f'beta is {beta!r}; give "auto", "cv", a number, or a number per order.'
        )
    if not isinstance(beta, Mapping) and real_array(beta, "beta").ndim == 0:
        return np.full(n, non_negative(beta, "beta"))
    if not by_order:
        raise InvalidInputError(
            Argument("beta"),
            f" is {brief(beta)}; give one number. A number per order needs an embedding that "
            "declares its features' orders, and no metric.",
        )
    if isinstance(beta, Mapping):
        given = dict(beta)
    else:
        values = real_array(beta, "beta").tolist()
        given = dict(enumerate(values, len(values) != n))
    if not {*np.unique(penalty.groups).tolist()} - {0} <= given.keys() <= {*range(n)} or given.get(
        0
    ):
        raise InvalidInputError(
            Argument("beta"),
            f" is {brief(beta)}; give a number for each order from 1 to {n - 1}. Order 0 is "
            "not penalized: leave it out, or give 0 for it.",
        )
    return np.array([non_negative(given.get(k, 0), f"beta for order {k}") for k in range(n)])
