"""The command ``gaugekit fit``."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.measurements import Table, read_table, table_options
from gaugekit.cli.options import gauge_options, model_options, output_options, take_gauge
from gaugekit.cli.outputs import Outputs


@click.command()
@table_options
@model_options(None)
@gauge_options(None)
@click.option(
    "--wild-type-value",
    metavar="NUMBER|fit",
    type=choices.number_or_fit,
    help="Hold the wild type at this value, or extrapolate it if it was not measured.",
)
@click.option(
    "--beta", default="auto", help="The penalty: auto, cv, a number, or one per order, as 1,10."
)
@click.option("--held-out", is_flag=True, help="Add the R² in five-fold cross-validation.")
@click.option("--uncertainty", is_flag=True, help="Add standard errors and penalty dependence.")
@click.option(
    "--noise",
    type=click.FloatRange(0),
    help="A measurement's standard deviation, for --uncertainty.",
)
@output_options
def fit(
    model: str | None,
    model_option: tuple[str, ...],
    wild_type_value: float | str | None,
    beta: str,
    held_out: bool,
    uncertainty: bool,
    noise: float | None,
    output: tuple[Path, ...],
    report: Path | None,
    **flags: Any,
) -> None:
    """Fit a model to a table of measurements, and fix its gauge.

    DATA is CSV, TSV, xlsx or Parquet, perhaps zipped, or a ProteinGym, MaveDB or DiMSum table.
    A scan gets the wild-type gauge, and the interactions that it can show. Any other library gets
    a pairwise model in the zero-sum gauge. The model is linear, unless there is a --link or the
    values are counts.
    """
    choice, outputs = take_gauge(flags), Outputs(output, report)
    if noise is not None and (flags["error_column"] or flags["variance_column"]):
        raise click.UsageError("--noise and the column of errors both give the noise; use one.")
    if noise is not None and not uncertainty:
        raise click.UsageError("--noise is only for standard errors; add --uncertainty.")
    if uncertainty and not (outputs.has_table or report):
        raise click.UsageError(
            "A native file holds no standard errors; for --uncertainty, add a table, as in "
            f"--output {output[0]} --output {output[0].with_suffix('.csv')}."
        )
    outputs.check(data := flags["data"], choice.alignment)
    from gaugekit.cli.design import Design

    table = _table(flags, choice.wild_type, model, model_option)
    read, design = table.read, Design(table.read)
    if table.loss == "bins" and wild_type_value is None:  # reads have no value to hold it at
        wild_type_value = "fit"
    relative = choice.takes_wild_type if choice.name else design.scan
    origin = design.wild_type if relative else None
    named = None if model is None else choices.embedding(model, model_option, read.space, origin)
    name = choice.name or design.gauge(model, named, wild_type_value is not None)
    choice = replace(choice, name=name, wild_type=design.wild_type)
    notes = [str(read), str(design)]
    outputs.say("\n".join(notes))
    gauge = choice.make(read.space, read)
    hold = design.hold(wild_type_value, choice.takes_wild_type)
    if model is None or named is None:
        embedding, words = design.embedding(model_option, hold is not None)
    else:
        embedding, words = named, model
    outputs.check_storable(embedding, gauge, table.link)
    notes.append(f"Model: {words}")
    if wild_type_value == "fit" and design.extrapolates:
        notes.append("The wild type's value is extrapolated; any error in it shifts every effect.")
    if name == "zero-sum" and read.wild_type and not design.scan:
        notes.append(
            "Effects are averaged over all backgrounds; for those in the wild type, add --gauge "
            "wild-type."
        )
    notes += table.hints
    outputs.say("\n".join(notes[2:]))

    options: dict[str, Any] = {
        "gauge": gauge,
        "beta": choices.strengths(beta),
        "hold": hold,
        "progress": True,
    }
    result: gk.Fit = gk.fit(embedding, **table.arguments | options)
    errors, refusal = None, None
    try:
        errors = outputs.write_fit(result, uncertainty, noise)
    except gk.InvalidInputError as error:  # as when nothing tells the noise; the rest still stands
        refusal = error
    if held_out and result.held_out_r_squared is None:
        outputs.say(
            "There is no held-out R², since most sequences have an effect that no other has."
        )
    outputs.say(result.summary())
    title = f"{words.split(',')[0].capitalize()} model of {data.name}"
    outputs.write_report(result, title, "\n".join(notes), standard_errors=errors)
    if refusal:
        raise refusal


def _table(
    flags: dict[str, Any], wild_type: str | None, model: str | None, options: tuple[str, ...]
) -> Table:
    """Read the table, with sequences of every length if the model takes them."""
    table = refusal = None
    try:
        table = read_table(flags, wild_type)
    except gk.InvalidInputError as error:
        refusal = error
    if model is not None and (table is None or any("length" in why for why in table.read.skipped)):
        with suppress(gk.InvalidInputError):
            whole = read_table(flags, wild_type, any_length=True)
            made = choices.embedding(model, options, whole.read.space)
            if isinstance(made, gk.protocols.HasLengths):
                return whole
    if table is None:
        assert refusal is not None
        raise refusal
    return table
