"""Which columns of a table hold the variants and the values."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import permutations
from reprlib import repr as brief

from gaugekit.errors import Argument, InvalidInputError
from gaugekit.io.cells import NUMBER, key
from gaugekit.io.notation import LETTERS, NOTATIONS, WILD, is_letters, is_mutations
from gaugekit.io.table import Table

SEQUENCES = ("sequence", "sequences", "seq", "aa_seq", "nt_seq", "genotype", "x")
VARIANTS = ("variant", "variants", "mutant", "mutation", "mutations")
VALUES = ("y", "f", "value", "score", "dms_score", "fitness", "phenotype")
SITES = ("pos", "position", "site", "residue", "resi", "resnum")
ERRORS = ("sigma", "sd", "se", "sem", "std", "dy", "error", "stderr")
_FIRST = ("mutated_sequence", "hgvs_pro", "hgvs_nt")  # in ProteinGym and MaveDB, these come first
_NEVER = re.compile("|index|id|unnamed:_0|weights?|w|" + "|".join(ERRORS))
_TALLY = re.compile(r"barcodes|^n_|^num_|^rep(licate)?$")  # of the rows, and no measurement
_REPLICATE = re.compile(r"(.*?)_?rep(?:licate)?_?\d+")
_BINS = re.compile(r"^ct_? $|(^|_)(bin|gate)_? ")  # MAVE-NN's names, and the usual ones
_OLD = re.compile(r"w(ild)?_?t|ref|orig|from|old|native")
_NEW = re.compile(r"mut|sub|var|alt|new|^to$|^aa$|amino")
KNOWN = (*SEQUENCES, *VARIANTS, *VALUES, *SITES, *_FIRST)


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    some = cells[:: 1 + len(cells) // 40]
    return 2 * sum(bool(test(cell)) for cell in some) > len(some)


def holds_mutations(table: Table, used: list[int]) -> bool:
    """Return whether one column holds mutations, or several hold the parts of one each."""
    if len(used) > 1:
        return is_mutation_parts(table, used)
    cells = table.sample(used[0])
    others = [cell for cell in cells if cell.lower() not in WILD]
    return _mostly(others or cells, is_mutations)


def holds_sequences(table: Table, j: int) -> bool:
    """Return whether a column's cells are letters but not words, or digits but not numbers."""
    cells = table.sample(j)
    if _mostly(cells, str.isdecimal):
        digits = [cell for cell in cells if cell.isdecimal()]
        states, aligned = set("".join(digits)), len(set(map(len, digits))) == 1
        zeros = any(cell[0] == "0" for cell in digits)
        return lost_zeros(table, j) or (aligned and (len(states) <= 4 or zeros))
    words = _mostly(cells, re.compile(r"[A-Z][a-z]{2,}").fullmatch)
    flags = {cell.lower() for cell in cells} <= {"true", "false", "yes", "no"}
    bases = set("".join(cells).upper()) <= set("ACGTUN-")
    return _mostly(cells, is_letters) and not flags and (bases or not words)


def lost_zeros(table: Table, j: int) -> bool:
    """Return whether a column is binary genotypes as a spreadsheet shows them, as numbers."""
    cells = [cell for cell in table.sample(j) if cell.isdecimal()]
    return bool(cells) and all(re.fullmatch("0|1[01]*", cell) for cell in cells)


def _is_residue(table: Table, j: int) -> bool:
    """Return whether a column's cells are single letters, or three-letter codes."""
    return _mostly(
        table.sample(j), lambda c: c.upper() in LETTERS or (len(c) == 1 and is_letters(c))
    )


def _is_site(table: Table, j: int) -> bool:
    cells, number = table.sample(j), re.compile(r"-?\d+([a-zA-Z]|\.0)?")
    binary = set(cells) <= {"0", "1"} and key(table.names[j]) not in SITES
    return _mostly(cells, number.fullmatch) and not binary


def _is_character(table: Table, j: int) -> bool:
    return bool(table.sample(j)) and all(len(cell) == 1 for cell in table.sample(j))


def is_mutation_parts(table: Table, used: list[int]) -> bool:
    """Return whether the columns are a site and its new residue, after any chain and old one."""
    return 1 < len(used) < 5 and _is_site(table, used[-2]) and _is_residue(table, used[-1])


