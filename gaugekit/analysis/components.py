"""Conditional means, and the parts of a landscape as models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

import numpy as np

from gaugekit._utils.checks import whole_number
from gaugekit._utils.types import Pattern, Position, Value
from gaugekit.analysis.features import mean_given
from gaugekit.analysis.subject import Over, Subject, averaged_over, model_of, resolve
from gaugekit.core import averages
from gaugekit.core.abilities import find_layout
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import Model, adopt, as_value


def conditional_mean(model: Subject[Value], pattern: Pattern, p: Over = None) -> Value:
    """Return the mean of f over the sequences from `p` that match `pattern` (Claim 22).

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    pattern
        ``{position: character}``. Its sites are clamped, so a product p may give its characters
        probability 0.
    p
        What to average over, as in `variance_components`.

    Returns
    -------
    float or ndarray
    """
    own, p = model_of(model), averaged_over(model, p)
    codes = own.space.encode_pattern(pattern)
    if (layout := find_layout(own.embedding)) is None:
        return cast(Value, as_value(mean_given(own.embedding, own.theta, p, codes)))
    matching = averages.given(p, layout.space, codes)
    return cast(Value, as_value(averages.mean(matching, layout, own.theta)))


def order_component(model: Subject[Value], order: int, p: Over = None) -> Model[Value]:
    """Return the part of f at one order, in p's hierarchical gauge. These parts sum to f.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    order
        The number of sites in each of its terms.
    p
        What to average over, as in `variance_components`.

    Returns
    -------
    Model
    """
    model, layout, p = resolve(model, p, "order_component")
    gauge = AveragingGauge(p)
    theta = gauge.projection(model.embedding).fix(model.theta)
    theta[OneHotEmbedding(layout).feature_orders() != whole_number(order, "order", 0)] = 0
    return adopt(model.embedding, theta, gauge, model.phenotypes)


def orbit_component(
    model: Subject[Value], orbit: Iterable[Position], p: Over = None
) -> Model[Value]:
    """Return the part of f at one set of positions, in p's hierarchical gauge.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    orbit
        The positions.
    p
        What to average over, as in `variance_components`.

    Returns
    -------
    Model
    """
    model, layout, p = resolve(model, p, "orbit_component")
    gauge, theta = AveragingGauge(p), np.zeros_like(model.theta)
    if (index := layout.table_at(sorted(model.space.sites(orbit)))) is not None:
        theta[index] = gauge.projection(model.embedding).fix(model.theta)[index]
    return adopt(model.embedding, theta, gauge, model.phenotypes)
