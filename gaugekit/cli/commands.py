"""The commands, each a thin layer over the library."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.choices import GaugeChoice
from gaugekit.cli.outputs import Outputs

F = TypeVar("F", bound=Callable[..., None])
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
_AS_FLAGS = re.compile(
    r"(?<= )(\w+_column|wild_type|first_position|(?<=as )noise|(?<=with )sheet)\b"
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly
            raise
        except (gk.GaugekitError, OSError, ModuleNotFoundError) as error:
            message = _AS_FLAGS.sub(lambda name: "--" + name[0].replace("_", "-"), str(error))
            raise click.ClickException(message) from error


def _options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: reduce(lambda f, decorate: decorate(f), reversed(decorators), command)


def model_options(command: F) -> F:
    return _options(
        click.option("--model", default="pairwise", help="An embedding from `gaugekit plugins`."),
        click.option("--model-option", multiple=True, metavar="NAME=VALUE", help="Such as k=3."),
    )(command)


def gauge_options(command: F) -> F:
    return _options(
        click.option("--gauge", default="zero-sum", help="A gauge from `gaugekit plugins`."),
        click.option("--gauge-option", multiple=True, metavar="NAME=VALUE", help="Such as lam=2."),
        click.option(
            "--region", metavar="41=LF,54=G", help="The gauge's p, as allowed characters."
        ),
        click.option(
            "--alignment", type=INPUT, help="The gauge's p or library, as FASTA, A2M or A3M."
        ),
        click.option("--wild-type", metavar="SEQUENCE", help="The reference sequence."),
    )(command)


def output_options(command: F) -> F:
    return _options(
        click.option(
            "--output", "-o", type=OUTPUT, help="A .csv, .tsv, .xlsx, .parquet or native .npz file."
        ),
        click.option("--report", type=OUTPUT, help="An HTML page with the summary and plots."),
    )(command)


def _gauge(flags: dict[str, Any]) -> GaugeChoice:
    names = ("gauge", "gauge_option", "region", "alignment", "wild_type")
    return GaugeChoice(*map(flags.pop, names))


@click.group(
    cls=_Commands, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="gaugekit")
def gaugekit() -> None:
    """Gauge-fixed parameters for models of sequence-function relationships."""


@gaugekit.command()
@click.argument("data", type=INPUT)
@click.option("--sequence-column", help="Sequences, or mutations such as A14D or p.Ala14Asp.")
@click.option("--value-column", help="The measurements.")
@click.option("--weight-column", help="A weight for each measurement.")
@click.option("--error-column", help="Standard errors, which give weights 1/error².")
@click.option("--sheet", help="The sheet of an xlsx file.")
@click.option(
    "--alphabet", help="dna, rna, protein or letters.  [default: those seen at each site]"
)
@click.option("--positions", metavar="39,40,41,54", help="A label for each site.")
@click.option(
    "--first-position", type=int, help="The first site's number.  [default: 0, or 1 with mutations]"
)
@model_options
@gauge_options
@click.option("--beta", default="cv", help="The penalty: cv, a number, or one per order, as 1,10.")
@click.option(
    "--uncertainty", is_flag=True, help="Add standard errors and penalty dependence to the table."
)
@click.option("--noise", type=float, help="A measurement's standard deviation, for --uncertainty.")
@output_options
def fit(
    data: Path,
    alphabet: str | None,
    positions: str | None,
    model: str,
    model_option: tuple[str, ...],
    beta: str,
    uncertainty: bool,
    noise: float | None,
    output: Path | None,
    report: Path | None,
    **flags: Any,
) -> None:
    """Fit a model to a table of measurements, and fix its gauge.

    DATA is CSV, TSV, xlsx or Parquet, gzipped or not, or a ProteinGym, MaveDB or DiMSum table.
    """
    choice, outputs = _gauge(flags), Outputs(output, report)
    if (noise is not None and not uncertainty) or (uncertainty and outputs.native):
        raise click.UsageError("--noise needs --uncertainty, and that needs a table as --output.")
    outputs.check(data, choice.alignment)
    labels = None if positions is None else map(choices.position, positions.split(","))
    read = gk.io.read_measurements(
        data,
        wild_type=choice.wild_type,
        alphabet=choices.alphabet(alphabet),
        positions=labels,
        **flags,
    )
    notes = f"{read}\nModel: {model}"
    outputs.say(notes)
    embedding, gauge = (
        choices.embedding(model, model_option, read.space),
        choice.make(read.space, read),
    )
    result = gk.fit(
        embedding,
        read.sequences,
        read.y,
        gauge=gauge,
        weights=read.weights,
        progress=True,
        beta=choices.strengths(beta),
    )
    outputs.say(result.summary())
    outputs.write(result.to_frame(True, noise) if uncertainty else result)
    outputs.write_report(result, f"{model.capitalize()} model of {data.name}", notes)


@gaugekit.command()
@click.argument("model", type=INPUT)
@gauge_options
@output_options
def fix(model: Path, output: Path | None, report: Path | None, **flags: Any) -> None:
    """Put a model in another gauge.

    MODEL is a native .npz, a parameter table, plmc's parameters, DCA text or a Logomaker matrix.
    """
    choice, outputs = _gauge(flags), Outputs(output, report)
    outputs.check(model, choice.alignment)
    fixed = gk.io.read_model(model)
    fixed = fixed.fix(choice.make(fixed.space))
    outputs.say(f"Read {fixed.embedding!r}\nGauge: {fixed.gauge!r}")
    outputs.write(fixed)
    outputs.write_report(fixed, model.name, "")


@gaugekit.command()
@click.argument("model", type=INPUT)
@click.argument("sequences", type=INPUT)
@click.option("--sequence-column", help="The column of a table that holds them.")
@click.option("--wild-type", metavar="SEQUENCE", help="What mutations in a table are of.")
@click.option("--output", "-o", type=OUTPUT, help="A .csv, .tsv, .xlsx or .parquet file.")
def predict(
    model: Path,
    sequences: Path,
    sequence_column: str | None,
    wild_type: str | None,
    output: Path | None,
) -> None:
    """Score the SEQUENCES in a table, a FASTA file or a list with one to a line."""
    outputs = Outputs(output)
    outputs.check(model, sequences, native=False)
    import pandas as pd

    scorer = gk.io.read_model(model)
    texts = gk.io.read_sequences(
        sequences, scorer.space, sequence_column=sequence_column, wild_type=wild_type
    )
    frame = pd.DataFrame(scorer.predict(texts)).add_prefix("prediction_")
    frame = frame.set_axis(["prediction"], axis=1) if scorer.theta.ndim == 1 else frame
    frame.insert(0, "sequence", texts)
    outputs.write(frame)


@gaugekit.command()
@click.argument("file", type=INPUT, required=False)
@model_options
@click.option("--alphabet", help="dna, rna, protein or letters.")
@click.option("--length", type=int, help="The number of sites.")
@click.option("--show", type=click.IntRange(0), default=10, help="How many freedoms to print.")
def freedoms(
    file: Path | None,
    model: str,
    model_option: tuple[str, ...],
    alphabet: str | None,
    length: int | None,
    show: int,
) -> None:
    """Count and print the gauge freedoms of a model FILE, or of --model on a space."""
    if file is not None and alphabet is None and length is None:
        embedding = gk.io.read_model(file).embedding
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
        click.echo("".join(f"{line}\n" for line in islice(found.relations(), show)), nl=False)


@gaugekit.command()
def plugins() -> None:
    """List the installed models and gauges, with their arguments."""
    groups = {
        "Models": (gk.registry.embeddings, gk.registry.describe_embedding),
        "Gauges": (gk.registry.gauges, gk.registry.describe_gauge),
    }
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
def example(save_data: Path | None, output: Path | None, report: Path | None) -> None:
    """Fit a pairwise model to the GB1 landscape, and read it in four gauges."""
    outputs = Outputs(output, report)
    outputs.check()
    Outputs(save_data).check(output, report, native=False)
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
    click.echo(f"{notes}\n{result.summary()}")
    if output:
        outputs.write(result)
    if save_data:
        import pandas as pd

        Outputs(save_data).write(pd.DataFrame({"sequence": data.sequences, "y": data.y}))
    outputs.write_report(result, "The GB1 landscape", notes, gauges)
