"""One Newton step, in the link's parameters and a few directions of θ together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, null_space

from gaugekit._utils.matrices import dot, norm, times
from gaugekit._utils.types import FloatArray
from gaugekit.fitting.local import Curvature, Local
from gaugekit.fitting.nonlinear.curves import Curve
from gaugekit.fitting.penalty import Penalty

_SOFTEST = 0.3  # the least share of Fisher's curvature that the true one counts as


class Direction(NamedTuple):
    """A vector of parameters, with its φ."""

    theta: FloatArray
    phi: FloatArray


class Step(NamedTuple):
    theta: FloatArray
    phi: FloatArray
    link: FloatArray
    gain: float
    """What the quadratic model takes off the objective."""


class Subspace:
    """The objective's quadratic model at `point`, on the directions that have been added.

    A step leaves each row of `constraints` times φ as it is. The first directions must be as many
    that can restore them.
    """

    def __init__(
        self,
        point: Direction,
        local: Local,
        curve: Curve,
        penalty: Penalty,
        constraints: FloatArray,
    ) -> None:
        self._point, self._local, self._penalty = point, local, penalty
        self._constraints, self._pull = constraints, penalty.gradient(point.theta)
        self._lower = curve.lower - curve.parameters
        self._g = local.link_gradient + curve.gradient
        self._H: FloatArray = local.link_curvature + curve.S
        self._E: FloatArray = np.zeros_like(self._H)  # what the residuals add to H
        self._moves = np.zeros((len(constraints), 0))  # of the constraints, by each direction
        self.directions: list[Direction] = []

    def add(self, new: Direction) -> None:
        self.directions.append(new)
        column, pulled = self._column(self._local.fisher, new), self._penalty.gradient(new.theta)
        column[len(self._lower) :] += [dot(own.theta, pulled) for own in self.directions]
        self._H = _bordered(self._H, column)
        self._E = _bordered(self._E, self._column(self._local.residual, new))
        self._g = np.r_[self._g, dot(self._local.gradient, new.phi) + dot(self._pull, new.theta)]
        self._moves = np.c_[self._moves, np.einsum("qn,n->q", self._constraints, new.phi)]

    def _column(self, curvature: Curvature | None, new: Direction) -> FloatArray:
        k = len(self._lower)
        column = np.zeros(k + len(self.directions))
        if curvature is not None:
            weighted = curvature.own * new.phi
            column[k:] = [dot(own.phi, weighted) for own in self.directions]
            column[:k] = 0 if curvature.cross is None else curvature.cross.times(new.phi)
        return column

    def step(self) -> Step:
        """Return the model's minimizer."""
        k, scale = len(self._lower), np.sqrt(self._H.diagonal().clip(1e-300))
        scale[scale < 1e-100] = 1
        allowed = np.eye(len(scale) - k)
        if len(self._moves):
            moves = self._moves / scale[k:]
            allowed = null_space(moves / np.linalg.norm(moves, axis=1, keepdims=True))
        Z = np.zeros((len(scale), k + allowed.shape[1]))
        Z[:k, :k], Z[k:, k:] = np.eye(k), allowed
        Z /= scale[:, None]
        lower = np.r_[self._lower * scale[:k], np.full(allowed.shape[1], -np.inf)]
        H, E = (times(Z.T, times(own, Z)) for own in (self._H, self._E))
        x, gain = _bounded_minimum(H, E, self._g @ Z, lower)
        x = Z @ x
        theta, phi = np.zeros_like(self._point.theta), np.zeros_like(self._point.phi)
        for size, direction in zip(x[k:], self.directions, strict=True):
            theta += size * direction.theta
            phi += size * direction.phi
        return Step(theta, phi, x[:k], gain)

    def residual(self, step: Step) -> tuple[FloatArray, FloatArray]:
        """Return u and v such that the model's gradient in θ after `step` is −(Xᵀu + v)."""
        local, q = self._local, len(self._constraints)
        u = -local.gradient
        for own, cross in filter(None, (local.fisher, local.residual)):
            u -= own * step.phi
            if cross is not None:
                u -= cross.transposed_times(step.link)
        v = -self._penalty.gradient(self._point.theta + step.theta)
        if q:  # less the part that the constraints bear
            forces = [dot(own.phi, u) + dot(own.theta, v) for own in self.directions[:q]]
            u -= np.einsum(
                "q,qn->n", np.linalg.solve(self._moves[:, :q].T, forces), self._constraints
            )
        return u, v


def _bordered(matrix: FloatArray, column: FloatArray) -> FloatArray:
    larger = np.empty((len(column), len(column)))
    larger[:-1, :-1], larger[-1], larger[:, -1] = matrix, column, column
    return larger


def _bounded_minimum(
    H: FloatArray, E: FloatArray, g: FloatArray, lower: FloatArray
) -> tuple[FloatArray, float]:
    """Return the x ≥ `lower` that minimizes gᵀx + ½ xᵀ(H + E)x, and what that gains.

    H has a diagonal near 1, and may be singular. E may soften it only so far.
    """
    sizes, axes = eigh(H, check_finite=False)
    root = np.sqrt(sizes.clip(0) + 1e-11)
    R, inverse = (axes * root).T, axes / root  # the curvature is RᵀR
    if E.any():
        sizes, axes = eigh(times(inverse.T, times(E, inverse)), check_finite=False)
        root = np.sqrt((1 + sizes).clip(_SOFTEST))
        R, inverse = times((axes * root).T, R), times(inverse, axes / root)
    target = -g @ inverse
    x: FloatArray = inverse @ target
    if (x < lower).any():
        from scipy.optimize import lsq_linear

        size = norm(target)  # its tolerance is absolute
        x = np.maximum(lsq_linear(R, target / size, (lower / size, np.inf), "bvls").x * size, lower)
    return x, float(R @ x @ (target - R @ x / 2))
