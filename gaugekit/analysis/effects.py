"""A model's largest parameters."""

from __future__ import annotations

from typing import cast

import numpy as np

from gaugekit._utils.checks import whole_number
from gaugekit._utils.types import FloatArray, Position, Value
from gaugekit.analysis.subject import Over, Subject, model_of, resolve
from gaugekit.core import averages
from gaugekit.core.abilities import feature_name, feature_orders, find_layout, layout_of
from gaugekit.embeddings.groups import pooled_groups
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.fitting.result import Fit
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import Model, as_value


def strongest_effects(
    model: Subject[Value], n: int = 10, p: Over = None, *, order: int | None = None
) -> list[tuple[dict[Position, str], Value]]:
    """Return the patterns with the largest parameters, largest first.

    Left out are the constant, zeros, patterns of probability 0, and those that a `Fit` has no
    measurement of. A batch is ranked by its mean. Other features are first written as patterns;
    `strongest_features` ranks them as they are.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    n
        How many.
    p
        If given, the parameters are those of its hierarchical gauge, and else the model's own. A
        model with no gauge is read in the zero-sum gauge.
    order
        The only order to look at.

    Returns
    -------
    list
        Of (pattern, value).
    """
    if find_layout(model_of(model).embedding) is None:
        model = model_of(model).expand()
    embedding = OneHotEmbedding(layout_of(model_of(model).embedding, "strongest_effects"))
    if p is not None or model.gauge is None:
        model = model.fix(AveragingGauge(resolve(model, p, "strongest_effects")[2]))
    return [
        (embedding.pattern(i), cast(Value, as_value(model_of(model).theta[i])))
        for i in largest_parameters(model, whole_number(n, "n", 0), order)
    ]


def strongest_features(model: Subject[Value], n: int = 10) -> dict[str, list[tuple[str, Value]]]:
    """Return the features of each group with the largest parameters, in the model's own gauge.

    Groups are kept apart since their units may differ. The orbits of one order count as one group.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    n
        How many of each group.

    Returns
    -------
    dict
        From a group's label to a list of (name, value), largest first.
    """
    own = model_of(model)
    return {
        label: [(feature_name(own.embedding, i), cast(Value, as_value(own.theta[i]))) for i in top]
        for label, top in largest_by_group(model, whole_number(n, "n", 0)).items()
    }


def largest_by_group(subject: Subject[Value], n: int) -> dict[str, list[int]]:
    """Return the indices of the features that `strongest_features` names."""
    numbers, labels, _ = pooled_groups(model_of(subject).embedding)
    sizes = _sizes(subject)
    tops = {str(label): _top(sizes * (numbers == i), n) for i, label in enumerate(labels)}
    return {label: top for label, top in tops.items() if top}


def largest_parameters(subject: Subject[Value], n: int, order: int | None = None) -> list[int]:
    """Return the indices of the parameters that `strongest_effects` names."""
    sizes = _sizes(subject)
    if order is not None:
        sizes *= feature_orders(model_of(subject).embedding) == whole_number(order, "order", 1)
    return _top(sizes, n)


def _sizes(subject: Subject[Value]) -> FloatArray:
    """Return |θ|, with 0 for what is no effect or was not seen."""
    model = model_of(subject)
    embedding, sizes = model.embedding, np.abs(shown_parameters(model))
    orders = feature_orders(embedding)
    wanted = (sizes > 0) & (True if orders is None else orders > 0)
    if isinstance(subject, Fit):
        wanted &= subject.seen
    layout = find_layout(embedding)
    if layout and (p := averages.gauge_distribution(model.gauge, layout.space)) is not None:
        wanted &= averages.possible(p, layout)
    return sizes * wanted


def _top(sizes: FloatArray, n: int) -> list[int]:
    top = np.sort(np.argpartition(-sizes, min(n, len(sizes) - 1))[:n])
    return [int(i) for i in top[np.argsort(-sizes[top], kind="stable")] if sizes[i]]


def shown_parameters(model: Model[Value]) -> FloatArray:
    """Return θ, or a batch's mean, less the rounding error that would be ranked or scaled up."""
    theta = model.theta if model.theta.ndim == 1 else model.theta.mean(axis=1)
    if find_layout(model.embedding) is None:  # its features' units may differ by any factor
        return theta
    sizes = np.abs(theta)
    return np.where(sizes > max(1e-12, 4 * np.finfo(theta.dtype).eps) * sizes.max(), theta, 0)


def reference_sequence(model: Model[Value]) -> str | None:
    """Return the sequence that the gauge measures effects from, as a wild-type gauge does."""
    if model.gauge is None or find_layout(model.embedding) is None:
        return None
    space, batch = model.space, tuple(range(1, model.theta.ndim))
    if any(model.table(at).any(axis=batch).all() for at in space.positions):
        return None
    # Those zeros are the gauge's only if it puts them in any other model too.
    anything = np.random.default_rng(0).uniform(1, 2, len(model.theta))
    fixed: Model = Model(model.embedding, anything).fix(model.gauge)
    zeros = [np.flatnonzero(fixed.table(at) == 0) for at in space.positions]
    return space.decode(np.transpose(zeros))[0] if set(map(len, zeros)) == {1} else None