def _mutation_parts(table: Table, among: list[int]) -> list[int] | None:
    """Return such columns in that order, by their names or else by what they hold."""
    chain = _named(table, among, ["chain"])[:1]
    residues = [j for j in among if j not in chain and _is_residue(table, j)]
    sites = [j for j in among if _is_site(table, j)] if residues else []
    named = _named(table, sites, SITES)
    olds = [j for j in residues if _OLD.search(key(table.names[j]))]
    news = [j for j in residues if j not in olds and _NEW.search(key(table.names[j]))]
    if len(named or sites) == len(olds) == len(news) == 1:
        return [*chain, *olds, *(named or sites), *news]
    if len(named) == len(residues) == 1 and not chain:
        return [*named, *residues]

    def n_distinct(*used: int) -> int:
        cells = (table.text(j)[:5000].to_pylist() for j in (*chain, *used))
        return len(set(zip(*cells, strict=True)))

    # Each site has one old residue, and several new ones.
    found = [
        [*chain, old, site, new]
        for site in named or sites
        for old, new in permutations(residues if len(residues) == 2 else [])
        if n_distinct(site) == n_distinct(site, old) < n_distinct(site, new)
    ]
    if named and len(found) != 1:
        raise InvalidInputError(
            f"{table.names[named[0]]!r} holds sites, but it is unclear which columns hold the old "
            "and the new residue; set ",
            Argument("sequence_column"),
            " to the three, as in wt,position,mutant.",
        )
    return found[0] if len(found) == 1 else None


def variant_columns(table: Table, names: list[str], taken: set[int]) -> list[int]:
    """Return the columns `names`, or else the only ones that make sense.

    Several are the parts of a mutation, or a site each.
    """
    if names:
        return _given(table, list(map(table.column, names)))
    free = [j for j in range(len(table.names)) if j not in taken and table.sample(j)]
    characters = [j for j in free if _is_character(table, j)]
    longer = [j for j in free if j not in characters]
    mutations = [j for j in longer if holds_mutations(table, [j])]
    sequences = [j for j in longer if j not in mutations and holds_sequences(table, j)]
    for kind in [*([name] for name in _FIRST), SEQUENCES, VARIANTS]:
        found = _named(table, mutations + sequences, kind)
        if found := [j for j in found if kind is not VARIANTS or not _is_residue(table, j)]:
            filled = [j for j in found if table.is_filled(j)]
            return _only(table, filled or found, "sequence_column", "variants")
    if not mutations and (parts := _mutation_parts(table, free)):
        return parts
    unnamed = [j for j in sequences if _could_be_variants(table, j)]
    if found := [j for j in unnamed if not table.is_numeric(j)] or mutations or unnamed:
        return _only(table, found, "sequence_column", "variants")
    # A column with the name alone is refused with one of its cells, unless an alphabet says more.
    return _named(table, longer, [*_FIRST, *SEQUENCES, *VARIANTS])[:1] or _per_site(
        table, characters
    )


def _given(table: Table, used: list[int]) -> list[int]:
    if len(used) == 1 or is_mutation_parts(table, used):
        return used
    numbered = any(_is_site(table, j) for j in used) and any(_is_residue(table, j) for j in used)
    if numbered and (parts := _mutation_parts(table, used)):
        return parts
    if not all(_is_character(table, j) for j in used):
        raise InvalidInputError(
            f"the columns {[table.names[j] for j in used]} are neither a character for each site, "
            "nor a site with its old and new residue; set ",
            Argument("sequence_column"),
            " to those, or to one.",
        )
    return used


