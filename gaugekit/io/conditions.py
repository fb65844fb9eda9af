"""Tables whose rows are of several conditions or quantities, which must not be pooled unnoticed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from reprlib import repr as brief

import numpy as np

from gaugekit._utils.threads import run_split
from gaugekit._utils.types import BoolArray, FloatArray, Indices, IntArray, Letters
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.io.cells import key
from gaugekit.io.columns import ERRORS
from gaugekit.io.table import Table

_MAX_LEVELS = 50
_ENOUGH = 20_000  # rows to judge by
_REPLICATES = re.compile(
    r"(^|_|bio|tech)(rep|replicate|repeat|barcode|library|batch|run|trial)s?(_|\d|$)"
)


def selected(table: Table, where: Mapping[str, object]) -> Table:
    """Return the rows that have these values."""
    for name, value in where.items():
        places, levels = table.levels(table.column(name))
        wanted = [level == str(value).strip() for level in levels]
        wanted = wanted if any(wanted) else [_alike(level, str(value)) for level in levels]
        if not any(wanted):
            raise InvalidInputError(
                f"no row has {value!r} for {name!r}; its values are {brief(levels)}."
            )
        table = table.only(np.array(wanted)[places])
    return table


def _alike(level: str, value: str) -> bool:
    with suppress(ValueError):
        return float(level.replace(",", ".")) == float(value)
    return key(level) == key(value)


def _few_valued(table: Table, taken: set[int]) -> list[int]:
    """Return the columns that may name conditions, by a sample of their cells."""
    free = [j for j, name in enumerate(table.names) if j not in taken and key(name) not in ERRORS]
    return [j for j in free if 0 < len(set(table.sample(j))) <= _MAX_LEVELS]


def _candidates(table: Table, among: list[int]) -> Iterator[tuple[int, Indices, list[str]]]:
    """Yield the columns with a few values, each of which several rows have."""
    for j in among:
        places, levels = table.levels(j)
        if 1 < len(levels) <= min(_MAX_LEVELS, len(table) / 2):
            yield j, places, levels


def _refusal(
    table: Table, j: int, levels: list[str], why: str, *more: Argument | str
) -> InvalidInputError:
    name = table.names[j]
    example = shlex.quote(f"{name}={next(filter(None, levels))}")
    return InvalidInputError(
        f"its rows are of several kinds, which {name!r} tells apart: {brief(levels)}. {why}. Pick "
        "one with ",
        Argument("where"),
        f" {example}",
        *more,
        ".",
    )


def refuse_backgrounds(table: Table, taken: set[int], rows: tuple[Indices, Indices]) -> None:
    """Name the column that parts two sets of rows with different wild types, if there is one."""
    for j, places, levels in _candidates(table, _few_valued(table, taken)):
        if not np.isin(places[rows[0]], places[rows[1]]).any():
            raise _refusal(table, j, levels, "They have different wild types")


def check_pooling(
    table: Table,
    taken: set[int],
    kept: BoolArray,
    letters: Letters,
    y: FloatArray,
    pool: set[int],
) -> list[str]:
    """Refuse repeats of the sequences that some column tells apart, unless it names replicates.

    Return a note for each column that is pooled.
    """
    notes: list[str] = []
    if not (few_valued := _few_valued(table, taken)):
        return notes
    rows, sequences = _some_sequences(letters)
    table = table.take(np.flatnonzero(kept)[rows])
    for j, places, levels in _candidates(table, few_valued):
        if not _parts_repeats(sequences, places, y[rows]):
            continue
        name = table.names[j]
        if j not in pool and not _REPLICATES.search(key(name)):
            more = ", or treat them as replicates with ", Argument("pool"), f" {shlex.quote(name)}"
            raise _refusal(table, j, levels, "The same variants are in each", *more)
        notes.append(f"Pooled the {len(levels)} values of {name!r} as replicates")
    return notes


def _some_sequences(letters: Letters) -> tuple[IntArray, IntArray]:
    """Return all the rows of enough of the sequences, and a number from 0 for each row's."""
    from gaugekit.io._bytes import fingerprint

    factors = np.random.default_rng(0).integers(2**64, size=letters.shape[1:], dtype=np.uint64)
    prints = np.empty(len(letters), np.uint64)
    run_split(partial(fingerprint, letters, factors, prints), len(letters), letters.size)
    rows = np.flatnonzero(prints <= (2**64 - 1) // (1 + len(letters) // _ENOUGH))
    rows = rows if len(rows) > _ENOUGH // 10 else np.arange(len(letters))
    return rows, np.unique(prints[rows], return_inverse=True)[1]


def _parts_repeats(sequences: IntArray, levels: Indices, y: FloatArray) -> bool:
    """Return whether repeats of a sequence are at different levels by design, or differ by them."""
    n_sequences, n_levels = int(sequences.max()) + 1, int(levels.max()) + 1
    if not (repeats := len(y) - n_sequences):
        return False
    pairs, cell = np.unique(sequences * n_levels + levels, return_inverse=True)
    crossed, sizes = len(pairs) - n_sequences, np.bincount(pairs % n_levels, minlength=2)
    if crossed < max(1, 0.2 * np.sort(sizes)[-2]):
        return False
    if crossed >= 0.9 * repeats:
        return bool(np.count_nonzero(sizes) <= 2 * np.bincount(sequences).max())

    def scatter(groups: IntArray) -> float:
        return float(np.sum((y - (np.bincount(groups, y) / np.bincount(groups))[groups]) ** 2))

    # Each level has repeats of its own, such as barcodes, to hold the levels' differences against.
    within, freedom = scatter(cell), repeats - crossed
    chance = 2 + 5 * np.sqrt(2 / crossed + 2 / freedom)
    return bool((scatter(sequences) - within) / crossed > chance * within / freedom)
