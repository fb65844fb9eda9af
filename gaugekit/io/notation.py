"""What the text of a variant means: one grammar for every way to write mutations."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from gaugekit._utils.checks import require_extra

require_extra("Bio", "io")
from Bio.Data.IUPACData import protein_letters_3to1_extended  # noqa: E402

NOTATIONS: Final = (
    "sequences such as ACGT or 0110, and mutations such as A14D, A14D:E12K, Ala14Asp, H:G100aS, "
    "p.[Ala14Asp;Glu12Lys] or c.5A>G"
)
WILD: Final = ("wt", "_wt", "_sy", "wildtype", "wild-type", "wild type", "wild_type")
LETTERS: Final[dict[str, str]] = {
    **{name.upper(): letter for name, letter in protein_letters_3to1_extended.items()},
    "TER": "*",
    "STOP": "*",
}
_RESIDUE = f"(?:(?=[A-Z]{{3}})(?:{'|'.join(LETTERS)})|[A-Z*])"  # looking ahead spares most tries
# A cell is a run of these. Where two could match, the first does.
_TOKENS = {
    "remark": r"\s\(p\.[^)]*\)",  # Enrich2 follows a change of bases with the protein's
    "target": r"(?P<target_name>[^\s\xa0:;,\[\]]++):(?=[pcngrm]\.)",
    "scheme": r"[pcngrm]\.",
    "other": (
        r"[A-Z*]{0,3}[-*]?\d++[\w+*-]*?(?:del|ins|dup|inv|ext|(?-i:fs|FS))[^\s;,:|/+&\])]*"
        r"|(?<![A-Z])(?:[-*]\d+(?:[+-]\d+)?|\d+[+-]\d+)[A-Z]>[A-Z]"  # outside the coding sequence
        rf"|{_RESIDUE}\d++(?:\?|-(?!\w))|(?<=p\.)[0?]$"
    ),
    "base": r"(?P<base_at>\d{1,9})(?P<base_old>[ACGTUN])>(?P<base_new>[ACGTUN])(?![A-Z\d])",
    "residue": (
        rf"(?P<prefix>[A-Z*])??(?P<old>{_RESIDUE})?(?P<at>(?(old)-?)\d{{1,9}})"
        rf"(?P<code>[A-Z])??(?P<new>wt|{_RESIDUE}|=)(?![A-Z\d])"
    ),
    "unchanged": rf"(?:{_RESIDUE}?\d+_{_RESIDUE}?\d+)?=|wt(?![A-Z\d])",
    "chain": r"(?P<chain_name>\w{1,30}):",
    "joiner": r"[\s\xa0;,:|/+&_\-\[\]()]",
}
_TOKEN = re.compile("|".join(f"(?P<{name}>{form})" for name, form in _TOKENS.items()), re.I | re.A)
# Letters and a few symbols, or else digits alone. A label such as "clone7" has both.
_SEQUENCE = re.compile(r"[A-Za-z!$%&*\-.<?@^_~]+")


class Change(NamedTuple):
    """One substitution. `old` is "" if it is not written, and `new` if it is the same."""

    chain: str | None
    """None if it is that of the change before."""
    number: int
    code: str
    """An insertion code, as in 100a."""
    old: str
    new: str
    prefix: str = ""
    """A letter before `old`."""
    of_bases: bool = False


class Parsed(NamedTuple):
    """What a cell says, or a piece of one that starts after a joiner."""

    changes: Sequence[Change] = ()
    chain: str | None = None
    """The last one that it names."""
    is_variant: bool = False
    """Whether it has more than joiners and names."""
    is_other: bool = False
    """Whether it has a change that is no substitution."""


def parse(text: str) -> Parsed | None:
    """Return the changes in `text`, or None if it is in no notation."""
    changes: list[Change] = []
    chain, is_variant, is_other, at = None, False, False, 0
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            return None
        kind, at = match.lastgroup, match.end()
        if kind == "residue":
            prefix, old, number, code, new = match.group("prefix", "old", "at", "code", "new")
            old, new = _letter(old), _letter(new)
            code = code.lower() if code else ""
            changes.append(Change(chain, int(number), code, old, new, _letter(prefix)))
        elif kind == "base":
            number, old, new = match.group("base_at", "base_old", "base_new")
            changes.append(Change(chain, int(number), "", old.upper(), new.upper(), "", True))
        elif kind in ("target", "chain"):
            chain = match[f"{kind}_name"]
        elif kind in ("other", "unchanged"):
            is_variant, is_other = True, is_other or kind == "other"
    return Parsed(changes, chain, is_variant or bool(changes), is_other)


@lru_cache(1024)
def _letter(residue: str | None) -> str:
    """Return the one-letter code, or "" for a residue that is unchanged or not written."""
    name = (residue or "").upper()
    return "" if name in ("=", "WT") else LETTERS.get(name, name)


def is_mutations(cell: str) -> bool:
    return cell.lower() in WILD or bool((found := parse(cell)) and found.is_variant)


def is_letters(cell: str) -> bool:
    return bool(_SEQUENCE.fullmatch(cell))
