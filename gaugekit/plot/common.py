"""What the plots share: their subject, their axes and their scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from gaugekit._utils.matrices import times
from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.analysis.effects import reference_sequence, shown_parameters
from gaugekit.analysis.subject import AnySubject, Over, model_of, resolve
from gaugekit.core import averages
from gaugekit.core.abilities import find_layout, layout_of
from gaugekit.embeddings.lift import lift_of
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.fitting.result import Fit
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import Model, adopt
from gaugekit.sequences.distribution import Distribution

COLOURS = "RdBu_r"  # diverging, and safe for the common kinds of colour blindness
BLUE = "#2166ac"
ORANGE = "#d55e00"
SAFE = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000"]  # Okabe-Ito
LINE = 6.7  # points that a line of a label takes
_MAX_POINTS = 5000
OPEN = 1.0  # the data do not determine the parameter
UNSEEN = 2.0  # and no measured sequence even has its pattern


def split(subject: AnySubject) -> tuple[Model, Model]:
    """Return one model, and another whose parameters are its doubts: 0, `OPEN` or `UNSEEN`."""
    model: Model = model_of(subject)  # type: ignore[arg-type]
    doubts: FloatArray = np.broadcast_to(0.0, len(model.theta))
    if find_layout(model.embedding) is None:
        model, doubts = _as_patterns(subject, model)
    elif isinstance(subject, Fit):
        doubts = np.where(subject.determined, 0.0, np.where(subject.seen, OPEN, UNSEEN))
    shown: Model = adopt(model.embedding, shown_parameters(model), model.gauge)
    return shown, adopt(model.embedding, doubts, None)


def _as_patterns(subject: AnySubject, model: Model) -> tuple[Model, FloatArray]:
    """Return other features' function as patterns, in their gauge or else the zero-sum one."""
    lift = lift_of(model.embedding, "A plot of sites")
    if (patterns := model.expand()).gauge is None:
        patterns = patterns.fix(AveragingGauge(model.space.distribution()))
    assert patterns.gauge is not None
    if not isinstance(subject, Fit):
        return patterns, np.zeros(len(patterns.theta))
    vectors = subject._data.openness.directions().vectors
    moved = patterns.gauge.projection(patterns.embedding).fix(times(lift.T, vectors))
    size = times(abs(lift.T), np.abs(vectors)).max()
    doubts = OPEN * (np.abs(moved).max(axis=1) > 1e-6 * size)
    # Features may well determine a pattern that no sequence has, but only by extrapolating.
    seen = averages.frequencies(subject.library, layout_of(patterns.embedding, "A plot")) > 0
    return patterns, np.where(seen, doubts, UNSEEN)


def characters(model: Model) -> list[str]:
    """Return every site's characters, in the alphabets' own order."""
    alphabets = sorted(dict.fromkeys(model.space.alphabets), key=len, reverse=True)
    letters = list(dict.fromkeys(c for alphabet in alphabets for c in alphabet))
    return sorted(letters) if all(list(own) == sorted(own) for own in alphabets) else letters


def wild_type(model: Model) -> BoolArray | None:
    """Return as characters × sites the sequence that the gauge measures effects from, if any."""
    if (sequence := reference_sequence(model)) is None:
        return None
    [codes] = model.space.encode([sequence])
    return by_site(model, list(model.space.distribution().given(dict(enumerate(codes))))) > 0


def by_site(model: Model, rows: Sequence[FloatArray] | None = None) -> FloatArray:
    """Return the single-site parameters, or `rows`, as characters × sites with NaN in the gaps."""
    space, place = model.space, {c: i for i, c in enumerate(characters(model))}
    grid = np.full((len(place), space.length), np.nan)
    for site, (position, alphabet) in enumerate(zip(space.positions, space.alphabets, strict=True)):
        grid[[place[c] for c in alphabet], site] = (
            model.table(position) if rows is None else rows[site]
        )
    return grid


def in_region(model: Model) -> BoolArray:
    """Return where the gauge's p is positive, as characters × sites."""
    return by_site(model, list(site_marginals(model, None))) > 0


def site_marginals(subject: AnySubject, p: Over) -> Distribution:
    """Return each site's own probabilities under `p`, or under its default."""
    _, layout, over = resolve(subject, p, "A plot")  # type: ignore[misc]
    singles = averages.frequencies(over, up_to_order(layout.space, 1).layout)[1:]
    return layout.space.distribution(np.split(singles, layout.space.sizes.cumsum()[:-1]))


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(min(width, 16), min(height, 12)), layout="constrained")[1]


def points(ax: Axes, x: FloatArray, y: FloatArray) -> None:
    """Draw points, or their density if they are many."""
    if len(y) <= _MAX_POINTS:
        ax.scatter(x, y, np.clip(3000 / len(y), 3, 25), BLUE, alpha=0.7, linewidths=0)
    else:
        cells = ax.hexbin(x, y, gridsize=70, bins="log", cmap="viridis", linewidths=0.1)
        ax.figure.colorbar(cells, ax=ax, label="sequences", shrink=0.8, format="{x:,.0f}")
    ax.spines[["top", "right"]].set_visible(False)


def room(axis: Axis, n: int) -> float:
    """Return the points along an axis for each of `n` labels."""
    box, across = axis.axes.get_window_extent(), axis.axis_name == "x"  # type: ignore[attr-defined]
    return float((box.width if across else box.height) * 72 / axis.axes.figure.dpi / max(n, 1))


def label(axis: Axis, labels: Sequence[object], places: FloatArray | None = None) -> None:
    """Put users' labels on an axis as plain text, as many as have room."""
    texts, each = [str(text) for text in labels], room(axis, len(labels))
    across = axis.axis_name == "x"  # type: ignore[attr-defined]
    width = 5.2 * max(map(len, texts), default=1) + 1.5
    turned = across and width > max(each, 20)
    needed = width if across and not turned else LINE
    step = next(s for s in (1, 2, 5, 10, 20, 50, 100, 200, 500, 10**6) if s * each >= needed)
    shown = slice(None, None, step)
    ticks = np.arange(len(texts)) if places is None else places
    axis.set_ticks(ticks[shown], texts[shown], parse_math=False, fontsize=8, rotation=90 * turned)
