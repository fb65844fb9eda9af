"""Where the variance of a landscape lies."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np

from gaugekit._utils.types import FloatArray, IntArray, Orbit, Position, Value
from gaugekit.analysis.features import covariances
from gaugekit.analysis.subject import Over, Subject, averaged_over, model_of, resolve
from gaugekit.core import averages
from gaugekit.core.abilities import feature_orders, find_layout
from gaugekit.core.layout import Layout
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.groups import groups_of
from gaugekit.embeddings.lift import find_lift
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import as_value
from gaugekit.sequences.hierarchy import Hierarchy

Label = TypeVar("Label")


class VarianceComponents(Generic[Value]):
    """The variance of f over sequences drawn from `p`, split in several ways.

    Orders, orbits and sites are those of f written as patterns, whatever its features are.
    """

    p: JointDistribution
    """The distribution that was used."""

    def __init__(self, subject: Subject[Value], p: Over) -> None:
        self._subject, self._model, self._given = subject, model_of(subject), p
        self.p = averaged_over(subject, p)
        self._patterns = find_layout(self._model.embedding) is not None
        _ = self._orbits if self._patterns else self._covariances  # any error comes now

    @cached_property
    def _orbits(self) -> tuple[Hierarchy, list[FloatArray]]:
        model, layout, p = resolve(self._subject, self._given, "Variance by site")
        self.p = p if self._patterns else self.p
        fixed = AveragingGauge(p).projection(model.embedding).fix(model.theta)
        fixed[0] = 0
        scratch = np.ascontiguousarray(fixed).reshape(layout.size, -1)
        if (table := averages.independent_sites(p, layout.space)) is None:
            shares = _orbit_covariances(layout, scratch, p)
        else:
            shares = layout.sum_squares(scratch, table)
        return layout.hierarchy, [level.reshape(-1, *model.theta.shape[1:]) for level in shares]

    @cached_property
    def _covariances(self) -> FloatArray:
        theta = self._model.theta
        columns = theta.reshape(len(theta), -1).astype(np.float64)
        return covariances(self._model.embedding, columns, self.p).reshape(theta.shape)

    @cached_property
    def _by_feature(self) -> FloatArray:
        """cov(θ x, f) in p's hierarchical gauge. Features with no orders keep their own θ."""
        embedding, theta = self._model.embedding, self._model.theta
        if feature_orders(embedding) is not None:
            theta = AveragingGauge(self.p).projection(embedding).fix(theta)
        return theta * self._covariances

    @property
    def total(self) -> Value:
        """The variance of f."""
        parts = self.by_order if self._patterns else self._model.theta * self._covariances
        return cast(Value, as_value(parts.sum(axis=0)))

    @cached_property
    def by_order(self) -> FloatArray:
        """The variance at each order, from 0. Features that are no patterns' map have their own."""
        embedding = self._model.embedding
        if self._patterns or (orders := feature_orders(embedding)) is None or find_lift(embedding):
            return np.array([level.sum(axis=0, dtype=np.float64) for level in self._orbits[1]])
        return _sums(orders, self._by_feature)

    @cached_property
    def by_group(self) -> dict[Hashable, Value]:
        """The covariance of each group's part with f, keyed by its label. An orbit is a group."""
        if self._patterns:
            return cast("dict[Hashable, Value]", self.by_orbit)
        numbers, labels, _ = groups_of(self._model.embedding)
        places = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        merged = np.array([places[label] for label in labels])[numbers]
        return _labelled(places, _sums(merged, self._by_feature))

    @cached_property
    def by_orbit(self) -> dict[Orbit, Value]:
        """The variance of each orbit, keyed by its positions."""
        return _labelled(self._orbits[0], np.concatenate(self._orbits[1]))

    @cached_property
    def by_site(self) -> dict[Position, Value]:
        """The variance of all the orbits that hold each position. An orbit counts at each site."""
        hierarchy, positions = self._orbits[0], self._model.space.positions
        sums = np.zeros((len(positions), *self._model.theta.shape[1:]))
        for orbits, shares in zip(hierarchy.levels, self._orbits[1], strict=True):
            for sites in orbits.T:
                np.add.at(sums, sites, shares)
        return _labelled(positions, sums)

    def __repr__(self) -> str:
        if not self._patterns:
            total = np.array2string(np.array(self.total), precision=4)
            return f"<VarianceComponents of total {total}>"
        orders = np.array2string(self.by_order, precision=4, separator=", ", threshold=30)
        return f"<VarianceComponents by order {orders}>"


def _sums(numbers: IntArray, values: FloatArray) -> FloatArray:
    sums = np.zeros((numbers.max() + 1, *values.shape[1:]))
    np.add.at(sums, numbers, values)
    return sums


def _labelled(labels: Iterable[Label], values: FloatArray) -> dict[Label, Any]:
    return dict(zip(labels, values.tolist() if values.ndim == 1 else values, strict=True))


def variance_components(model: Subject[Value], p: Over = None) -> VarianceComponents[Value]:
    """Return the variance of f by order, orbit, site and group (Claims 23 and 24).

    Unless p's sites are independent, orbits correlate, as groups of features always may. So each
    one's share is its covariance with f. The shares still sum to the variance, but may be negative.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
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
    return VarianceComponents(model, p)


def _orbit_covariances(layout: Layout, theta: FloatArray, p: JointDistribution) -> list[FloatArray]:
    """Return cov(f_U, f) for each orbit, by order. This overwrites `theta`."""
    theta *= averages.covariances(p, layout, theta)
    shares: list[FloatArray] = []
    for order, orbits in enumerate(layout.hierarchy.levels):
        shares.append(np.empty((len(orbits), theta.shape[1])))
        for rows, index in layout.tables(order):
            shares[-1][rows] = theta[index.reshape(len(rows), -1)].sum(axis=1)
    return shares
