"""The command ``gaugekit landscape``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import gaugekit as gk
from gaugekit.cli.measurements import read_table, table_options
from gaugekit.cli.options import OUTPUT, gauge_options, take_gauge
from gaugekit.cli.outputs import Outputs


@click.command()
@table_options
@click.option("--output", "-o", type=OUTPUT, multiple=True, help="The variance by order.")
@click.option("--predictions", type=OUTPUT, help="A table with the value of every sequence.")
@click.option(
    "--parameters", type=OUTPUT, multiple=True, help="The model, as a table or a native .npz file."
)
@click.option("--order", type=click.IntRange(0), help="The model's highest.  [default: all]")
@gauge_options("zero-sum")
@click.option("--uncertainty", is_flag=True, help="Add standard errors to those two tables.")
@click.option("--report", type=OUTPUT, help="An .html page with the summary and plots.")
def landscape(
    output: tuple[Path, ...],
    predictions: Path | None,
    parameters: tuple[Path, ...],
    order: int | None,
    uncertainty: bool,
    report: Path | None,
    **flags: Any,
) -> None:
    """Fit every order to a combinatorial library, and say how much variance each holds.

    DATA is read as by `fit`. The variances are over all sequences, and free of the noise.
    """
    choice, outputs, data = take_gauge(flags), Outputs(output, report), flags["data"]
    values, models = Outputs((predictions,) if predictions else ()), Outputs(parameters)
    if (order is not None and not parameters) or (uncertainty and not (parameters or predictions)):
        raise click.UsageError("--order and --uncertainty are for a file; add --parameters FILE.")
    outputs.check(data, choice.alignment, native=False)
    values.check(data, choice.alignment, report, *output, native=False)
    models.check(data, choice.alignment, report, *output, predictions)
    from gaugekit.cli.design import Design
    from gaugekit.models.frames import parameter_frame

    table = read_table(flags, choice.wild_type)
    if table.link is not None or table.loss != "squared":
        raise click.UsageError("A landscape takes values, with no link or counts; use `fit`.")
    read, options = table.read, table.arguments
    gauge = replace(choice, wild_type=Design(read).wild_type).make(read.space, read)
    outputs.say("\n".join([str(read), *table.hints]))
    del options["link"], options["loss"]
    result = gk.fit_landscape(read.space, **options, progress=True)
    outputs.write(result.to_frame())
    outputs.say(result.summary())
    if predictions:
        import pandas as pd

        codes = read.space.enumerate()
        columns = {"sequence": read.space.decode(codes), "prediction": result.values}
        errors = {"standard_error": result.prediction_errors(codes)} if uncertainty else {}
        values.write(pd.DataFrame({**columns, **errors}))
    if parameters:
        model, frame = result.model(gauge, order), None
        if uncertainty and models.has_table:
            both = {"value": model.theta, "standard_error": result.standard_errors(gauge, order)}
            frame = parameter_frame(model.embedding, both)
        models.write(model, frame)
    outputs.write_report(result, f"Landscape of {data.name}", str(read), {"": gauge})
