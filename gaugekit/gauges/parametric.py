"""The (λ, p) family, for any embedding and any distribution."""

from __future__ import annotations

from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.types import ByPosition
from gaugekit.core import averages
from gaugekit.core.abilities import find_layout
from gaugekit.core.averages import AnyDistribution
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Projection
from gaugekit.core.protocols import JointDistribution
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.gauges.generic import MetricGauge
from gaugekit.gauges.grouped import GroupedProjection
from gaugekit.gauges.moments import Over, pattern_weights
from gaugekit.gauges.product import ProductGauge
from gaugekit.sequences.distribution import Distribution


class ParametricGauge:
    """The gauge of least Σ λ^order E[f²] under p, over the parts f of the features' groups.

    For patterns that is Σ p(pattern) λ^order θ². A larger λ moves more into low orders.

    Parameters
    ----------
    lam
        From 0 to ∞. A pattern model under a product p also takes one per site, or
        ``{position: λ}``, and needs every order for λ = 0.
    p
        The probabilities at each site, or any `JointDistribution`. Uniform by default.
    """

    lam: ArrayLike | ByPosition[float]
    p: JointDistribution | None

    def __init__(
        self, lam: ArrayLike | ByPosition[float], p: AnyDistribution | None = None
    ) -> None:
        labelled = dict(lam.items()) if hasattr(lam, "items") else None
        values = np.array(lam if labelled is None else list(labelled.values()))
        if values.dtype.kind not in "iuf" or values.ndim > 1 or not (values >= 0).all():
            raise InvalidInputError(
                Argument("lam"),
                f" is {brief(lam)}; give a number from 0 to inf, or one for each site.",
            )
        self.lam = values.tolist() if labelled is None else labelled
        self.p = None if p is None else averages.as_distribution(p)

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge."""
        space, layout = embedding.space, find_layout(embedding)
        p = averages.on_space(self.p, space)
        if layout is not None and (table := averages.independent_sites(p, space)) is not None:
            rows = [row[:size] for row, size in zip(table, space.sizes, strict=True)]
            own = p if isinstance(p, Distribution) else rows
            return ProductGauge.parametric(space, self.lam, own).projection(embedding)
        each = space.per_position(self.lam, "lam")
        if (each != each[0]).any():
            raise IncompatibleEmbeddingError(
                Argument("lam"),
                f" is {brief(self.lam)}, but one per site needs a pattern model and a p with "
                "independent sites; give one number.",
            )
        if (lam := float(each[0])) == np.inf:
            return AveragingGauge(p).projection(embedding)

        def on_patterns(patterns: Embedding) -> Projection | None:
            assert isinstance(patterns, OneHotEmbedding)
            if averages.independent_sites(p, space) is not None:
                return self.projection(patterns) if lam or patterns.layout.complete else None
            powers, weights = pattern_weights(patterns.layout, Over(p, None))
            if powers.any() or not lam:
                return None
            return MetricGauge(weights * lam ** patterns.feature_orders()).projection(patterns)

        return GroupedProjection(embedding, lam, p, on_patterns)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.parametric", {"lam": self.lam, "p": self.p}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({brief(self.lam)}{'' if self.p is None else f', {self.p}'})"
