"""A model's largest parameters."""

from __future__ import annotations

from typing import cast

import numpy as np

from gaugekit._checks import whole_number
from gaugekit._types import Position, Value
from gaugekit.analysis.variance import distribution_for
from gaugekit.distribution import DistributionLike
from gaugekit.model import Model, as_value
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import layout_of
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q


def strongest_effects(
    model: Model[Value], n: int = 10, p: DistributionLike | None = None, *, order: int | None = None
) -> list[tuple[dict[Position, str], Value]]:
    """Return the `n` patterns with the largest effects in p's hierarchical gauge, largest first.

    The constant and patterns of probability 0 are left out, and so are other orders than `order`.
    A batch is ranked by its mean. `p` has the default of `variance_components`.
    """
    embedding = OneHotEmbedding(layout_of(model.embedding, "strongest_effects"))
    table, n = distribution_for(model, p).table, whole_number(n, "n", 0)
    theta = SweepProjection(embedding, hierarchical_q(table)).fix(model.theta)
    powers = embedding.layout.product(2.0 * (table > 0))  # 2^order, or 0
    wanted = (
        powers > 1.5 if order is None else np.rint(powers) == 2 ** whole_number(order, "order", 1)
    )
    sizes = np.where(wanted, np.abs(theta if theta.ndim == 1 else theta.mean(axis=1)), -1)
    top = np.sort(np.argpartition(-sizes, min(n, len(sizes) - 1))[:n])
    top = top[np.argsort(-sizes[top], kind="stable")]
    return [(embedding.pattern(i), cast(Value, as_value(theta[i]))) for i in top if wanted[i]]
