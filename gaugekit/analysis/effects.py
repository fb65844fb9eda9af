"""A model's largest parameters."""

from __future__ import annotations

from typing import cast

import numpy as np

from gaugekit._checks import whole_number
from gaugekit._types import BoolArray, FloatArray, Position, Value
from gaugekit.analysis.averaging import Averaging, Over, Subject, model_of, resolve
from gaugekit.design import feature_orders
from gaugekit.fitting.result import Fit
from gaugekit.library import Library
from gaugekit.model import Model, as_value
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import layout_of


def strongest_effects(
    model: Subject[Value], n: int = 10, p: Over = None, *, order: int | None = None
) -> list[tuple[dict[Position, str], Value]]:
    """Return the `n` patterns with the largest parameters, largest first.

    They are the model's own parameters, or those in the hierarchical gauge for `p` if that is
    given. A model with no gauge is read in the zero-sum gauge. Left out are the constant, zeros,
    patterns of probability 0, those that a `Fit` has no measurement of, and other orders than
    `order`. A batch is ranked by its mean.
    """
    embedding = OneHotEmbedding(layout_of(model_of(model).embedding, "strongest_effects"))
    if p is not None or model.gauge is None:
        model = model.fix(Averaging(resolve(model, p, "strongest_effects")[1]))
    return [
        (embedding.pattern(i), cast(Value, as_value(model_of(model).theta[i])))
        for i in largest_parameters(model, whole_number(n, "n", 0), order)
    ]


def largest_parameters(subject: Subject[Value], n: int, order: int | None = None) -> list[int]:
    """Return the indices of the parameters that `strongest_effects` names, for any embedding."""
    model = model_of(subject)
    embedding, sizes = model.embedding, np.abs(shown_parameters(model))
    orders = feature_orders(embedding)
    wanted = (sizes > 0) & (True if orders is None else orders > 0)
    if order is not None:
        wanted &= orders == whole_number(order, "order", 1)
    if isinstance(subject, Fit):
        wanted &= subject.seen
    if hasattr(embedding, "layout") and hasattr(model.gauge, "distribution"):
        wanted &= _possible(model)
    sizes[~wanted] = -1
    top = np.sort(np.argpartition(-sizes, min(n, len(sizes) - 1))[:n])
    return [int(i) for i in top[np.argsort(-sizes[top], kind="stable")] if wanted[i]]


def shown_parameters(model: Model[Value]) -> FloatArray:
    """Return θ, or a batch's mean, less the rounding error that would be ranked or scaled up."""
    theta = model.theta if model.theta.ndim == 1 else model.theta.mean(axis=1)
    if not hasattr(model.embedding, "layout"):  # its features' units may differ by any factor
        return theta
    sizes = np.abs(theta)
    return np.where(sizes > max(1e-12, 4 * np.finfo(theta.dtype).eps) * sizes.max(), theta, 0)


def _possible(model: Model[Value]) -> BoolArray:
    """Return the patterns to which the gauge's p gives some probability."""
    p = resolve(model, None, "strongest_effects")[1]
    if isinstance(p, Library):
        return p.frequencies(model.embedding) > 0
    return layout_of(model.embedding, "strongest_effects").product(np.sign(p.table)) > 0
