"""Kernels that read the rows of a CSR matrix, given as (pointers, columns, values)."""

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.jit import kernel, unsigned
from gaugekit._utils.types import FloatArray, Indices, IntArray

Csr = tuple[Indices, Indices, FloatArray]


@kernel
def survey(X: Csr, counts: IntArray, largest: FloatArray) -> bool:
    """Count each column's entries and find its largest. Return whether all are integers."""
    _, columns, values = X
    whole = True
    for e in range(len(values)):
        column, size = unsigned(columns[e]), abs(values[e])
        counts[column] += size != 0
        largest[column] = max(largest[column], size)
        whole &= size == np.floor(size)
    return whole


@kernel
def sum_over_rows(X: Csr, scores: IntArray, out: IntArray) -> None:
    """Add up the scores of each row's columns."""
    pointers, columns, _ = X
    for i in range(len(out)):
        total = 0
        for e in range(pointers[i], pointers[i + 1]):
            total += scores[unsigned(columns[unsigned(e)])]
        out[i] = total


@kernel
def cover_columns(X: Csr, order: IntArray, wanted: IntArray, chosen: NDArray[np.bool_]) -> None:
    """Choose further rows, until each column has as many entries as `wanted`, or all of its own."""
    pointers, columns, _ = X
    for i in order:
        row = columns[pointers[i] : pointers[i + 1]]
        for column in row:
            if wanted[unsigned(column)] > 0:
                chosen[i] = True
        if chosen[i]:
            for column in row:
                wanted[unsigned(column)] -= 1


@kernel
def add_gram(
    X: Csr, places: tuple[Indices, Indices, Indices], out: FloatArray, part: int, parts: int
) -> None:
    """Add to the upper triangle of XᵀX, in every `parts`-th row.

    `places` is X's transpose, whose values are the entries' places in X.
    """
    pointers, columns, values = X
    starts, rows, entries = places
    for j in range(part, len(out), parts):
        target = out[j]
        for k in range(starts[j], starts[j + 1]):
            first = entries[k]
            factor = values[first]
            for e in range(first, pointers[rows[k] + 1]):
                target[unsigned(columns[unsigned(e)])] += factor * values[unsigned(e)]


@kernel
def add_squares(X: Csr, factors: FloatArray, out: FloatArray) -> None:
    """Add up the squares of each column, after multiplying it by its factor."""
    _, columns, values = X
    for e in range(len(values)):
        column = unsigned(columns[e])
        out[column] += (values[e] * factors[column]) ** 2
