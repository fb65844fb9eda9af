"""Parameters as colours."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from gaugekit._utils.types import FloatArray, Position
from gaugekit.analysis.contacts import contact_scores
from gaugekit.analysis.subject import AnySubject, Over, Subject, model_of
from gaugekit.analysis.variance import variance_components
from gaugekit.core import averages
from gaugekit.core.abilities import layout_of
from gaugekit.core.projection import Gauge
from gaugekit.errors import Argument, InvalidInputError, TooLargeError
from gaugekit.fitting.result import Fit
from gaugekit.plot.common import (
    COLOURS,
    LINE,
    OPEN,
    UNSEEN,
    axes,
    by_site,
    characters,
    in_region,
    label,
    room,
    split,
    wild_type,
)
from gaugekit.sequences.scans import mutated_together

_MAX_SIDE = 4000  # cells
_LEAST_CROSS = 3.5  # points


def _draw(
    ax: Axes, values: FloatArray, doubts: FloatArray, limit: float | None = None
) -> AxesImage:
    """Draw a grid, with what the data do not determine crossed out and what they lack in grey."""
    doubts = np.where(np.isnan(values), 0, np.nan_to_num(doubts))
    measured = np.nan_to_num(values)[doubts < UNSEEN]
    limit = limit or float(np.abs(measured).max(initial=0)) or 1
    colours = colormaps[COLOURS].with_extremes(bad="0.8")
    image = ax.imshow(
        values, colours, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    rows, columns = np.nonzero(doubts)
    if not len(rows):
        return image
    cell = min(room(ax.yaxis, values.shape[0]), room(ax.xaxis, values.shape[1]), 16)
    veil = np.zeros((*values.shape, 4), np.float32)
    if crossed := cell >= _LEAST_CROSS:
        inks = np.where(doubts[rows, columns] == UNSEEN, "0.45", "0").tolist()
        ax.scatter(columns, rows, (0.7 * cell) ** 2, inks, marker="x", lw=cell / 18, zorder=3)
    else:
        veil[rows, columns] = 0, 0.6, 0.3, 0.55  # a green that the scale lacks
    veil[doubts == UNSEEN] = 0.62, 0.62, 0.62, 1
    ax.imshow(veil, aspect="auto", interpolation="nearest")
    notes = [f"{'×' if crossed else 'green'} not determined by the data"] * bool(
        crossed or (doubts == OPEN).any()
    )
    notes += ["dark grey: never measured"] * bool((doubts == UNSEEN).any())
    note = ("\n" if room(ax.xaxis, 1) < 300 else "; ").join(notes)
    ax.annotate(
        note,
        (1, 1),
        (0, 3),
        "axes fraction",
        "offset points",
        ha="right",
        fontsize=8,
        weight="bold",
    )
    return image


def _sites(ax: Axes, model: AnySubject, limit: float | None, outside: bool) -> AxesImage:
    shown, doubts = split(model)
    values = np.where(outside | in_region(shown), by_site(shown), np.nan)
    image = _draw(ax, values, by_site(doubts), limit)
    label(ax.xaxis, shown.space.positions)
    label(ax.yaxis, characters(shown))
    keys = ["light grey: not in the model"] * bool(np.isnan(by_site(shown)).any())
    if (wild := wild_type(shown)) is not None:
        rows, columns = np.nonzero(wild)
        size = min(room(ax.xaxis, shown.space.length), 9) / 1.7
        ax.scatter(columns, rows, size**2, "black", linewidths=0, label="wild type")
        keys.insert(0, "● wild type")
    ax.set_xlabel("position" + f" ({'; '.join(keys)})" * bool(keys), wrap=True)
    return image


def additive(model: AnySubject, *, outside: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the single-site parameters.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    outside
        Whether to show the characters that the gauge's p excludes.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    shown = split(model)[0]
    ax = axes(ax, 2.4 + 0.2 * shown.space.length, 1.2 + 0.17 * len(characters(shown)))
    ax.figure.colorbar(_sites(ax, model, None, outside), ax=ax, label="effect")
    return ax


def gauges(model: AnySubject, gauges: Mapping[str, Gauge], *, outside: bool = False) -> list[Axes]:
    """Draw the single-site parameters in several gauges, on one scale.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    gauges
        ``{title: gauge}``.
    outside
        Whether to show the characters that the gauge's p excludes.

    Returns
    -------
    list of Axes
    """
    import matplotlib.pyplot as plt

    if not isinstance(gauges, Mapping) or not gauges:
        raise InvalidInputError(Argument("gauges"), f" is {gauges!r}; give {{title: gauge}}.")
    shown, n = split(model)[0], len(gauges)
    fixed = [model.fix(gauge) for gauge in gauges.values()]
    models = [split(one)[0] for one in fixed]
    limit = max(float(np.nanmax(np.abs(by_site(m)) * (outside | in_region(m)))) for m in models)
    width, height = min(14, 1.4 + 0.2 * shown.space.length), 1.2 + 0.15 * len(characters(shown))
    rows, columns = (1, n) if width * n < 16 else (n, 1)
    size = (1 + width * columns, height * rows)
    figure, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for ax, title, one, own in zip(grid.flat, gauges, fixed, models, strict=True):
        image = _sites(ax, one, limit, outside)
        ax.set_title(
            f"{title}\nconstant {own.coefficient({}):.3g}",
            fontsize=9,
            pad=26 if isinstance(model, Fit) else 6,
            parse_math=False,
        )
    figure.colorbar(image, ax=grid, label="effect", shrink=1 / rows)
    return list(grid.flat)


def pairwise(model: AnySubject, *positions: Position, ax: Axes | None = None) -> Axes:
    """Draw the pair parameters.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    *positions
        Two for one table, or more for all among them. By default all.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    shown, undecided = split(model)
    space, hierarchy = shown.space, layout_of(shown.embedding, "A plot").hierarchy
    sites = space.sites(positions or space.positions)
    if len(sites) < 2:
        raise InvalidInputError(
            Argument("positions"), f" is {positions or space.positions}; give two or more."
        )
    rows, columns = sites[:-1], sites[1:]
    tops, lefts = (np.cumsum([0, *space.sizes[side]]) for side in (rows, columns))
    if max(tops[-1], lefts[-1]) > _MAX_SIDE:
        raise TooLargeError(
            f"The picture would be {tops[-1]:,} cells high and the limit is {_MAX_SIDE:,}; name "
            "some positions, or use couplings."
        )
    grids = np.full((2, tops[-1], lefts[-1]), np.nan)
    for i, row in enumerate(rows):
        for j, column in enumerate(columns[i:], i):
            pair = space.positions[row], space.positions[column]
            cells = grids[:, tops[i] : tops[i + 1], lefts[j] : lefts[j + 1]]
            if pair in hierarchy:
                cells[:] = shown.table(*pair), undecided.table(*pair)
    side = min(12 if tops[-1] <= 105 else 9, 2.5 + 0.11 * tops[-1])
    ax = axes(ax, side + 1, side)
    image = _draw(ax, *grids)
    image.set_cmap(colormaps[COLOURS].with_extremes(bad="white"))
    for axis, own, edges in [(ax.yaxis, rows, tops), (ax.xaxis, columns, lefts)]:
        names = [space.positions[site] for site in own]
        middles = (edges[:-1] + edges[1:] - 1) / 2
        letters = [c for site in own for c in space.alphabets[site]]
        if room(axis, len(letters)) >= LINE and room(axis, len(own)) >= 14:
            label(axis, letters)
            across = axis is ax.xaxis
            outer = ax.secondary_xaxis(0) if across else ax.secondary_yaxis(0)
            titles = [f"{'position ' * (room(axis, len(own)) > 70)}{name}" for name in names]
            outer.set_ticks(middles, titles, parse_math=False, va="top" if across else "center")
            outer.tick_params(length=0, pad=20, labelrotation=0 if across else 90)
        else:
            label(axis, names, middles)
            axis.set_label_text("position")
        if len(own) <= 20:
            axis.set_ticks(edges[1:-1] - 0.5, minor=True)
            axis.grid(True, "minor", color="0.3", linewidth=0.6)
    ax.tick_params(which="minor", length=0)
    ax.figure.colorbar(image, ax=ax, label="interaction", shrink=0.7)
    return ax


