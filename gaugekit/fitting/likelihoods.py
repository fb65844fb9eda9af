"""The losses as functions of the latent trait φ and a link."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaugekit._utils.matrices import dot, times
from gaugekit._utils.types import FloatArray
from gaugekit.core import links
from gaugekit.core.protocols import Link
from gaugekit.fitting.local import Cross, Curvature, Grid, Local
from gaugekit.fitting.loss import SquaredLoss
from gaugekit.models.links import Bins


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """Minus the log-likelihood of `y`, up to a constant and the noise's variance."""

    y: FloatArray
    """One number per row; of reads in bins, their mean bin."""
    weights: FloatArray

    @abstractmethod
    def value(self, link: Link, phi: FloatArray) -> float: ...

    @abstractmethod
    def local(self, link: Link, phi: FloatArray, fitted: bool) -> Local:
        """`fitted` says whether the link's parameters move."""

    def expected(self, link: Link, phi: FloatArray) -> FloatArray:
        """Return the mean of `y`."""
        return link.value(phi)

    def weighted(self, weights: FloatArray) -> Self:
        return replace(self, weights=weights)


class Gaussian(Likelihood):
    """`SquaredLoss` of g(φ). Fisher's curvature is Gauss-Newton's."""

    def value(self, link: Link, phi: FloatArray) -> float:
        return SquaredLoss(self.y, self.weights).value(link.value(phi))

    def local(self, link: Link, phi: FloatArray, fitted: bool) -> Local:
        w, grid, slope = self.weights, Grid(phi), link.slope(phi)
        pull, slopes = SquaredLoss(self.y, w).gradient(link.value(phi)), link.slope(grid.points)
        bends = np.gradient(slopes, grid.spacing).take(grid.cells)
        if not fitted:
            return Local(pull * slope, Curvature(w * slope**2), Curvature(pull * bends))
        J = links.jacobian(link, grid.points)
        return Local(
            pull * slope,
            Curvature(w * (slopes**2).take(grid.cells), Cross(grid, J * slopes, w)),
            Curvature(pull * bends, Cross(grid, np.gradient(J, grid.spacing, axis=1), pull)),
            grid.total(J, pull),
            np.einsum("kc,lc->kl", J * grid.sums(w), J),
        )


class Binomial(Likelihood):
    """Shares `y` of `weights` trials, each with the log-odds φ."""

    def value(self, link: Link, phi: FloatArray) -> float:
        return dot(self.weights, np.maximum(phi, 0) - self.y * phi + np.log1p(np.exp(-np.abs(phi))))

    def local(self, link: Link, phi: FloatArray, fitted: bool) -> Local:
        gradient = self.weights * (link.value(phi) - self.y)
        return Local(gradient, Curvature(self.weights * link.slope(phi)))


@dataclass(frozen=True, eq=False)
class Multinomial(Likelihood):
    """`weights` reads, of which `shares`, (B, n), fell in each bin."""

    shares: FloatArray

    def value(self, link: Link, phi: FloatArray) -> float:
        assert isinstance(link, Bins)
        return -float(
            np.einsum("bn,bn,n->", self.shares, link.log_probabilities(phi), self.weights)
        )

    def expected(self, link: Link, phi: FloatArray) -> FloatArray:
        means: FloatArray = np.einsum("nb,b->n", link.value(phi), np.arange(len(self.shares)) * 1.0)
        return means

    def local(self, link: Link, phi: FloatArray, fitted: bool) -> Local:
        assert isinstance(link, Bins)
        w, grid = self.weights, Grid(phi)
        pull = np.exp(link.log_probabilities(phi))
        pull -= self.shares
        pull *= w
        gradient = np.einsum("bn,bn->n", pull, link.slopes(phi))
        P, slopes = np.exp(link.log_probabilities(grid.points)), link.slopes(grid.points)
        slopes -= np.einsum("bc,bc->c", P, slopes)
        own = w * np.einsum("bc,bc->c", P, slopes**2).take(grid.cells)
        if not fitted:
            return Local(gradient, Curvature(own))
        J, reads = link.basis(grid.points), grid.sums(w)
        k, bins = len(J), np.arange(len(P))
        # Each read adds (JJᵀ) ⊗ (diag P − PPᵀ).
        JP = (J[:, None] * P).reshape(k * len(P), -1)
        curvature = -times(JP * reads, JP.T).reshape(k, len(P), k, len(P))
        curvature[:, bins, :, bins] += times(JP, (J * reads).T).reshape(k, -1, k).swapaxes(0, 1)
        return Local(
            gradient,
            Curvature(own, Cross(grid, JP * np.tile(slopes, (k, 1)), w)),
            None,
            np.column_stack([grid.total(J, row) for row in pull]).ravel(),
            curvature.reshape(len(JP), -1),
        )
