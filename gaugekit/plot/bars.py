"""Features of any kind, group by group."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from gaugekit._utils.checks import whole_number
from gaugekit.analysis.effects import largest_by_group, shown_parameters
from gaugekit.analysis.subject import AnySubject, Over, model_of
from gaugekit.analysis.variance import variance_components
from gaugekit.core.abilities import feature_name
from gaugekit.embeddings.groups import groups_of, pooled_groups
from gaugekit.fitting.result import Fit
from gaugekit.models.model import Model
from gaugekit.plot.common import BLUE, axes

_RED = "#b2182b"
_MAX_ROWS = 60
_MAX_BARS = 30


def features(model: AnySubject, n: int = 8, *, ax: Axes | None = None) -> Axes:
    """Draw the largest parameters of each group, with undetermined ones faint.

    Parameters
    ----------
    model
        A `Model` or a `Fit`.
    n
        The most of each group. With many groups it is fewer, and only the strongest groups show.
    ax
        Where to draw. By default a new figure.

    Returns
    -------
    Axes
    """
    own: Model = model_of(model)  # type: ignore[arg-type]
    theta, tops = shown_parameters(own), largest_by_group(model, whole_number(n, "n", 1))  # type: ignore[misc]
    strongest = sorted(tops, key=lambda label: -abs(theta[tops[label][0]]))[: _MAX_ROWS // 3]
    each = _MAX_ROWS // max(len(strongest), 1) - 1
    shown = {label: top[:each] for label, top in tops.items() if label in strongest}
    rows = [i for top in shown.values() for i in [-1, *top]]  # −1 is a group's heading
    ax, headings = axes(ax, 5.5, 1 + 0.17 * len(rows)), iter(shown)
    names = [next(headings) if i < 0 else feature_name(own.embedding, i) for i in rows]
    places = [place for place, i in enumerate(rows) if i >= 0]
    which = [rows[place] for place in places]
    bars = ax.barh(places, theta[which], color=np.where(theta[which] > 0, _RED, BLUE).tolist())
    if isinstance(model, Fit) and not model.determined[which].all():
        for bar, determined in zip(bars, model.determined[which], strict=True):
            bar.set_alpha(1 if determined else 0.4)
        ax.set_title("faint: not determined by the data", loc="right", fontsize=8, weight="bold")
    ax.set_yticks(range(len(rows)), names, parse_math=False, fontsize=8)
    for text, i in zip(ax.get_yticklabels(), rows, strict=True):
        text.set_fontweight("bold" if i < 0 else "normal")
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set(xlabel="parameter, per unit of its feature", ylim=(max(len(rows), 1) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def groups(model: AnySubject, p: Over = None, *, ax: Axes | None = None) -> Axes:
    """Draw each group's share of the variance under `p`. The orbits of one order count as one.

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
    by_group = variance_components(model, p).by_group  # type: ignore[misc]
    embedding = model_of(model).embedding  # type: ignore[misc]
    own, pooled = groups_of(embedding), pooled_groups(embedding)
    first = np.unique(own.numbers, return_index=True)[1]
    pools = dict(zip(own.labels, pooled.numbers[first], strict=True))
    shares = np.bincount(
        list(map(pools.__getitem__, by_group)), list(map(np.mean, by_group.values()))
    )
    shown = np.sort(np.argsort(-np.abs(shares))[:_MAX_BARS])
    shown = shown[np.abs(shares[shown]) > 1e-12 * np.abs(shares).max()]
    ax = axes(ax, 5.5, 1 + 0.25 * len(shown))
    bars = ax.barh(range(len(shown)), shares[shown], color=BLUE)
    ax.bar_label(
        bars, [f"{share / shares.sum():z.0%}" for share in shares[shown]], fontsize=8, padding=2
    )
    labels = [str(pooled.labels[i]) for i in shown]
    ax.set_yticks(range(len(shown)), labels, parse_math=False, fontsize=8)
    ax.invert_yaxis()
    ax.set(xlabel="variance, as the covariance with the whole")
    ax.margins(x=0.12)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
