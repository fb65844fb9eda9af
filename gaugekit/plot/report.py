"""One self-contained page about a model."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from html import escape
from itertools import chain
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gaugekit._utils.checks import parameters, plural
from gaugekit._utils.deferred import pd
from gaugekit._utils.files import PathLike, replacing
from gaugekit._utils.types import FloatArray
from gaugekit.analysis.contacts import contacts
from gaugekit.analysis.effects import largest_by_group, largest_parameters
from gaugekit.analysis.subject import AnySubject, model_of
from gaugekit.core import averages
from gaugekit.core.abilities import feature_name, feature_orders, find_layout, layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Gauge
from gaugekit.embeddings.lift import find_lift
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.errors import IncompatibleEmbeddingError, TooLargeError
from gaugekit.fitting.landscape.result import Landscape
from gaugekit.fitting.result import Fit
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.models.model import Model, adopt
from gaugekit.plot import bars, curves, heatmaps, logos, summaries
from gaugekit.plot.common import UNSEEN, by_site, characters, in_region, split, wild_type

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
pre { background: #f4f4f4; padding: 1rem; white-space: pre-wrap; overflow-wrap: anywhere }
figure { display: inline-block; vertical-align: top; margin: 0 1.5rem 1.5rem 0; max-width: 100% }
figcaption { font-weight: 600 } img { max-width: 100% } h1 { overflow-wrap: anywhere }
table { border-collapse: collapse; display: inline-table; margin: 0 2rem 1.5rem 0 } caption { font-weight: 600; text-align: left }
td, th { padding: .2rem 1rem; border-bottom: 1px solid #ddd; text-align: left }
td:nth-child(2), th:nth-child(2) { text-align: right; font-variant-numeric: tabular-nums }
"""


def write_report(
    model: AnySubject | Landscape,
    path: PathLike,
    *,
    title: str = "gaugekit report",
    notes: str = "",
    gauges: Mapping[str, Gauge] | None = None,
    standard_errors: ArrayLike | None = None,
) -> None:
    """Write an HTML page with a summary, plots and the strongest effects. It needs no other file.

    Parameters
    ----------
    model
        A `Model`, a `Fit` or a `Landscape`.
    path
        The file.
    title
        The heading.
    notes
        Text above the summary.
    gauges
        ``{title: gauge}``, to compare. A landscape is shown in the first, or else the zero-sum one.
    standard_errors
        As a fit gives them, to show beside the strongest effects.
    """
    if isinstance(model, Landscape):
        gauge = (
            next(iter(gauges.values())) if gauges else AveragingGauge(model.space.distribution())
        )
        text = f"{notes}\n{model.summary()}\nGauge: {gauge!r}"
        _write_page(path, title, text, _landscape_sections(model, gauge))
        return
    own: Model = model_of(model)  # type: ignore[arg-type]
    errors = (
        None
        if standard_errors is None
        else parameters(standard_errors, len(own.theta), "standard_errors")
    )
    sections = [_sections(model, errors, gauges)] if own.phenotypes is None else []
    for j, name in enumerate(own.phenotypes or []):  # their mean would mean nothing
        one = (
            model.phenotype(j)
            if isinstance(model, Fit)
            else adopt(own.embedding, own.theta[:, j], own.gauge)
        )
        found = _sections(one, None if errors is None else errors[:, j], gauges)
        sections.append(f"<h1>{escape(name)}</h1>{found}")
    summary = (
        model.summary()
        if isinstance(model, Fit)
        else f"Model: {own.embedding!r}\nGauge: {own.gauge!r}"
    )
    _write_page(path, title, f"{notes}\n{summary}", sections)


def write_comparison(table: pd.DataFrame, path: PathLike, title: str, notes: str) -> None:
    """Write an HTML page with the table of `compare` and its plot."""
    figure = _figure("Held-out R² by order", curves.comparison(table))
    _write_page(path, title, notes, [figure, _table(table)])


def _table(table: pd.DataFrame) -> str:
    cells = table.round(4).astype(object).where(table.notna(), "").map(str)
    rows = [_row("th", cells.columns), *(_row("td", row) for row in cells.to_numpy())]
    return f"<table>{''.join(rows)}</table>"


