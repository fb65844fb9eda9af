"""One self-contained page about a model."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator, Mapping
from html import escape

from matplotlib.axes import Axes

from gaugekit._files import PathLike, replacing
from gaugekit.analysis.effects import largest_parameters
from gaugekit.design import feature_name
from gaugekit.fitting.result import Fit
from gaugekit.model import Model
from gaugekit.plot import heatmaps, summaries
from gaugekit.plot.common import Subject, characters, in_region, split
from gaugekit.protocols import Gauge

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
pre { background: #f4f4f4; padding: 1rem; white-space: pre-wrap; overflow-wrap: anywhere }
figure { display: inline-block; vertical-align: top; margin: 0 1.5rem 1.5rem 0; max-width: 100% }
figcaption { font-weight: 600 } img { max-width: 100% } h1 { overflow-wrap: anywhere }
table { border-collapse: collapse } td, th { padding: .2rem 1rem; border-bottom: 1px solid #ddd; text-align: left }
td:nth-child(2), th:nth-child(2) { text-align: right; font-variant-numeric: tabular-nums }
"""


def write_report(
    model: Subject,
    path: PathLike,
    *,
    title: str = "gaugekit report",
    notes: str = "",
    gauges: Mapping[str, Gauge] | None = None,
) -> None:
    """Write an HTML page with a summary, plots and the strongest effects. It needs no other file.

    `notes` go above the summary, and `gauges` adds a comparison of those gauges.
    """
    own = model.model if isinstance(model, Fit) else model
    summary = (
        model.summary()
        if isinstance(model, Fit)
        else f"Model: {own.embedding!r}\nGauge: {own.gauge!r}"
    )
    parts = [
        f"<h1>{escape(title)}</h1>",
        f"<pre>{escape(f'{notes}{chr(10)}{summary}'.strip())}</pre>",
    ]
    if hasattr(own.embedding, "layout"):
        parts += ["<h2>Pictures</h2>", *(_figure(*drawn) for drawn in _pictures(model, gauges))]
    parts += ["<h2>Strongest effects</h2>", _effects(model)]
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body>{"".join(parts)}</body></html>
"""
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _pictures(subject: Subject, gauges: Mapping[str, Gauge] | None) -> Iterator[tuple[str, Axes]]:
    model = split(subject)[0]
    space, order = model.space, model.embedding.layout.hierarchy.order  # type: ignore[attr-defined]
    if gauges:
        yield "Single-site effects in each gauge", heatmaps.gauges(subject, gauges)[0]
    else:
        yield "Single-site effects", heatmaps.additive(subject)
    if max(map(len, characters(model))) == 1 and in_region(model).sum() <= 400:
        yield "Logo", summaries.logo(subject)
    if order > 1:
        over = (
            "the gauge's distribution" if hasattr(model.gauge, "distribution") else "all sequences"
        )
        yield f"Variance by order, over {over}", summaries.variance(subject)
        yield "Variance of each pair of sites", heatmaps.couplings(subject)
        if space.sizes.sum() <= 200:
            yield "Pair interactions", heatmaps.pairwise(subject)


def _figure(caption: str, ax: Axes) -> str:
    import matplotlib.pyplot as plt

    figure, image = ax.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    plt.close(figure)
    source, width = base64.b64encode(image.getvalue()).decode(), round(85 * figure.get_figwidth())
    return (
        f"<figure><figcaption>{caption}</figcaption>"
        f'<img alt="{caption}" width="{width}" src="data:image/png;base64,{source}"></figure>'
    )


def _effects(subject: Subject) -> str:
    model: Model = subject.model if isinstance(subject, Fit) else subject  # type: ignore[assignment]
    rows = []
    for index in largest_parameters(model, 20):
        cells = [feature_name(model.embedding, index), f"{model.theta[index].mean():+.3g}"]
        if isinstance(subject, Fit):
            cells.append("yes" if subject.determined[index] else "no")
        rows.append("".join(f"<td>{escape(cell)}</td>" for cell in cells))
    names = ["Parameter", "Value", "Determined by the data"][: 2 + isinstance(subject, Fit)]
    head = "".join(f"<th>{name}</th>" for name in names)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
