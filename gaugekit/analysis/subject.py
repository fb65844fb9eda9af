"""What an analysis is about, and the distribution that it averages over."""

from __future__ import annotations

from typing import TypeAlias

from gaugekit._utils.types import FloatArray, Value
from gaugekit.core import averages
from gaugekit.core.abilities import layout_of
from gaugekit.core.averages import AnyDistribution
from gaugekit.core.layout import Layout
from gaugekit.core.protocols import JointDistribution
from gaugekit.errors import InvalidInputError, TooLargeError
from gaugekit.fitting.result import Fit
from gaugekit.gauges.regression import require_size
from gaugekit.models.model import Model, expanded

Over: TypeAlias = AnyDistribution | None
Subject: TypeAlias = Model[Value] | Fit[Value]
AnySubject: TypeAlias = Subject[float] | Subject[FloatArray]


def model_of(subject: Subject[Value]) -> Model[Value]:
    """Return a model, or a fit's."""
    if isinstance(subject, Fit):
        return subject.model
    if not isinstance(subject, Model):
        raise InvalidInputError(f"model is {subject!r}; give a Model or a Fit.")
    return subject


def averaged_over(subject: Subject[Value], p: Over) -> JointDistribution:
    """Return `p` on the model's space.

    It defaults to the gauge's own, then to a fit's measured sequences, and then to uniform.
    """
    model = model_of(subject)
    if p is None:
        p = averages.gauge_distribution(model.gauge, model.space)
    if p is None and isinstance(subject, Fit):
        p = subject.library
    return averages.on_space(p, model.space)


def resolve(
    subject: Subject[Value], p: Over, needed_by: str
) -> tuple[Model[Value], Layout, JointDistribution]:
    """Return the model as patterns, its layout, and what it is `averaged_over`."""
    model, over = expanded(model_of(subject), needed_by), averaged_over(subject, p)
    layout = layout_of(model.embedding, needed_by)
    if p is None and isinstance(subject, Fit) and over is subject.library:
        try:
            require_size(layout)
        except TooLargeError:  # tables of so high an order have no gauge for a library
            over = layout.space.frequencies(subject.library.codes)
    return model, layout, over
