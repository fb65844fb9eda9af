"""Tables of measured sequences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from reprlib import repr as brief
from typing import Literal, TypeAlias

import numpy as np

from gaugekit._utils.checks import plural, read_only
from gaugekit._utils.files import PathLike, about
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import BoolArray, FloatArray, Letters, Position
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.io import columns, conditions, matrices
from gaugekit.io.grid import read_table
from gaugekit.io.mutations import Conflict, letters_of
from gaugekit.io.notation import is_letters
from gaugekit.io.table import Table
from gaugekit.io.variants import read_variants, strings
from gaugekit.sequences.space import SequenceSpace

Names: TypeAlias = str | Iterable[str] | None
Kind: TypeAlias = Literal["phenotypes", "bins", "replicates"]
_POWERS = {"weights": 1, "trials": 1, "errors": -2, "variances": -1}  # that make a weight of each


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """What `read_measurements` found. Printing it says what was read and what was left out."""

    space: SequenceSpace
    _letters: Letters
    y: FloatArray
    """(n,), or (n, k) for k value columns."""
    phenotypes: list[str]
    """The names of the value columns."""
    bins: bool
    """Whether they are reads in sorted bins, for ``loss="bins"``."""
    weights: FloatArray | None
    """The weights or the trials that the file has, or else the inverse squares of `errors`."""
    errors: FloatArray | None
    """The standard errors, for `fit`'s argument of that name."""
    wild_type: str | None
    """The wild type, if it was given or the file tells it."""
    columns: dict[str, str]
    """The name of the column that was used for each role; of several, with commas between."""
    skipped: dict[str, int]
    """How many rows could not enter the model, for each reason."""
    notes: list[str]
    """What else was done to the rows."""
    unused_errors: list[str]
    """The columns that look like errors, if none was named."""

    @cached_property
    def sequences(self) -> list[str]:
        """The variant of each measurement."""
        return strings(self._letters)

    def __repr__(self) -> str:
        return f"<Measurements of {len(self.y):,} sequences in {self.space}>"

    def __str__(self) -> str:
        sizes, at = sorted({self.space.sizes.min(), self.space.sizes.max()}), self.space.positions
        return "\n".join(
            [
                f"Read {plural(len(self.y), 'measurement')}: "
                + ", ".join(f"{role} from {name!r}" for role, name in self.columns.items()),
                *(f"Skipped {plural(n, 'row')} with {why}" for why, n in self.skipped.items()),
                *self.notes,
                f"Lengths: {self.space.lengths[0]} to {len(at)}, with {sizes[0]} characters"
                if self.space.ragged
                else f"Sites: {len(at)}, from position {at[0]} to {at[-1]}, with "
                f"{' to '.join(map(str, sizes))} characters each",
            ]
        )


