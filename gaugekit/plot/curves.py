"""A fit's link, and models side by side."""

from __future__ import annotations

from reprlib import repr as brief

import numpy as np
from matplotlib.axes import Axes

from gaugekit._utils.deferred import pd
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.result import Fit
from gaugekit.models.links import Bins
from gaugekit.plot.common import BLUE, ORANGE, axes, points


def link(fit: Fit[float], *, ax: Axes | None = None) -> Axes:
    """Draw the measurements against the latent trait, and the curve that was fitted.

    Reads in bins are shown by their mean bin.

    Parameters
    ----------
    fit
        A `Fit` of one phenotype, with a link or a loss for counts.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(fit, Fit) or fit.model.link is None or fit.model.theta.ndim > 1:
        raise InvalidInputError(
            Argument("fit"), f" is {fit!r}; give the Fit of one phenotype, made with a link."
        )
    phi, ax = fit.model.predict(fit.library.codes), axes(ax, 4.8, 3.8)
    points(ax, phi, fit.measured)
    order = phi.argsort()
    grid = np.linspace(phi.min(), phi.max(), 400)
    ax.plot(grid, np.interp(grid, phi[order], fit.fitted[order]), color=ORANGE, linewidth=2)
    ax.set(
        xlabel="latent trait", ylabel="mean bin" if isinstance(fit.model.link, Bins) else "measured"
    )
    return ax


def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out R² by order, with and without a link. Whiskers are two standard errors.

    Parameters
    ----------
    table
        From `gaugekit.compare`.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(table, pd.DataFrame) or not {"model", "order", "link"} <= set(table):
        raise InvalidInputError(Argument("table"), f" is {brief(table)}; give that of compare.")
    ax = axes(ax, 4.8, 3.4)
    whole = table["model"] == "landscape"
    for score in table.loc[whole, "r_squared"]:
        ax.axhline(score, color=BLUE, linestyle="--", label="every order, no link")
    table = table[~whole]
    for name, own in table.groupby("link", sort=False):
        linear = name == "none"
        ax.errorbar(
            own["order"],
            own["r_squared"],
            2 * own["standard_error"],
            fmt="o-" if linear else "s-",
            color=BLUE if linear else ORANGE,
            label="no link" if linear else f"with a link ({name})",
        )
    ax.legend(frameon=False, loc="lower right")
    ax.set(xticks=table["order"].unique(), xlabel="highest order", ylabel="held-out R²")
    ax.set_xlim(table["order"].min() - 0.4, table["order"].max() + 0.4)
    ax.set_ylim(min(0, table["r_squared"].min() - 0.05), 1.02)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
