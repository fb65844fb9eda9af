"""Measured rows of a model with one parameter per pattern, held as patterns of mutations."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gaugekit._utils.types import BoolArray, FloatArray, Indices, IntArray, Rows
from gaugekit.core.abilities import design_chunks
from gaugekit.core.layout import Layout
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.mutations import MutationDesign
from gaugekit.embeddings.patterns.tables import TableLayout
from gaugekit.fitting.rows.base import MeasuredRows, pieces
from gaugekit.sequences.scans import site_frequencies

MAX_LOW = 5000  # low-order features that are solved for exactly inside each iteration


class PatternRows(MeasuredRows):
    """The rows of a layout's indicators, as a `MutationDesign`. Every entry is 1."""

    orders: IntArray
    layout: Layout
    places: IntArray | slice = slice(None)
    """Where in θ the layout's patterns lie."""
    others: IntArray = np.zeros(0, np.int64)

    def __init__(self, layout: Layout, codes: Indices, reference: IntArray) -> None:
        self.layout, self._codes, self._reference = layout, codes, reference
        self._X = MutationDesign(layout, codes, reference)
        self.n, self.m, self.entries = len(codes), layout.size, len(self._X.R.columns)
        self.orders = OneHotEmbedding(layout).feature_orders()

    def row_sums(self, x: FloatArray, power: int = 0) -> FloatArray:
        return self._X.R.row_sums(x)

    def column_sums(self, y: FloatArray, power: int = 0) -> FloatArray:
        return self._X.R.column_sums(y)

    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        return pieces(self._X.R, lambda entries: np.ones(entries.stop - entries.start), weights)

    def times(self, theta: FloatArray) -> FloatArray:
        return self._X.times(theta)

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        return self._X.from_reduced(sums)

    def embed(self, reduced: FloatArray) -> FloatArray:
        return (reduced.T * self.layout.product(1 - self._X.wild)).T

    @cached_property
    def units(self) -> FloatArray:
        return np.ones(self.m)

    def column_bounds(self, weights: FloatArray) -> FloatArray:
        return np.broadcast_to(weights.sum(), self.m)

    def typical_curvature(self, weights: FloatArray, features: BoolArray) -> float:
        return float(weights[weights > 0].mean())

    @cached_property
    def agreement(self) -> float:
        """The chance that two of the sequences have the same character at a site."""
        return float(np.square(site_frequencies(self.layout.space, self._codes)).sum(axis=1).mean())

    @cached_property
    def mutant_features(self) -> BoolArray:  # type: ignore[override]
        return self.embed(np.ones(self.m)) > 0

    def interacting(self, used: BoolArray) -> bool:
        """Return whether any `used` row has mutations at both sites of a pair with parameters."""
        return bool(self.row_sums((self.orders > 1) * 1.0)[used].any())

    def chunks(self, weights: FloatArray) -> Iterator[Rows]:
        return design_chunks(self.layout.embedding(), self._codes[weights > 0].astype(np.int64))

    def gram(self, weights: FloatArray) -> FloatArray:
        # T subtracts sums of weights, which leaves a trace where no sequence has the pattern.
        gram, unseen = super().gram(weights), ~self.seen(weights > 0)
        gram[unseen] = gram[:, unseen] = 0
        return gram

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        return (
            self._additive if order and self.layout.space.sizes.sum() < MAX_LOW else self._constant
        )

    @cached_property
    def _constant(self) -> tuple[IntArray, MeasuredRows]:
        return self._truncated(0)

    @cached_property
    def _additive(self) -> tuple[IntArray, MeasuredRows]:
        return self._truncated(1)

    def _truncated(self, order: int) -> tuple[IntArray, MeasuredRows]:
        layout, lower = self.layout, self.layout.hierarchy.truncate(order)
        which = [layout.index(*layout.patterns(k)) for k in range(lower.order + 1)]
        return np.concatenate(which), PatternRows(TableLayout(lower), self._codes, self._reference)