def read_measurements(
    path: PathLike,
    *,
    sequence_column: Names = None,
    value_column: Names = None,
    weight_column: str | None = None,
    error_column: Names = None,
    variance_column: Names = None,
    trials_column: str | None = None,
    bins: bool | None = None,
    where: Mapping[str, object] | None = None,
    pool: Names = None,
    wild_type: str | None = None,
    first_position: int | None = None,
    positions: Iterable[Position] | None = None,
    alphabet: str | None = None,
    sheet: str | None = None,
    any_length: bool = False,
) -> Measurements:
    """Read a CSV, TSV, xlsx or Parquet table, perhaps zipped, also ProteinGym, MaveDB or DiMSum.

    Columns are found where only one choice makes sense. Sequences are put in upper case. Rows of
    several conditions are refused, unless `where` or `pool` says what to do with them.

    Parameters
    ----------
    path
        The file.
    sequence_column
        Sequences or mutations. Several are a site each, or a site with its old and new residue.
    value_column
        The measurements. Several are phenotypes.
    weight_column
        Relative weights.
    error_column, variance_column
        Standard errors, or their squares.
    trials_column
        The trials of which the values count successes. They become the weights, and y the shares.
    bins
        Whether the values are reads in sorted bins. By default they are if their columns are named
        like ``ct_0`` or ``bin1``, and none is named like a value.
    where
        ``{column: value}`` of the rows to keep.
    pool
        Columns whose values are replicates.
    wild_type
        The sequence that the mutations are of.
    first_position
        The first site's number. By default it follows the file's mutations, or else is 0.
    positions
        A label for each site.
    alphabet
        By default each site has the characters seen there.
    sheet
        The sheet of a workbook that has several.
    any_length
        Whether to keep sequences of every length, in a space of several. By default only those of
        the commonest length are kept.

    Returns
    -------
    Measurements

    Examples
    --------
    >>> _ = Path("scan.csv").write_text("mutant,score\\nA1G,-1.5\\nC2D,0.2\\n")
    >>> gk.io.read_measurements("scan.csv").sequences
    ['GC', 'AD']
    """
    given = {
        "sequences": sequence_column,
        "weights": weight_column,
        "trials": trials_column,
        "errors": error_column,
        "variances": variance_column,
        "values": value_column,
    }
    if len(spreads := [role for role in _POWERS if given[role]]) > 1:
        one, other = map(_option, spreads[:2])
        raise InvalidInputError("Both ", one, " and ", other, " are given; give only one.")
    with about(path):
        known = [name for names in given.values() for name in listed(names)]
        table = read_table(path, [*columns.KNOWN, *known], sheet)
        if not sequence_column and matrices.is_matrix(table):
            raise InvalidInputError(
                "it is a matrix of sites by letters, and so an additive model already; read it as "
                "one, with `gaugekit fix` or read_model."
            )
        table = conditions.selected(table, where or {})
        named = {role: column_names(table, names) for role, names in given.items()}
        used, kind = _columns(table, named, bins)
        bins, replicates = kind == "bins", kind == "replicates"
        taken = {j for own in used.values() for j in own}
        wild_type = wild_type and wild_type.strip().upper()
        try:
            variants = read_variants(
                table, used["sequences"], wild_type, first_position, alphabet, any_length
            )
        except Conflict as conflict:
            conditions.refuse_backgrounds(table, taken, conflict.rows)
            raise

        y, notes = np.column_stack([table.numbers(j) for j in used["values"]]), variants.notes
        weights = _weights(table, spreads[0], used, notes) if spreads else None
        if bins or trials_column:
            y = _counts(table, used["values"], y, weights if trials_column else None)
        reasons = dict(variants.skipped)
        reasons["no value"] = ~(np.any if replicates else np.all)(np.isfinite(y), axis=1)
        if weights is not None:
            reasons["no weight"] = np.asarray(~np.isfinite(weights).all(axis=1))
        kept, skipped = _kept(reasons)
        letters = read_only(variants.letters[kept] if skipped else variants.letters)
        y = y[kept] if skipped else y
        labels = variants.positions if positions is None else positions
        space = _space(letters, variants.wild_type, alphabet, labels, partial(_place, table, kept))
        pooled = set(map(table.column, column_names(table, pool)))
        first = np.nanmean(y, axis=1) if replicates else y[:, 0]
        notes += conditions.check_pooling(table, taken, kept, letters, first, pooled)
        weights = None if weights is None else _plain(weights[kept])
        phenotypes = [table.names[j] for j in used["values"]]
        if replicates:
            rows, there = np.nonzero(np.isfinite(y))
            letters, y = read_only(letters[rows]), y[rows, there, None]
            notes.append(f"Took the {len(phenotypes)} columns of values as replicates")
            phenotypes = [",".join(phenotypes)]
        return Measurements(
            space,
            letters,
            _plain(y),
            phenotypes,
            bins,
            weights,
            None if weights is None or _POWERS[spreads[0]] > 0 else weights**-0.5,
            variants.wild_type,
            {role: ",".join(table.names[j] for j in own) for role, own in used.items()},
            skipped,
            notes,
            [] if spreads or replicates else columns.error_columns(table, taken),
        )


def _option(role: str) -> Argument:
    return Argument("trials_column" if role == "trials" else f"{role[:-1]}_column")


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def column_names(table: Table, names: Names) -> list[str]:
    """Return some columns' names. Commas part several, unless a column has that whole name."""
    return [
        part
        for name in listed(names)
        for part in ([name] if table.find(name) is not None else name.split(","))
    ]


def _columns(
    table: Table, names: dict[str, list[str]], bins: bool | None
) -> tuple[dict[str, list[int]], Kind]:
    """Return the columns for each role that has some, and what those of the values are."""
    spreads = {role: list(map(table.column, names[role])) for role in _POWERS if names[role]}
    taken = {*map(table.column, names["values"]), *(j for own in spreads.values() for j in own)}
    variants = columns.variant_columns(table, names["sequences"], taken)
    taken |= set(variants)
    values: list[int] = []
    kind: Kind = "bins" if bins else "phenotypes"
    if not names["values"]:
        if bins is not False and (values := columns.bin_columns(table, taken, bool(bins))):
            kind = "bins"
        elif not spreads and (values := columns.replicate_columns(table, taken)):
            kind = "replicates"
    values = values or columns.value_columns(table, names["values"], taken)
    for role, own in spreads.items():
        if len(own) not in (1, 1 if _POWERS[role] > 0 else len(values)):
            raise InvalidInputError(
                _option(role),
                f" names {len(own)} columns for {len(values)} of values; name one"
                + ", or one for each." * (_POWERS[role] < 0),
            )
    return {"sequences": variants, **spreads, "values": values}, kind


