"""Links: from a model's latent trait φ to what an assay measures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from reprlib import repr as brief
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import read_only, real_array, require_finite
from gaugekit._utils.types import FloatArray, Indices
from gaugekit.errors import Argument, InvalidInputError


def logistic(phi: FloatArray) -> FloatArray:
    """Return 1/(1 + e^−φ), with no overflow."""
    shares: FloatArray = 1 / (1 + np.exp(-np.maximum(phi, -700), dtype=np.float64))
    return shares


@dataclass(frozen=True)
class Sigmoid:
    """The link low + (high − low)/(1 + e^−φ). By default it gives a probability.

    Parameters
    ----------
    low, high
        Its bounds.
    """

    low: float = 0.0
    high: float = 1.0

    def value(self, phi: FloatArray) -> FloatArray:
        """Return g(φ)."""
        return self.low + (self.high - self.low) * logistic(phi)

    def slope(self, phi: FloatArray) -> FloatArray:
        """Return g′(φ)."""
        share = logistic(-np.abs(phi))
        return (self.high - self.low) * share * (1 - share)

    def parameters(self) -> FloatArray:
        """Return the bounds."""
        return np.array([self.low, self.high])

    def with_parameters(self, parameters: FloatArray) -> Sigmoid:
        """Return the sigmoid with other bounds."""
        return Sigmoid(*parameters.tolist())

    def jacobian(self, phi: FloatArray) -> FloatArray:
        """Return the slope of g in each bound, (2, n)."""
        share = logistic(phi)
        return np.array([1 - share, share])

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.sigmoid", {"low": self.low, "high": self.high}

    def __repr__(self) -> str:
        return f"Sigmoid({self.low:.7g}, {self.high:.7g})"


class Spline:
    """Curves whose slopes are linear between knots, and constant beyond them.

    Parameters
    ----------
    knots
        Two or more values of φ, ascending.
    coefficients
        The value at the first knot, and then the slope at each. Several curves are its columns.
    """

    knots: FloatArray
    coefficients: FloatArray

    def __init__(self, knots: ArrayLike, coefficients: ArrayLike) -> None:
        self.knots = read_only(real_array(knots, "knots").astype(np.float64))
        self.coefficients = read_only(real_array(coefficients, "coefficients").astype(np.float64))
        if not (self.knots.ndim == 1 and len(self.knots) > 1 and (np.diff(self.knots) > 0).all()):
            raise InvalidInputError(
                Argument("knots"), f" is {brief(knots)}; give two or more ascending numbers."
            )
        if self.coefficients.shape[:1] != (len(self.knots) + 1,):
            raise InvalidInputError(
                Argument("coefficients"),
                f" has shape {self.coefficients.shape}; give a value and a slope for each knot.",
            )
        require_finite(self.coefficients, "coefficients")

    @cached_property
    def _below(self) -> FloatArray:
        """The weight of each coefficient, a row, in the value at each knot."""
        n, halves = len(self.knots), np.diff(self.knots) / 2
        areas = (np.eye(n, n - 1) + np.eye(n, n - 1, -1)) * halves
        return np.vstack([np.ones(n), np.pad(areas.cumsum(axis=1), [(0, 0), (1, 0)])])

    def _places(self, phi: FloatArray) -> tuple[Indices, FloatArray, FloatArray]:
        """Return each φ's interval, its distance from that one's start, and its share of it."""
        interval = np.zeros(phi.shape, np.uint8 if len(self.knots) < 256 else np.intp)
        for knot in self.knots[1:-1]:  # for so few knots, quicker than a search
            interval += phi >= knot
        which = interval.astype(np.intp)
        distance = phi - self.knots.take(which)
        return which, distance, np.clip(distance / np.diff(self.knots).take(which), 0, 1)

    def _local(self, phi: FloatArray) -> tuple[Indices, FloatArray, FloatArray]:
        """Return each φ's interval, and the weights in its value of the slopes at either end."""
        which, distance, share = self._places(phi)
        right = share * (distance - share * np.diff(self.knots).take(which) / 2)
        return which, distance - right, right

    def curves(self, phi: FloatArray) -> FloatArray:
        """Return the curves' values, with an axis for the curves first if there are several."""
        which, left, right = self._local(phi)
        at_knots, slopes = self.coefficients.T @ self._below, self.coefficients[1:].T
        values: FloatArray = at_knots.take(which, axis=-1)
        values += slopes.take(which, axis=-1) * left
        values += slopes.take(which + 1, axis=-1) * right
        return values

    def slopes(self, phi: FloatArray) -> FloatArray:
        """Return the curves' slopes, likewise."""
        (which, _, share), slopes = self._places(phi), self.coefficients[1:].T
        values: FloatArray = np.diff(slopes).take(which, axis=-1) * share
        values += slopes.take(which, axis=-1)
        return values

    def basis(self, phi: FloatArray) -> FloatArray:
        """Return the weight of each coefficient, a row, in a curve's value at each φ."""
        which, left, right = self._local(phi)
        basis = self._below.take(which, axis=1)
        places = (which + 1) * len(phi) + np.arange(len(phi))
        basis.ravel()[places] += left
        basis.ravel()[places + len(phi)] += right
        return basis

    def parameters(self) -> FloatArray:
        """Return the coefficients as one vector."""
        return self.coefficients.ravel()

    def with_parameters(self, parameters: FloatArray) -> Self:
        """Return the curves with other coefficients."""
        return type(self)(self.knots, parameters.reshape(self.coefficients.shape))

    def on_knots(self, knots: FloatArray) -> Self:
        """Return the curves on other knots that are nearest to these, at and between those."""
        at = np.interp(np.arange(4 * len(knots) - 3) / 4, range(len(knots)), knots)
        basis = Spline(knots, np.zeros(len(knots) + 1)).basis(at)
        return type(self)(knots, np.linalg.lstsq(basis.T, self.curves(at).T)[0])

    def rescaled(self, shift: float, scale: float) -> Self:
        """Return the same curves as functions of (φ − shift)/scale."""
        coefficients = np.concatenate([self.coefficients[:1], self.coefficients[1:] * scale])
        return type(self)((self.knots - shift) / scale, coefficients)


