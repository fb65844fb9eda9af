"""Where the variance of a landscape lies."""

from __future__ import annotations

from functools import cached_property
from typing import Generic, cast

import numpy as np

from gaugekit._types import FloatArray, Orbit, Position, Value
from gaugekit.distribution import Distribution, DistributionLike
from gaugekit.hierarchy import Hierarchy
from gaugekit.model import Model, as_value
from gaugekit.onehot.layout import layout_of
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q


class VarianceComponents(Generic[Value]):
    """The variance of f over sequences drawn from `p`, split among a model's orbits."""

    p: Distribution
    """The distribution that was used."""
    by_order: FloatArray
    """The variance at each order, which is 0 at order 0."""

    def __init__(self, hierarchy: Hierarchy, shares: list[FloatArray], p: Distribution) -> None:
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


def variance_components(
    model: Model[Value], p: DistributionLike | None = None
) -> VarianceComponents[Value]:
    """Return the variance of f under `p` by order, orbit and site (Claims 23 and 24).

    `p` defaults to the one given to the model's `Hierarchical` gauge, and otherwise to uniform.
    """
    layout = layout_of(model.embedding, "variance_components")
    p = distribution_for(model, p)
    scratch = SweepProjection(model.embedding, hierarchical_q(p.table)).fix(model.theta)
    scratch[0] = 0
    shares = layout.sum_squares(np.ascontiguousarray(scratch).reshape(layout.size, -1), p.table)
    shape = (-1, *model.theta.shape[1:])
    return VarianceComponents(layout.hierarchy, [level.reshape(shape) for level in shares], p)


def distribution_for(model: Model[Value], p: DistributionLike | None) -> Distribution:
    """Return `p` aligned to the model's space, or the default that its gauge gives."""
    if p is None and model.gauge is not None and hasattr(model.gauge, "distribution"):
        p = model.gauge.distribution(model.space)
    return model.space.distribution(p)