def _weights(table: Table, role: str, used: dict[str, list[int]], notes: list[str]) -> FloatArray:
    found = []
    for j in used[role]:
        values, name = table.numbers(j), table.names[j]
        if (negative := values < 0).any() or not (values > 0).any():
            i = int(negative.argmax())
            raise InvalidInputError(
                f"{table.where(i)} has {values[i]} for {name!r}; give a positive number."
            )
        if _POWERS[role] < 0 and (zeros := values == 0).any():
            # Replicates agree exactly at a limit of detection, where the least is known.
            typical = np.median(values[values > 0])
            values = np.where(zeros, typical, values)
            notes.append(
                f"Gave {plural(zeros.sum(), 'row')} with 0 for {name!r} its median, {typical:.3g}"
            )
        found.append(np.where(np.isinf(values), np.nan, values) ** _POWERS[role])
    return np.column_stack(found)


def _counts(
    table: Table, used: list[int], counts: FloatArray, trials: FloatArray | None
) -> FloatArray:
    """Return checked counts, as shares of their `trials` if there are any."""
    if len(
        wrong := np.argwhere(
            (counts < 0) | np.isinf(counts) | (counts > (np.inf if trials is None else trials))
        )
    ):
        i, j = wrong[0]
        most = "" if trials is None else f" and at most its {trials[i, 0]:g} trials"
        raise InvalidInputError(
            f"{table.where(i)} has {counts[i, j]:g} for {table.names[used[j]]!r}; give a count of "
            f"0 or more{most}."
        )
    return counts if trials is None else counts / np.where(trials, trials, 1)


def _kept(reasons: dict[str, BoolArray]) -> tuple[BoolArray, dict[str, int]]:
    """Return the rows with no reason to skip them, and how many have each as their first."""
    kept, counts = np.ones_like(reasons["no value"]), {}
    for why, rows in reasons.items():
        if n := int(np.count_nonzero(kept & rows)):
            counts[why], kept = n, kept & ~rows
    if not kept.any():
        raise InvalidInputError(f"no row can enter a model ({counts}); check the columns.")
    return kept, counts


def _plain(columns: FloatArray) -> FloatArray:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _place(table: Table, kept: BoolArray, i: int) -> str:
    return table.where(np.flatnonzero(kept)[i])


def _space(
    letters: Letters,
    wild_type: str | None,
    alphabet: str | None,
    positions: Iterable[Position],
    where: Callable[[int], str],
) -> SequenceSpace:
    from gaugekit.io._bytes import mark_letters

    seen = np.zeros((letters.shape[1], 256), bool)
    run_split(partial(mark_letters, letters, seen), len(letters), letters.size)
    shortest = len(seen) - np.count_nonzero(seen[:, 0])
    seen[:, 0] = False  # the padding
    digits = chr(letters[0, 0]).isdecimal()
    if wild_type:
        seen[range(len(wild_type)), letters_of(wild_type)] = True
    for c in map(chr, np.flatnonzero(seen.any(axis=0))):
        if not (c in alphabet if alphabet else c.isdecimal() if digits else is_letters(c)):
            rows = np.flatnonzero((letters == ord(c)).any(axis=1))
            place: Argument | str = Argument("wild_type")
            text = wild_type
            if len(rows):
                place, text = where(rows[0]), letters[rows[0]].tobytes().decode()
            remedy = f" or the alphabet {alphabet!r}" if alphabet else ""
            raise InvalidInputError(place, f" has {c!r} in {brief(text)}; correct it{remedy}.")
    if shortest < len(seen):
        alphabet = alphabet or bytes(np.flatnonzero(seen.any(axis=0)).tolist()).decode()
        return SequenceSpace(alphabet, range(shortest, len(seen) + 1), positions=positions)
    own = (bytes(np.flatnonzero(site).tolist()).decode() for site in seen)
    return SequenceSpace.per_site([alphabet] * len(seen) if alphabet else own, positions)
