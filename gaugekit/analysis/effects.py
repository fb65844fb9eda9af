"""A model's largest parameters."""

from __future__ import annotations

from typing import cast

import numpy as np

from gaugekit._checks import whole_number
from gaugekit._types import Position, Value
from gaugekit.analysis.averaging import Averaging, Over, distribution_for
from gaugekit.design import feature_orders
from gaugekit.library import Library
from gaugekit.model import Model, as_value, require_model
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import layout_of


def strongest_effects(
    model: Model[Value], n: int = 10, p: Over = None, *, order: int | None = None
) -> list[tuple[dict[Position, str], Value]]:
    """Return the `n` patterns with the largest effects in p's hierarchical gauge, largest first.

    The constant and patterns of probability 0 are left out, and so are other orders than `order`.
    A batch is ranked by its mean. `p` has the default of `variance_components`.
    """
    embedding = OneHotEmbedding(layout_of(require_model(model).embedding, "strongest_effects"))
    p, n = distribution_for(model, p, "strongest_effects"), whole_number(n, "n", 0)
    fixed = model.fix(Averaging(p))
    return [
        (embedding.pattern(i), cast(Value, as_value(fixed.theta[i])))
        for i in largest_parameters(fixed, n, order)
    ]


def largest_parameters(model: Model[Value], n: int, order: int | None = None) -> list[int]:
    """Return the indices of the largest parameters that the gauge's p allows, less the constant."""
    embedding, theta = model.embedding, model.theta
    orders = feature_orders(embedding)
    wanted = np.ones(len(theta), bool) if orders is None else orders > 0
    if order is not None:
        wanted &= orders == whole_number(order, "order", 1)
    if hasattr(embedding, "layout"):
        p = distribution_for(model, None, "strongest_effects")
        seen = (
            p.frequencies(embedding)
            if isinstance(p, Library)
            else embedding.layout.product(np.sign(p.table))
        )
        wanted &= seen > 0
    sizes = np.where(wanted, np.abs(theta if theta.ndim == 1 else theta.mean(axis=1)), -1)
    top = np.sort(np.argpartition(-sizes, min(n, len(sizes) - 1))[:n])
    return [int(i) for i in top[np.argsort(-sizes[top], kind="stable")] if wanted[i]]
