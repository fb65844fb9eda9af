"""What a fit asks of its design matrix."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gaugekit._utils.matrices import as_rows, with_values
from gaugekit._utils.types import BoolArray, FloatArray, IntArray, Rows
from gaugekit.linalg.gram import lower_gram
from gaugekit.linalg.products import Sparsity
from gaugekit.linalg.rounding import DOUBLE

_PIECE = 2**24  # entries of R that are given values at a time


class MeasuredRows(ABC):
    """X = RT, where R is sparse. T is the identity, except for patterns."""

    n: int
    m: int
    entries: int
    """About how many R has."""
    orders: IntArray | None
    rounding: float = DOUBLE
    is_scan: bool = False
    mutant_features: BoolArray
    """In a scan, the features that only mutations bring."""

    @abstractmethod
    def row_sums(self, x: FloatArray, power: int = 0) -> FloatArray:
        """Return Rx with R's entries raised to `power`: by default, a sum over each row."""

    @abstractmethod
    def column_sums(self, y: FloatArray, power: int = 0) -> FloatArray:
        """Return Rᵀy, likewise."""

    @abstractmethod
    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        """Yield the rows of R that have positive weight, and their weights, piece by piece."""

    @abstractmethod
    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        """Return the features of order 0, or perhaps up to `order`, and their rows."""

    @property
    @abstractmethod
    def units(self) -> FloatArray:
        """Each feature's largest entry, or 1 if it has none."""

    @property
    def typical_entries(self) -> FloatArray:
        """About how large each feature is, at less cost than `units` may have."""
        return self.units

    @property
    def has_quick_products(self) -> bool:
        """Whether a product with X costs far less than one with a dense matrix."""
        return 20 * self.entries < self.n * self.m

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        """Return Tᵀ `sums`, which may be overwritten."""
        return sums

    def embed(self, reduced: FloatArray) -> FloatArray:
        """Return a θ with Xθ = R `reduced`."""
        return reduced

    def times(self, theta: FloatArray) -> FloatArray:
        """Return Xθ for one vector."""
        return self.row_sums(theta, 1)

    def transposed_times(self, y: FloatArray) -> FloatArray:
        """Return Xᵀy for one vector."""
        return self.power_sums(y, 1)

    def power_sums(self, y: FloatArray, power: int) -> FloatArray:
        """Return Xᵀy with X's entries raised to `power`."""
        return self.from_reduced(self.column_sums(y, power))

    def column_bounds(self, weights: FloatArray) -> FloatArray:
        """Return about the diagonal of XᵀWX, or more."""
        return self.power_sums(weights, 2)

    def typical_curvature(self, weights: FloatArray, features: BoolArray) -> float:
        """Return the w x² of a typical measurement of one of `features`."""
        sizes = self.power_sums(weights, 2)
        if not (seen := features & (sizes > 0)).any():
            return float(weights[weights > 0].mean())
        return float(np.median(sizes[seen] / self.column_sums(np.ones(self.n))[seen]))

    @cached_property
    def groups(self) -> IntArray:
        """A number for each row, from 0, that only rows with the same features share."""
        mixed = self.row_sums(np.random.default_rng(0).standard_normal(self.m), 1)
        return np.unique(mixed, return_inverse=True)[1]

    def seen(self, used: BoolArray) -> BoolArray:
        """Return which features some `used` row has."""
        return self.power_sums(used * 1.0, 0) > 0

    def chunks(self, weights: FloatArray) -> Iterator[Rows]:
        """Yield the rows of X that have positive weight."""
        return (R for R, _ in self.reduced(weights))

    def gram(self, weights: FloatArray) -> FloatArray:
        """Return XᵀWX."""
        lower = sum(
            lower_gram(with_values(R, R.data * np.repeat(np.sqrt(w), np.diff(R.indptr))))
            for R, w in self.reduced(weights)
        )
        gram = np.add(lower, np.transpose(lower), order="C")
        gram.flat[:: self.m + 1] /= 2
        return self.from_reduced(self.from_reduced(gram).T.copy())


def pieces(
    where: Sparsity, values: Callable[[slice], FloatArray], weights: FloatArray
) -> Iterator[tuple[Rows, FloatArray]]:
    """Do the work of `reduced`, given a function that returns a copy of some entries' values."""
    step = max(1, _PIECE * where.n // max(1, len(where.columns)))
    for start in range(0, where.n, step):
        pointers, w = where.pointers[start : start + step + 1], weights[start : start + step]
        entries = slice(pointers[0], pointers[-1])
        columns = where.columns[entries].copy()
        local = (pointers - pointers[0]).astype(columns.dtype)
        R = as_rows(csr_array((values(entries), columns, local), (len(w), where.m)))
        R.sort_indices()
        yield (R, w) if w.all() else (R[w > 0], w[w > 0])
