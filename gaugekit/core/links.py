"""What any link can do. Nothing else asks a link which protocols it meets."""

from __future__ import annotations

from typing import TypeAlias, cast

import numpy as np

from gaugekit._utils.checks import real_array
from gaugekit._utils.types import FloatArray
from gaugekit.core import protocols
from gaugekit.core.embedding import offers
from gaugekit.core.protocols import Link
from gaugekit.errors import Argument, InvalidInputError

Links: TypeAlias = Link | tuple[Link, ...] | None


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


def checked_links(link: Links, shape: tuple[int, ...]) -> Links:
    """Return None, one link, or a tuple of them as long as a batch."""
    if link is None or offers(link, Link):
        return link
    if (
        isinstance(link, tuple | list)
        and (len(link),) == shape
        and all(offers(own, Link) for own in link)
    ):
        return tuple(link)
    raise InvalidInputError(
        Argument("link"),
        f" is {link!r}; give a link, such as a fitted model's, or one for each column.",
    )


def response(link: Links, f: FloatArray) -> FloatArray:
    """Return g(f) for a vector or a batch, with a last axis for any bins."""
    if link is None:
        return f
    if offers(link, Link):
        values = link.value(f.ravel())
        return values.reshape(*f.shape, *values.shape[1:])
    each = zip(cast("tuple[Link, ...]", link), f.T, strict=True)
    return np.stack([own.value(column) for own, column in each], axis=1)
