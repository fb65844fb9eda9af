"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from gaugekit.cli.choices import GaugeChoice, ranges

F = TypeVar("F", bound=Callable[..., None])
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: reduce(lambda f, decorate: decorate(f), reversed(decorators), command)


def _named(flag: str, what: str, default: str | None) -> Callable[[F], F]:
    """A plugin's name. Without a `default`, the command chooses from the data."""
    chosen = "" if default else "  [default: to suit the data]"
    return click.option(flag, default=default, help=f"{what} from `gaugekit plugins`.{chosen}")


def model_options(default: str | None) -> Callable[[F], F]:
    return together(
        _named("--model", "An embedding", default),
        click.option("--model-option", multiple=True, metavar="NAME=VALUE", help="Such as k=3."),
    )


def gauge_options(default: str | None) -> Callable[[F], F]:
    return together(
        _named("--gauge", "A gauge", default),
        click.option("--gauge-option", multiple=True, metavar="NAME=VALUE", help="Such as lam=2."),
        click.option(
            "--region", metavar="41=LF,54=G", help="The gauge's p, as allowed characters."
        ),
        click.option(
            "--alignment",
            type=INPUT,
            help="The gauge's p or library, as FASTA, A2M, A3M or Stockholm.",
        ),
        click.option(
            "--alignment-columns",
            metavar="20-39",
            type=ranges,
            help="The model's columns of it, from 1.  [default: the model's positions]",
        ),
        click.option("--wild-type", metavar="SEQUENCE", help="The reference sequence."),
    )


def file_options(command: F) -> F:
    """How a model's file is read."""
    return together(
        click.option(
            "--alphabet", help="The letters of a Potts model that only numbers its states."
        ),
        click.option("--sheet", help="The sheet of an xlsx file."),
    )(command)


def take_gauge(flags: dict[str, Any]) -> GaugeChoice:
    """Take what `gauge_options` added out of `flags`."""
    names = ("gauge", "gauge_option", "region", "alignment", "alignment_columns", "wild_type")
    return GaugeChoice(*map(flags.pop, names))


def output_options(command: F) -> F:
    return together(
        click.option(
            "--output",
            "-o",
            type=OUTPUT,
            multiple=True,
            help="A .csv, .tsv, .xlsx, .parquet or native .npz file. Repeat it for several.",
        ),
        click.option("--report", type=OUTPUT, help="An .html page with the summary and plots."),
    )(command)
