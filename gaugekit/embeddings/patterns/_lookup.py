"""Kernels that find the one entry of each table that a sequence matches.

`codes` has a row per site and a column per sequence. A kernel finishes one table for all these
sequences before the next, so that the table stays in cache.
"""

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.jit import inline, kernel, unsigned
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.core.layout import Level


@inline
def _match(codes: IntArray, level: Level, i: int, index: IntArray) -> None:
    orbits, offsets, strides = level
    for j in range(len(index)):
        index[j] = offsets[i]
    for axis in range(orbits.shape[1]):
        row, stride = codes[orbits[i, axis]], strides[i, axis]
        for j in range(len(index)):
            index[j] += row[j] * stride


@kernel
def write_columns(
    codes: IntArray, level: Level, index: IntArray, slots: IntArray, out: NDArray[np.integer]
) -> None:
    """Write each table's column of the design matrix to out[sequence, slots[table]]."""
    for i in range(len(slots)):
        _match(codes, level, i, index)
        slot = unsigned(slots[i])
        for j in range(len(index)):
            out[j, slot] = index[j]


@kernel
def add_matches(
    codes: IntArray, level: Level, index: IntArray, theta: FloatArray, out: FloatArray
) -> None:
    """Add each table's matching row of θ, (M, k), to each sequence's row of `out`."""
    for i in range(len(level.offsets)):
        _match(codes, level, i, index)
        if theta.shape[1] == 1:
            for j in range(len(index)):
                out[j, 0] += theta[unsigned(index[j]), 0]
        else:
            for j in range(len(index)):
                row = unsigned(index[j])
                for column in range(theta.shape[1]):
                    out[j, column] += theta[row, column]


@kernel
def add_to_matches(
    codes: IntArray,
    level: Level,
    index: IntArray,
    weights: FloatArray,
    out: FloatArray,
    first: int,
    last: int,
) -> None:
    """Add each sequence's weight to its entry of each table."""
    for i in range(first, last):
        _match(codes, level, i, index)
        for j in range(len(index)):
            out[unsigned(index[j])] += weights[j]
