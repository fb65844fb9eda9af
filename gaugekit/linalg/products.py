"""Products with a sparse matrix, on several threads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from gaugekit._utils.threads import MIN_WORK, run_split
from gaugekit._utils.types import FloatArray, Indices


@dataclass(frozen=True, eq=False)
class Sparsity:
    """Where the entries of a matrix with `m` columns lie, row by row."""

    pointers: Indices
    columns: Indices
    m: int

    @property
    def n(self) -> int:
        return len(self.pointers) - 1

    def row_sums(self, x: FloatArray, values: FloatArray | None = None) -> FloatArray:
        """Return the sum of x over each row times `values`, or times 1 at each entry."""
        from gaugekit.linalg._products import gather

        out, parts = np.empty(self.n), (self.pointers, self.columns, values)
        run_split(partial(gather, *parts, np.ascontiguousarray(x), out), self.n, len(self.columns))
        return out

    def column_sums(self, y: FloatArray, values: FloatArray | None = None) -> FloatArray:
        """Return the sum of y over each column, with entries as in `row_sums`."""
        from gaugekit.linalg._products import scatter

        work = len(self.columns)
        n_parts = max(1, min(8, work // (4 * MIN_WORK), work // (8 * self.m)) // 2 * 2)
        sums, parts = np.zeros((n_parts, self.m)), (self.pointers, self.columns, values)

        def add(first: int, last: int) -> None:
            for i in range(first, last):
                scatter(*parts, y, sums[i], self.n * i // n_parts, self.n * (i + 1) // n_parts)

        run_split(add, n_parts, work)
        total: FloatArray = sums.sum(axis=0) if n_parts > 1 else sums[0]
        return total
