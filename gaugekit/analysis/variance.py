"""Where the variance of a landscape lies."""

from __future__ import annotations

from functools import cached_property
from typing import Generic, cast

import numpy as np

from gaugekit._utils.types import FloatArray, Orbit, Position, Value
from gaugekit.analysis.subject import Over, Subject, resolve
from gaugekit.core import averages
from gaugekit.core.layout import Layout
from gaugekit.core.protocols import JointDistribution
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import as_value
from gaugekit.sequences.hierarchy import Hierarchy


class VarianceComponents(Generic[Value]):
    """The variance of f over sequences drawn from `p`, split among a model's orbits."""

    p: JointDistribution
    """The distribution that was used."""
    by_order: FloatArray
    """The variance at each order, which is 0 at order 0."""

    def __init__(
        self, hierarchy: Hierarchy, shares: list[FloatArray], p: JointDistribution
    ) -> None:
        self.p, self._hierarchy, self._shares = p, hierarchy, shares
        self.by_order = np.array([level.sum(axis=0, dtype=np.float64) for level in shares])

    @property
    def total(self) -> Value:
        """The variance of f."""
        return cast(Value, as_value(self.by_order.sum(axis=0)))

    @cached_property
    def by_orbit(self) -> dict[Orbit, Value]:
        """The variance of each orbit, keyed by its positions."""
        shares = np.concatenate(self._shares)
        return dict(
            zip(self._hierarchy, shares.tolist() if shares.ndim == 1 else shares, strict=True)
        )

    @cached_property
    def by_site(self) -> dict[Position, Value]:
        """The variance of all the orbits that hold each position. An orbit counts at each site."""
        positions = self._hierarchy.space.positions
        sums = np.zeros((len(positions), *self.by_order.shape[1:]))
        for orbits, shares in zip(self._hierarchy.levels, self._shares, strict=True):
            for sites in orbits.T:
                np.add.at(sums, sites, shares)
        return dict(zip(positions, sums.tolist() if sums.ndim == 1 else sums, strict=True))

    def __repr__(self) -> str:
        orders = np.array2string(self.by_order, precision=4, separator=", ", threshold=30)
        return f"<VarianceComponents by order {orders}>"


def variance_components(model: Subject[Value], p: Over = None) -> VarianceComponents[Value]:
    """Return the variance of f by order, orbit and site (Claims 23 and 24).

    Unless p's sites are independent, orbits correlate, so each one's share is its covariance with
    f. The shares still sum to the variance, but may be negative.

    Parameters
    ----------
    model
        A `Model` or a `Fit` with one parameter per pattern.
    p
        What to average over. By default the distribution of the model's gauge, such as
        `Hierarchical` or `Empirical`. Otherwise a `Fit` is averaged over its measured sequences,
        and a `Model` over all.

    Returns
    -------
    VarianceComponents

    Examples
    --------
    >>> model = gk.Model(additive(gk.SequenceSpace("AC", 2)), [0, 0, 2, 0, 4])
    >>> gk.variance_components(model).by_site
    {0: 1.0, 1: 4.0}
    """
    model, layout, p = resolve(model, p, "variance_components")
    fixed = AveragingGauge(p).projection(model.embedding).fix(model.theta)
    fixed[0] = 0
    scratch = np.ascontiguousarray(fixed).reshape(layout.size, -1)
    if (table := averages.independent_sites(p, layout.space)) is None:
        shares = _covariances(layout, scratch, p)
    else:
        shares = layout.sum_squares(scratch, table)
    shape = (-1, *model.theta.shape[1:])
    return VarianceComponents(layout.hierarchy, [level.reshape(shape) for level in shares], p)


def _covariances(layout: Layout, theta: FloatArray, p: JointDistribution) -> list[FloatArray]:
    """Return cov(f_U, f) for each orbit, by order. This overwrites `theta`."""
    theta *= averages.covariances(p, layout, theta)
    shares: list[FloatArray] = []
    for order, orbits in enumerate(layout.hierarchy.levels):
        shares.append(np.empty((len(orbits), theta.shape[1])))
        for rows, index in layout.tables(order):
            shares[-1][rows] = theta[index.reshape(len(rows), -1)].sum(axis=1)
    return shares
