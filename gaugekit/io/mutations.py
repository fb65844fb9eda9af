"""A column of mutations, and the sequences that they make of a wild type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from reprlib import repr as brief
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gaugekit._utils.checks import read_only
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import BoolArray, Indices, Letters, Position
from gaugekit.errors import Argument, InvalidInputError, Parts
from gaugekit.io.cells import MISSING
from gaugekit.io.notation import NOTATIONS, WILD, Change, Parsed, parse
from gaugekit.io.table import Cells, numbered

Where = Callable[[int], str]
Site = tuple[str, int, str]  # the chain, the number and the insertion code
_JOINERS = ";,:|/+& _-"
NOT_A_SUBSTITUTION = "insertions, deletions, frameshifts or changes outside the sequence"


class Conflict(InvalidInputError):
    """Two sets of rows have different wild types."""

    rows: tuple[Indices, Indices]


class Mutations(NamedTuple):
    """The substitutions in a column: each time that one occurs, and each distinct one."""

    rows: Indices
    which: Indices
    """For each of `rows`, an index into the three arrays below."""
    places: Indices
    """In `sites`."""
    old: Letters
    """0 if it is not written."""
    new: Letters
    """0 if it is the same."""
    sites: list[Site]
    skipped: dict[str, BoolArray]
    """The rows that are no variant of fixed length, by the reason."""

    def rows_with(self, flags: BoolArray) -> Indices:
        """Return the rows that have some of the distinct substitutions."""
        return self.rows[flags[self.which]]

    def labels(self, chains: bool | None = None) -> list[Position]:
        """Return a position for each site. By default it names the chain if there are several."""
        chains = len({chain for chain, _, _ in self.sites}) > 1 if chains is None else chains
        return [
            f"{chain}:{number}{code}" if chains and chain else f"{number}{code}" if code else number
            for chain, number, code in self.sites
        ]


def read_mutations(cells: Cells, where: Where) -> Mutations:
    """Parse every cell. An empty one is the wild type, and one in no notation is refused."""
    rows, pieces = _pieces(cells)
    which, parsed = _parsed(pieces)

    def rows_with(flags: list[bool]) -> BoolArray:
        found = np.zeros(len(cells), bool)
        if any(flags):
            found[rows[np.array(flags)[which]]] = True
        return found

    # A row may have words that are read only whole, or else pieces that are only names.
    variant = [bool(p and p.is_variant) for p in parsed]
    missing, plain = np.zeros((2, len(cells)), bool)
    if not all(variant):
        doubtful = np.flatnonzero(rows_with([not flag for flag in variant]))
        places, wholes = numbered(cells.take(doubtful))
        missing[doubtful] = np.array([whole.lower() in MISSING for whole in wholes])[places]
        plain[doubtful] = np.array([whole.lower() in WILD for whole in wholes])[places]
        wrong = ~rows_with(variant) | rows_with([p is None for p in parsed])
        if (wrong := wrong & ~missing & ~plain).any():
            i = int(wrong.argmax())
            raise InvalidInputError(
                f"{where(i)}: {brief(cells[i].as_py())} is no mutation; correct or remove it. What "
                f"is read is {NOTATIONS}."
            )
    read = [p or Parsed() for p in parsed]
    other = rows_with([p.is_other for p in read])
    if other.any():
        rows, which = rows[~other[rows]], which[~other[rows]]
    return Mutations(
        *_entries(read, rows, which), {"no variant": missing, NOT_A_SUBSTITUTION: other}
    )


def _parsed(pieces: Cells) -> tuple[Indices, list[Parsed | None]]:
    """Return each piece's place among the distinct ones, and what those say."""
    which, texts = numbered(pieces)
    read = {text: parse(text or "=") for text in texts if text[-1:] not in _JOINERS or not text}
    places = {text: i for i, text in enumerate(read)}
    parsed = list(read.values())
    for text in texts:
        if text not in read:  # a joiner adds nothing to a variant that is already read
            if (bare := read.get(text[:-1])) and bare.is_variant:
                places[text] = places[text[:-1]]
            else:
                places[text] = len(parsed)
                parsed.append(parse(text))
    return pa.array([places[text] for text in texts], pa.int32()).take(which).to_numpy(), parsed


