"""What the plots share: their subject, their axes and their scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from gaugekit._types import BoolArray, FloatArray
from gaugekit.analysis.averaging import distribution_for
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.result import Fit
from gaugekit.library import Library
from gaugekit.model import Model, adopt
from gaugekit.onehot.layout import layout_of

Subject: TypeAlias = Model[float] | Model[FloatArray] | Fit[float] | Fit[FloatArray]
COLOURS = "RdBu_r"  # diverging, and safe for the common kinds of colour blindness
BLUE = "#2166ac"


def split(subject: Subject) -> tuple[Model, Model]:
    """Return one model, and another whose parameters are 1 where the data leave the first open."""
    model = subject.model if isinstance(subject, Fit) else subject
    if not isinstance(model, Model):
        raise InvalidInputError(f"model is {subject!r}; give a Model or a Fit.")
    layout_of(model.embedding, "A plot")
    theta = model.theta if model.theta.ndim == 1 else model.theta.mean(axis=1)
    undecided = (
        1.0 - subject.determined if isinstance(subject, Fit) else np.broadcast_to(0.0, len(theta))
    )
    return adopt(model.embedding, theta, model.gauge), adopt(model.embedding, undecided, None)


def characters(model: Model) -> list[str]:
    """Return every site's characters, in order of first appearance."""
    return list(dict.fromkeys(c for alphabet in model.space.alphabets for c in alphabet))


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
    p = distribution_for(model, None, "A plot")
    if isinstance(p, Library):
        p = p.space.frequencies(p.codes, p.weights)
    return by_site(model, list(p)) > 0


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(min(width, 16), min(height, 12)), layout="constrained")[1]


def label(axis: Axis, labels: Sequence[object], places: FloatArray | None = None) -> None:
    """Put users' labels on an axis as plain text, as many as have room."""
    texts, box = [str(text) for text in labels], axis.axes.get_window_extent()
    across = axis.axis_name == "x"  # type: ignore[attr-defined]
    room = (box.width if across else box.height) * 72 / axis.axes.figure.dpi / max(len(texts), 1)
    width = 5.2 * max(map(len, texts), default=1) + 2
    turned = across and width > max(room, 20)
    needed = width if across and not turned else 7
    step = next(s for s in (1, 2, 5, 10, 20, 50, 100, 200, 500, 10**6) if s * room >= needed)
    shown = slice(None, None, step)
    ticks = np.arange(len(texts)) if places is None else places
    axis.set_ticks(ticks[shown], texts[shown], parse_math=False, fontsize=8, rotation=90 * turned)
