"""Tables of measured sequences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from reprlib import repr as brief

import numpy as np

from gaugekit._files import PathLike, about, suffix
from gaugekit._types import FloatArray, Position
from gaugekit.errors import InvalidInputError
from gaugekit.io import columns, mutations
from gaugekit.io.alignments import ALIGNMENTS, read_alignment
from gaugekit.io.cells import MISSING
from gaugekit.io.table import Table
from gaugekit.space import SequenceSpace


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """What `read_measurements` found. Printing it says what was read and what was left out."""

    space: SequenceSpace
    sequences: list[str]
    y: FloatArray
    weights: FloatArray | None
    """The weights that the file has, or else the inverse squares of `errors`."""
    errors: FloatArray | None
    """The standard errors, for `fit`'s argument of that name."""
    wild_type: str | None
    """The wild type, if it was given or the file tells it."""
    columns: dict[str, str]
    """The name of the column that was used for each role."""
    skipped: dict[str, int]
    """How many rows could not enter the model, for each reason."""
    unused_errors: list[str]
    """The columns that look like errors, if none was named."""

    def __repr__(self) -> str:
        return f"<Measurements of {len(self.sequences):,} sequences in {self.space}>"

    def __str__(self) -> str:
        sizes, at = sorted({self.space.sizes.min(), self.space.sizes.max()}), self.space.positions
        return "\n".join(
            [
                f"Read {len(self.sequences):,} measurements: "
                + ", ".join(f"{role} from {name!r}" for role, name in self.columns.items()),
                *(
                    f"Skipped {n:,} row{'s' * (n > 1)} with {why}"
                    for why, n in self.skipped.items()
                ),
                f"Sites: {len(at)}, from position {at[0]} to {at[-1]}, with "
                f"{' to '.join(map(str, sizes))} characters each",
            ]
        )


def read_measurements(
    path: PathLike,
    *,
    sequence_column: str | None = None,
    value_column: str | None = None,
    weight_column: str | None = None,
    error_column: str | None = None,
    variance_column: str | None = None,
    wild_type: str | None = None,
    first_position: int | None = None,
    positions: Iterable[Position] | None = None,
    alphabet: str | None = None,
    sheet: str | None = None,
) -> Measurements:
    """Read a CSV, TSV, xlsx or Parquet table, gzipped or not, also ProteinGym, MaveDB or DiMSum.

    Columns are found where only one choice makes sense. Variants are sequences, or mutations of
    `wild_type`, whose first site is `first_position`. Standard errors come from
    `error_column`, or their squares from `variance_column`.
    Positions count from 1 where the file has mutations, and otherwise from 0. Each site's alphabet
    is the characters seen there, unless `alphabet` is given. Sequences are put in upper case.
    """
    spreads = {"weights": weight_column, "errors": error_column, "variances": variance_column}
    spreads = {role: name for role, name in spreads.items() if name is not None}
    if len(spreads) > 1:
        given = " and ".join(f"{role[:-1]}_column" for role in spreads)
        raise InvalidInputError(f"Both {given} are given; give only one.")
    with about(path):
        named = [sequence_column, value_column, *spreads.values()]
        table = Table(path, [*columns.KNOWN, *filter(None, named)], sheet)
        used = {"sequences": columns.sequence_column(table, sequence_column)}
        used |= {role: table.column(name) for role, name in spreads.items() if name is not None}
        used["values"] = columns.value_column(table, value_column, set(used.values()))
        y, weights = table.numbers(used["values"]), _weights(table, used)

        wild_type = wild_type and wild_type.strip().upper()
        texts, labels, wild_type, skipped = _variants(
            table, used["sequences"], wild_type, first_position
        )
        keep = np.fromiter(map(bool, texts), bool, len(texts))
        for why, values in [("no value", y), ("no weight", weights)]:
            if values is not None:
                skipped[why] = int((keep & ~np.isfinite(values)).sum())
                keep &= np.isfinite(values)
        if not keep.any():
            raise InvalidInputError(
                f"no row can enter a model ({dict(+skipped)}); check the columns."
            )
        rows = np.flatnonzero(keep).tolist()
        sequences = [texts[i] for i in rows]
        space = _space(
            [*sequences, *filter(None, [wild_type])],
            alphabet,
            labels if positions is None else positions,
            table,
            rows,
        )
        unused = [] if spreads else columns.error_columns(table, set(used.values()))
        chosen = {role: table.names[j] for role, j in used.items()}
        weights = None if weights is None else weights[keep]
        errors = None if weights is None or "weights" in used else weights**-0.5
        return Measurements(
            space, sequences, y[keep], weights, errors, wild_type, chosen, dict(+skipped), unused
        )


def read_sequences(
    path: PathLike,
    space: SequenceSpace,
    *,
    sequence_column: str | None = None,
    wild_type: str | None = None,
) -> list[str]:
    """Return the sequences of `space` in a table, a FASTA file or a list with one to a line.

    A table may hold mutations. It then needs `wild_type`, unless it names every position.
    """
    with about(path):
        if suffix(path) in ALIGNMENTS:
            texts, table = read_alignment(path), None
        else:
            table = Table(path, [*columns.KNOWN, *filter(None, [sequence_column])])
            only = len(table.names) == 1 and sequence_column is None
            texts = table.text(j := 0 if only else columns.sequence_column(table, sequence_column))
            if mutations.looks_like_mutations(table.sample(j)):
                texts = _mutated(table, j, space, wild_type and wild_type.upper())
        if all(token == token.upper() for alphabet in set(space.alphabets) for token in alphabet):
            texts = list(map(str.upper, texts))
        try:
            space.encode(texts)
        except InvalidInputError as error:
            place = table.where if table else lambda i: f"record {i + 1}"
            message = re.sub(r"^sequences\[(\d+)\]", lambda m: place(int(m[1])), str(error))
            raise InvalidInputError(message) from None
        return texts


