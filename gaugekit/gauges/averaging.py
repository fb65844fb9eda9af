"""The hierarchical gauge for any distribution."""

from __future__ import annotations

import math

from gaugekit.core import averages
from gaugekit.core.abilities import find_layout
from gaugekit.core.averages import AnyDistribution
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.core.layout import hierarchical_q
from gaugekit.core.projection import Projection
from gaugekit.core.protocols import JointDistribution
from gaugekit.gauges.grouped import GroupedProjection
from gaugekit.gauges.regression import regression_projection
from gaugekit.gauges.sweep import SweepProjection
from gaugekit.sequences.space import SequenceSpace


class AveragingGauge:
    """The gauge in which each table averages to 0 along each of its axes, under p.

    On other features than patterns it is λ = ∞: each order's groups keep as little as they can.

    Parameters
    ----------
    p
        A `JointDistribution`, or the probabilities at each site in any form that `Distribution`
        takes.
    """

    p: JointDistribution

    def __init__(self, p: AnyDistribution) -> None:
        self.p = averages.as_distribution(p)

    def distribution(self, space: SequenceSpace) -> JointDistribution:
        """Return p, with any labels aligned to `space`."""
        return averages.on_space(self.p, space)

    def projection(self, embedding: Embedding) -> Projection:
        """Return the projection onto this gauge."""
        p = self.distribution(require_embedding(embedding).space)
        table = averages.independent_sites(p, embedding.space)
        if table is None and (own := averages.own_gauge(p)) is not None:
            return own.projection(embedding)
        if find_layout(embedding) is None:
            return GroupedProjection(embedding, math.inf, p, self.projection)
        if table is not None:
            return SweepProjection(embedding, hierarchical_q(table))
        return regression_projection(embedding, p)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.averaging", {"p": self.p}

    def __repr__(self) -> str:
        return f"<the hierarchical gauge for {self.p}>"