def _could_be_variants(table: Table, j: int) -> bool:
    """Return whether a column has one length, and more distinct cells than a few conditions."""
    cells, name = table.sample(j), key(table.names[j])
    if table.is_numeric(j) and (_NEVER.fullmatch(name) or _TALLY.search(name) or name in VALUES):
        return False
    [(_, commonest)] = Counter(map(len, cells)).most_common(1)
    aligned = commonest > 0.8 * len(cells) or lost_zeros(table, j)
    return aligned and len(set(cells)) > min(len(cells) // 5, 3)


def _per_site(table: Table, found: list[int]) -> list[int]:
    """Return columns of single characters, if they plainly are the sites."""
    letters = [j for j in found if _is_residue(table, j)]
    binary = [
        j for j in found if lost_zeros(table, j) and not _NEVER.fullmatch(key(table.names[j]))
    ]
    sites = max(letters, binary, key=len)
    if len(sites) < 2:
        if found := _named(table, found, SEQUENCES) or (letters if len(table.names) == 2 else []):
            return found[:1]
        raise InvalidInputError(
            f"no column holds the variants: {_contents(table)}. What is read is {NOTATIONS}. If "
            "one does hold them, name it with ",
            Argument("sequence_column"),
            ".",
        )
    adjacent = sites == list(range(sites[0], sites[-1] + 1))
    if adjacent and found == sites:
        return sites
    raise InvalidInputError(
        "it may have a column for each site; if so, set ",
        Argument("sequence_column"),
        f" to those, such as {shlex.quote(','.join(table.names[j] for j in sites))}.",
    )


def value_columns(table: Table, names: list[str], taken: set[int]) -> list[int]:
    """Return the columns `names`, or else the only one that makes sense."""
    if names:
        return list(map(table.column, names))
    free = [
        j for j, own in enumerate(table.names) if j not in taken and not _NEVER.fullmatch(key(own))
    ]
    numeric = [j for j in free if table.is_numeric(j) and key(table.names[j]) not in SITES]
    tallies = [
        j
        for j in numeric
        if _TALLY.search(key(table.names[j])) and all(map(str.isdecimal, table.sample(j)))
    ]
    numeric = rest if len(rest := [j for j in numeric if j not in tallies]) == 1 else numeric
    named = _named(table, free, VALUES)
    # A site may be called Y or F too.
    named = [j for j in named if not (_is_character(table, j) and table.names[j].isupper())] or [
        j for j in named if j in numeric and len(numeric) == 1
    ]
    if not (named or numeric):
        raise InvalidInputError(
            f"no column looks like the values: {_contents(table)}. Write them as plain numbers, "
            "or name their column with ",
            Argument("value_column"),
            ".",
        )
    if not named and len(_numbered_counts(table, free)) == 1:
        more = ". If they are reads in sorted bins, give the loss for that, --loss bins"
        return _only(table, numeric, "value_column", "values", more)
    return _only(table, named or numeric, "value_column", "values")


def replicate_columns(table: Table, taken: set[int]) -> list[int]:
    """Return columns named like Rep 1 or score_rep1, unless another is named as the values."""
    free = [j for j in range(len(table.names)) if j not in taken]
    matches = {j: _REPLICATE.fullmatch(key(table.names[j])) for j in free}
    # Counts and errors come in replicates too.
    found = {j: own[1] for j, own in matches.items() if own and own[1] in ("", *VALUES)}
    alike = len(found) > 1 and len(set(found.values())) == 1 and all(map(table.is_numeric, found))
    return list(found) if alike and not _named(table, free, VALUES) else []


def _numbered_counts(table: Table, among: list[int]) -> dict[str, list[int]]:
    """Return the runs of columns of whole numbers that are named as ct_0, ct_1 and ct_2 are."""
    stems: dict[str, dict[int, int]] = {}
    for j in among:
        cells, name = table.sample(j), re.fullmatch(r"(\D*)(\d+)(\D*)", key(table.names[j]))
        if name and cells and all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in cells):
            stems.setdefault(f"{name[1]} {name[3]}", {})[int(name[2])] = j
    return {
        stem: [own[number] for number in sorted(own)]
        for stem, own in stems.items()
        if max(own) - min(own) + 1 == len(own) > 1
    }


def bin_columns(table: Table, taken: set[int], asked: bool) -> list[int]:
    """Return the columns of reads in sorted bins, from the lowest.

    Unless they were `asked` for, they must be named as such, and no other column as the values.
    """
    free = [j for j in range(len(table.names)) if j not in taken]
    runs = [
        run
        for stem, run in _numbered_counts(table, free).items()
        if asked or (len(run) > 2 and _BINS.search(stem) and not _named(table, free, VALUES))
    ]
    if asked and len(runs) != 1:
        raise InvalidInputError(
            f"it is unclear which of {table.names} hold the reads in each bin; set ",
            Argument("value_column"),
            " to those, from the lowest bin to the highest.",
        )
    return runs[0] if len(runs) == 1 else []


def error_columns(table: Table, taken: set[int]) -> list[str]:
    """Return the names of other columns that may hold standard errors."""
    return [own for j, own in enumerate(table.names) if j not in taken and key(own) in ERRORS]


def other_hgvs(table: Table, j: int) -> list[int]:
    """Return MaveDB's other columns of variants, if column `j` is one."""
    found = [k for k, name in enumerate(table.names) if key(name).startswith("hgvs_")]
    return [k for k in found if k != j] if j in found else []


def _named(table: Table, among: list[int], names: Iterable[str]) -> list[int]:
    return [j for j in among if key(table.names[j]) in names]


def _contents(table: Table) -> str:
    """Describe each column by a cell, which is no number if it has such."""
    words = []
    for j, name in enumerate(table.names[:20]):
        cells = sorted(table.sample(j), key=lambda cell: bool(NUMBER.fullmatch(cell)))
        words.append(
            f"{name!r} " + (f"has cells such as {brief(cells[0])}" if cells else "is empty")
        )
    return ", ".join(words)


def _only(table: Table, found: list[int], option: str, what: str, more: str = "") -> list[int]:
    if len(found) > 1:
        raise InvalidInputError(
            f"more than one column looks like the {what}; set ",
            Argument(option),
            f" to one of {[table.names[j] for j in found]}{more}.",
        )
    return found