def _entries(
    read: list[Parsed], rows: Indices, which: Indices
) -> tuple[Indices, Indices, Indices, Letters, Letters, list[Site]]:
    """Go from the changes in the distinct pieces to an entry for each time that they occur."""
    changes = _unprefixed([change for piece in read for change in piece.changes])
    if len({change.of_bases for change in changes if change.new}) > 1:
        raise InvalidInputError("it mixes changes of bases and of residues; keep one kind.")
    counts = np.array([len(piece.changes) for piece in read])
    entry, firsts = which, counts.cumsum() - counts
    piece: slice | Indices = slice(None)
    if (counts != 1).any():
        each = counts[which]
        piece = np.repeat(np.arange(len(which)), each)
        entry = np.arange(len(piece)) + (firsts[which] - each.cumsum() + each)[piece]
    names = ["", *(change.chain or "" for change in changes), *(p.chain or "" for p in read)]
    chains = {name: i for i, name in enumerate(dict.fromkeys(names))}
    if len(chains) > 1:  # a change that names no chain is another one under each chain
        before = _carried(np.array([chains[p.chain or ""] for p in read])[which], rows)
        entry = entry * np.int64(len(chains)) + before[piece]
    occurs = np.zeros(len(changes) * len(chains), bool)
    for some in (entry[: 2**15], entry):  # as a rule, the first few have them all
        if not occurs.all():
            occurs[some] = True
    distinct, carried = np.divmod(np.flatnonzero(occurs), len(chains))
    changes = [changes[i] for i in distinct.tolist()]
    own = [
        (chains[c.chain] if c.chain else before, c.number, c.code)
        for c, before in zip(changes, carried.tolist(), strict=True)
    ]
    sites = {site: i for i, site in enumerate(sorted(set(own)))}
    return (
        rows[piece],
        entry if occurs.all() else (occurs.cumsum() - 1).take(entry),
        np.array([sites[site] for site in own], np.int64),
        letters_of("".join([c.old or "\0" for c in changes])),
        letters_of("".join([c.new or "\0" for c in changes])),
        [(list(chains)[chain], number, code) for chain, number, code in sites],
    )


def _pieces(cells: Cells) -> tuple[Indices, Cells]:
    """Cut cells after their joiners, and return each piece's row and text.

    A million variants have only some thousand distinct pieces, which are all that is parsed. No
    cut is needed for the meaning, so none is made where it could change that.
    """
    from gaugekit.io._bytes import cut_pieces

    _, bounds, content = cells.buffers()
    starts = read_only(np.frombuffer(bounds, np.int32, len(cells) + 1, 4 * cells.offset))
    data = read_only(np.frombuffer(content or b"", np.uint8, starts[-1]))
    joiners = np.zeros(256, bool)
    joiners[list(_JOINERS.encode())] = True
    # A name may hold _ and -, and ends in a colon. If there is one, it is likely to come early.
    joiners[list(b"_-")] = ord(":") not in data[: 2**12] and ord(":") not in data
    edges, rows = np.empty((2, len(starts) + len(data)), np.int32)
    n = cut_pieces(data, starts, joiners, edges, rows)
    return rows[:n], pa.Array.from_buffers(pa.string(), n, [None, pa.py_buffer(edges), content])


def _carried(named: Indices, rows: Indices) -> Indices:
    """Return for each piece the last chain that an earlier piece of its row names, or 0."""
    latest = np.maximum.accumulate(np.where(named > 0, np.arange(len(named)), 0))
    before = np.r_[0, latest[:-1]]
    carried: Indices = named[before] * (rows[before] == rows)
    return carried


