"""The flags that say how a table is read and what it measures, for `fit` and `compare`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.cli.options import INPUT, F, together

if TYPE_CHECKING:
    from gaugekit.io import Measurements


def table_options(command: F) -> F:
    return together(
        click.argument("data", type=INPUT),
        click.option(
            "--sequence-column",
            multiple=True,
            help="Sequences, or mutations such as A14D. Several are a site each, or one "
            "mutation's parts.",
        ),
        click.option(
            "--value-column", multiple=True, help="The measurements. Several are phenotypes."
        ),
        click.option(
            "--error-column", multiple=True, help="Their standard errors, a floor on the noise."
        ),
        click.option("--variance-column", multiple=True, help="The squares of those."),
        click.option(
            "--weight-column", help="Relative weights, where the errors' size is unknown."
        ),
        click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Fit only these rows."),
        click.option(
            "--pool", multiple=True, metavar="COLUMN", help="Take its values as replicates."
        ),
        click.option("--sheet", help="The sheet of an xlsx file."),
        click.option(
            "--alphabet", help="dna, rna, protein or letters.  [default: those seen at each site]"
        ),
        click.option("--positions", metavar="39,40,41,54", help="A label for each site."),
        click.option(
            "--first-position",
            type=int,
            help="The first site's number.  [default: as mutations have it, or 0]",
        ),
        click.option("--trials-column", help="The trials of which the values count the successes."),
        click.option(
            "--link",
            metavar="sigmoid|monotone",
            help="A curve from the model to the measurements, or a plugin's name.",
        ),
        click.option(
            "--loss",
            type=click.Choice(["squared", "binomial", "bins"]),
            help="binomial is for labels or shares, and bins for sorted reads.  [default: to suit "
            "the columns]",
        ),
    )(command)


@dataclass(frozen=True)
class Table:
    """A table's measurements, with the loss and the link that they are fitted by."""

    read: Measurements
    loss: gk.LossName
    link: gk.LinkLike

    @property
    def hints(self) -> list[str]:
        """About columns that were not used."""
        names = " or ".join(map(repr, self.read.unused_errors))
        return [f"If {names} holds standard errors, give it as --error-column."] if names else []

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that `fit` and `compare` share."""
        import pandas as pd

        read = self.read
        return {
            "sequences": read.sequences,
            "y": read.y if read.y.ndim == 1 else pd.DataFrame(read.y, columns=read.phenotypes),
            "weights": read.weights if read.errors is None else None,
            "errors": read.errors,
            "loss": self.loss,
            "link": self.link,
        }


def read_table(flags: dict[str, Any], wild_type: str | None, any_length: bool = False) -> Table:
    """Read the table that `table_options` describe."""
    flags = dict(flags)
    loss, link, trials, labels = map(flags.pop, ("loss", "link", "trials_column", "positions"))
    if trials and (flags["weight_column"] or loss not in (None, "binomial")):
        raise click.UsageError(
            "--trials-column gives the weights of the binomial loss; leave out --weight-column "
            "and --loss."
        )
    if link not in (None, "sigmoid", "monotone"):
        if link not in gk.registry.links():
            known = ", ".join(["sigmoid", "monotone", *gk.registry.links()])
            raise click.UsageError(f"--link is {link!r}; give one of {known}.")
        link = gk.registry.link(link)()
    read = gk.io.read_measurements(
        flags.pop("data"),
        where=choices.conditions(flags.pop("where")),
        wild_type=wild_type,
        alphabet=choices.alphabet(flags.pop("alphabet")),
        positions=None if labels is None else map(choices.position, labels.split(",")),
        trials_column=trials,
        bins=None if loss is None else loss == "bins",
        any_length=any_length,
        **flags,
    )
    return Table(read, loss or ("bins" if read.bins else "binomial" if trials else "squared"), link)
