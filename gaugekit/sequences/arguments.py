"""The lengths, alphabets and positions that a space is made from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from operator import length_hint
from reprlib import repr as brief
from typing import Final

from gaugekit._utils.checks import whole_number
from gaugekit._utils.types import Alphabet, Position
from gaugekit.errors import Argument, InvalidInputError, TooLargeError

MAX_LENGTH: Final = 10**6


def checked_lengths(length: int | Iterable[int] | None) -> tuple[int, ...]:
    if length is None or isinstance(length, str) or not isinstance(length, Iterable):
        return () if length is None else (whole_number(length, "length", 1),)
    lengths = {whole_number(n, "length", 1) for n in islice(length, MAX_LENGTH + 1)}
    if not lengths:
        raise InvalidInputError(Argument("length"), f" is {length!r}; give at least one length.")
    return tuple(sorted(lengths))


def checked_tokens(alphabet: Alphabet) -> tuple[str, ...]:
    if isinstance(alphabet, str) and alphabet in ("dna", "rna", "protein"):
        raise InvalidInputError(
            Argument("alphabet"),
            f" is {alphabet!r}; give its letters, gaugekit.{alphabet.upper()}.",
        )
    ordered = isinstance(alphabet, Iterable) and not isinstance(alphabet, set | frozenset)
    tokens = tuple(alphabet) if ordered else ()
    if not tokens or not all(isinstance(t, str) and t and t.isprintable() for t in tokens):
        raise InvalidInputError(
            Argument("alphabet"),
            f" is {brief(alphabet)}; give a string, or a list of non-empty printable "
            "strings in the order that you want.",
        )
    if len(set(tokens)) < len(tokens):
        [(token, _)] = Counter(tokens).most_common(1)
        raise InvalidInputError(
            Argument("alphabet"), f" repeats {token!r}; give each character once."
        )
    return tuple(map(str, tokens))


def checked_labels(
    positions: Iterable[Position] | None, length: int | None
) -> tuple[Position, ...]:
    if (most := max(length or 0, length_hint(positions))) > MAX_LENGTH:
        raise TooLargeError(f"The space has {most:,} sites; the limit is {MAX_LENGTH:,}.")
    if positions is None:
        positions = range(length or 0)
    given = list(positions) if isinstance(positions, Iterable) else []
    if not given or not all(isinstance(p, str | Integral) for p in given):
        raise InvalidInputError(
            Argument("positions"),
            f" is {brief(positions)}; give an integer or a string for each site, "
            "and at least one site.",
        )
    labels = tuple(str(p) if isinstance(p, str) else int(p) for p in given)
    if len(set(labels)) < len(labels):
        [(label, _)] = Counter(labels).most_common(1)
        raise InvalidInputError(
            Argument("positions"), f" repeats {label!r}; give each site its own label."
        )
    if length not in (None, len(labels)):
        raise InvalidInputError(
            Argument("positions"),
            f" has {len(labels)} labels for {length} sites; give one for each.",
        )
    return labels
