"""A landscape's normal equations at given variances."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaugekit._utils.matrices import dot
from gaugekit._utils.types import FloatArray
from gaugekit.errors import ConvergenceError
from gaugekit.fitting.landscape.grid import Grid, Measured
from gaugekit.fitting.landscape.scatter import scattered
from gaugekit.linalg.conjugate import Diagonal, Preconditioner, conjugate_gradients

_MAX_STEPS = 20_000
_UNEVEN = 3  # a weight times v, from which the sequences differ enough to pay for `_Sandwich`


class Solution(NamedTuple):
    c: FloatArray
    alpha: FloatArray
    """Each row's weight times its residual."""


@dataclass(frozen=True, eq=False)
class _Sandwich:
    """A covariance that is near the posterior's both for each coefficient and for each sequence."""

    grid: Grid
    deviations: FloatArray
    shares: FloatArray

    def apply(self, r: FloatArray, z: FloatArray) -> float:
        self.grid.turned(np.multiply(r, self.deviations, out=z), z)
        self.grid.turned(np.multiply(z, self.shares, out=z), z)
        z *= self.deviations
        return dot(r, z)


class System:
    """(D + UᵀWU)c = UᵀWy, where D is 1/λ for each coefficient's order, and 0 for the constant.

    `variances` are λ from order 1 up, and then s².
    """

    def __init__(self, data: Measured, variances: FloatArray) -> None:
        self.data, self.grid, self.variances = data, data.grid, variances
        self.weights = data.noise.weights(variances[-1])
        self.totals = data.sums(self.weights)
        self.precisions = np.r_[0, 1 / variances[:-1]]
        self.scattered = scattered(data, self.precisions, variances[-1])
        self.diagonal = self.precisions[self.grid.orders]
        self._W = self._placed(self.totals)

    @cached_property
    def _M(self) -> Preconditioner:
        """About A's inverse: the variances that scattered measurements would leave."""
        tau, v = self.scattered[:2]
        variances = 1 / (self.precisions + 1 / tau)
        if self.totals.max() * v < _UNEVEN:
            return Diagonal(variances[self.grid.orders])
        shares = 1 / (1 + np.multiply(v, self._W, dtype=np.float32))
        return _Sandwich(self.grid, np.sqrt(variances / shares.mean())[self.grid.orders], shares)

    def _placed(self, values: FloatArray) -> FloatArray:
        whole = np.zeros(self.grid.size)
        whole[self.data.cells] = values
        return whole

    def at_rows(self, c: FloatArray) -> FloatArray:
        """Return Uc at each measurement."""
        return self.grid.turned(c)[self.data.cells][self.data.groups]

    def curvature(self, p: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Return UᵀWUp."""
        f = self.grid.turned(p, out)
        np.multiply(f.T, self._W, out=f.T)
        return self.grid.turned(f, f)

    def solve(
        self,
        y: FloatArray,
        c: FloatArray,
        goal: float,
        share: float = 0,
        pull: FloatArray | None = None,
    ) -> FloatArray:
        """Move c to the solution in place, with `pull` added to the right-hand side.

        It stops when its squared errors, each in units of its posterior variance, sum to about
        `goal`, or to `share` of what they did.
        """
        r = self._placed(self.data.sums(self.weights * (y - self.at_rows(c) if c.any() else y)))
        self.grid.turned(r, r)
        q = self.diagonal * c
        r -= q if pull is None else q - pull
        steps = conjugate_gradients(lambda p: self.curvature(p, q), self.diagonal, self._M, c, r)
        for step, rho in enumerate(steps):
            if rho <= (goal := goal if step else max(goal, max(share, 1e-24) * rho)):
                break
            if step == _MAX_STEPS:
                raise ConvergenceError(
                    f"The landscape did not converge in {step:,} steps; use fit, with a low order."
                )
        # The goal is blind to orders with next to no variance. Their equations are Dc = the rest.
        steps.close()
        r *= ((1 - self.scattered.gains) ** 8 * np.r_[0, self.variances[:-1]])[self.grid.orders]
        c += r
        return c

    def solution(self, y: FloatArray, c: FloatArray) -> Solution:
        """Return c with its residuals.

        They come from UDc, which they equal at the solution. Then the noise and the orders agree
        on what they explain, however rough c is. A row of next to no weight would magnify that.
        """
        data, pull = self.data, self.diagonal * c
        by_sequence = self.grid.turned(pull, pull)[data.cells] - data.sums(self.weights * y)
        residuals = y + (by_sequence / self.totals)[data.groups]
        if (light := (data.sums(data.noise.relative) < 0.01)[data.groups]).any():
            residuals[light] = (y - self.at_rows(c))[light]
        return Solution(c, self.weights * residuals)

    def overlap(self, one: Solution, other: Solution) -> FloatArray:
        """Return what each variance explains of two solutions together."""
        data, own = self.data, self.grid.by_order(one.c, other.c) * self.precisions
        unmeasured = own @ self.precisions - dot(data.sums(one.alpha), data.sums(other.alpha))
        noise = dot(one.alpha / data.noise.relative, other.alpha)
        noise += unmeasured * len(data.cells) / len(data.y)
        return np.append(own[1:], self.variances[-1] * noise)

    def deviation(self, rng: np.random.Generator) -> FloatArray:
        """Return coefficients with the posterior's covariance, as a fit to random data."""
        y = rng.standard_normal(len(self.weights)) / np.sqrt(self.weights)
        pull = rng.standard_normal(self.grid.size)
        pull *= np.sqrt(self.diagonal)
        return self.solve(y, np.zeros(self.grid.size), 1e-5 * self.grid.size, pull=pull)
