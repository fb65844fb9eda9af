"""The distribution that an analysis averages over, and its hierarchical gauge."""

from __future__ import annotations

from typing import TypeAlias

from gaugekit._types import Value
from gaugekit.distribution import Distribution, DistributionLike
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.fitting.result import Fit
from gaugekit.library import Library
from gaugekit.model import Model
from gaugekit.onehot.layout import layout_of
from gaugekit.onehot.regression import require_size
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q
from gaugekit.projection import Projection
from gaugekit.protocols import Embedding
from gaugekit.space import SequenceSpace

Over: TypeAlias = "DistributionLike | Library | None"
Subject: TypeAlias = Model[Value] | Fit[Value]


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


def model_of(subject: Subject[Value]) -> Model[Value]:
    """Return a model, or a fit's."""
    if isinstance(subject, Fit):
        return subject.model
    if not isinstance(subject, Model):
        raise InvalidInputError(f"model is {subject!r}; give a Model or a Fit.")
    return subject


def resolve(
    subject: Subject[Value], p: Over, needed_by: str
) -> tuple[Model[Value], Distribution | Library]:
    """Return the model, and `p` on its space.

    `p` defaults to the gauge's own, then to a fit's measured sequences, and then to uniform.
    """
    model = model_of(subject)
    layout = layout_of(model.embedding, needed_by)
    if p is None and model.gauge is not None and hasattr(model.gauge, "distribution"):
        p = model.gauge.distribution(layout.space)
    if p is None and isinstance(subject, Fit):
        p = subject.library
        try:
            require_size(layout)
        except TooLargeError:  # tables of so high an order have no gauge for a library
            p = layout.space.frequencies(p.codes)
    return model, p if isinstance(p, Library) else layout.space.distribution(p)
