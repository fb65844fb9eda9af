"""From the columns that hold a table's variants to sequences of one length, and their numbering."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from reprlib import repr as brief
from typing import Final

import numpy as np
import pyarrow.compute as pc

from gaugekit._utils.checks import read_only, require_memory
from gaugekit._utils.types import BoolArray, IntArray, Letters, Position
from gaugekit.errors import Argument, InvalidInputError, Parts
from gaugekit.io import columns
from gaugekit.io.cells import MISSING, TOTALS, position
from gaugekit.io.mutations import (
    Mutations,
    agreeing_starts,
    agrees,
    letters_of,
    mutated,
    read_mutations,
    told_wild_type,
    with_start,
)
from gaugekit.io.notation import NOTATIONS, is_letters
from gaugekit.io.table import Cells, Table, among, mask

PADDING: Final = "\0"


@dataclass
class Variants:
    """A row of `letters` for each row of a table, which means nothing where that is `skipped`."""

    letters: Letters
    positions: Sequence[Position]
    wild_type: str | None
    skipped: dict[str, BoolArray]
    notes: list[str] = field(default_factory=list)


def strings(letters: Letters) -> list[str]:
    lines = np.full((len(letters), letters.shape[1] + 1), ord("\n"), np.uint8)
    lines[:, :-1] = letters
    text = str(lines.reshape(-1)[:-1].data, "ascii")
    return (text if letters[:, -1].all() else text.replace(PADDING, "")).split("\n")


def _bytes(cells: Cells) -> Letters:
    """Return all the cells' text, end to end."""
    _, bounds, content = cells.buffers()
    ends = np.frombuffer(bounds, np.int32, len(cells) + 1, 4 * cells.offset)
    return read_only(np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]])


def joined(table: Table, used: list[int]) -> Cells:
    """Return the variants as one column, of sequences or of mutations."""
    parts = list(map(table.unquoted, used))
    if len(parts) == 1:
        return parts[0]
    gaps = np.any(
        [among(pc.ascii_lower(part), sorted(MISSING - {"-", "."})) for part in parts], axis=0
    )
    if columns.is_mutation_parts(table, used):
        parts = [pc.replace_substring_regex(part, r"\.0$", "") for part in parts]
        if len(parts) == 4:  # the first is the chain
            parts[0] = pc.binary_join_element_wise(parts[0], "", ":")
    return pc.if_else(gaps, "NA", pc.binary_join_element_wise(*parts, ""))


def read_variants(
    table: Table,
    used: list[int],
    wild_type: str | None,
    first: int | None,
    alphabet: str | None,
    any_length: bool = False,
) -> Variants:
    """Return the variants in the columns `used`."""
    cells = joined(table, used)
    if columns.holds_mutations(table, used):
        return _of_mutations(table, table_mutations(table, used, cells), wild_type, first)
    if len(used) == 1 and not alphabet and not columns.holds_sequences(table, used[0]):
        raise neither(table, used[0])
    found = _of_sequences(table, used, cells, alphabet, any_length)
    length = found.letters.shape[1]
    if any_length:
        found.positions, found.wild_type = range(first or 0, (first or 0) + length), wild_type
        return found
    if wild_type is not None and len(wild_type) != length:
        raise InvalidInputError(
            Argument("wild_type"), f" has length {len(wild_type)}; give one of length {length}."
        )
    if len(used) > 1:
        found.positions = [position(table.names[j]) for j in used]
    _number(table, used, found)
    found.wild_type = wild_type or found.wild_type
    found.positions = found.positions if first is None else range(first, first + length)
    return found


def neither(table: Table, j: int) -> InvalidInputError:
    cells = table.sample(j) or [""]
    shown = next((cell for cell in cells if not is_letters(cell)), cells[0])
    remedy: Parts = (
        ["give their characters as ", Argument("alphabet")] if shown.isalnum() else ["correct it"]
    )
    return InvalidInputError(
        f"{table.names[j]!r} has cells such as {brief(shown)}, which are neither sequences nor "
        f"mutations. What is read is {NOTATIONS}. Set ",
        Argument("sequence_column"),
        " to another column or, if these are sequences, ",
        *remedy,
        ".",
    )