def _unprefixed(changes: list[Change]) -> list[Change]:
    """Read two letters before the number: S for "substitution", or else a residue and its chain."""
    if {change.prefix for change in changes} <= {"", "S"}:
        return changes
    return [c._replace(old=c.prefix, chain=c.old) if c.prefix else c for c in changes]


def told_wild_type(mutations: Mutations, where: Where) -> Letters:
    """Return each site's wild-type letter as the mutations give it, or 0."""
    places, old = mutations.places, mutations.old
    wild = np.zeros(len(mutations.sites), np.uint8)
    wild[places[old > 0][::-1]] = old[old > 0][::-1]  # the first to appear has the last word
    if (differs := (wild[places] != old) & (old > 0)).any():
        i = int(differs.argmax())
        here = (places == places[i]) & (old > 0)
        rows = mutations.rows_with(here & differs), mutations.rows_with(here & ~differs)
        conflict = Conflict(
            f"{where(rows[0][0])} has {chr(old[i])} at position {mutations.labels()[places[i]]}, "
            f"where {where(rows[1][0])} has {chr(wild[places[i]])}; correct one of them."
        )
        conflict.rows = rows
        raise conflict
    return wild


def agrees(told: Letters, wild: Letters) -> bool:
    return len(told) == len(wild) and bool(((told == wild) | (told == 0)).all())


def agreeing_starts(labels: list[Position], told: Letters, wild: Letters) -> list[int]:
    """Return the numbers of the first site with which `wild` has the letters `told` at `labels`."""
    if not (labels and all(isinstance(label, int) for label in labels)):
        return []
    numbers = np.array(labels)
    starts = range(numbers.max() - len(wild) + 1, numbers.min() + 1)
    return [start for start in starts if agrees(told, wild[numbers - start])]


def with_start(starts: list[int]) -> Parts:
    """Return the remedy for mutations that are numbered otherwise, if one numbering stands out."""
    if len(starts) != 1 and 1 not in starts:
        return []
    start = starts[0] if len(starts) == 1 else 1
    return ["set ", Argument("first_position"), f" to {start}, with which the mutations agree"]


def mutated(
    mutations: Mutations,
    n: int,
    wild_type: str,
    positions: Sequence[Position],
    where: Where,
    remedy: Parts,
) -> Letters:
    """Return the `n` rows' sequences, given the wild type's letter at each of `positions`."""
    from gaugekit.io._bytes import substitute

    index = {position: site for site, position in enumerate(positions)}
    labels = mutations.labels()
    found = [
        index.get(whole, index.get(own, -1))
        for whole, own in zip(mutations.labels(True), labels, strict=True)
    ]
    places, old, new = mutations.places, mutations.old, mutations.new
    sites, wild = np.array(found, np.int64)[places], letters_of(wild_type + "\0")
    if (wrong := np.where(old, wild[sites] != old, (sites < 0) & (new > 0))).any():
        i = int(wrong.argmax())
        has = chr(wild[sites[i]]) if sites[i] >= 0 else "nothing"
        row = mutations.rows_with(np.arange(len(old)) == i)[0]
        raise InvalidInputError(
            f"{where(row)} has {chr(old[i] or new[i])} at position {labels[places[i]]}, "
            f"where the wild type has {has}; ",
            *remedy,
            ".",
        )
    letters, clashes = np.empty((n, len(positions)), np.uint8), []
    rows, which = (read_only(np.asarray(own, np.int32)) for own in mutations[:2])
    write = partial(substitute, rows, which, sites, new, wild, letters)
    run_split(lambda first, last: clashes.append(write(first, last)), n, letters.size)
    if max(clashes) >= 0:
        raise InvalidInputError(f"{where(max(clashes))} changes one position twice; correct it.")
    return letters


def letters_of(sequence: str) -> Letters:
    return np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)
