"""A null space, and the checks that hold it against a matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaugekit._utils.matrices import times
from gaugekit._utils.types import Columns, FloatArray, Rows
from gaugekit.linalg.rounding import is_whole


@dataclass(frozen=True, eq=False, repr=False)
class NullSpace:
    """The vectors that a matrix X sends to zero."""

    basis: Columns
    """A sparse basis, M × `dimension`."""
    exact: bool
    """Whether the rank was found in exact arithmetic."""
    gap: float
    """The least size that was taken as nonzero over the largest taken as zero; ∞ if `exact`."""
    scale: FloatArray
    """The size of each column of X, or 0 if it is empty. Sizes are judged in these units."""

    @property
    def dimension(self) -> int:
        """The number of independent null vectors."""
        return int(self.basis.shape[1])

    @property
    def rank(self) -> int:
        """The rank of X."""
        return int(self.basis.shape[0]) - self.dimension

    @property
    def units(self) -> FloatArray:
        """`scale`, with 1 for an empty column."""
        return np.where(self.scale, self.scale, 1)

    def __repr__(self) -> str:
        sure = "exact" if self.exact else f"gap {self.gap:.1e}"
        return f"<NullSpace of dimension {self.dimension:,}, rank {self.rank:,}, {sure}>"


def row_errors(X: Rows, null: NullSpace) -> FloatArray:
    """Return how far each row is from sending a random null vector to zero, from 0 to 1."""
    E, rng = null.basis, np.random.default_rng(0)
    weights = rng.integers(2**19, 2**20, null.dimension).astype(np.float64)
    if not is_whole(E.data):  # else the test is exact
        weights /= column_norms(E, null.units)
    z, size = times(E, weights * rng.choice([-1, 1], len(weights))), times(abs(E), weights)
    errors = np.abs(times(X, z)) / np.maximum(times(abs(X), size), np.finfo(np.float64).tiny)
    if not null.scale.all():  # any entry in a column that was empty is news, however small
        errors[times(abs(X), (null.scale == 0) * 1.0) > 0] = 1
    return np.where(np.isnan(errors), 1, errors)


def column_norms(E: Columns, scale: FloatArray) -> FloatArray:
    """Return the norm of each column of diag(scale) E."""
    norms = np.zeros(E.shape[1])
    filled = np.flatnonzero(np.diff(E.indptr))
    norms[filled] = np.hypot.reduceat(np.abs(E.data) * scale[E.indices], E.indptr[filled])
    return norms