def table_mutations(table: Table, used: list[int], cells: Cells) -> Mutations:
    found = read_mutations(cells, table.where)
    # In MaveDB's layout, a row with only the other kind of change is no wild type.
    for j in columns.other_hgvs(table, used[0]):
        there = ~among(pc.ascii_lower(table.text(j)), sorted(MISSING))
        found.skipped["no variant"] |= there & mask(pc.equal(cells, ""))
    return found


def _of_mutations(
    table: Table, found: Mutations, wild_type: str | None, first: int | None
) -> Variants:
    told, labels = told_wild_type(found, table.where), found.labels()
    remedy: Parts = ["check ", Argument("wild_type")]
    positions: Sequence[Position] = labels
    if wild_type is None:
        if (unknown := (told[found.places] == 0) & (found.new > 0)).any():
            raise InvalidInputError(
                f"{table.where(found.rows_with(unknown)[0])} does not say which letter it "
                "replaces; give the whole sequence as ",
                Argument("wild_type"),
                ".",
            )
        if not told.any():
            raise InvalidInputError(
                "no row has a substitution; give the variants' sequences instead."
            )
        positions = [label for label, letter in zip(labels, told, strict=True) if letter]
        wild_type = told[told > 0].tobytes().decode()
    elif not all(isinstance(label, int) for label in labels):
        if len(wild_type) != len(labels):
            raise InvalidInputError(
                f"its {len(labels)} sites have chains or insertion codes, which do not say where "
                f"they lie in {len(wild_type)} letters; leave ",
                Argument("wild_type"),
                " out.",
            )
    elif first is not None or not agrees(told, letters_of(wild_type)):
        first = 1 if first is None else first
        positions = range(first, first + len(wild_type))
        remedy = [*remedy, " and ", Argument("first_position")]
        remedy = with_start(agreeing_starts(labels, told, letters_of(wild_type))) or remedy
    require_memory(3 * len(table) * len(positions), "Its sequences", "use fewer rows")
    letters = mutated(found, len(table), wild_type, positions, table.where, remedy)
    return Variants(letters, positions, wild_type, found.skipped)


def padded(cells: Cells, length: int) -> Cells:
    """Give binary genotypes back the leading zeros that a spreadsheet took."""
    binary = pc.match_substring_regex(cells, "^(0|1[01]*)$")
    return pc.if_else(binary, pc.ascii_lpad(cells, length, "0"), cells)


