"""Bars, curves and diagrams."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes

from gaugekit._utils.types import FloatArray, Orbit, Pattern
from gaugekit.analysis.effects import strongest_effects
from gaugekit.analysis.subject import AnySubject, Over
from gaugekit.analysis.variance import variance_components
from gaugekit.core.abilities import layout_of
from gaugekit.errors import Argument, InvalidInputError, TooLargeError
from gaugekit.fitting.landscape.result import Landscape
from gaugekit.fitting.result import Fit
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.gauges.product import ProductGauge
from gaugekit.plot.common import (
    BLUE,
    SAFE,
    axes,
    points,
    site_marginals,
    split,
)
from gaugekit.sequences.hierarchy import Hierarchy

_MAX_NODES = 200


def variance(model: AnySubject | Landscape, p: Over = None, *, ax: Axes | None = None) -> Axes:
    """Draw the variance at each order under `p`. For a batch, whiskers span its middle 95%.

    Parameters
    ----------
    model
        A `Model` or a `Fit`. Or a `Landscape`, whose variances are over all sequences and have 95%
        intervals.
    p
        What to average over, as in `variance_components`.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(model, Landscape):
        by_order = variance_components(model, p).by_order[1:]  # type: ignore[misc]
        shares = by_order if by_order.ndim == 2 else by_order[:, None]
        means, ends = shares.mean(axis=1), np.quantile(shares, [0.025, 0.975], axis=1)
    elif p is None:
        means, ends = model.variance_by_order[1:], model.variance_intervals[1:].T
    else:
        raise InvalidInputError(
            Argument("p"), " is given for a Landscape; leave it out, or give its .model(gauge)."
        )
    orders = np.arange(1, len(means) + 1)
    ax = axes(ax, 2.5 + 0.4 * len(orders), 3)
    bars = ax.bar(orders, means, color=BLUE)
    ax.bar_label(
        bars, [f"{mean / (means.sum() or 1):z.0%}" for mean in means], fontsize=8, padding=2
    )
    if (ends[0] < ends[1]).any():
        ax.vlines(orders + 0.3, ends[0], ends[1], color="black")
    ax.set(xticks=orders, xlabel="order", ylabel="variance")
    ax.margins(y=0.12)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def measured(
    fit: Fit[float] | Fit[FloatArray], order: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw each measurement against the fit's value, or against its parameters up to `order`.

    For a scan in the wild-type gauge, ``order=1`` is what the single mutations would add up to.

    Parameters
    ----------
    fit
        A `Fit`.
    order
        The highest order to predict with. By default all.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(fit, Fit):
        raise InvalidInputError(
            Argument("fit"), f" is {fit!r}; give a Fit, which has the measurements."
        )
    x = (
        fit.fitted
        if order is None
        else fit.model.expand().truncate(order).response(fit.library.codes)
    )
    if x.ndim > fit.measured.ndim:
        x = x @ np.arange(x.shape[1])  # the mean bin
    x, y, ax = x.ravel(), fit.measured.ravel(), axes(ax, 4.4, 3.8)
    points(ax, x, y)
    ax.axline((x.mean(), x.mean()), slope=1, color="0.5", linewidth=0.8)
    ax.set(
        xlabel="predicted" if order is None else f"predicted by orders up to {order}",
        ylabel="measured",
    )
    return ax


def along_eta(
    model: AnySubject,
    patterns: Iterable[Pattern] | None = None,
    p: Over = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw parameters in the (λ, p) gauges as η = λ/(1 + λ) goes from 0 to 1.

    A line is dashed if the data do not determine it at η = 1. A model without every order has no
    gauge at η = 0 itself.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    patterns
        By default the constant and the six strongest effects.
    p
        As in `variance_components`. Only each site's own probabilities are used.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    shown, _ = split(model)
    over = site_marginals(model, p)
    patterns = [patterns] if isinstance(patterns, Mapping) else patterns
    chosen = list(patterns or [{}, *(pattern for pattern, _ in strongest_effects(shown, 6, over))])
    etas = np.linspace(0, 1, 41)
    etas[0] = 0 if layout_of(shown.embedding, "along_eta").complete else 1e-3
    lams = [*(etas[:-1] / (1 - etas[:-1])), np.inf]
    gauges = [ProductGauge.parametric(shown.space, lam, over) for lam in lams]
    values = [list(map(shown.fix(gauge).coefficient, chosen)) for gauge in gauges]
    undecided = split(model.fix(AveragingGauge(over)))[1]
    ax = axes(ax, 6.5, 3.5)
    ax.axhline(0, color="0.8", linewidth=0.8)
    for i, (pattern, curve) in enumerate(zip(chosen, np.transpose(values), strict=True)):
        name = ":".join(f"{at}{c}" for at, c in pattern.items()) or "constant"
        style = "--" if undecided.coefficient(pattern) else "-"
        ax.plot(etas, curve, style, color=SAFE[(i - 1) % len(SAFE)], label=f" {name}")
    title = "dashed: not determined" if any(map(undecided.coefficient, chosen)) else None
    legend = ax.legend(
        loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, title=title, title_fontsize=7
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set(xlim=(0, 1), xlabel="η = λ/(1 + λ)", ylabel="parameter")
    return ax


def hasse(hierarchy: Hierarchy, *, ax: Axes | None = None) -> Axes:
    """Draw a hierarchy of up to 200 orbits, each joined to those just above it.

    Parameters
    ----------
    hierarchy
        Such as an embedding's ``.hierarchy``.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(hierarchy, Hierarchy):
        raise InvalidInputError(
            Argument("hierarchy"), f" is {hierarchy!r}; give an embedding's .hierarchy."
        )
    if len(hierarchy) > _MAX_NODES:
        raise TooLargeError(
            Argument("hierarchy"),
            f" has {len(hierarchy):,} orbits and a diagram may have {_MAX_NODES}; "
            "truncate it, or use fewer sites.",
        )
    orbits, widest = iter(hierarchy), max(map(len, hierarchy.levels))
    places: dict[Orbit, tuple[float, int]] = {}
    for order, level in enumerate(hierarchy.levels):
        places.update({next(orbits): ((i + 0.5) / len(level), order) for i in range(len(level))})
    ax = axes(ax, 1.5 + 0.75 * widest, 1.2 + 0.9 * hierarchy.order)
    for below, above in hierarchy.graph().edges:
        ax.plot(*zip(places[below], places[above], strict=True), color="0.65", linewidth=0.8)
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": BLUE}
    for orbit, (x, y) in places.items():
        text, turn = ", ".join(map(str, orbit)) or "constant", 90 * (widest > 20 and y > 0)
        ax.text(
            x,
            y,
            text,
            ha="center",
            va="center",
            fontsize=8,
            bbox=box,
            rotation=turn,
            parse_math=False,
        )
    ax.set(xlim=(0, 1), ylim=(-0.4, hierarchy.order + 0.4), ylabel="order")
    ax.set(xticks=[], yticks=range(hierarchy.order + 1))
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return ax
