"""A loss to second order, in each row's φ and in the link's k parameters.

Per unit of weight, Fisher's terms depend on φ alone. So all that involves the link's parameters is
worked out on a grid of φ, and a row only adds its weight to its cell.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gaugekit._utils.types import FloatArray, Indices

_CELLS = 2048


class Grid:
    """Evenly spaced `points`, and the one that is nearest to each φ."""

    points: FloatArray
    spacing: float
    cells: Indices

    def __init__(self, phi: FloatArray) -> None:
        low, self.spacing = float(phi.min()), float(np.ptp(phi) or 1) / (_CELLS - 1)
        self.points = low + self.spacing * np.arange(_CELLS)
        places = (phi - low) / self.spacing
        self.cells = (places + 0.5).astype(np.intp)
        self._offsets = places - self.cells

    def sums(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.cells, values, _CELLS).astype(np.float64, copy=False)

    def total(self, table: FloatArray, values: FloatArray) -> FloatArray:
        """Return Σ values · t(φ) for each row t of a table on the points, to second order."""
        total: FloatArray = np.einsum("kc,c->k", table, self.sums(values))
        total += np.einsum("kc,c->k", np.gradient(table, axis=1), self.sums(values * self._offsets))
        return total


class Cross(NamedTuple):
    """The k × n matrix whose column i is factors[i] times `table` at row i's cell."""

    grid: Grid
    table: FloatArray
    factors: FloatArray

    def times(self, phi: FloatArray) -> FloatArray:
        product: FloatArray = np.einsum("kc,c->k", self.table, self.grid.sums(self.factors * phi))
        return product

    def transposed_times(self, parameters: FloatArray) -> FloatArray:
        product: FloatArray = np.einsum("kc,k->c", self.table, parameters).take(self.grid.cells)
        product *= self.factors
        return product


class Curvature(NamedTuple):
    """Second derivatives in each φ, and across φ and the link's parameters if those move."""

    own: FloatArray
    cross: Cross | None = None


@dataclass(frozen=True, eq=False)
class Local:
    gradient: FloatArray
    fisher: Curvature
    residual: Curvature | None = None
    """What the residuals add to Fisher's curvature, to make it the true one."""
    link_gradient: FloatArray = field(default_factory=lambda: np.zeros(0))
    link_curvature: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
