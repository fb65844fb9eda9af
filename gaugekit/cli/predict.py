"""The command ``gaugekit predict``."""

from __future__ import annotations

from pathlib import Path

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.options import INPUT, OUTPUT, file_options
from gaugekit.cli.outputs import Outputs


@click.command()
@click.argument("model", type=INPUT)
@click.argument("sequences", type=INPUT)
@click.option("--sequence-column", multiple=True, help="The column of a table that holds them.")
@click.option(
    "--wild-type",
    metavar="SEQUENCE",
    help="What mutations are of, and differences from.  [default: the model's or the table's]",
)
@click.option(
    "--first-position",
    type=int,
    help="The number that mutations give the first site.  [default: the model's]",
)
@file_options
@click.option("--output", "-o", type=OUTPUT, help="A .csv, .tsv, .xlsx or .parquet file.")
def predict(
    model: Path,
    sequences: Path,
    sequence_column: tuple[str, ...],
    wild_type: str | None,
    first_position: int | None,
    alphabet: str | None,
    sheet: str | None,
    output: Path | None,
) -> None:
    """Score the SEQUENCES in a table, a FASTA file or a list with one to a line.

    The result has their own columns, the prediction and, if there is a wild type, the difference
    from that. A model with a link also gives both for its latent trait.
    """
    outputs = Outputs((output,) if output else ())
    outputs.check(model, sequences, native=False)
    from gaugekit.analysis.effects import reference_sequence
    from gaugekit.io.queries import read_queries
    from gaugekit.models.frames import value_columns

    of_model = None if ".xlsx" in map(str.lower, sequences.suffixes) else sheet
    scorer = gk.io.read_model(model, alphabet=choices.alphabet(alphabet), sheet=of_model)
    wild_type = wild_type or reference_sequence(scorer)
    queries = read_queries(
        sequences, scorer.space, sequence_column, wild_type, first_position, sheet
    )
    scales = {"": scorer.response} | ({} if scorer.link is None else {"latent": scorer.predict})
    added: dict[str, object] = {"sequence": queries.sequences}
    for scale, score in scales.items():
        values = {scale or "prediction": (own := score(queries.sequences))}
        if queries.wild_type is not None:
            values[f"{scale}_difference".lstrip("_")] = own - score([queries.wild_type])
        added |= value_columns(values, scorer.phenotypes)
    outputs.write(queries.beside(added))
