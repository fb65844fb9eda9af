"""Measured rows that are held as a sparse matrix."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gaugekit._utils.matrices import column_sizes
from gaugekit._utils.types import FloatArray, IntArray, Rows
from gaugekit.fitting.rows.base import MeasuredRows, pieces
from gaugekit.linalg.products import Sparsity
from gaugekit.linalg.rounding import rounding_of


class MatrixRows(MeasuredRows):
    """The rows of X, which it takes over."""

    def __init__(self, X: Rows, orders: IntArray | None, rounding: float) -> None:
        X.eliminate_zeros()  # an entry says that a sequence has the feature
        (self.n, self.m), self.entries = X.shape, X.nnz
        self.matrix, self._where = X, Sparsity(X.indptr, X.indices, self.m)
        self.orders, self.rounding = orders, max(rounding, rounding_of(X))

    def _values(self, power: int) -> FloatArray | None:
        data: FloatArray = self.matrix.data
        return None if power == 0 else data if power == 1 else data.astype(np.float64) ** power

    def row_sums(self, x: FloatArray, power: int = 0) -> FloatArray:
        return self._where.row_sums(x, self._values(power))

    def column_sums(self, y: FloatArray, power: int = 0) -> FloatArray:
        return self._where.column_sums(y, self._values(power))

    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        return pieces(self._where, lambda entries: self.matrix.data[entries].copy(), weights)

    @cached_property
    def largest(self) -> FloatArray:
        """Each feature's largest entry."""
        return column_sizes(self.matrix)

    @cached_property
    def units(self) -> FloatArray:
        return np.where(self.largest, self.largest, 1)

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        which = constants(self.orders)
        return which, MatrixRows(
            self.matrix[:, which], np.zeros(len(which), np.int64), self.rounding
        )


def constants(orders: IntArray | None) -> IntArray:
    """Return the features of order 0."""
    return np.flatnonzero(np.zeros(0) if orders is None else orders == 0)
