"""The commands, each a thin layer over the library."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Any

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.compare import compare
from gaugekit.cli.fit import fit
from gaugekit.cli.landscape import landscape
from gaugekit.cli.options import (
    INPUT,
    OUTPUT,
    file_options,
    gauge_options,
    model_options,
    output_options,
    take_gauge,
)
from gaugekit.cli.outputs import Outputs
from gaugekit.cli.predict import predict

_EXTRAPOLATED = (
    "The model was in a wild-type gauge. If it is of a scan, its effects in other backgrounds are "
    "extrapolated; `gaugekit fit --gauge` says which of them the data determine."
)


def _with_flags(error: gk.GaugekitError, command: click.Command | None) -> gk.GaugekitError:
    """Word the library's arguments as the command's flags."""
    flags = {flag for option in command.params for flag in option.opts} if command else set()

    def as_flag(argument: gk.Argument) -> gk.Argument | str:
        flag = "--" + argument.name.replace("_", "-")
        return flag if flag in flags else argument

    return error.reworded(as_flag)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly
            raise
        except gk.GaugekitError as error:
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            raise click.ClickException(str(_with_flags(error, command))) from error
        except (OSError, ModuleNotFoundError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "The memory ran out; use a smaller model, or a machine with more."
            ) from error


@click.group(
    cls=_Commands, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="gaugekit")
def gaugekit() -> None:
    """Gauge-fixed parameters for models of sequence-function relationships."""


gaugekit.add_command(fit)
gaugekit.add_command(compare)
gaugekit.add_command(landscape)
gaugekit.add_command(predict)


@gaugekit.command()
@click.argument("model", type=INPUT)
@file_options
@gauge_options("zero-sum")
@output_options
def fix(
    model: Path,
    alphabet: str | None,
    sheet: str | None,
    output: tuple[Path, ...],
    report: Path | None,
    **flags: Any,
) -> None:
    """Put a model in another gauge.

    MODEL is a native .npz, a parameter table, plmc's parameters, DCA text, a matrix of sites by
    letters, or a MEME or JASPAR motif.
    """
    choice, outputs = take_gauge(flags), Outputs(output, report)
    outputs.check(model, choice.alignment)
    from gaugekit.analysis.effects import reference_sequence

    read = gk.io.read_model(model, alphabet=choices.alphabet(alphabet), sheet=sheet)
    fixed = read.fix(choice.make(read.space))
    notes = _EXTRAPOLATED * (reference_sequence(read) not in (None, reference_sequence(fixed)))
    outputs.say(f"Read {fixed.embedding!r}\nGauge: {fixed.gauge!r}\n{notes}".strip())
    outputs.write(fixed)
    outputs.write_report(fixed, model.name, notes)


@gaugekit.command()
@click.argument("file", type=INPUT, required=False)
@model_options("pairwise")
@click.option("--alphabet", help="dna, rna, protein or letters.")
@click.option("--sheet", help="The sheet of an xlsx file.")
@click.option("--length", type=int, help="The number of sites.")
@click.option("--show", type=click.IntRange(0), default=10, help="How many freedoms to print.")
def freedoms(
    file: Path | None,
    model: str,
    model_option: tuple[str, ...],
    alphabet: str | None,
    sheet: str | None,
    length: int | None,
    show: int,
) -> None:
    """Count and print the gauge freedoms of a model FILE, or of --model on a space."""
    if file is not None and length is None:
        embedding = gk.io.read_model(
            file, alphabet=choices.alphabet(alphabet), sheet=sheet
        ).embedding
    elif file is None and (letters := choices.alphabet(alphabet)) and length is not None:
        embedding = choices.embedding(model, model_option, gk.SequenceSpace(letters, length))
    else:
        raise click.UsageError("Give either a model's FILE, or --alphabet and --length.")
    found = gk.freedom_space(embedding)
    click.echo(
        f"{embedding.n_features:,} parameters, {found.dimension:,} gauge freedoms, rank "
        f"{found.rank:,}"
    )
    if show and embedding.n_features > 10**7:
        click.echo("They are too many to list.", err=True)
    elif show:
        click.echo("".join(f"{line}\n" for line in islice(found.relations(12), show)), nl=False)


@gaugekit.command()
def plugins() -> None:
    """List the installed models and gauges, with their arguments."""
    groups = {
        "Models": (gk.registry.embeddings, gk.registry.describe_embedding),
        "Gauges": (gk.registry.gauges, gk.registry.describe_gauge),
    }
    if gk.registry.distributions():
        groups["Distributions"] = (gk.registry.distributions, gk.registry.describe_distribution)
    if gk.registry.links():
        groups["Links"] = (gk.registry.links, gk.registry.describe_link)
    for title, (names, describe) in groups.items():
        click.echo(f"{title}:")
        for name in names():
            try:
                click.echo(f"  {describe(name)}")
            except gk.PluginError as error:
                click.echo(f"  {name}: BROKEN. {error}")


@gaugekit.command()
@click.option(
    "--save-data", type=OUTPUT, help="Write the measurements too, as a table to try `fit` on."
)
@output_options
def example(save_data: Path | None, output: tuple[Path, ...], report: Path | None) -> None:
    """Fit a pairwise model to the GB1 landscape, and read it in four gauges."""
    outputs, saved = Outputs(output, report), Outputs((save_data,) if save_data else ())
    outputs.check()
    saved.check(*output, report, native=False)
    data, registry = gk.datasets.gb1(), gk.registry
    embedding, gauge = registry.embedding("pairwise")(data.space), registry.gauge("zero-sum")()
    result = gk.fit(embedding, data.sequences, data.y, gauge=gauge, beta=0)
    gauges = {name: registry.gauge("hierarchical")(p) for name, p in data.regions.items()}
    lines = ["GB1 binding at positions 39, 40, 41 and 54, from Wu et al., eLife 2016"]
    for name, gauge in gauges.items():
        model = result.model.fix(gauge)
        variance = gk.variance_components(model).by_order
        lines.append(f"\n{name}: constant {model.coefficient({}):.3f}")
        for order in (1, 2):
            effects = (
                ":".join(f"{at}{c}" for at, c in pattern.items()) + f" {value:+.2f}"
                for pattern, value in gk.strongest_effects(model, 4, order=order)
            )
            lines.append(
                f"  order {order}: variance {variance[order]:.3f}; strongest {', '.join(effects)}"
            )
    notes = "\n".join([*lines, ""])
    if output:
        outputs.write_fit(result)
    click.echo(f"{notes}\n{result.summary()}")
    if save_data:
        import pandas as pd

        saved.write(pd.DataFrame({"sequence": data.sequences, "y": data.y}))
    outputs.write_report(result, "The GB1 landscape", notes, gauges)
