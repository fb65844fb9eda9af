"""Which columns of a table hold the variants and the values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import permutations

from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import key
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
KNOWN = (*SEQUENCES, *VARIANTS, *VALUES, *SITES, *_FIRST)


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(map(bool, map(test, cells[:: 1 + len(cells) // 40]))) > len(
        cells[:: 1 + len(cells) // 40]
    )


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
    return _mostly(
        table.sample(j), lambda c: c.upper() in LETTERS or (len(c) == 1 and is_letters(c))
    )


def _is_site(table: Table, j: int) -> bool:
    cells = table.sample(j)
    return _mostly(cells, re.compile(r"-?\d+([a-zA-Z]|\.0)?").fullmatch) and not {*cells} <= {
        "0",
        "1",
    }


def _is_character(table: Table, j: int) -> bool:
    return bool(table.sample(j)) and all(len(cell) == 1 for cell in table.sample(j))


def is_mutation_parts(table: Table, used: list[int]) -> bool:
    """Return whether the columns are a site and its new residue, after any chain and old one."""
    return 1 < len(used) < 5 and _is_site(table, used[-2]) and _is_residue(table, used[-1])


def _mutation_parts(table: Table, among: list[int]) -> list[int] | None:
    """Return such columns in that order. The old residue is the one that each site has one of."""
    residues = [j for j in among if _is_residue(table, j) and key(table.names[j]) != "chain"]
    chain = [j for j in among if key(table.names[j]) == "chain"][:1]
    sites = [j for j in among if _is_site(table, j)] if 0 < len(residues) < 3 else []
    named = [j for j in sites if key(table.names[j]) in SITES]

    def n_distinct(*used: int) -> int:
        return len(
            set(zip(*(table.text(j)[:5000].to_pylist() for j in (*chain, *used)), strict=True))
        )

    if len(residues) == 1:
        return [*named, *residues] if len(named) == 1 and not chain else None
    found = [
        [*chain, old, site, new]
        for site in named or sites
        for old, new in permutations(residues)
        if n_distinct(site, old) <= n_distinct(site) * (1.5 if named else 1)
        and n_distinct(site, old) <= n_distinct(site, new)
    ]
    if len(found) > 1:  # each site is there once, so only the names tell
        found = [
            p for p in found if re.search("w(ild)?_?t|ref|orig|from|old", key(table.names[p[-3]]))
        ]
    return found[0] if len(found) == 1 else None


def variant_columns(table: Table, names: list[str], taken: set[int]) -> list[int]:
    """Return the columns `names`, or else the only ones that make sense.

    Several are the parts of a mutation, or a site each.
    """
    if names:
        used = list(map(table.column, names))
        used = _mutation_parts(table, used) or used if len(used) > 1 else used
        if (
            len(used) > 1
            and not is_mutation_parts(table, used)
            and not all(_is_character(table, j) for j in used)
        ):
            raise InvalidInputError(
                f"the columns {names} are neither one character for each site, nor a site with "
                "its old and new residue; set sequence_column to those, or to a single column."
            )
        return used
    free = [j for j in range(len(table.names)) if j not in taken and table.sample(j)]
    mutations = [j for j in free if holds_mutations(table, [j])]
    sequences = [j for j in free if j not in mutations and holds_sequences(table, j)]
    long = [j for j in sequences if not _is_character(table, j) and not _is_residue(table, j)]
    for names_of_a_kind in [*([name] for name in _FIRST), SEQUENCES, VARIANTS]:
        if found := _named(table, mutations + long, names_of_a_kind):
            return _only(
                table,
                [j for j in found if table.is_filled(j)] or found,
                "sequence_column",
                "variants",
            )
    if not mutations and (parts := _mutation_parts(table, free)):
        return parts
    unnamed = [j for j in long if _could_be_variants(table, j)]
    if found := [j for j in unnamed if not table.is_numeric(j)] or mutations or unnamed:
        return _only(table, found, "sequence_column", "variants")
    if found := _named(
        table, [j for j in free if not _is_character(table, j)], [*_FIRST, *SEQUENCES, *VARIANTS]
    ):
        return found[:1]  # to be refused with one of its cells, unless an alphabet says more
    return _per_site(table, [j for j in free if _is_character(table, j)])


def _could_be_variants(table: Table, j: int) -> bool:
    """Return whether a column has one length, and more distinct cells than a few conditions."""
    cells = table.sample(j)
    [(_, commonest)] = Counter(map(len, cells)).most_common(1)
    aligned = commonest > 0.8 * len(cells) or lost_zeros(table, j)
    labels = _NEVER.fullmatch(key(table.names[j])) and table.is_numeric(j)
    return (
        aligned
        and not labels
        and len(set(cells)) > min(len(cells) // 5, 3)
        and key(table.names[j]) not in VALUES[:-1] * table.is_numeric(j)
    )


def _per_site(table: Table, found: list[int]) -> list[int]:
    """Return columns of single characters, if they plainly are the sites."""
    letters = [j for j in found if _is_residue(table, j)]
    binary = [
        j for j in found if lost_zeros(table, j) and not _NEVER.fullmatch(key(table.names[j]))
    ]
    if len(letters) < 2 and len(binary) < 2:
        if found := _named(table, found, SEQUENCES) or (letters if len(table.names) == 2 else []):
            return found[:1]
        example = next((table.sample(j)[0] for j in range(len(table.names)) if table.sample(j)), "")
        raise InvalidInputError(
            f"no column holds the variants: {table.names} start with cells such as {example!r}. "
            f"What is read is {NOTATIONS}. If one does hold them, name it with sequence_column."
        )
    sites = max(letters, binary, key=len)
    if sites == list(range(sites[0], sites[-1] + 1)) and len(found) == len(sites) < len(
        table.names
    ):
        return sites
    raise InvalidInputError(
        "it may have a column for each site; if so, set sequence_column to those, such as "
        f"{','.join(table.names[j] for j in sites)}."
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
    return _only(table, named or numeric, "value_column", "values")


def error_columns(table: Table, taken: set[int]) -> list[str]:
    """Return the names of other columns that may hold standard errors."""
    return [own for j, own in enumerate(table.names) if j not in taken and key(own) in ERRORS]


def other_hgvs(table: Table, j: int) -> list[int]:
    """Return MaveDB's other columns of variants, if column `j` is one."""
    found = [k for k, name in enumerate(table.names) if key(name).startswith("hgvs_")]
    return [k for k in found if k != j] if j in found else []


def _named(table: Table, among: list[int], names: Iterable[str]) -> list[int]:
    return [j for j in among if key(table.names[j]) in names]


def _only(table: Table, found: list[int], option: str, what: str) -> list[int]:
    if len(found) != 1:
        choices = [table.names[j] for j in found] or table.names
        raise InvalidInputError(
            f"{'more than one' if found else 'no'} column looks like the {what}; set {option} to "
            f"one of {choices}."
        )
    return found