def couplings(model: AnySubject, p: Over = None, *, ax: Axes | None = None) -> Axes:
    """Draw the variance that each pair of sites explains under `p`.

    Of a fit, a pair is grey if no measured sequence varies at both sites. Where `p` is not the
    measured library, a pair is also marked if any of its parameters is undetermined.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    p
        What to average over, as in `variance_components`.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    doubts = split(model)[1]
    space, found = doubts.space, variance_components(model, p)  # type: ignore[misc]
    elsewhere = p is not None or averages.gauge_distribution(model.gauge, space) is not None
    grids = np.zeros((2, space.length, space.length))
    for orbit, share in found.by_orbit.items():
        if len(orbit) == 2:
            i, j = space.sites(orbit)
            doubt = OPEN * (elsewhere and doubts.table(*orbit).any())
            grids[:, i, j] = grids[:, j, i] = np.mean(share), doubt
    return _pairs(model, grids[0], grids[1], "variance explained", ax)


def contacts(model: Subject[float], *, ax: Axes | None = None) -> Axes:
    """Draw the score of `gaugekit.contacts` for each pair of sites, where it is above 0.

    Parameters
    ----------
    model
        A `Model` or a `Fit`. Of a fit, pairs are marked as in `couplings`.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    (pairs, _, scores), doubts = contact_scores(model), split(model)[1]
    grids = np.zeros((2, doubts.space.length, doubts.space.length))
    positions = doubts.space.positions
    grids[0, *pairs.T] = scores.clip(0)
    for i, j in pairs if isinstance(model, Fit) else []:
        grids[1, i, j] = OPEN * doubts.table(positions[i], positions[j]).any()
    values, marks = grids + grids.transpose(0, 2, 1)
    return _pairs(model, values, marks, "contact score", ax)


def _pairs(
    subject: AnySubject, values: FloatArray, doubts: FloatArray, name: str, ax: Axes | None
) -> Axes:
    """Draw a number for each pair of sites."""
    space = model_of(subject).space  # type: ignore[misc]
    if isinstance(subject, Fit):
        codes = subject.library.codes
        commonest = space.frequencies(codes).table.argmax(axis=1)
        doubts[~mutated_together(codes, commonest)] = UNSEEN
    np.fill_diagonal(values, np.nan)
    side = min(8, 2.6 + 0.1 * space.length)
    ax = axes(ax, side + 1, side)
    bar = ax.figure.colorbar(_draw(ax, values, doubts), ax=ax, label=name, shrink=0.8)
    if np.nan_to_num(values).min() >= 0:  # as it is unless orbits correlate
        bar.ax.set_ylim(bottom=0)
    for axis in (ax.xaxis, ax.yaxis):
        label(axis, space.positions)
        axis.set_label_text("position")
    return ax
