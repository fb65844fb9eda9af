"""A distribution that is given by its sequences."""

from __future__ import annotations

from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import non_negative, read_only, row_weights
from gaugekit._types import FloatArray, IntArray, Sequences
from gaugekit.errors import IncompatibleEmbeddingError, InvalidInputError, NotAGaugeError
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import Layout, layout_of
from gaugekit.onehot.regression import RegressionProjection, regressions, require_size
from gaugekit.projection import Projection
from gaugekit.protocols import Embedding
from gaugekit.space import SequenceSpace

_SMOOTHING = 1e-6  # near the limit ε → 0, with ten digits left


class Library:
    """Weighted sequences as a distribution whose sites need not be independent, and its gauge.

    The gauge may treat each site as replaced by a random character with probability `smoothing`.
    By default that is 0 if the library decides the gauge, and otherwise 1e-6.
    """

    codes: IntArray
    """The encoded sequences."""
    weights: FloatArray
    """Their probabilities."""

    def __init__(
        self,
        space: SequenceSpace,
        sequences: Sequences,
        weights: ArrayLike | None = None,
        smoothing: float | None = None,
    ) -> None:
        self.space, self.codes, self.smoothing = space, space.encode(sequences).copy(), smoothing
        if not len(self.codes):
            raise InvalidInputError("sequences is empty; give the library's sequences.")
        if smoothing is not None and non_negative(smoothing, "smoothing") >= 1:
            raise InvalidInputError(f"smoothing is {smoothing}; give a probability below 1.")
        given = row_weights(weights, len(self.codes))
        self.weights = read_only(given / given.sum())

    def frequencies(self, embedding: Embedding) -> FloatArray:
        """Return the probability of each of the embedding's patterns."""
        layout = layout_of(embedding, "A library")
        if layout.space != self.space:
            raise IncompatibleEmbeddingError(
                f"The library is on {self.space} and embedding on {layout.space}; use one space."
            )
        return OneHotEmbedding(layout).counts(self.codes, self.weights)

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto the gauge in which tables average to 0 in the library."""
        layout = layout_of(embedding, "A library's gauge")
        require_size(layout)
        weights, epsilon = self.frequencies(embedding), self.smoothing
        if not epsilon and (orbits := _undecided(layout, weights)):
            if epsilon is not None:
                raise NotAGaugeError(
                    f"The library does not decide the gauge at the positions {brief(orbits)}: some "
                    "characters there never occur, or fall into groups that never occur together. "
                    "Give a positive smoothing, or leave it out."
                )
            epsilon = _SMOOTHING
        if epsilon:  # a common factor in a table's weights does not matter
            uniform = self.space.distribution().table
            weights = layout.add_means(weights, uniform, epsilon / (1 - epsilon))
        orders = [list(regressions(layout, weights, k)) for k in range(1, len(layout.levels))]
        if min((tables.kept.min() for groups in orders for tables in groups), default=1) < 1e-12:
            raise NotAGaugeError(
                f"The library's weights are too uneven for smoothing={epsilon or 0}; raise it."
            )
        return RegressionProjection(embedding, orders)

    def __repr__(self) -> str:
        return f"<Library of {len(self.codes):,} sequences>"


def _undecided(layout: Layout, frequencies: FloatArray) -> list[tuple[int | str, ...]]:
    """Return the lowest orbits on whose observed patterns a lower-order function can vanish."""
    if frequencies.all():
        return []
    seen, positions = np.sign(frequencies), layout.space.positions
    for order, level in enumerate(layout.levels[1:], 1):
        rows = [tables.rows[tables.kept < 1e-9] for tables in regressions(layout, seen, order)]
        if len(orbits := level.orbits[np.sort(np.concatenate(rows))]):
            return [tuple(positions[site] for site in orbit) for orbit in orbits[:20]]
    return []
