"""Sequences for a model to score."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Any

import pandas as pd

from gaugekit._utils.files import PathLike, about, unpacked
from gaugekit.errors import Argument, InvalidInputError, Parts
from gaugekit.io import columns
from gaugekit.io.alignments import is_alignment, read_records, respelled
from gaugekit.io.grid import table_of
from gaugekit.io.measurements import Names, column_names, listed
from gaugekit.io.mutations import agreeing_starts, letters_of, mutated, told_wild_type, with_start
from gaugekit.io.table import Table
from gaugekit.io.variants import joined, padded, strings, table_mutations
from gaugekit.sequences.space import SequenceSpace


@dataclass(frozen=True, eq=False)
class Queries:
    """A file's sequences, with the rest of what it says about each."""

    sequences: list[str]
    wild_type: str | None
    _columns: Callable[[], list[tuple[str, Any]]]

    def beside(self, added: Mapping[str, object]) -> pd.DataFrame:
        """Return the file's columns and then `added`. A name that is taken gets ``_input``."""
        own: dict[str, object] = {}
        for name, cells in self._columns():
            same = name == "sequence" and [str(c).upper() for c in cells] == self.sequences
            while name in own or (name in added and not same):
                name += "_input"
            own[name] = cells
        return pd.DataFrame(own | dict(added))


def read_sequences(
    path: PathLike,
    space: SequenceSpace,
    *,
    sequence_column: Names = None,
    wild_type: str | None = None,
    first_position: int | None = None,
    sheet: str | None = None,
) -> list[str]:
    """Return the sequences of `space` in a table, a FASTA file or a list with one to a line.

    Parameters
    ----------
    path
        The file.
    space
        The sequences.
    sequence_column
        The column of a table that holds them, or mutations at the space's positions.
    wild_type
        What mutations are of. It is needed unless they name every position that varies.
    first_position
        The number that the mutations give the first site, if not the space's own.
    sheet
        The sheet of a workbook that has several.

    Returns
    -------
    list of str
    """
    return read_queries(path, space, sequence_column, wild_type, first_position, sheet).sequences


def read_queries(
    path: PathLike,
    space: SequenceSpace,
    sequence_column: Names,
    wild_type: str | None,
    first: int | None,
    sheet: str | None,
) -> Queries:
    """Do the work of `read_sequences`, and keep the file's other columns."""
    if wild_type is not None:
        [wild_type] = _in_space([wild_type.strip()], space, lambda _: Argument("wild_type"))
    with about(path):
        kind, content = unpacked(path)
        if is_alignment(kind, content):
            names, texts = read_records(kind, content, space)
            texts = _in_space(texts, space, lambda i: f"record {i + 1}")
            return Queries(texts, wild_type, lambda: [("name", names)])
        named = listed(sequence_column)
        table = table_of(kind, content, [*columns.KNOWN, *named], sheet)
        single = len(table.names) == 1 and not sequence_column
        used = [0] if single else columns.variant_columns(table, column_names(table, named), set())
        cells = joined(table, used)
        if columns.holds_mutations(table, used):
            texts, wild_type = _of_mutations(table, used, space, wild_type, first)
        elif len(used) == 1 and columns.lost_zeros(table, used[0]):
            texts = padded(cells, space.length).to_pylist()
        else:
            texts = cells.to_pylist()

        def own_columns() -> list[tuple[str, Any]]:
            return [
                (name, table.text(j).to_pylist() if j in used else table.to_frame_column(j))
                for j, name in enumerate(table.names)
                if name or table.sample(j)
            ]

        return Queries(_in_space(texts, space, table.where), wild_type, own_columns)


def _in_space(
    texts: list[str], space: SequenceSpace, place: Callable[[int], Argument | str]
) -> list[str]:
    texts = respelled(texts, space)
    try:
        space.encode(texts)
    except InvalidInputError as error:
        raise error.reworded(lambda own: own if own.item is None else place(own.item)) from None
    return texts


def _of_mutations(
    table: Table, used: list[int], space: SequenceSpace, wild_type: str | None, first: int | None
) -> tuple[list[str], str]:
    found = table_mutations(table, used, joined(table, used))
    for rows in found.skipped.values():
        if rows.any():
            where = table.where(rows.argmax())
            raise InvalidInputError(f"{where} is no substitution, and cannot be scored; remove it.")
    positions = space.positions if first is None else range(first, first + space.length)
    letters = told_wild_type(found, table.where)
    if wild_type is None:
        told = {
            at: chr(c)
            for chains in (True, None)
            for at, c in zip(found.labels(chains), letters, strict=True)
            if c
        }
        told |= {
            at: own[0] for at, own in zip(positions, space.alphabets, strict=True) if len(own) == 1
        }
        if unknown := [at for at in positions if at not in told]:
            raise InvalidInputError(
                f"its mutations do not tell the wild type at the model's positions "
                f"{brief(unknown)}; give ",
                Argument("wild_type"),
                ", or whole sequences.",
            )
        wild_type = "".join(told[at] for at in positions)
    if len(wild_type) != space.length:
        raise InvalidInputError(
            "mutations need a model with one letter at each site; give whole sequences."
        )
    remedy: Parts = [
        "check it, ",
        Argument("wild_type"),
        f" and the model's positions {brief(space.positions)}",
    ]
    if first is None and found.new.any():
        starts = agreeing_starts(found.labels(), letters, letters_of(wild_type))
        # Plain sequences count from 0 and mutations seldom do, so the wild type must tell which.
        if space.positions == tuple(range(space.length)) and {0, 1} <= set(starts):
            raise InvalidInputError(
                "its mutations suit the wild type whether they count from 1, as is usual, or from "
                "0, as the model's positions do; set ",
                Argument("first_position"),
                " to 1 or 0.",
            )
        remedy = with_start(starts) or remedy
    sequences = mutated(found, len(table), wild_type, positions, table.where, remedy)
    return strings(sequences), wild_type
