"""Kernels on text that is held as bytes."""

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.types import BoolArray, Indices, Letters

COLON, DOT, SEMICOLON, UNDERSCORE, HYPHEN = b":.;_-"


@kernel
def mark_letters(letters: Letters, seen: BoolArray, first: int, last: int) -> None:
    """Set seen[site, letter] for every letter."""
    for i in range(first, last):
        row = letters[unsigned(i)]
        for site in range(len(row)):
            if not seen[site, row[site]]:  # threads that only read share no cache line
                seen[site, row[site]] = True


@kernel
def fingerprint(
    letters: Letters, factors: NDArray[np.uint64], out: NDArray[np.uint64], first: int, last: int
) -> None:
    """Give each row a number that only equal rows share, almost surely."""
    for i in range(first, last):
        row, total = letters[unsigned(i)], np.uint64(0)
        for site in range(len(row)):
            total += factors[site] * row[site]
        out[unsigned(i)] = total


@inline
def _is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


@kernel
def cut_pieces(
    data: Letters, starts: Indices, joiners: BoolArray, edges: Indices, rows: Indices
) -> int:
    """Write where each piece of the cells starts, and its row. Return how many there are."""
    n = 0
    for row in range(len(starts) - 1):
        edges[n], rows[n], n = starts[row], row, n + 1
        for at in range(starts[row] + 2, starts[row + 1] - 1):
            joiner = data[unsigned(at - 1)]
            if not joiners[joiner] or not (_is_letter(data[at]) or joiner == SEMICOLON):
                continue
            target = joiner == COLON and data[at + 1] == DOT  # with its p. or c.
            span = joiner in (UNDERSCORE, HYPHEN) and not _is_letter(data[at - 2])
            if not (target or span):
                edges[n], rows[n], n = at, row, n + 1
    edges[n] = starts[-1]
    return n


@kernel
def substitute(
    rows: Indices,
    which: Indices,
    sites: Indices,
    new: Letters,
    wild: Letters,
    letters: Letters,
    first: int,
    last: int,
) -> int:
    """Write the rows from `first` to `last`. Return one that sets a site to two letters, or −1."""
    e, clash = np.searchsorted(rows, first), -1
    for i in range(first, last):
        row = letters[unsigned(i)]
        for site in range(len(row)):
            row[site] = wild[site]
        while e < len(rows) and rows[e] == i:
            site, letter = sites[which[e]], new[which[e]]
            if letter:
                clash = i if row[site] != wild[site] and row[site] != letter else clash
                row[site] = letter
            e += 1
    return clash
