"""The distribution that an analysis averages over, and its hierarchical gauge."""

from __future__ import annotations

from typing import TypeAlias

from gaugekit._types import Value
from gaugekit.distribution import Distribution, DistributionLike
from gaugekit.library import Library
from gaugekit.model import Model, require_model
from gaugekit.onehot.layout import layout_of
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q
from gaugekit.projection import Projection
from gaugekit.protocols import Embedding
from gaugekit.space import SequenceSpace

Over: TypeAlias = "DistributionLike | Library | None"


class Averaging:
    """The hierarchical gauge for p, as carried by the models that an analysis returns."""

    def __init__(self, p: Distribution | Library) -> None:
        self.p = p

    def distribution(self, space: SequenceSpace) -> Distribution | Library:
        return self.p if isinstance(self.p, Library) else space.distribution(self.p)

    def projection(self, embedding: Embedding) -> Projection:
        p = self.distribution(layout_of(embedding, "A hierarchical gauge").space)
        if isinstance(p, Library):
            return p.projection(embedding)
        return SweepProjection(embedding, hierarchical_q(p.table))

    def __repr__(self) -> str:
        return f"<the hierarchical gauge for {self.p}>"


def distribution_for(model: Model[Value], p: Over, needed_by: str) -> Distribution | Library:
    """Return `p` on the model's space. It defaults to the gauge's own, and else to uniform."""
    space = layout_of(require_model(model).embedding, needed_by).space
    if p is None and model.gauge is not None and hasattr(model.gauge, "distribution"):
        p = model.gauge.distribution(space)
    return p if isinstance(p, Library) else space.distribution(p)
