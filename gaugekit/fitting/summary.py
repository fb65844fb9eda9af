"""The lines of a fit's summary."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.core.abilities import find_layout
from gaugekit.core.embedding import Embedding
from gaugekit.embeddings.groups import pooled_groups
from gaugekit.fitting.bending import bending
from gaugekit.fitting.data import Data
from gaugekit.fitting.nonlinear.choice import LinkedChoice
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.strengths.choice import Choice

_MAX_GROUPS = 32  # each takes a product with X


def numbers(values: float | FloatArray | list[float], digits: int) -> str:
    return ", ".join(f"{value:.{digits}g}" for value in np.ravel(values))


def penalty_line(choices: list[Choice]) -> str:
    first = choices[0]
    shown = choices if first.method == "auto" else [first]
    beta = "; ".join(numbers(np.ravel(choice.beta)[int(choice.by_order) :], 3) for choice in shown)
    how = {"given": "", "auto": ", by marginal likelihood", "cv": ", chosen by cross-validation"}[
        first.method
    ]
    if first.method == "cv" and not np.any(first.beta):
        how = ", since too few sequences share their effects for cross-validation"
    if first.method == "auto" and all(choice.noise is None for choice in choices):
        how = ", since there is no estimate of the noise to weigh effects against"
    return f"Penalty: beta = {beta}{' by order' * (np.size(first.beta) > 2)}{how}"


def link_lines(choices: list[Choice]) -> list[str]:
    """Say what the latent trait is."""
    first = choices[0]
    if not isinstance(first, LinkedChoice):
        return []
    if first.data.assay.loss == "binomial":
        return ["Link: logistic, so the effects are on the log-odds"]
    links = ", ".join(repr(choice.link) for choice in choices)
    line = f"Link: {links}; the effects are on the latent trait"
    line += ", in its standard deviations" * first.state.curve.standardized
    alone = "The link is that of the additive part, since these interactions could make up for any."
    return [line, *[alone] * (not first.link_moves)]


def nonlinearity_lines(data: Data, latent: FloatArray) -> list[str]:
    """Say if a linear fit's measurements bend."""
    shares = bending(data, latent) if data.assay.is_linear else []
    if not any(shares):
        return []
    return [
        f"Nonlinearity: a curve explains {max(shares):.0%} of what a straight line leaves, which "
        'can pass for interactions. Try --link monotone, or link="monotone".'
    ]


def constant_lines(data: Data, latent: FloatArray) -> list[str]:
    """Say if the features lack a constant that the measurements need."""
    orders, used = data.rows.orders, data.noise.measured
    if not data.assay.is_linear or (orders is not None and not orders.all()):
        return []
    residuals = (data.Y - latent)[:, used]
    centred = latent[:, used] - latent[:, used].mean(axis=1, keepdims=True)
    # Without a constant, the residuals sum to more than chance, and the effects make up for it.
    limit = 3 * residuals.std(axis=1) / used.sum() ** 0.5 + 0.01 * centred.std(axis=1)
    if not (np.abs(residuals.mean(axis=1)) > limit).any():
        return []
    return ["Constant: the features have none, which distorts the effects; add ones of order 0."]


def shared_lines(data: Data, theta: FloatArray, free: BoolArray) -> list[str]:
    """Say if a scan's interactions, as the wild-type gauge has them, are mostly one offset."""
    rows, lines = data.rows, []
    if not (isinstance(rows, PatternRows) and rows.is_scan):
        return []
    if (free & ~rows.mutant_features & (rows.orders > 0)).any():  # another gauge
        return []
    shown = free & rows.seen(data.noise.measured)
    for own in theta.reshape(len(theta), -1).T:
        singles, pairs = (own[shown & (rows.orders == k)] for k in (1, 2))
        if len(pairs) < 30 or abs(mean := pairs.mean()) < 0.1 * singles.std():
            continue
        if (alike := np.mean(pairs * mean > 0)) > 2 / 3:
            lines.append(
                f"Interactions: {alike:.0%} have the sign of their mean, {mean:+.2g}. A curve in "
                "the assay or an error in the wild type's value does that, so only those that "
                "stand out from the mean are specific."
            )
    return lines


def overlap_lines(data: Data, embedding: Embedding, theta: FloatArray) -> list[str]:
    """Say if two groups of features make much the same part of the function."""
    if find_layout(embedding) is not None or theta.ndim > 1:
        return []
    groups, labels, patterns = pooled_groups(embedding)
    if len(labels) > _MAX_GROUPS:
        return []
    parts = np.array([data.rows.times(theta * (groups == j)) for j in range(len(labels))])
    covariance = np.atleast_2d(np.cov(parts[:, data.noise.measured], bias=True))
    variances, of_patterns = covariance.diagonal(), np.bincount(groups, patterns) > 0
    sizes = np.sqrt(np.where(variances > 1e-3 * variances.max(), variances, np.inf))
    r = np.triu(covariance / np.outer(sizes, sizes), 1) * ~np.outer(of_patterns, of_patterns)
    i, j = np.unravel_index(np.abs(r).argmax(), r.shape)
    if not abs(r[i, j]) > 0.8:
        return []
    return [
        f"Overlap: the parts of {labels[i]!r} and {labels[j]!r} correlate at {r[i, j]:+.2f}, so "
        "neither group's parameters are effects by themselves. Fit one alone to read it."
    ]


def noise_lines(choices: list[Choice]) -> list[str]:
    """Say what is known of the noise without further work."""
    data, known = choices[0].data, [choice.noise for choice in choices if choice.noise is not None]
    if data.assay.counts:
        beyond = f", times {numbers(known, 3)}" * (max(known, default=1) > 1)
        return [f"Noise: that of counting{beyond}"]
    if data.noise.errors is not None:
        return [f"Noise: the known errors{f', and {numbers(known, 3)} beyond them' * any(known)}"]
    if len(known) == len(choices):
        line = (
            f"Noise: {numbers(known, 3)}, a standard deviation that includes what the model misses"
        )
        linked = [own.variances for own in choices if isinstance(own, LinkedChoice)]
        fold = max((np.sqrt(own.max() / own.min()) for own in linked), default=1)
        return [
            line
            + f"; it varies {fold:.1f}-fold along the link, and weighs the rows" * bool(fold > 1)
        ]
    if choices[0].method == "given" or (choices[0].method == "cv" and np.any(choices[0].beta)):
        return []
    return [
        "Noise: unknown, so the effects include the noise. Errors or replicates would tell them "
        "apart."
    ]


def determined_lines(
    orders: IntArray | None, free: BoolArray, determined: BoolArray | None
) -> list[str]:
    """Count the determined parameters among those that the gauge leaves free."""
    if determined is None:
        return ["Determined by the data: not counted, as that takes many fits; see determined."]
    found = determined & free
    lines = [f"Determined by the data: {found.sum():,} of {free.sum():,} parameters"]
    if not free.all():
        lines[0] += f"; the gauge sets {np.sum(~free):,} more to 0"
    if orders is not None:
        counts = zip(np.bincount(orders, found), np.bincount(orders, free), strict=True)
        lines += [f"  order {k}: {n:,.0f} of {of:,.0f}" for k, (n, of) in enumerate(counts) if of]
    if not determined.all():
        lines.append(
            "The others rest on the penalty, slightly or wholly: see penalty_dependence, "
            "which --uncertainty adds."
        )
    return lines
