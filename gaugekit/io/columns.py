"""Which columns of a table hold the variants and the values."""

from __future__ import annotations

import re
from collections import Counter

from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import key
from gaugekit.io.mutations import looks_like_mutations
from gaugekit.io.table import Table

SEQUENCES = ("sequence", "sequences", "seq", "aa_seq", "nt_seq", "genotype", "x")
VARIANTS = ("variant", "variants", "mutant", "mutation", "mutations")
VALUES = ("y", "f", "value", "score", "dms_score", "fitness", "phenotype")
_FIRST = ("mutated_sequence", "hgvs_pro", "hgvs_nt")  # in ProteinGym and MaveDB, these come first
_ERRORS = ("sigma", "sd", "se", "dy", "error", "stderr")
_NEVER = re.compile("|index|id|unnamed:_0|weights?|w|" + "|".join(_ERRORS))
KNOWN = (*SEQUENCES, *VARIANTS, *VALUES, *_FIRST)


def sequence_column(table: Table, name: str | None) -> int:
    """Return the column `name`, or else the only one that makes sense."""
    if name is not None:
        return table.column(name)
    filled = [j for j in range(len(table.names)) if table.sample(j)]
    for first in _FIRST:
        if (j := table.find(first)) in filled and j is not None:
            return j
    named = [[j for j in filled if key(table.names[j]) in names] for names in (SEQUENCES, VARIANTS)]
    text = [j for j in filled if not table.is_numeric(j) and _looks_like_variants(table.sample(j))]
    digits = [
        j
        for j in filled
        if _looks_like_variants(table.sample(j)) and not _NEVER.fullmatch(key(table.names[j]))
    ]
    return _only(table, named[0] or named[1] or text or digits, "sequence_column", "sequences")


def value_column(table: Table, name: str | None, taken: set[int]) -> int:
    """Return the column `name`, or else the only one that makes sense."""
    if name is not None:
        return table.column(name)
    free = [
        j for j, own in enumerate(table.names) if j not in taken and not _NEVER.fullmatch(key(own))
    ]
    named = [j for j in free if key(table.names[j]) in VALUES]
    return _only(table, named or list(filter(table.is_numeric, free)), "value_column", "values")


def error_columns(table: Table, taken: set[int]) -> list[str]:
    """Return the names of other columns that may hold standard errors."""
    return [own for j, own in enumerate(table.names) if j not in taken and key(own) in _ERRORS]


def _looks_like_variants(cells: list[str]) -> bool:
    [(_, commonest)] = Counter(map(len, cells)).most_common(1)
    plain = all(re.fullmatch(r"[A-Za-z*\-]+|\d+", cell) for cell in cells)
    flags = {cell.lower() for cell in cells} <= {"true", "false", "0", "1"}
    return looks_like_mutations(cells) or (plain and commonest > 0.8 * len(cells) and not flags)


def _only(table: Table, found: list[int], option: str, what: str) -> int:
    if len(found) != 1:
        choices = [table.names[j] for j in found] or table.names
        raise InvalidInputError(
            f"{'more than one' if found else 'no'} column looks like the {what}; set {option} to "
            f"one of {choices}."
        )
    return found[0]
