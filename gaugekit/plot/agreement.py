"""Two fits against each other."""

from __future__ import annotations

from reprlib import repr as brief
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes

from gaugekit._utils.deferred import pd
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.plot.common import BLUE, ORANGE, axes


def differences(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each parameter of one fit against the other's, but for the constant.

    Those are marked whose z chance would give to any of so many in one comparison of twenty.

    Parameters
    ----------
    table
        From `gaugekit.differences`, or some of its rows.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(table, pd.DataFrame) or not {"first", "second", "z"} <= set(table):
        raise InvalidInputError(
            Argument("table"), f" is {brief(table)}; give that of gaugekit.differences."
        )
    table = table[table["order"] > 0] if "order" in table else table
    limit, ax = -NormalDist().inv_cdf(0.025 / max(len(table), 1)), axes(ax, 4.8, 4.6)
    known, apart = table["determined"], table["z"].abs() > limit
    kinds = [
        (~known, "0.7", "not determined by the data"),
        (known & ~apart, BLUE, "within their errors"),
        (known & apart, ORANGE, f"differ, |z| > {limit:.1f}"),
    ]
    size = np.clip(3000 / max(len(table), 1), 4, 25)
    for rows, colour, name in kinds:
        if rows.any():
            x, y = table.loc[rows, ["first", "second"]].to_numpy().T
            ax.scatter(
                x, y, size, colour, linewidths=0, label=f"{name}: {len(x):,}", rasterized=True
            )
    ax.axline((0, 0), slope=1, color="0.4", linewidth=0.8, zorder=0)
    ax.set(xlabel="first fit", ylabel="second fit")
    if len(table):
        ax.legend(frameon=False, loc="upper left", fontsize=8)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
