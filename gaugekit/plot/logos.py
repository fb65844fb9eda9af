"""Parameters as the heights of letters."""

from __future__ import annotations

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import TextPath
from matplotlib.transforms import Bbox, BboxTransformFrom, BboxTransformTo

from gaugekit.analysis.subject import AnySubject
from gaugekit.errors import IncompatibleEmbeddingError
from gaugekit.plot.common import SAFE, axes, by_site, characters, in_region, label, split
from gaugekit.sequences.space import DNA, PROTEIN, RNA

_BASES = ["C", "G", "A", "TU"]
_RESIDUES = ["KRH", "FWY", "STNQ", "DE", "CGP", "AILMV"]
_WIDTH = 0.9  # of a letter, in sites


def logo(model: AnySubject, *, outside: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the single-site parameters as a logo, with undetermined ones faint.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    outside
        Whether to show the characters that the gauge's p excludes, which would swamp the rest.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    shown, undecided = split(model)
    letters, space = characters(shown), shown.space
    if max(map(len, letters)) > 1:
        raise IncompatibleEmbeddingError(
            f"A logo needs single letters, not {max(letters, key=len)!r}; use plot.additive."
        )
    heights = np.nan_to_num(by_site(shown)) * (outside | in_region(shown))
    faint = by_site(undecided) > 0
    families = _RESIDUES if set(letters) - set(DNA + RNA) & set(PROTEIN) else _BASES
    colours = {c: colour for family, colour in zip(families, SAFE, strict=False) for c in family}
    ax = axes(ax, 3 + 0.25 * space.length, 2 + 0.15 * len(letters))
    for site, column in enumerate(heights.T):
        bottom = column.clip(max=0).sum()
        for row in sorted(np.flatnonzero(column), key=column.__getitem__):  # the largest outermost
            box = Bbox.from_bounds(site - _WIDTH / 2, bottom, _WIDTH, abs(column[row]))
            glyph = _glyph(letters[row]).transformed(BboxTransformTo(box))
            colour, alpha = colours.get(letters[row], SAFE[-1]), 0.45 if faint[row, site] else 1
            ax.add_artist(PathPatch(glyph, fc=colour, lw=0, alpha=alpha, in_layout=False))
            ax.update_datalim(box.get_points())
            bottom = box.y1
    ax.axhline(0, color="black", linewidth=0.5)
    if faint.any():
        ax.set_title("faint: not determined by the data", loc="right", fontsize=8, weight="bold")
    ax.autoscale_view()
    ax.set(xlim=(-0.5, space.length - 0.5), xlabel="position", ylabel="effect")
    label(ax.xaxis, space.positions)
    return ax


@cache
def _glyph(letter: str) -> Path:
    """Return a letter's outline in the unit square. A narrow one, such as I, stays narrow."""
    path = TextPath((0, 0), letter, size=1, prop=FontProperties(weight="bold"))
    if letter.isspace():
        return path
    box = path.get_extents()
    return path.transformed(BboxTransformFrom(box.expanded(max(1, 0.6 / box.width), 1)))
