"""A column of mutations, and the sequences that they make of a wild type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from reprlib import repr as brief
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gaugekit._types import BoolArray, IntArray, Letters, Position
from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import MISSING
from gaugekit.io.notation import NOTATIONS, WILD, Change, parse
from gaugekit.io.table import Cells, among, numbered

Where = Callable[[int], str]
Site = tuple[str, int, str]  # the chain, the number and the insertion code
NOT_A_SUBSTITUTION = "insertions, deletions, frameshifts or changes outside the sequence"


class Conflict(InvalidInputError):
    """Two sets of rows have different wild types."""

    rows: tuple[IntArray, IntArray]


class Mutations(NamedTuple):
    """The substitutions in a column, with an entry for each."""

    rows: IntArray
    places: IntArray
    """In `sites`."""
    old: Letters
    """0 if it is not written."""
    new: Letters
    """0 if it is the same."""
    sites: list[Site]
    skipped: dict[str, BoolArray]
    """The rows that are no variant of fixed length, by the reason."""

    def labels(self, chains: bool | None = None) -> list[Position]:
        """Return a position for each site. By default it names the chain if there are several."""
        chains = len({chain for chain, _, _ in self.sites}) > 1 if chains is None else chains
        return [
            f"{chain}:{number}{code}" if chains and chain else f"{number}{code}" if code else number
            for chain, number, code in self.sites
        ]


def read_mutations(cells: Cells, where: Where) -> Mutations:
    """Parse every cell. An empty one is the wild type, and one in no notation is refused."""
    lower = pc.ascii_lower(cells)
    missing = among(lower, sorted(MISSING - {""}))
    if (plain := missing | among(lower, [*WILD, ""])).any():
        cells = pc.if_else(plain, "=", cells)
    rows, pieces = _pieces(cells)
    which, texts = numbered(pieces)
    parsed = list(map(parse, texts))

    def rows_with(flags: list[bool]) -> BoolArray:
        found = np.zeros(len(cells), bool)
        found[rows[np.array(flags)[which]]] = True
        return found

    wrong = ~rows_with([bool(p and p.is_variant) for p in parsed]) | rows_with(
        [not p for p in parsed]
    )
    if wrong.any():
        i = int(wrong.argmax())
        raise InvalidInputError(
            f"{where(i)}: {brief(cells[i].as_py())} is no mutation; correct or remove it. What is "
            f"read is {NOTATIONS}."
        )
    read = [p for p in parsed if p]
    other, changes = (
        rows_with([p.is_other for p in read]),
        _unprefixed([c for p in read for c in p.changes]),
    )
    if len({change.of_bases for change in changes if change.new}) > 1:
        raise InvalidInputError("it mixes changes of bases and of residues; keep one kind.")

    # From the distinct pieces' changes to an entry for each time that they occur.
    counts = np.array([len(p.changes) for p in read])
    each = counts[which] * ~other[rows]
    piece = np.repeat(np.arange(len(which)), each)
    entry = (
        np.arange(len(piece)) + ((counts.cumsum() - counts)[which] - each.cumsum() + each)[piece]
    )
    chains = {"": 0}
    for name in [*(c.chain for c in changes), *(p.chain for p in read)]:
        chains.setdefault(name or "", len(chains))
    chain = np.array([chains[c.chain or ""] for c in changes], np.int64)[entry]
    if len(chains) > 1:
        before = _carried(np.array([chains[p.chain or ""] for p in read])[which], rows)
        chain = np.where(chain, chain, before[piece])
    spots = {spot: i for i, spot in enumerate(sorted({(c.number, c.code) for c in changes}))}
    site = (
        chain * len(spots) + np.array([spots[c.number, c.code] for c in changes], np.int64)[entry]
    )
    named = np.bincount(site, minlength=len(chains) * len(spots)) > 0
    every = [(name, *spot) for name in chains for spot in spots]
    old, new = (
        np.array([ord(c[side] or "\0") for c in changes], np.uint8)[entry] for side in (3, 4)
    )
    sites = [every[i] for i in np.flatnonzero(named)]
    skipped = {"no variant": missing, NOT_A_SUBSTITUTION: other}
    return Mutations(rows[piece], (named.cumsum() - 1)[site], old, new, sites, skipped)


def _pieces(cells: Cells) -> tuple[IntArray, Cells]:
    """Cut cells after their joiners, and return each piece's row and text.

    A million variants have only some thousand distinct pieces, which are all that is parsed. No
    cut is needed for the meaning, so none is made where it could change that.
    """
    _, bounds, content = cells.buffers()
    starts = np.frombuffer(bounds, np.int32, len(cells) + 1, 4 * cells.offset)
    data = np.frombuffer(content, np.uint8, starts[-1])
    joiners = np.zeros(256, bool)  # names may hold _ and -, and end in a colon
    joiners[list(b";,:|/+& " + b"_-" * (ord(":") not in data))] = True
    cuts = np.flatnonzero(joiners[data[starts[0] : -2]]) + starts[0] + 1
    joiner, letters = data[cuts - 1], np.array([chr(c).isalpha() for c in range(256)])
    cuts = cuts[
        (letters[data[cuts]] | (joiner == ord(";")))
        & ((joiner != ord(":")) | (data[cuts + 1] != ord(".")))  # a target and its p. or c.
        & (letters[data[cuts - 2]] | ~np.isin(joiner, list(b"_-")))  # a range
    ]
    marks = np.zeros(len(data) + 1, np.uint8)
    marks[cuts], marks[starts] = 1, 2
    edges = np.flatnonzero(marks).astype(np.int32)
    pieces = pa.Array.from_buffers(
        pa.string(), len(edges) - 1, [None, pa.py_buffer(edges), content]
    )
    return np.cumsum(marks[edges[:-1]] == 2) - 1, pieces


def _carried(named: IntArray, rows: IntArray) -> IntArray:
    """Return for each piece the last chain that an earlier piece of its row names, or 0."""
    latest = np.maximum.accumulate(np.where(named > 0, np.arange(len(named)), 0))
    before = np.r_[0, latest[:-1]]
    carried: IntArray = named[before] * (rows[before] == rows)
    return carried


def _unprefixed(changes: list[Change]) -> list[Change]:
    """Read two letters before the number: S for "substitution", or else a residue and its chain."""
    if {change.prefix for change in changes} <= {"", "S"}:
        return changes
    return [c._replace(old=c.prefix, chain=c.old) if c.prefix else c for c in changes]


def told_wild_type(mutations: Mutations, where: Where) -> Letters:
    """Return each site's wild-type letter as the mutations give it, or 0."""
    rows, places, old = (array[mutations.old > 0] for array in mutations[:3])
    wild = np.zeros(len(mutations.sites), np.uint8)
    wild[places[::-1]] = old[::-1]
    if (differs := wild[places] != old).any():
        i = int(differs.argmax())
        conflict = Conflict(
            f"{where(int(rows[i]))} has {chr(old[i])} at position {mutations.labels()[places[i]]}, "
            f"where an earlier row has {chr(wild[places[i]])}; correct one of them."
        )
        here = places == places[i]
        conflict.rows = rows[here & differs], rows[here & ~differs]
        raise conflict
    return wild


