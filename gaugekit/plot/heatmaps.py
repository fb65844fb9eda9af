"""Parameters as colours."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from gaugekit._types import FloatArray, Position
from gaugekit.analysis.averaging import Over
from gaugekit.analysis.variance import variance_components
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.plot.common import (
    COLOURS,
    Subject,
    axes,
    by_site,
    characters,
    in_region,
    label,
    split,
)
from gaugekit.protocols import Gauge

_MAX_SIDE = 4000  # cells
_MAX_DOTS = 12_000


def _draw(
    ax: Axes, values: FloatArray, undecided: FloatArray, limit: float | None = None
) -> AxesImage:
    limit = limit or float(np.abs(np.nan_to_num(values)).max()) or 1
    colours = colormaps[COLOURS].with_extremes(bad="0.8")
    image = ax.imshow(
        values, colours, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    rows, columns = np.nonzero((undecided > 0) & ~np.isnan(values))
    if not len(rows):
        return image
    share = (
        len(rows) / np.count_nonzero(np.nan_to_num(values)) if np.nan_to_num(values).any() else 1
    )
    if share > 0.95 and len(rows) > 100:  # marks on nearly every cell would only hide the colours
        note = "nearly all not determined by the data"
    elif values.size <= _MAX_DOTS:
        size, note = 7 if values.size < 4000 else 2, "dots: not determined by the data"
        ax.scatter(columns, rows, size, "black", edgecolors="white", linewidths=size / 20)
    else:
        veil, note = np.zeros((*values.shape, 4), np.float32), "shaded: not determined by the data"
        veil[rows, columns] = 0.35, 0.35, 0.35, 0.25
        ax.imshow(veil, aspect="auto", interpolation="nearest")
    ax.annotate(note, (1, 1), (0, 2), "axes fraction", "offset points", ha="right", fontsize=7)
    return image


def _sites(ax: Axes, model: Subject, limit: float | None, outside: bool) -> AxesImage:
    shown, undecided = split(model)
    values = np.where(outside | in_region(shown), by_site(shown), np.nan)
    image = _draw(ax, values, by_site(undecided), limit)
    label(ax.xaxis, shown.space.positions)
    label(ax.yaxis, characters(shown))
    ax.set_xlabel("position")
    return image


def additive(model: Subject, *, outside: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the single-site parameters. Without `outside`, characters with p = 0 are left grey."""
    shown = split(model)[0]
    ax = axes(ax, 2.4 + 0.2 * shown.space.length, 1.2 + 0.17 * len(characters(shown)))
    ax.figure.colorbar(_sites(ax, model, None, outside), ax=ax, label="effect")
    return ax


def gauges(model: Subject, gauges: Mapping[str, Gauge], *, outside: bool = False) -> list[Axes]:
    """Draw the single-site parameters in each of ``{title: gauge}``, on one scale."""
    import matplotlib.pyplot as plt

    if not isinstance(gauges, Mapping) or not gauges:
        raise InvalidInputError(f"gauges is {gauges!r}; give {{title: gauge}}.")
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
            f"{title}\nconstant {own.coefficient({}):.3g}", fontsize=9, pad=12, parse_math=False
        )
    figure.colorbar(image, ax=grid, label="effect", shrink=1 / rows)
    return list(grid.flat)


def pairwise(model: Subject, *positions: Position, ax: Axes | None = None) -> Axes:
    """Draw the pair parameters: one table for two `positions`, or all among more, or among all."""
    shown, undecided = split(model)
    space = shown.space
    sites = space.sites(positions or space.positions)
    if len(sites) < 2:
        raise InvalidInputError(f"positions is {positions or space.positions}; give two or more.")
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
            cells[:] = shown.table(*pair), undecided.table(*pair)
    side = min(9, 2.5 + 0.11 * tops[-1])
    ax = axes(ax, side + 1, side)
    image = _draw(ax, *grids)
    image.set_cmap(colormaps[COLOURS].with_extremes(bad="white"))
    for axis, own, edges in [(ax.yaxis, rows, tops), (ax.xaxis, columns, lefts)]:
        names = [space.positions[site] for site in own]
        middles = (edges[:-1] + edges[1:] - 1) / 2
        if edges[-1] <= 64 and len(own) <= 6:
            label(axis, [c for site in own for c in space.alphabets[site]])
            across = axis is ax.xaxis
            outer = ax.secondary_xaxis(0) if across else ax.secondary_yaxis(0)
            titles = [f"position {name}" for name in names]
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


def couplings(model: Subject, p: Over = None, *, ax: Axes | None = None) -> Axes:
    """Draw the variance that each pair of sites explains under `p`.

    A pair is marked if any of its parameters is undetermined.
    """
    shown, undecided = split(model)
    space, shares = shown.space, variance_components(shown, p).by_orbit
    grids = np.zeros((2, space.length, space.length))
    for orbit, share in shares.items():
        if len(orbit) == 2:
            i, j = space.sites(orbit)
            grids[:, i, j] = grids[:, j, i] = share, undecided.table(*orbit).max()
    np.fill_diagonal(grids[0], np.nan)
    side = min(8, 2.6 + 0.1 * space.length)
    ax = axes(ax, side + 1, side)
    bar = ax.figure.colorbar(_draw(ax, *grids), ax=ax, label="variance explained", shrink=0.8)
    if np.nan_to_num(grids[0]).min() >= 0:  # as it is unless orbits correlate
        bar.ax.set_ylim(bottom=0)
    for axis in (ax.xaxis, ax.yaxis):
        label(axis, space.positions)
        axis.set_label_text("position")
    return ax
