"""From names and text on the command line to embeddings and gauges."""

from __future__ import annotations

import inspect
import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

import gaugekit as gk

if TYPE_CHECKING:
    from gaugekit.io import Alignment, Measurements

Made = TypeVar("Made")


def alphabet(text: str | None) -> str | None:
    """Return a named alphabet, or the letters given."""
    return text and {"DNA": gk.DNA, "RNA": gk.RNA, "PROTEIN": gk.PROTEIN}.get(
        text.upper(), text.upper()
    )


def position(text: str) -> int | str:
    return int(text) if text.strip().removeprefix("-").isdecimal() else text.strip()


def strengths(text: str) -> str | float | list[float]:
    """Return `beta` from "auto", "cv", a number, or numbers with commas between them."""
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]


def number_or_fit(text: str) -> float | str:
    if text.strip().lower() == "fit":
        return "fit"
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise click.BadParameter(f"it is {text!r}; give a number, such as 0, or the word fit.")


def ranges(text: str) -> list[int]:
    """Return the numbers in text such as 20-39,45."""
    parts = [re.fullmatch(r"\s*(\d{1,7})(?:-(\d{1,7}))?\s*", part) for part in text.split(",")]
    if not all(parts):
        raise click.BadParameter(f"it is {text!r}; give numbers and ranges, such as 20-39,45.")
    return [n for part in parts if part for n in range(int(part[1]), int(part[2] or part[1]) + 1)]


def conditions(texts: Iterable[str]) -> dict[str, str]:
    return _pairs(texts, "--where")


def _pairs(texts: Iterable[str], flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.UsageError(f"{flag} has {text!r}; write it as NAME=VALUE.")
        if (name := str(position(name))) in pairs:
            joined = f", as in {name}={pairs[name]}{value}" * (flag == "--region")
            raise click.UsageError(
                f"{flag} has {name} twice, as {pairs[name]!r} and {value!r}; give it once{joined}."
            )
        pairs[name] = value
    return pairs


def _value(text: str, parameter: inspect.Parameter | None) -> object:
    """Read a number or a list, unless the parameter takes text: 0011 may be a sequence."""
    if parameter is not None and str(parameter.annotation).removeprefix("<class '").startswith(
        "str"
    ):
        return text
    try:
        return json.loads({"inf": "Infinity"}.get(text, text))
    except ValueError:
        return text


def _call(
    factory: Callable[..., Made], flag: str, options: Iterable[str], *first: object, **found: object
) -> Made:
    signature = inspect.signature(factory)
    given = {k: _value(v, signature.parameters.get(k)) for k, v in _pairs(options, flag).items()}
    try:
        bound = signature.bind(*first, **found | given)
    except TypeError as error:
        raise click.UsageError(f"{error}; set the right ones with {flag} NAME=VALUE.") from None
    try:
        return factory(*bound.args, **bound.kwargs)
    except TypeError as error:
        raise click.UsageError(
            f"{flag} gives {given}, of which one has the wrong type: {error}."
        ) from None


def embedding(
    name: str, options: Iterable[str], space: gk.SequenceSpace, wild_type: str | None = None
) -> gk.Embedding:
    """Return a model by its name. It gets `wild_type` if it has such an argument."""
    factory = gk.registry.embedding(name)
    takes = wild_type and "wild_type" in inspect.signature(factory).parameters
    found = {"wild_type": wild_type} if takes else {}
    return _call(factory, "--model-option", options, space, **found)


@dataclass(frozen=True)
class GaugeChoice:
    """A gauge's name, and the flags that fill in its arguments by their names."""

    name: str
    options: tuple[str, ...]
    region: str | None
    alignment: Path | None
    alignment_columns: list[int] | None
    wild_type: str | None

    @property
    def takes_wild_type(self) -> bool:
        takes = inspect.signature(gk.registry.gauge(self.name)).parameters
        return bool(takes.keys() & {"sequence", "wild_type"})

    def make(self, space: gk.SequenceSpace, data: Measurements | None = None) -> gk.Gauge:
        factory, found = gk.registry.gauge(self.name), dict[str, object]()
        takes, given = inspect.signature(factory).parameters, _pairs(self.options, "--gauge-option")
        if self.alignment_columns and self.alignment is None:
            raise click.UsageError("--alignment-columns needs --alignment.")
        if self.region is not None and self.alignment is not None:
            raise click.UsageError("--region and --alignment both give p; use one of them.")
        if self.region is not None and "p" in takes:
            allowed = _pairs(self.region.split(","), "--region")
            found["p"] = space.region(
                {position(at): c.strip().upper() for at, c in allowed.items()}
            )
        elif self.alignment is not None and "p" in takes:
            found["p"] = self._aligned(self.alignment, space).distribution()
        elif self.alignment is not None and "sequences" in takes:
            aligned = self._aligned(self.alignment, space)
            found["sequences"] = whole = aligned.sequences
            if n := len(aligned.records) - len(whole):
                click.echo(f"Skipped the {n:,} aligned sequences that have them", err=True)
        elif self.region is not None or self.alignment is not None:
            flag = "--alignment" if self.region is None else "--region"
            raise click.UsageError(
                f"The gauge {self.name} does not use {flag}; try --gauge hierarchical."
            )
        elif data is not None and "sequences" in takes:
            found["sequences"] = data.sequences
        wild_type = self.wild_type and self.wild_type.upper()
        found |= {
            name: wild_type for name in ("sequence", "wild_type") if name in takes and wild_type
        }
        if self.wild_type and not data and not found.keys() & {"sequence", "wild_type"}:
            raise click.UsageError(
                f"The gauge {self.name} does not use --wild-type; try --gauge wild-type."
            )
        sources = {"p": "--region or --alignment", "sequences": "--alignment"}
        for name, flag in (
            sources | dict.fromkeys(("sequence", "wild_type"), "--wild-type")
        ).items():
            if (
                name in takes
                and takes[name].default is takes[name].empty
                and name not in found | given
            ):
                raise click.UsageError(f"The gauge {self.name} needs {flag}.")
        return _call(factory, "--gauge-option", self.options, **found)

    def _aligned(self, path: Path, space: gk.SequenceSpace) -> Alignment:
        alignment = gk.io.read_aligned(path, space, self.alignment_columns)
        click.echo(alignment, err=True)
        return alignment