def mutated(
    mutations: Mutations,
    n: int,
    wild_type: str,
    positions: Sequence[Position],
    where: Where,
    remedy: str,
) -> Letters:
    """Return the `n` rows' sequences, given the wild type's letter at each of `positions`."""
    index = {position: site for site, position in enumerate(positions)}
    labels = mutations.labels()
    found = [
        index.get(whole, index.get(own, -1))
        for whole, own in zip(mutations.labels(True), labels, strict=True)
    ]
    sites, wild = np.array(found, np.int64)[mutations.places], letters_of(wild_type + "\0")
    rows, _, old, new = mutations[:4]
    if (wrong := np.where(old > 0, wild[sites] != old, (sites < 0) & (new > 0))).any():
        i = int(wrong.argmax())
        has = chr(wild[sites[i]]) if sites[i] >= 0 else "nothing"
        raise InvalidInputError(
            f"{where(int(rows[i]))} has {chr(old[i] or new[i])} at position "
            f"{labels[mutations.places[i]]}, where the wild type has {has}; {remedy}."
        )
    cells, new = (rows * len(positions) + sites)[new > 0], new[new > 0]
    letters = np.tile(wild[:-1], (n, 1))
    letters.reshape(-1)[cells] = new
    if (lost := letters.reshape(-1)[cells] != new).any():
        row = int(cells[lost.argmax()]) // len(positions)
        raise InvalidInputError(f"{where(row)} changes one position twice; correct it.")
    return letters


def letters_of(sequence: str) -> Letters:
    return np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)
