"""Conditional means, and the parts of a landscape as models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

import numpy as np

from gaugekit._checks import whole_number
from gaugekit._types import Pattern, Position, Value
from gaugekit.analysis.averaging import Averaging, Over, Subject, resolve
from gaugekit.errors import InvalidInputError
from gaugekit.library import Library
from gaugekit.model import Model, adopt, as_value
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import layout_of
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q


def conditional_mean(model: Subject[Value], pattern: Pattern, p: Over = None) -> Value:
    """Return the mean of f over the sequences from `p` that match `pattern` (Claim 22).

    The pattern's sites are clamped, so a product p may give its characters probability 0. `p` has
    the default of `variance_components`.
    """
    model, p = resolve(model, p, "conditional_mean")
    codes = model.space.encode_pattern(pattern)
    if isinstance(p, Library):
        match = (p.codes[:, list(codes)] == list(codes.values())).all(axis=1) & (p.weights > 0)
        if not match.any():
            raise InvalidInputError(
                f"No sequence of the library matches pattern {dict(pattern)}; give a p with "
                "independent sites, such as its frequencies."
            )
        mean = np.average(model.predict(p.codes[match]), 0, p.weights[match])
    else:
        table = p.table.copy()
        for site, character in codes.items():
            table[site] = np.arange(table.shape[1]) == character
        mean = SweepProjection(model.embedding, hierarchical_q(table)).fix(model.theta)[0].copy()
    return cast(Value, as_value(mean))


def order_component(model: Subject[Value], order: int, p: Over = None) -> Model[Value]:
    """Return the part of f at one order, in p's hierarchical gauge. These parts sum to f."""
    model, p = resolve(model, p, "order_component")
    gauge = Averaging(p)
    orders = OneHotEmbedding(layout_of(model.embedding, "order_component")).feature_orders()
    theta = gauge.projection(model.embedding).fix(model.theta)
    theta[orders != whole_number(order, "order", 0)] = 0
    return adopt(model.embedding, theta, gauge, model.phenotypes)


def orbit_component(
    model: Subject[Value], orbit: Iterable[Position], p: Over = None
) -> Model[Value]:
    """Return the part of f at one set of positions, in p's hierarchical gauge."""
    model, p = resolve(model, p, "orbit_component")
    gauge, sites = Averaging(p), sorted(model.space.sites(orbit))
    theta = np.zeros_like(model.theta)
    if found := layout_of(model.embedding, "orbit_component").locate(sites):
        cells = np.indices(model.space.sizes[sites].tolist())
        index = found[0] + sum(
            stride * codes for stride, codes in zip(found[1], cells, strict=True)
        )
        theta[index] = gauge.projection(model.embedding).fix(model.theta)[index]
    return adopt(model.embedding, theta, gauge, model.phenotypes)
