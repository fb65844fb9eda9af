"""Where the variance of a landscape lies."""

from __future__ import annotations

from functools import cached_property
from typing import Generic, cast

import numpy as np

from gaugekit._types import FloatArray, Orbit, Position, Value
from gaugekit.analysis.averaging import Averaging, Over, Subject, resolve
from gaugekit.distribution import Distribution
from gaugekit.hierarchy import Hierarchy
from gaugekit.library import Library
from gaugekit.model import as_value
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import layout_of


class VarianceComponents(Generic[Value]):
    """The variance of f over sequences drawn from `p`, split among a model's orbits."""

    p: Distribution | Library
    """The distribution that was used."""
    by_order: FloatArray
    """The variance at each order, which is 0 at order 0."""

    def __init__(
        self, hierarchy: Hierarchy, shares: list[FloatArray], p: Distribution | Library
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
    """Return the variance of f under `p` by order, orbit and site (Claims 23 and 24).

    `p` defaults to the one given to the model's `Hierarchical` or `Empirical` gauge. Otherwise a
    `Fit` is averaged over its measured sequences, and a `Model` over all. In a `Library` orbits
    correlate, so each one's share is its covariance with f over the library's sequences. The
    shares still sum to the variance, but may be negative.
    """
    model, p = resolve(model, p, "variance_components")
    layout = layout_of(model.embedding, "variance_components")
    fixed = Averaging(p).projection(model.embedding).fix(model.theta)
    fixed[0] = 0
    scratch = np.ascontiguousarray(fixed).reshape(layout.size, -1)
    if isinstance(p, Library):
        shares = _covariances(OneHotEmbedding(layout), scratch, p)
    else:
        shares = layout.sum_squares(scratch, p.table)
    shape = (-1, *model.theta.shape[1:])
    return VarianceComponents(layout.hierarchy, [level.reshape(shape) for level in shares], p)


def _covariances(embedding: OneHotEmbedding, theta: FloatArray, p: Library) -> list[FloatArray]:
    """Return cov(f_U, f) for each orbit, by order. This overwrites `theta`."""
    f = embedding.predict(theta, p.codes)
    for column, centred in zip(theta.T, (f - p.weights @ f).T, strict=True):
        column *= embedding.counts(p.codes, p.weights * centred)
    shares: list[FloatArray] = []
    for order, orbits in enumerate(embedding.hierarchy.levels):
        shares.append(np.empty((len(orbits), theta.shape[1])))
        for rows, index in embedding.layout.tables(order):
            shares[-1][rows] = theta[index.reshape(len(rows), -1)].sum(axis=1)
    return shares