class Monotone(Spline):
    """The link that is one rising `Spline`."""

    def value(self, phi: FloatArray) -> FloatArray:
        """Return g(φ)."""
        return self.curves(phi)

    def slope(self, phi: FloatArray) -> FloatArray:
        """Return g′(φ)."""
        return self.slopes(phi)

    def jacobian(self, phi: FloatArray) -> FloatArray:
        """Return the slope of g in each coefficient."""
        return self.basis(phi)

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.monotone", {"knots": self.knots, "coefficients": self.coefficients}

    def __repr__(self) -> str:
        low, high = self.value(self.knots[[0, -1]])
        return f"<Monotone link from {low:.4g} to {high:.4g}, on {len(self.knots)} knots>"


class Bins(Spline):
    """The link that gives each sorted bin's probability, as the softmax of a `Spline` per bin."""

    def log_probabilities(self, phi: FloatArray) -> FloatArray:
        """Return ln P(bin | φ), with an axis for the bins first."""
        logits = self.curves(phi)
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits

    def value(self, phi: FloatArray) -> FloatArray:
        """Return P(bin | φ), with a last axis for the bins."""
        return np.moveaxis(np.exp(self.log_probabilities(phi)), 0, -1)

    def slope(self, phi: FloatArray) -> FloatArray:
        """Return the slope of each bin's probability."""
        P, slopes = self.value(phi), np.moveaxis(self.slopes(phi), 0, -1)
        changes: FloatArray = P * (slopes - np.sum(P * slopes, axis=-1, keepdims=True))
        return changes

    def recipe(self) -> tuple[str, dict[str, object]]:
        """Return what `save` stores."""
        return "gaugekit.bins", {"knots": self.knots, "coefficients": self.coefficients}

    def __repr__(self) -> str:
        return f"<link to {self.coefficients.shape[1]} bins, on {len(self.knots)} knots>"
