"""The command ``gaugekit compare``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.measurements import read_table, table_options
from gaugekit.cli.options import OUTPUT
from gaugekit.cli.outputs import Outputs

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@table_options
@click.option("--wild-type", metavar="SEQUENCE", help="The sequence that mutations are of.")
@click.option(
    "--orders", metavar="1-3", type=choices.ranges, help="[default: those that the data support]"
)
@click.option(
    "--output", "-o", type=OUTPUT, multiple=True, help="A .csv, .tsv, .xlsx or .parquet file."
)
@click.option("--report", type=OUTPUT, help="An .html page with the table and its plot.")
def compare(
    wild_type: str | None,
    orders: list[int] | None,
    output: tuple[Path, ...],
    report: Path | None,
    **flags: Any,
) -> None:
    """Find how much epistasis is real: the held-out R² by order, with and without a link.

    DATA is read as by `fit`. Every model is tested on the same five folds.
    """
    outputs, data = Outputs(output, report), flags["data"]
    outputs.check(data, native=False)
    table = read_table(flags, wild_type)
    outputs.say("\n".join([str(table.read), *table.hints]))
    scores = gk.compare(table.read.space, **table.arguments, orders=orders, progress=True)
    outputs.write(scores)
    outputs.say(words := _conclusion(scores, orders is None, table.read.space.length))
    if report:
        from gaugekit.plot.report import write_comparison

        write_comparison(scores, report, f"Models of {data.name}", f"{table.read}\n{words}")
        outputs.say(f"Wrote {report}")


def _conclusion(scores: pd.DataFrame, chosen: bool, length: int) -> str:
    whole, scores = (scores[scores["model"] == kind] for kind in ("landscape", "patterns"))
    lines = ["Held-out R², with no link and with one:"]
    for order, own in scores.groupby("order", sort=False):
        plain, linked = own.to_dict("records")
        line = f"  order {order}: {plain['r_squared']:.3f}, {linked['r_squared']:.3f}"
        if own["gain"].notna().all():  # a link that predicts worse would inflate the next gain
            curved = linked["r_squared"] - linked["gain"] >= plain["r_squared"] - plain["gain"]
            best, words = (linked, "beside the link") if curved else (plain, "with no link")
            line += f"; {words} it adds {best['gain']:.3f} ± {best['gain_error']:.3f}"
        lines.append(line)
    lines += [f"  every order, as by `landscape`: {score:.3f}" for score in whole["r_squared"]]
    last = int(scores["order"].max())
    gains = scores[scores["order"] == last]
    if chosen and last < length and not (gains["gain"] <= 2 * gains["gain_error"]).all():
        lines.append(
            f"Order {last + 1} has too many parameters to be tried unasked; add "
            f"--orders 1-{last + 1} for it."
        )
    return "\n".join(lines)
