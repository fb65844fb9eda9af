"""The kernel that inserts rows into a sparse reduced echelon form.

Each entry is held twice: as a residue modulo a prime, which says whether it is zero, and as a
float, which carries its value. With `prime` = 1 there are no residues, and an entry is zero when
its float has cancelled. A stored row is named by its pivot column, whose entry 1 is left out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.types import BoolArray, FloatArray, IntArray
from gaugekit.linalg._rows import Csr

DONE, NEEDS_ROOM, GAVE_UP = range(3)
NEXT, TOP, WORK = range(3)  # the integers in `progress`
_THRESHOLD = 0.05  # a pivot is at least this share of its row's largest entry


class Columns(NamedTuple):
    start: IntArray  # of the stored row, or −1 if the column is no pivot
    length: IntArray
    head: IntArray  # the newest entry in this column
    uses: IntArray  # how many stored rows have an entry here
    counts: IntArray  # how many rows of X do
    weight: FloatArray  # makes the columns' values comparable
    null: IntArray  # one random null vector of the stored rows


class Entries(NamedTuple):
    """Only ever appended to: a row that changes is written again."""

    column: NDArray[np.int32]
    owner: NDArray[np.int32]
    older: NDArray[np.int32]  # the previous entry in the same column
    residue: NDArray[np.int32]
    value: FloatArray


class Sum(NamedTuple):
    """A row being added up, held dense."""

    touched: IntArray
    seen: BoolArray
    residue: IntArray  # from 0 to prime²
    value: FloatArray
    size: FloatArray  # of the largest term


@inline
def _subtract(row: Sum, n: int, column: int, residue: int, value: float, square: int) -> int:
    c = unsigned(column)
    if not row.seen[c]:
        row.seen[c], row.touched[n] = True, column
        row.residue[c], row.value[c], row.size[c] = 0, 0.0, 0.0
        n += 1
    left = row.residue[c] - residue
    row.residue[c] = left + (square & (left >> 63))
    row.value[c] -= value
    row.size[c] = max(row.size[c], abs(value))
    return n


@inline
def _subtract_row(
    row: Sum, n: int, pool: Entries, span: tuple[int, int], residue: int, value: float, prime: int
) -> int:
    for entry in range(span[0], span[0] + span[1]):
        e = unsigned(entry)
        product = residue * pool.residue[e]
        n = _subtract(row, n, pool.column[e], product, value * pool.value[e], prime * prime)
    return n


@inline
def _write(row: Sum, n: int, pool: Entries, top: int, prime: int, tolerance: float) -> int:
    """Move the nonzero entries to the pool at `top`, and return where they end."""
    for i in range(n):
        c = unsigned(row.touched[i])
        row.seen[c] = False
        residue = row.residue[c] % prime if row.residue[c] else 0
        if residue or (prime == 1 and abs(row.value[c]) > tolerance * row.size[c]):
            pool.column[top], pool.residue[top], pool.value[top] = c, residue, row.value[c]
            top += 1
    return top


@inline
def _link(columns: Columns, pool: Entries, owner: int, start: int, stop: int) -> None:
    columns.start[owner], columns.length[owner] = start, stop - start
    for e in range(start, stop):
        c = unsigned(pool.column[e])
        pool.owner[e], pool.older[e], columns.head[c] = owner, columns.head[c], e
        columns.uses[c] += 1


@inline
def _residue(value: float, prime: int) -> int:
    whole = int(value) if prime > 1 else 0
    return whole if 0 <= whole < prime else whole % prime


@inline
def _inverse(a: int, prime: int) -> int:
    b, x, y = prime, 1, 0
    while b:
        quotient = a // b
        a, b, x, y = b, a - quotient * b, y, x - quotient * y
    return x % prime


@inline
def _pivot(columns: Columns, pool: Entries, start: int, stop: int, largest: float) -> int:
    """Prefer a column that few stored rows must lose, and then one that many later rows have."""
    best, least = start, 2**62
    for e in range(start, stop):
        c = pool.column[e]
        cost = (columns.uses[c] << 32) - columns.counts[c]
        if cost < least and abs(pool.value[e]) * columns.weight[c] >= _THRESHOLD * largest:
            best, least = e, cost
    return best


@kernel
def insert_rows(
    X: Csr,
    order: IntArray,
    prime: int,
    tolerance: float,
    budget: int,
    columns: Columns,
    pool: Entries,
    row: Sum,
    progress: IntArray,
    kept: FloatArray,
) -> int:
    """Insert the rows `order` from progress[NEXT] on. It can resume with a larger pool.

    kept[i] becomes the share of its size that row i keeps, negated if the row is dependent.
    """
    pointers, indices, data = X
    square = prime * prime
    # Without residues, a row that keeps less than half its digits is in doubt: an earlier small
    # pivot may have blown rounding error up that far.
    clear = np.sqrt(2 * tolerance)
    for turn in range(progress[NEXT], len(order)):
        i, top = order[turn], progress[TOP]
        first, last = pointers[i], pointers[i + 1]
        miss = 0  # minus the row's product with the null vector: 0 only if the row is dependent
        if prime > 1:
            for k in range(first, last):
                z = columns.null[unsigned(indices[unsigned(k)])]
                miss -= _residue(data[unsigned(k)], prime) * z
                miss += square & (miss >> 63)
            miss %= prime
            if miss == 0:
                continue
        progress[NEXT] = turn
        if progress[WORK] > budget:
            return GAVE_UP
        if top + len(row.seen) > len(pool.value):
            return NEEDS_ROOM

        n, work = 0, 8 * (first - last)  # the row's own entries pay for a little work
        for k in range(first, last):
            c, value = indices[k], float(data[k])
            if columns.start[c] < 0:
                n = _subtract(row, n, c, square - _residue(value, prime), -value, square)
            else:
                span = (columns.start[c], columns.length[c])
                n = _subtract_row(row, n, pool, span, _residue(value, prime), value, prime)
                work += span[1]
        size, largest = 0.0, 0.0
        for c in row.touched[:n]:
            size = max(size, row.size[c] * columns.weight[c])
            largest = max(largest, abs(row.value[c]) * columns.weight[c])
        stop = _write(row, n, pool, top, prime, tolerance)
        if stop == top or (prime == 1 and largest < clear * size):
            if prime == 1 and largest > tolerance * size:
                return GAVE_UP
            kept[i] = -largest / size if size else 0.0
            progress[WORK] += work
            continue

        best = _pivot(columns, pool, top, stop, largest)
        pivot, length = pool.column[best], stop - top - 1
        room, e = stop, columns.head[pivot]
        while e >= 0:
            if e >= columns.start[pool.owner[e]]:  # else the owner has been written again since
                room += columns.length[pool.owner[e]] + length
            e = pool.older[e]
        if room > len(pool.value):
            return NEEDS_ROOM

        inverse, divisor = _inverse(int(pool.residue[best]), prime), pool.value[best]
        stop -= 1
        pool.column[best], pool.residue[best] = pool.column[stop], pool.residue[stop]
        pool.value[best] = pool.value[stop]
        for e in range(top, stop):
            pool.residue[e] = pool.residue[e] * inverse % prime
            pool.value[e] /= divisor
        _link(columns, pool, pivot, top, stop)
        shift = miss * inverse % prime
        columns.null[pivot] = (columns.null[pivot] + shift) % prime

        e = columns.head[pivot]
        while e >= 0:  # take the new pivot out of the other rows
            owner = pool.owner[e]
            if e >= columns.start[owner]:
                factor, n = int(pool.residue[e]), 0
                for old in range(
                    columns.start[owner], columns.start[owner] + columns.length[owner]
                ):
                    c = pool.column[old]
                    columns.uses[c] -= 1
                    if c != pivot:
                        n = _subtract(
                            row, n, c, square - pool.residue[old], -pool.value[old], square
                        )
                n = _subtract_row(row, n, pool, (top, length), factor, pool.value[e], prime)
                start, stop = stop, _write(row, n, pool, stop, prime, tolerance)
                _link(columns, pool, owner, start, stop)
                columns.null[owner] = (columns.null[owner] - factor * shift) % prime
            e = pool.older[e]
        kept[i] = largest / size if prime == 1 else 1.0
        progress[TOP] = stop
        progress[WORK] += work + 3 * (stop - top)
    return DONE
