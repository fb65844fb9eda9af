"""Projections onto one subspace along another."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse.linalg import splu

from gaugekit._utils.checks import require_memory
from gaugekit._utils.matrices import diagonal, stored, times
from gaugekit._utils.types import Columns, FloatArray, Rows
from gaugekit.linalg.result import column_norms


class Oblique:
    """U (VU)⁻¹ V, which projects onto the columns of U along the null space of V.

    `scale` gives each coordinate's unit, so that no result depends on the units.
    """

    def __init__(self, U: Columns, V: Rows, scale: FloatArray) -> None:
        self.scale = scale
        self.U = stored(U @ _inverse_sizes(U, scale))
        self.V = stored(_inverse_sizes(V.T, 1 / scale) @ V)

    @cached_property
    def _solve(self) -> Callable[[FloatArray, bool], FloatArray]:
        n = self.V.shape[0]
        if isinstance(self.U, np.ndarray) or isinstance(self.V, np.ndarray):
            entries = n * n
        else:
            per_row = np.bincount(self.V.indices, minlength=len(self.scale))
            entries = min(n * n, int(per_row @ np.diff(self.U.indptr).astype(np.int64)))
        require_memory(
            24 * entries, f"This gauge's system of {n:,} equations", "give a sparser gauge"
        )
        if not n:
            return lambda b, _: b
        core = stored(self.V @ self.U)
        if isinstance(core, np.ndarray):
            lu, pivots, _ = dgetrf(core)
            # A copy of the pivots, which the wrapper changes while it runs, keeps threads apart.
            return lambda b, transpose: dgetrs(lu, pivots.copy(), b, trans=int(transpose))[0]
        try:
            factors = splu(core.tocsc())
        except RuntimeError:  # exactly singular, which `norm` reports
            return lambda b, _: b * np.nan
        return lambda b, transpose: factors.solve(b, "T" if transpose else "N")  # type: ignore[call-overload]

    def apply(self, x: FloatArray) -> FloatArray:
        return times(self.U, self._solve(times(self.V, x), False))

    def transpose(self, x: FloatArray) -> FloatArray:
        return times(self.V.T, self._solve(times(self.U.T, x), True))

    def error(self) -> float:
        """Return the relative error of a solve with VU: large or NaN if that is singular."""
        x = np.random.default_rng(0).standard_normal(int(self.U.shape[1]))
        with np.errstate(all="ignore"):
            moved = self._solve(times(self.V, times(self.U, x)), False) - x
            return float(np.linalg.norm(moved) / (np.linalg.norm(x) or 1))

    def norm(self) -> float:
        """Estimate the 2-norm, which is 1/sin of the least angle between the two subspaces."""
        x: FloatArray = np.random.default_rng(0).standard_normal(len(self.scale))
        size = 1.0
        with np.errstate(all="ignore"):
            for _ in range(2 if self.U.shape[1] else 0):
                y = self.scale * self.apply(x / (np.linalg.norm(x) * self.scale))
                x = self.transpose(self.scale * y / np.linalg.norm(y)) / self.scale
                size = float(np.linalg.norm(x))
        return size

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_solve"}


def _inverse_sizes(columns: Columns, scale: FloatArray) -> Rows:
    sizes = column_norms(columns, scale)
    # Powers of two change no digit.
    return diagonal(np.ldexp(1.0, -np.frexp(sizes)[1]))
