"""Additive models that are written as a matrix of sites by letters, either way round."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from gaugekit._utils.types import FloatArray, Position
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import key, position
from gaugekit.io.columns import SEQUENCES, SITES
from gaugekit.io.notation import LETTERS
from gaugekit.io.table import Table
from gaugekit.models.model import Model
from gaugekit.sequences.space import DNA, PROTEIN, RNA, SequenceSpace

_SITE = re.compile(r"[A-Za-z]?(-?\d+)(\.0)?")  # a number, perhaps after its wild-type letter


def additive_model(
    values: FloatArray, letters: Sequence[str], positions: Sequence[Position]
) -> Model:
    """Return the model of a matrix with a row per site. A site lacks the letters that are NaN."""
    there = ~np.isnan(values)
    if not there.any(axis=1).all() or np.isinf(values).any():
        at = positions[int(np.argmax(~there.any(axis=1) | np.isinf(values).any(axis=1)))]
        raise InvalidInputError(f"position {at!r} has no finite number for a letter; give one.")
    space = SequenceSpace.per_site(
        (np.array(list(letters))[row].tolist() for row in there), positions
    )
    return Model(up_to_order(space, 1), np.r_[0, values[there]])


def _letters(labels: list[str]) -> list[str] | None:
    letters = [LETTERS.get(label.upper(), label.upper()) for label in labels]
    return letters if all(len(c) == 1 and not c.isdecimal() for c in letters) else None


def _axes(table: Table) -> tuple[int, list[int]] | None:
    """Return the column of the rows' labels and the columns of numbers, if it may be a matrix."""
    keys = list(map(key, table.names))
    at = next((j for name in (*SITES, "") for j, own in enumerate(keys) if own == name), 0)
    others = [j for j, name in enumerate(table.names) if j != at and name]
    numbers = [j for j in others if table.is_numeric(j) or not table.sample(j)]
    if len(numbers) < 2 or keys[at] in SEQUENCES or len(table) > 10**6:
        return None
    return at, numbers


def is_matrix(table: Table) -> bool:
    if (axes := _axes(table)) is None:
        return False
    at, numbers = axes
    across, down = [table.names[j] for j in numbers], table.sample(at)
    if not down:
        return False
    if not _letters(across):  # then it must have a row for each letter, and a column for each site
        once_each = len(set(down)) == len(down)
        return bool(_letters(down)) and once_each and all(map(_SITE.fullmatch, across))
    of_sites = key(table.names[at]) in SITES or _letters(down) or all(map(_SITE.fullmatch, down))
    # One more column may give the wild type's residues.
    rest = [j for j in range(len(table.names)) if j != at and j not in numbers]
    short = all(len(cell) <= 3 for j in rest for cell in table.sample(j))
    return bool(of_sites) and len(rest) <= 1 and short


def read_matrix(table: Table) -> Model:
    """Return the model of a table that `is_matrix`, or that names its sites' column."""
    at, numbers = _axes(table) or (0, [])
    values = np.column_stack([table.numbers(j) for j in numbers])
    across, down = [table.names[j] for j in numbers], table.text(at).to_pylist()
    if _letters(down) and (not _letters(across) or _rows_are_letters(down, across)):
        values, across, down = values.T, down, across
    letters = _letters(across) or [label.upper() for label in across]
    if any(len(letter) > 1 for letter in letters):
        raise InvalidInputError(f"its columns {across} are not single characters; rename them.")
    positions: Sequence[Position] = [
        position(m[1] if (m := _SITE.fullmatch(label)) else label) for label in down
    ]
    return additive_model(values, letters, range(len(down)) if _letters(down) else positions)


def _rows_are_letters(down: list[str], across: list[str]) -> bool:
    """Where the sites are labelled by the wild type's letters, tell which axis is the alphabet."""

    def likeness(labels: list[str]) -> tuple[bool, bool, bool]:
        letters = _letters(labels) or []
        whole = any(set(letters) - {"*", "-"} == set(known) for known in (DNA, RNA, PROTEIN))
        return len(set(letters)) == len(letters), whole, letters == sorted(letters)

    if likeness(down) == likeness(across):
        raise InvalidInputError(
            "both its rows and its columns are labelled with letters, and either could be the "
            "sites; label the sites with their numbers."
        )
    return likeness(down) > likeness(across)


def names_sites(table: Table) -> bool:
    """Return whether a table has the shape of a matrix and a column for its sites."""
    return (axes := _axes(table)) is not None and key(table.names[axes[0]]) in (*SITES, "")