def _mutated(table: Table, j: int, space: SequenceSpace, wild_type: str | None) -> list[str]:
    first = space.positions[0]
    texts, positions, _, skipped = _variants(
        table, j, wild_type, first if isinstance(first, int) else 1
    )
    if skipped:
        where = table.where(texts.index(""))
        raise InvalidInputError(f"{where} is no substitution, and cannot be scored; remove it.")
    if tuple(positions) != space.positions:
        raise InvalidInputError(
            f"its mutations cover the positions {brief(positions)} and the model has "
            f"{brief(space.positions)}; give wild_type, or whole sequences."
        )
    return texts


def _weights(table: Table, used: dict[str, int]) -> FloatArray | None:
    powers = {"weights": 1, "errors": -2, "variances": -1}
    if not (roles := used.keys() & powers.keys()):
        return None
    [role] = roles
    values = table.numbers(used[role])
    for i in np.flatnonzero(values < 0 if role == "weights" else values <= 0)[:1]:
        raise InvalidInputError(
            f"{table.where(int(i))} has {values[i]} for {table.names[used[role]]!r}; give a "
            "positive number."
        )
    return np.where(np.isinf(values), np.nan, values) ** powers[role]


def _variants(
    table: Table, j: int, wild_type: str | None, first: int | None
) -> tuple[list[str], Sequence[int], str | None, Counter[str]]:
    """Return each row's sequence, or "" if it has none; the positions; the wild type; and why."""
    texts, skipped = table.text(j), Counter[str]()
    if mutations.looks_like_mutations(table.sample(j)):
        variants = {}
        for i, text in enumerate(texts):
            if text.lower() in MISSING:
                skipped["no variant"] += 1
            elif (found := _changes(table, i, text)) is None:
                skipped[mutations.NOT_A_SUBSTITUTION] += 1
            else:
                variants[i] = found
        made, positions, wild_type = mutations.apply(
            variants, wild_type, 1 if first is None else first, table.where
        )
        by_row = dict(zip(variants, made, strict=True))
        return [by_row.get(i, "") for i in range(len(texts))], positions, wild_type, skipped

    texts, lengths = list(map(str.upper, texts)), Counter(map(len, filter(None, texts)))
    length, n = lengths.most_common(1)[0] if lengths else (0, 0)
    if 2 * n <= lengths.total():
        raise InvalidInputError(
            f"the sequences in {table.names[j]!r} have no common length: the commonest, {length}, "
            f"is in {n:,} of {lengths.total():,} rows. Align them, or choose another column."
        )
    if texts[-1] in ("TOTAL", "SUM"):
        texts[-1], n = "", 0
    if n < len(texts):
        for i, text in enumerate(texts):
            if len(text) != length:
                skipped[
                    "no sequence" if text.lower() in MISSING else f"a length other than {length}"
                ] += 1
                texts[i] = ""
    told, mutant = _wild_type(table, texts)
    if wild_type is not None and len(wild_type) != length:
        raise InvalidInputError(
            f"wild_type has length {len(wild_type)}; give one of length {length}."
        )
    first = int(mutant) if first is None else first
    return texts, range(first, first + length), wild_type or told, skipped


def _changes(table: Table, i: int, text: str) -> list[mutations.Change] | None:
    try:
        return mutations.changes(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"{table.where(i)}: {error}") from None


def _wild_type(table: Table, sequences: list[str]) -> tuple[str | None, bool]:
    """Return the wild type if the table tells it, and whether it does so by mutations from 1."""
    if (j := table.find("WT")) is not None:
        marked = {
            s for s, cell in zip(sequences, table.text(j), strict=True) if cell.lower() == "true"
        }
        if len(marked - {""}) == 1:
            return max(marked), False
    if (j := table.find("mutant")) is not None and mutations.looks_like_mutations(table.sample(j)):
        for i, (sequence, text) in enumerate(zip(sequences, table.text(j), strict=True)):
            if sequence and text and (found := _changes(table, i, text)):
                if any(sequence[at - 1 : at] != new for at, _, new in found):
                    break  # they are numbered some other way
                olds = {at: old for at, old, _ in found}
                return "".join(olds.get(at, c) for at, c in enumerate(sequence, 1)), True
    return None, False


def _space(
    sequences: list[str],
    alphabet: str | None,
    positions: Iterable[Position],
    table: Table,
    rows: list[int],
) -> SequenceSpace:
    joined, length = "".join(sequences), len(sequences[0])
    seen = [sorted(set(joined[site::length])) for site in range(length)]
    for c in sorted({c for site in seen for c in site}):
        if not "!" <= c <= "~" if alphabet is None else c not in alphabet:
            i = joined.index(c) // length
            where = table.where(rows[i]) if i < len(rows) else "the given wild_type"
            remedy = (
                "correct it" if alphabet is None else f"correct it or the alphabet {alphabet!r}"
            )
            raise InvalidInputError(f"{where} has {c!r} in {brief(sequences[i])}; {remedy}.")
    return SequenceSpace.per_site(seen if alphabet is None else [alphabet] * length, positions)
