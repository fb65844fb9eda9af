"""What any link can do. Nothing else asks a link which protocols it meets."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.checks import real_array
from gaugekit._utils.types import FloatArray
from gaugekit.core import protocols
from gaugekit.core.embedding import offers
from gaugekit.core.protocols import Link


def parameters_of(link: Link) -> FloatArray:
    """Return the parameters that a fit moves, which may be none."""
    if not offers(link, protocols.HasParameters):
        return np.zeros(0)
    return real_array(link.parameters(), "parameters()").astype(np.float64).ravel()


def with_parameters(link: Link, parameters: FloatArray) -> Link:
    return link.with_parameters(parameters) if offers(link, protocols.HasParameters) else link


def jacobian(link: Link, phi: FloatArray) -> FloatArray:
    """Return the slope of g in each parameter, (k, n), by central differences if need be."""
    if offers(link, protocols.HasJacobian):
        return link.jacobian(phi)
    parameters = parameters_of(link)
    slopes = np.empty((len(parameters), len(phi)))
    for slope, step in zip(slopes, np.diag(1e-5 * np.abs(parameters).clip(0.01)), strict=True):
        above, below = (with_parameters(link, parameters + s).value(phi) for s in (step, -step))
        slope[:] = (above - below) / (2 * step.sum())
    return slopes
