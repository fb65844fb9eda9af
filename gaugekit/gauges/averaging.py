"""The hierarchical gauge for any distribution."""

from __future__ import annotations

from gaugekit.core import averages
from gaugekit.core.abilities import layout_of
from gaugekit.core.averages import AnyDistribution
from gaugekit.core.embedding import Embedding
from gaugekit.core.layout import hierarchical_q
from gaugekit.core.projection import Projection
from gaugekit.core.protocols import JointDistribution
from gaugekit.gauges.regression import regression_projection
from gaugekit.gauges.sweep import SweepProjection
from gaugekit.sequences.space import SequenceSpace


class AveragingGauge:
    """The gauge in which each table averages to 0 along each of its axes, under p.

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
        space = layout_of(embedding, "A hierarchical gauge").space
        p = self.distribution(space)
        if (table := averages.independent_sites(p, space)) is not None:
            return SweepProjection(embedding, hierarchical_q(table))
        if (own := averages.own_gauge(p)) is not None:
            return own.projection(embedding)
        return regression_projection(embedding, p)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.averaging", {"p": self.p}

    def __repr__(self) -> str:
        return f"<the hierarchical gauge for {self.p}>"
