"""Variants that are written as mutations of a wild type."""

from __future__ import annotations

import re
from collections.abc import Callable
from reprlib import repr as brief

from gaugekit._checks import require_extra
from gaugekit.errors import InvalidInputError

Change = tuple[int, str, str]  # the position, the wild type's character and the variant's
NOT_A_SUBSTITUTION = "insertions, deletions, frameshifts or changes outside the sequence"
_WILD = frozenset({"wt", "_wt", "_sy", "wildtype", "wild-type", "wild type", "wild_type"})
_SHORT = re.compile(r"([A-Z*])(-?\d{1,9})([A-Z*=])")
_INDEL = re.compile(r"[A-Z*]?\d+(_[A-Z]?\d+)?[A-Z]?(DEL|INS|DUP|FS|-).*")
_BETWEEN = re.compile(r"[:;,+/\s]+")


def looks_like_mutations(cells: list[str]) -> bool:
    """Return whether most of a column is in one of the notations that `changes` reads."""
    firsts = [_BETWEEN.split(cell.upper())[0] for cell in cells if cell.lower() not in _WILD]
    written = [
        re.match(r"[PCNGR]\.[^A-Z]|P\.[A-Z]{3}\d", s) or _SHORT.fullmatch(s) or _INDEL.fullmatch(s)
        for s in firsts
    ]
    return 2 * sum(map(bool, written)) > len(firsts)


def changes(text: str) -> list[Change] | None:
    """Return the substitutions in ``A14D:E12K`` or in MAVE-HGVS, or None for any other change."""
    if text.lower() in _WILD:
        return []
    if text[1:2] == ".":
        return _hgvs(text)
    found = []
    for part in _BETWEEN.split(text.upper()):
        if match := _SHORT.fullmatch(part):
            found.append((int(match[2]), match[1], match[3].replace("=", match[1])))
        elif _INDEL.fullmatch(part):
            return None
        else:
            raise InvalidInputError(f"{brief(text)} is no mutation; write it as A14D or A14D:E12K.")
    return found


def _hgvs(text: str) -> list[Change] | None:
    require_extra("mavehgvs", "io")
    from Bio.SeqUtils import seq1
    from mavehgvs import Variant
    from mavehgvs.exceptions import MaveHgvsParseError

    prefix, rest = text[:2].lower(), text[2:]
    if prefix == "p.":  # in any case, and with the stop codon as older files write it
        rest = re.sub(
            "[a-zA-Z]{3}",
            lambda m: m[0].lower() if m[0].lower() in ("del", "ins", "dup") else m[0].title(),
            rest.replace("*", "Ter"),
        )
    elif re.fullmatch(r"[\[\];\d>acgtACGT]+", rest) and prefix != "r.":
        rest = rest.upper()
    if re.search("del|ins|dup|fs|ext", rest):
        return None
    try:
        variant = Variant(prefix + rest, relaxed_ordering=True)
    except MaveHgvsParseError as error:
        raise InvalidInputError(f"{brief(text)} is not MAVE-HGVS ({error}); correct it.") from None
    letter: Callable[[str], str] = seq1 if prefix == "p." else str.upper
    found = []
    for kind, at, change in variant.variant_tuples():
        if kind == "sub":
            if at.is_extended():
                return None
            found.append((at.position, letter(change[0]), letter(change[1])))
        elif getattr(at, "amino_acid", None):  # unchanged, but it tells the wild type
            found.append((at.position, letter(at.amino_acid), letter(at.amino_acid)))
    return found


def apply(
    variants: dict[int, list[Change]],
    wild_type: str | None,
    first: int,
    where: Callable[[int], str],
) -> tuple[list[str], list[int], str]:
    """Return the variants' sequences, the positions and the wild type.

    Without a wild type, the sequences hold just the positions that some variant names.
    """
    wild = {} if wild_type is None else dict(enumerate(wild_type, first))
    for i, variant in variants.items():
        for at, old, _ in variant:
            if (wild.setdefault(at, old) if wild_type is None else wild.get(at)) != old:
                fault = (
                    f"an earlier row has {wild[at]}; correct one of them."
                    if wild_type is None
                    else f"the wild type has {wild.get(at, 'nothing')}; check wild_type and "
                    "first_position."
                )
                raise InvalidInputError(f"{where(i)} has {old} at position {at}, where {fault}")
        if len({at for at, _, _ in variant}) < len(variant):
            raise InvalidInputError(f"{where(i)} changes one position twice; correct it.")
    if not wild:
        raise InvalidInputError("no row has a substitution; give the variants' sequences instead.")
    positions = sorted(wild)
    place, letters, sequences = (
        {at: i for i, at in enumerate(positions)},
        [wild[at] for at in positions],
        [],
    )
    for variant in variants.values():
        own = letters.copy()
        for at, _, new in variant:
            own[place[at]] = new
        sequences.append("".join(own))
    return sequences, positions, "".join(letters)
