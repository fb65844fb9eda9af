"""Measured rows of a pattern model with a few other features beside it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Final

import numpy as np
from scipy.sparse import hstack

from gaugekit._utils.matrices import as_rows
from gaugekit._utils.types import BoolArray, FloatArray, IntArray, Rows
from gaugekit.embeddings.groups import as_index
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.matrix import MatrixRows
from gaugekit.fitting.rows.patterns import PatternRows

MAX_OTHERS: Final = 1000


class JoinedRows(PatternRows):
    """The patterns keep their form. The others count as additive, and so are solved exactly.

    `places` and `others` say where in θ the two kinds lie.
    """

    def __init__(
        self, patterns: PatternRows, places: IntArray, own: MatrixRows, others: IntArray
    ) -> None:
        vars(self).update({name: vars(patterns)[name] for name in ("layout", "_codes", "n")})
        self._patterns, self._own, self._places = patterns, own, places
        self.places, self.others = as_index(places), others
        self.m, self.entries = patterns.m + own.m, patterns.entries + own.entries
        assert own.orders is not None
        self.rounding = own.rounding
        self.orders = self._joined(patterns.orders, own.orders.clip(0, 1)).astype(np.int64)

    def _joined(
        self, of_patterns: FloatArray | IntArray, of_others: FloatArray | IntArray
    ) -> FloatArray:
        both = np.empty((self.m, *of_patterns.shape[1:]))
        both[self.places], both[self.others] = of_patterns, of_others
        return both

    def _plus_others(self, sums: FloatArray, x: FloatArray, power: int) -> FloatArray:
        if (own := x[self.others]).any():
            sums += self._own.row_sums(own, power)
        return sums

    def row_sums(self, x: FloatArray, power: int = 0) -> FloatArray:
        return self._plus_others(self._patterns.row_sums(x[self.places]), x, power)

    def times(self, theta: FloatArray) -> FloatArray:
        return self._plus_others(self._patterns.times(theta[self.places]), theta, 1)

    def column_sums(self, y: FloatArray, power: int = 0) -> FloatArray:
        return self._joined(self._patterns.column_sums(y), self._own.column_sums(y, power))

    def _beside(self, blocks: Iterator[Rows], weights: FloatArray) -> Iterator[Rows]:
        used, done = np.flatnonzero(weights), 0
        order = as_index(np.r_[self._places, self.others].argsort())
        for R in blocks:
            own = self._own.matrix[used[done : (done := done + R.shape[0])]]
            both = as_rows(hstack([R, own], format="csr"))
            yield both if isinstance(order, slice) else both[:, order].sorted_indices()

    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        left = weights[weights > 0]
        for R in self._beside((R for R, _ in self._patterns.reduced(weights)), weights):
            yield R, left[: R.shape[0]]
            left = left[R.shape[0] :]

    def chunks(self, weights: FloatArray) -> Iterator[Rows]:
        return self._beside(self._patterns.chunks(weights), weights)

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        sums[self.places] = self._patterns.from_reduced(sums[self.places])
        return sums

    def embed(self, reduced: FloatArray) -> FloatArray:
        return self._joined(self._patterns.embed(reduced[self.places]), reduced[self.others])

    @cached_property
    def units(self) -> FloatArray:
        return self._joined(self._patterns.units, self._own.units)

    def column_bounds(self, weights: FloatArray) -> FloatArray:
        return self._joined(self._patterns.column_bounds(weights), self._own.column_bounds(weights))

    @cached_property
    def mutant_features(self) -> BoolArray:  # type: ignore[override]
        return self._joined(self._patterns.mutant_features * 1.0, np.zeros(self._own.m)) > 0

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        which, patterns = self._patterns.low(order)
        kept, own = (np.arange(self._own.m), self._own) if order else self._own.low(0)
        if not len(kept):
            return self._places[which], patterns
        assert isinstance(patterns, PatternRows)
        assert isinstance(own, MatrixRows)
        places, others = np.split(np.arange(len(which) + len(kept)), [len(which)])
        low = JoinedRows(patterns, places, own, others)
        return np.r_[self._places[which], self.others[kept]], low
