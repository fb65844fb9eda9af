"""How each kind of link starts, and what holds its parameters where the data do not."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gaugekit._utils.types import FloatArray
from gaugekit.core import links
from gaugekit.core.protocols import Link
from gaugekit.fitting.likelihoods import Likelihood, Multinomial
from gaugekit.models.links import Bins, Monotone, Sigmoid, Spline

_MAX_KNOTS = 14
_BIN_KNOTS = 7
_LEAST_SLOPE = 1e-4  # of y's range per standard deviation of φ


@dataclass(frozen=True, eq=False)
class Curve:
    """A link, with a penalty ½ (a − centre)ᵀS(a − centre) and lower bounds on its parameters a."""

    link: Link
    S: FloatArray
    """It is empty if the parameters do not move."""
    centre: FloatArray
    lower: FloatArray
    standardized: bool = False
    """Whether the link could undo φ → aφ + b, so that φ is kept at mean 0 and variance 1."""
    tilt: FloatArray | float = 0.0
    """The slope of a further, linear term."""

    @classmethod
    def fixed(cls, link: Link) -> Curve:
        return cls(link, np.zeros((0, 0)), np.zeros(0), np.zeros(0))

    @classmethod
    def free(cls, link: Link) -> Curve:
        a = links.parameters_of(link)
        return cls(link, np.zeros((len(a), len(a))), a, np.full(len(a), -np.inf))

    @property
    def parameters(self) -> FloatArray:
        return links.parameters_of(self.link) if len(self.S) else self.centre

    def moved(self, step: FloatArray) -> Curve:
        if not len(step):
            return self
        return replace(
            self,
            link=links.with_parameters(self.link, np.maximum(self.parameters + step, self.lower)),
        )

    @property
    def gradient(self) -> FloatArray:
        return self.S @ (self.parameters - self.centre) + self.tilt

    @property
    def penalty(self) -> float:
        if isinstance(self.link, Sigmoid) and self.S.any() and self.link.high <= self.link.low:
            return np.inf  # it rises
        return float((self.parameters - self.centre) @ (self.gradient + self.tilt) / 2)


def first_sigmoid(likelihood: Likelihood) -> Sigmoid:
    """Return the sigmoid that spans nearly all the measurements."""
    y = likelihood.y[likelihood.weights > 0]
    low, high = np.quantile(y, [0.002, 0.998]).tolist()
    return (
        Sigmoid(low, high)
        if high - low > 0.2 * np.ptp(y)
        else Sigmoid(float(y.min()), float(y.max()))
    )


def first_bins(likelihood: Multinomial, phi: FloatArray) -> Bins:
    """Return the link whose logits are linear in a standardized φ, as in discriminant analysis."""
    w = likelihood.weights
    reads = np.einsum("bn,n->b", likelihood.shares, w) + 0.5
    means = np.einsum("bn,n->b", likelihood.shares, w * phi) / reads
    return Bins([0, 1], [np.log(reads) - means**2 / 2, means, means])


def curve_for(link: Link, likelihood: Likelihood, phi: FloatArray, variance: float) -> Curve:
    """Return one of our links with its penalty, and a spline's knots placed for φ.

    `variance` is the noise's, in the units of the loss.
    """
    size = float(np.ptp(likelihood.y[likelihood.weights > 0]))
    if not isinstance(link, Spline):
        # Where the data show no bound, the penalty on θ would push it away for ever.
        S, centre = np.eye(2) * variance / (size / 4) ** 2, first_sigmoid(likelihood).parameters()
        return Curve(link, S, centre, np.full(2, -np.inf))
    spline = link.on_knots(
        _knots(likelihood, phi, _BIN_KNOTS if isinstance(link, Bins) else _MAX_KNOTS)
    )
    a = spline.parameters()
    changes = np.diff(np.eye(len(spline.knots) + 1)[1:], axis=0)  # of the slope from knot to knot
    if isinstance(spline, Bins):
        roughness = changes.T @ changes + 1e-3 * np.eye(len(changes.T))
        S = np.kron(roughness, np.eye(spline.coefficients.shape[1])) * variance
        return Curve(spline, S, 0 * a, np.full(len(a), -np.inf), standardized=True)
    lower = np.r_[-np.inf, np.full(len(a) - 1, _LEAST_SLOPE * size)]
    S = changes.T @ changes * variance / (size / 3) ** 2
    rising = Monotone(spline.knots, np.maximum(a, lower))
    return Curve(rising, S, 0 * a, lower, standardized=True)


def _knots(likelihood: Likelihood, phi: FloatArray, most: int) -> FloatArray:
    """Return knots that are dense where the sequences are, and where y changes.

    Evenly spaced ones would miss the few active variants of a library that is mostly dead.
    """
    used = np.flatnonzero(likelihood.weights)
    used = used[:: 1 + len(used) // 50_000]
    order = used[phi[used].argsort()]
    n, sorted_phi = len(order), phi[order]
    # Groups of neighbours, smaller towards both ends.
    starts = np.unique((n * (1 - np.cos(np.linspace(0, np.pi, 61)[:-1])) / 2).astype(int) // 4 * 4)
    sizes = np.diff(starts, append=n)
    means = np.add.reduceat(likelihood.y[order], starts) / sizes
    rising = np.maximum.accumulate(means) + np.minimum.accumulate(means[::-1])[::-1]
    at = np.r_[sorted_phi[0], np.add.reduceat(sorted_phi, starts) / sizes, sorted_phi[-1]]
    shares = [np.r_[0, starts + sizes / 2, n], at, np.r_[rising[0], rising, rising[-1]]]
    measure = sum(
        w * (own - own[0]) / (np.ptp(own) or 1) for w, own in zip((1, 1, 2), shares, strict=True)
    )
    count = int(np.clip(round(n**0.5), 3, most))
    knots = np.interp(np.linspace(0, np.max(measure), count), measure, at)
    return knots[np.diff(knots, prepend=-np.inf) > 1e-3 * np.ptp(knots)]
