"""Measured rows that an embedding multiplies by, and that are never held whole."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from gaugekit._utils.matrices import as_rows
from gaugekit._utils.types import FloatArray, Indices, IntArray, Operator, Rows
from gaugekit.core.abilities import (
    checked_design,
    design_chunks,
    design_operator,
    feature_orders,
    rounding,
)
from gaugekit.core.embedding import Embedding
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.matrix import MatrixRows, constants
from gaugekit.linalg.rounding import rounding_of

_PROBES = 8


class OperatorRows(MeasuredRows):
    """Solvers step on the operator `X`. What needs the entries builds them, a piece at a time."""

    def __init__(self, embedding: Embedding, codes: Indices, X: Operator) -> None:
        self._embedding, self._codes, self._X = embedding, codes, X
        self.n, self.m, self.orders = len(codes), embedding.n_features, feature_orders(embedding)
        some = checked_design(embedding, codes[:: 1 + self.n // 16].astype(np.int64))
        self.entries = some.nnz * self.n // int(some.shape[0])
        self.rounding = max(rounding(embedding), rounding_of(some))

    def __getstate__(self) -> dict[str, object]:  # an operator is often made of lambdas
        return {name: value for name, value in vars(self).items() if name != "_X"}

    @cached_property
    def _X(self) -> Operator:
        X = design_operator(self._embedding, self._codes.astype(np.int64))
        assert X is not None
        return X

    def _pieces(self) -> Iterator[tuple[slice, MatrixRows]]:
        start = 0
        for X in design_chunks(self._embedding, self._codes.astype(np.int64)):
            piece = MatrixRows(X.copy(), None, self.rounding)
            yield slice(start, start + piece.n), piece
            start += piece.n

    def times(self, theta: FloatArray) -> FloatArray:
        return np.array(self._X.matvec(theta), np.float64)

    def transposed_times(self, y: FloatArray) -> FloatArray:
        return np.array(self._X.rmatvec(y), np.float64)

    def row_sums(self, x: FloatArray, power: int = 0) -> FloatArray:
        return np.concatenate([piece.row_sums(x, power) for _, piece in self._pieces()])

    def column_sums(self, y: FloatArray, power: int = 0) -> FloatArray:
        return reduce(np.add, (piece.column_sums(y[rows], power) for rows, piece in self._pieces()))

    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        return (part for rows, piece in self._pieces() for part in piece.reduced(weights[rows]))

    @cached_property
    def units(self) -> FloatArray:
        largest: FloatArray = reduce(np.maximum, (piece.largest for _, piece in self._pieces()))
        return np.where(largest, largest, 1)

    @property
    def typical_entries(self) -> FloatArray:
        sizes = np.sqrt(self.column_bounds(np.full(self.n, 1 / self.n)))
        return np.where(sizes, sizes, 1)

    @property
    def has_quick_products(self) -> bool:
        return True

    def column_bounds(self, weights: FloatArray) -> FloatArray:
        """Estimate XᵀWX's diagonal as the mean square of XᵀW^½z, for some random z."""
        rng, root = np.random.default_rng(0), np.sqrt(weights)
        draws = (self.transposed_times(root * rng.standard_normal(self.n)) for _ in range(_PROBES))
        return reduce(np.add, (draw**2 / _PROBES for draw in draws))

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        which = constants(self.orders)
        columns = [self.times((np.arange(self.m) == j) * 1.0) for j in which]
        X = as_rows(np.reshape(columns, (len(which), self.n)).T)
        return which, MatrixRows(X, np.zeros(len(which), np.int64), self.rounding)
