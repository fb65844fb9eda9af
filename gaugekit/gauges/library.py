"""A distribution that is given by its sequences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import non_negative, read_only, row_weights
from gaugekit._utils.types import FloatArray, IntArray, Sequences
from gaugekit.core.abilities import find_layout, layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.gauges.grouped import GroupedProjection
from gaugekit.gauges.regression import regression_projection
from gaugekit.sequences.space import SequenceSpace


class Library:
    """Weighted sequences as a distribution whose sites need not be independent, and its gauge.

    Parameters
    ----------
    space
        The sequences.
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    weights
        One for each sequence. Equal by default.
    smoothing
        The gauge treats each site as replaced by a random character with this probability. By
        default that is 0 if the library decides the gauge, and otherwise 1e-6.
    """

    space: SequenceSpace
    smoothing: float | None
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
            raise InvalidInputError(
                Argument("sequences"), " is empty; give the library's sequences."
            )
        if smoothing is not None and non_negative(smoothing, "smoothing") >= 1:
            raise InvalidInputError(
                Argument("smoothing"), f" is {smoothing}; give a probability below 1."
            )
        given = row_weights(weights, len(self.codes))
        self.weights = read_only(given / given.sum())

    def marginal(self, sites: Sequence[int]) -> FloatArray:
        """Return the joint frequencies at some site indices, with an axis for each."""
        table = np.zeros(self.space.sizes[list(sites)])
        np.add.at(table, tuple(self.codes[:, list(sites)].T), self.weights)
        return table

    def support(self) -> tuple[IntArray, FloatArray]:
        """Return `codes` and `weights`."""
        return self.codes, self.weights

    def frequencies(self, embedding: Embedding) -> FloatArray:
        """Return the probability of each of the embedding's patterns."""
        return self._patterns(embedding).counts(self.codes, self.weights)

    def moments(self, embedding: Embedding, theta: FloatArray) -> FloatArray:
        """Return E[x f] for the embedding's patterns x and f = xᵀθ, where θ is (M, k)."""
        patterns, sums = self._patterns(embedding), np.empty(theta.shape[::-1])
        for row, f in zip(sums, patterns.predict(theta, self.codes).T, strict=True):
            row[:] = patterns.counts(self.codes, self.weights * f)
        return sums.T

    def given(self, pattern: Mapping[int, int]) -> Library:
        """Return the sequences that match ``{site: character index}``."""
        match = (self.codes[:, list(pattern)] == list(pattern.values())).all(axis=1)
        if not self.weights[match].any():
            space = self.space
            named = {space.positions[site]: space.alphabets[site][c] for site, c in pattern.items()}
            raise InvalidInputError(
                f"No sequence of the library matches pattern {named}; give a p with independent "
                "sites, such as its frequencies."
            )
        return Library(self.space, self.codes[match], self.weights[match], self.smoothing)

    def _patterns(self, embedding: Embedding) -> OneHotEmbedding:
        layout = layout_of(embedding, "A library")
        self.distribution(layout.space)
        return OneHotEmbedding(layout)

    def distribution(self, space: SequenceSpace) -> Library:
        """Return itself: as a gauge, it is also what analyses average over."""
        if space != self.space:
            raise IncompatibleEmbeddingError(
                f"The library is on {self.space} and embedding on {space}; use one space."
            )
        return self

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto the gauge in which tables average to 0 in the library."""
        if find_layout(embedding) is None:
            p = self.distribution(embedding.space)
            return GroupedProjection(embedding, np.inf, p, self.projection, self.smoothing)
        return regression_projection(embedding, self, self.smoothing)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.library", {
            "space": self.space,
            "sequences": self.codes,
            "weights": self.weights,
            "smoothing": self.smoothing,
        }

    def __repr__(self) -> str:
        return f"<Library of {len(self.codes):,} sequences>"
