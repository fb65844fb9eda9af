"""From the embeddings and gauges of format version 1, which were lists, to recipes."""

from __future__ import annotations

from typing import Any

from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.gauges.library import Library
from gaugekit.sequences.space import SequenceSpace
from gaugekit.storage.recipes import Recipe, follow

# Each kind's arguments, in the order in which they were stored.
_ARGUMENTS = {
    "kronecker": ["name"],
    "tables": ["name", "levels"],
    "matrix": ["X", "names", "orders"],
    "combination": ["parts", "columns"],
    "basis": ["F"],
    "constraint": ["C"],
    "metric": ["Lambda"],
    "pinned": ["prefer"],
    "product": ["q"],
    "averaging": ["p"],
}


def made(kind: str, stored: list[Any], space: SequenceSpace) -> Any:
    """Return the embedding or the gauge of a decoded list."""
    name, *values = stored
    if name == "plugin":
        return follow(Recipe(kind, *values), space)
    if name == "library":
        return AveragingGauge(Library(SequenceSpace.per_site(*values[:2]), *values[2:]))
    if name == "combination":
        values[0] = [made(kind, part, space) for part in values[0]]
    arguments = dict(zip(_ARGUMENTS[name], values, strict=True))
    return follow(Recipe(kind, f"gaugekit.{name}", arguments), space)
