"""Preconditioned conjugate gradients, in the textbook's letters."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gaugekit._utils.types import FloatArray


class Preconditioner(Protocol):
    """A positive semidefinite M⁻¹ that is near A⁻¹."""

    def apply(self, r: FloatArray, z: FloatArray, /) -> float:
        """Write z = M⁻¹r, and return rᵀz."""
        ...


@dataclass(frozen=True, eq=False)
class Diagonal:
    """M⁻¹ = diag(`weights`). An entry of x whose weight is 0 never moves."""

    weights: FloatArray

    def apply(self, r: FloatArray, z: FloatArray) -> float:
        from gaugekit.linalg._conjugate import scale_and_dot

        return scale_and_dot(self.weights, r, z)


def conjugate_gradients(
    B: Callable[[FloatArray], FloatArray],
    diagonal: FloatArray,
    M: Preconditioner,
    x: FloatArray,
    r: FloatArray,
) -> Generator[float]:
    """Solve Ax = b for A = B + diag(`diagonal`), moving x and its residual r = b − Ax in place.

    It departs from the textbook's in yielding ρ = rᵀM⁻¹r before each step, so that the caller says
    when to stop, and in allowing a singular A: it ends at a direction with no curvature.
    """
    from gaugekit.linalg._conjugate import add_and_dot, advance, update_direction

    z, p, rho_before = np.empty(len(x)), np.zeros(len(x)), np.inf
    while True:
        rho = M.apply(r, z)
        yield rho
        update_direction(p, z, rho / rho_before)
        q = B(p)
        if not (curvature := add_and_dot(q, diagonal, p)) > 0:
            return
        advance(x, r, rho / curvature, p, q)
        rho_before = rho
