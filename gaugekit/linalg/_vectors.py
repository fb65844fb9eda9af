"""Kernels on dense null vectors. Row j of T holds vector j's entries at the pivot columns."""

import numpy as np

from gaugekit._utils.jit import kernel
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.linalg._rows import Csr


@kernel
def round_off(T: FloatArray, own: FloatArray, steps: FloatArray, noise: float) -> None:
    """Round what is within `noise` of 0, or of a multiple of steps[i]/own[j]."""
    for j in range(len(T)):
        row = T[j]
        for i in range(len(row)):
            whole = np.rint(row[i] * own[j] / steps[i])
            near = whole * steps[i] / own[j] if whole else 0.0
            row[i] = near if abs(near - row[i]) <= noise else row[i]


@kernel
def write_vectors(
    T: FloatArray, pivots: IntArray, by_size: IntArray, row_of: IntArray, scale: FloatArray, E: Csr
) -> None:
    """Write a CSC basis in X's own units, with a vector for each column that is no pivot.

    `by_size` sorts `pivots`. row_of[column] is its vector's row of T: −1 if the column is empty,
    and −2 if it is a pivot.
    """
    pointers, indices, values = E
    n, vector = 0, 0
    for column in range(len(row_of)):
        j, placed = row_of[column], False
        if j == -2:
            continue
        for i in by_size[: len(by_size) if j >= 0 else 0]:
            if T[j, i] != 0:
                if pivots[i] > column and not placed:
                    indices[n], values[n], placed = column, 1, True
                    n += 1
                value = T[j, i] * scale[column] / scale[pivots[i]]
                whole = np.rint(value)
                indices[n] = pivots[i]
                values[n] = whole if abs(whole - value) < 2e-15 * abs(value) else value
                n += 1
        if not placed:
            indices[n], values[n] = column, 1
            n += 1
        vector += 1
        pointers[vector] = n
