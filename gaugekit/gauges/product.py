"""Gauges that are a product over sites."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import read_only, require_finite
from gaugekit._utils.types import ByPosition, FloatArray
from gaugekit.core.abilities import layout_of
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.errors import IncompatibleEmbeddingError, NotAGaugeError
from gaugekit.gauges.sweep import SweepProjection
from gaugekit.sequences.distribution import DistributionLike, pad_rows
from gaugekit.sequences.space import SequenceSpace


class ProductGauge:
    """The gauge with qᵀθ = 0 along each site's axis. It runs on the site sweep.

    Parameters
    ----------
    q
        A vector per site: the wildcard's weight, then each character's, and perhaps zeros that pad
        it. Only its direction matters, and it is scaled to qᵀg = 1, where g = (−1, 1, …, 1). On a
        truncated model it must be zero at the wildcard, or (η − 1, η p) for some 0 < η ≤ 1 and p ≥
        0.
    """

    q: FloatArray
    """The scaled vectors, (L, 1 + largest alphabet), padded with zeros."""

    def __init__(self, q: ArrayLike | Sequence[ArrayLike]) -> None:
        table, self._lengths = pad_rows(q, "q")
        require_finite(table, "q")
        along = table[:, 1:].sum(axis=1) - table[:, 0]
        meets = np.abs(along) <= 2**-26 * np.abs(table).sum(axis=1)
        if meets.any():
            site = int(meets.argmax())
            raise NotAGaugeError(
                f"q[{site}] is {table[site].tolist()}, which is orthogonal to the site's freedom "
                "g = (−1, 1, …, 1) and so cannot fix it; give a vector with qᵀg = 1."
            )
        self.q = read_only(table / along[:, None])

    @classmethod
    def parametric(
        cls,
        space: SequenceSpace,
        lam: ArrayLike | ByPosition[float],
        p: DistributionLike | None = None,
    ) -> ProductGauge:
        """Return the (λ, p) gauge, in which each site has q = (η − 1, η p), with η = λ/(1 + λ).

        Parameters
        ----------
        space
            The sequences.
        lam
            From 0 to ∞: one number, one per site, or ``{position: λ}``.
        p
            The probabilities at each site. Uniform by default.

        Returns
        -------
        ProductGauge
        """
        each = space.per_position(lam, "lam")[:, None]
        # Both weights stay at most 1, and neither is found by a subtraction that loses digits.
        characters = np.minimum(each, 1) * space.distribution(p).table
        return cls(np.hstack([-1 / np.maximum(each, 1), characters]))

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge."""
        layout = layout_of(embedding, "ProductGauge")
        space, q = layout.space, self.q
        if len(q) != space.length:
            raise IncompatibleEmbeddingError(
                f"q has {len(q)} vectors; give one for each of the {space.length} sites."
            )
        if (self._lengths != space.sizes + 1).any():
            beyond = np.arange(q.shape[1]) > space.sizes[:, None]
            wrong = (self._lengths <= space.sizes) | (beyond & (q != 0)).any(axis=1)
            if wrong.any():
                site = int(wrong.argmax())
                raise IncompatibleEmbeddingError(
                    f"q[{site}] has {self._lengths[site]} entries; give {space.sizes[site] + 1}, "
                    f"for the wildcard and the characters at position {space.positions[site]!r}."
                )
        if not layout.complete and q[:, 0].any():
            unfit = (q[:, 0] != 0) & ((q[:, 0] > 0) | (q[:, 1:] < 0).any(axis=1))
            unfit |= ~q[:, 1:].any(axis=1)
            if unfit.any():
                site = int(unfit.argmax())
                fault = "no (λ, p) form" if q[site, 1:].any() else "λ = 0"
                raise IncompatibleEmbeddingError(
                    f"The gauge has {fault} at position {space.positions[site]!r}, which needs "
                    f"every order, and embedding is {embedding!r}; use all_order, or a (λ, p) "
                    "gauge with λ > 0."
                )
        return SweepProjection(embedding, q)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.product", {"q": self.q}

    def __repr__(self) -> str:
        return f"<ProductGauge on {len(self.q)} sites>"