def _landscape_sections(landscape: Landscape, gauge: Gauge) -> list[str]:
    low, errors = landscape.model(gauge, 2), landscape.standard_errors(gauge, 2, samples=32)
    drawn = chain(
        [("Variance by order, without the noise", summaries.variance(landscape))],
        _pictures(low, None, whole=False),
    )
    figures = "".join(_figure(*one) for one in drawn)
    return ["<h2>Pictures</h2>", figures, "<h2>Strongest effects</h2>", _effects(low, errors)]


def _is_potts(subject: AnySubject) -> bool:
    """Return whether it is a model of every pair of many sites, such as an alignment gives."""
    if isinstance(subject, Fit) or (layout := find_layout(subject.embedding)) is None:
        return False
    length, levels = layout.space.length, layout.hierarchy.levels
    whole = len(levels) == 3 and len(levels[2]) == length * (length - 1) // 2
    return whole and length >= 10 and subject.theta.ndim == 1


def _write_page(path: PathLike, title: str, text: str, sections: list[str]) -> None:
    parts = [f"<h1>{escape(title)}</h1>", f"<pre>{escape(text.strip())}</pre>", *sections]
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body>{"".join(parts)}</body></html>
"""
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _sections(
    subject: AnySubject, errors: FloatArray | None, gauges: Mapping[str, Gauge] | None
) -> str:
    patterns = find_layout(model_of(subject).embedding) is not None  # type: ignore[misc]
    drawn = chain(
        _pictures(subject, gauges) if patterns else _group_pictures(subject),
        _fit_pictures(subject) if isinstance(subject, Fit) else [],
    )
    figures = "".join(_figure(*one) for one in drawn)
    pairs = ""
    if _is_potts(subject):
        pairs = f"<h2>Strongest contacts</h2>{_table(contacts(cast('Model', subject)).head(20))}"
    return (
        f"{_directions(subject) if patterns else ''}{'<h2>Pictures</h2>' * bool(figures)}{figures}"
        f"{pairs}<h2>Strongest effects</h2>{_effects(subject, errors)}"
    )


def _pictures(
    subject: AnySubject, gauges: Mapping[str, Gauge] | None, whole: bool = True
) -> Iterator[tuple[str, Axes]]:
    """Yield those of a pattern model, which is not `whole` if its higher orders were cut."""
    model = split(subject)[0]
    space, order = model.space, layout_of(model.embedding, "A plot").hierarchy.order
    if gauges:
        yield "Single-site effects in each gauge", heatmaps.gauges(subject, gauges)[0]
    else:
        yield "Single-site effects", heatmaps.additive(subject)
    if max(map(len, characters(model))) == 1 and in_region(model).sum() <= 400:
        yield "Logo", logos.logo(subject)
    if order > 1:
        if whole:
            yield f"Variance by order, over {_averaged_over(subject)}", summaries.variance(subject)
        if whole and _is_potts(subject):
            yield "Contacts, by the average-product correction", heatmaps.contacts(model)
        else:
            yield "Variance of each pair of sites", heatmaps.couplings(subject)
        varied = [at for at, size in zip(space.positions, space.sizes, strict=True) if size > 1]
        if len(varied) > 1 and space.sizes[space.sizes > 1].sum() <= 200:
            yield "Pair interactions", heatmaps.pairwise(subject, *varied)


def _group_pictures(subject: AnySubject) -> Iterator[tuple[str, Axes]]:
    embedding = model_of(subject).embedding  # type: ignore[misc]
    yield "The largest parameters of each group", bars.features(subject)
    with suppress(IncompatibleEmbeddingError, TooLargeError):  # the rest of the page still stands
        yield f"Variance by group, over {_averaged_over(subject)}", bars.groups(subject)
    if embedding.space.length > 1 and find_lift(embedding) is not None:
        yield "Single-site effects of all the features together", heatmaps.additive(subject)


def _averaged_over(subject: AnySubject) -> str:
    model: Model = model_of(subject)  # type: ignore[arg-type]
    if averages.gauge_distribution(model.gauge, model.space) is not None:
        return "the gauge's distribution"
    return "the measured sequences" if isinstance(subject, Fit) else "all sequences"


def _fit_pictures(fit: Fit[float] | Fit[FloatArray]) -> Iterator[tuple[str, Axes]]:
    exact, orders = np.min(fit.r_squared) > 1 - 1e-9, feature_orders(fit.model.embedding)
    remark = ": equal, as the fit passes through each" * bool(exact)
    if fit.model.link is not None and fit.model.theta.ndim == 1:
        yield (
            "Measured against the latent trait, and the link",
            curves.link(cast("Fit[float]", fit)),
        )
    yield f"Measured against predicted{remark}", summaries.measured(fit)
    if find_layout(fit.model.embedding) and orders is not None and orders.max() > 1:
        yield "Measured against single-site effects alone", summaries.measured(fit, 1)


def _directions(subject: AnySubject) -> str:
    """Say how many mutations raise the value, if effects are from a wild type."""
    model, doubts = split(subject)
    if (wild := wild_type(model)) is None:
        return ""
    # Count the determined ones, or else those that other variants have.
    doubt = by_site(doubts)
    least = np.nanmin(doubt[~wild], initial=UNSEEN)
    effects = by_site(model)[~wild & (doubt == least)]
    if least == UNSEEN:
        return ""
    higher, inferred = int((effects > 0).sum()), ", none measured alone" * bool(least)
    return (
        f"<p>Of {plural(len(effects), 'single mutation')}{inferred}, {higher:,} "
        f"({higher / len(effects):.0%}) have an effect above 0. The wild type's "
        f"{'value' if model_of(subject).link is None else 'latent trait'} is "  # type: ignore[misc]
        f"{model.coefficient({}):.3g}.</p>"
    )


def _figure(caption: str, ax: Axes) -> str:
    import matplotlib.pyplot as plt

    figure, image = ax.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.set_dpi(130)  # before the layout, so that each text is measured once
    if engine := figure.get_layout_engine():  # or else savefig would draw it twice
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(image, format="png", dpi=figure.dpi, metadata={"Software": None})
    plt.close(figure)
    source, width = base64.b64encode(image.getvalue()).decode(), round(85 * figure.get_figwidth())
    return (
        f"<figure><figcaption>{caption}</figcaption>"
        f'<img alt="{caption}" width="{width}" src="data:image/png;base64,{source}"></figure>'
    )


def _effects(subject: AnySubject, errors: FloatArray | None) -> str:
    """Return a table for each order of patterns, or for each group of other features."""
    model: Model = model_of(subject)  # type: ignore[arg-type]
    if (layout := find_layout(model.embedding)) is None:
        tops = largest_by_group(subject, 12)  # type: ignore[misc]
    else:
        orders = range(1, layout.hierarchy.order + 1)
        tops = {f"Order {k}": largest_parameters(subject, 12, k) for k in orders}  # type: ignore[misc]
    tables = []
    for title, top in tops.items():
        columns = {
            "Parameter": [_name(model.embedding, i) for i in top],
            "Value": [f"{model.theta[i].mean():+.3g}" for i in top],
        }
        if errors is not None:
            columns["Standard error"] = [
                f"{np.sqrt(np.sum(errors[i] ** 2)) / errors[i].size:.2g}" for i in top
            ]
        if isinstance(subject, Fit):
            columns["Determined"] = ["yes" if subject.determined[i] else "no" for i in top]
        rows = [_row("td", cells) for cells in zip(*columns.values(), strict=True)]
        caption = f"<caption>{escape(title)}</caption>"
        if rows:
            tables.append(f"<table>{caption}{_row('th', columns)}{''.join(rows)}</table>")
    return "".join(tables) or "<p>There are none.</p>"


def _name(embedding: Embedding, index: int) -> str:
    """Return a feature's name, with a position kept apart from a character that is a digit."""
    name, layout = feature_name(embedding, index), find_layout(embedding)
    if layout is None or name != (patterns := OneHotEmbedding(layout)).feature_name(index):
        return name
    return ":".join(f"{at}{'=' * c[0].isdigit()}{c}" for at, c in patterns.pattern(index).items())


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