def _of_sequences(
    table: Table, used: list[int], cells: Cells, alphabet: str | None, any_length: bool
) -> Variants:
    highest, notes = _bytes(cells).max(initial=0), []
    lengths = (pc.utf8_length if highest > 127 else pc.binary_length)(cells).to_numpy()
    short = np.flatnonzero(lengths <= 5)
    markers = np.zeros(len(cells), bool)
    markers[short] = among(pc.ascii_lower(cells.take(short)), [*MISSING, *TOTALS])
    if len(used) == 1 and columns.lost_zeros(table, used[0]):
        length = int(lengths[~markers].max())
        if n := int((lengths[~markers] < length).sum()):
            notes.append(f"Padded {n:,} genotypes with leading zeros, to {length} digits")
            cells = padded(cells, length)
            lengths = pc.utf8_length(cells).to_numpy()
    counts = np.bincount(lengths[lengths > 0 if markers.all() else ~markers], minlength=1)
    length = int(counts.argmax())
    if any_length:
        length, markers = len(counts) - 1, markers | (lengths == 0)
        require_memory(3 * len(cells) * length, "Its sequences", "use fewer rows")
        cells = pc.utf8_rpad(cells, length, PADDING)
        lengths = pc.utf8_length(cells).to_numpy()
    elif 2 * counts[length] <= counts.sum():
        raise InvalidInputError(
            f"the sequences in {table.names[used[0]]!r} have no common length: the commonest, "
            f"{length}, is in {counts[length]:,} of {counts.sum():,} rows. Align them, choose "
            "another column, or use a model that takes any length, such as kmers."
        )
    whole = lengths == length
    kept = cells if whole.all() else pc.if_else(whole, cells, cells[int(whole.argmax())])
    if highest > 127 and (foreign := pc.binary_length(kept).to_numpy() != length).any():
        i = int(foreign.argmax())
        raise InvalidInputError(
            f"{table.where(i)} has {brief(kept[i].as_py().rstrip(chr(0)))}; correct it to plain "
            "letters."
        )
    letters = _bytes(pc.ascii_upper(kept) if highest >= ord("a") else kept).reshape(-1, length)
    if (doubtful := np.flatnonzero(markers & whole)).size:
        # "NA" is a peptide among others with N and A, and in their case. Else it marks a gap.
        others = kept.take(np.flatnonzero(whole & ~markers)[:100_000]).to_pylist()
        own = set(alphabet or "".join(others)) or set("NA")
        texts = [text.rstrip(PADDING) for text in kept.take(doubtful).to_pylist()]
        markers[doubtful] = [not (text and set(text) <= own) for text in texts]
    skipped = {"no sequence": markers, f"a length other than {length}": ~whole & ~markers}
    return Variants(letters, range(length), None, skipped, notes)


def _number(table: Table, used: list[int], found: Variants) -> None:
    """Take the wild type and the positions from the table's other columns, if they tell them."""
    there = ~np.any(list(found.skipped.values()), axis=0)
    if (j := table.find("WT")) is not None and j not in used:
        marked = found.letters[there & among(pc.ascii_lower(table.text(j)), ["true"])]
        if len(marked) and (marked == marked[0]).all():
            found.wild_type = marked[0].tobytes().decode()
    others = [
        j for j in range(len(table.names)) if j not in used and columns.holds_mutations(table, [j])
    ]
    # A few rows tell a plain numbering. One with gaps or chains needs a mutation at every site.
    for j, rows in product(others, [table.some_rows(200), table.some_rows(2000)]):
        some = table.take(rows)
        with suppress(InvalidInputError):  # a column that is not used stops no read
            mutations = read_mutations(joined(some, [j]), some.where)
            if numbering := _numbering(mutations, found.letters[rows], there[rows]):
                found.positions, found.wild_type = numbering
                return


def _numbering(
    mutations: Mutations, letters: Letters, there: BoolArray
) -> tuple[Sequence[Position], str] | None:
    """Return the positions and the wild type with which the mutations make the rows `there`."""
    real = there[mutations.rows] & ((mutations.new > 0) & (mutations.old > 0))[mutations.which]
    rows, which = mutations.rows[real], mutations.which[real]
    if not len(rows):
        return None
    places, old, new = mutations.places[which], mutations.old[which], mutations.new[which]
    labels, length = mutations.labels(), letters.shape[1]
    # Each way to number the sequence, with the site of each label in it.
    ways: list[tuple[Sequence[Position], IntArray]] = []
    if all(isinstance(label, int) for label in labels):
        numbers = np.array(labels)
        starts = numbers[places[0]] - np.flatnonzero(letters[rows[0]] == new[0])
        starts = starts[(starts <= numbers.min()) & (starts > numbers.max() - length)]
        for start in sorted(starts.tolist(), key=lambda start: abs(start - 1)):
            ways.append((range(start, start + length), numbers - start))
    if len(labels) == length:
        ways.append((labels, np.arange(length)))
    for positions, sites in ways:
        reverted = letters.copy()
        reverted[rows, sites[places]] = old
        if (letters[rows, sites[places]] == new).all() and (
            reverted[rows] == reverted[rows[0]]
        ).all():
            return positions, reverted[rows[0]].tobytes().decode()
    return None
