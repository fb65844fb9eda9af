"""The design matrix of a pattern model, held so that it is small.

In a scan each sequence is near one reference, yet its pairwise row has L²/2 entries. So X is held
as RT: T is the sweep into the reference's wild-type gauge, where only patterns of mutations have
parameters, and R marks those. A double mutant has four.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from gaugekit._utils.checks import count, require_memory
from gaugekit._utils.threads import run_split
from gaugekit._utils.types import FloatArray, Indices, IntArray
from gaugekit.core.layout import Layout, hierarchical_q
from gaugekit.linalg.products import Sparsity


class MutationDesign:
    """X = RT for some encoded sequences."""

    wild: FloatArray

    def __init__(self, layout: Layout, codes: Indices, reference: IntArray) -> None:
        self.layout = layout
        self.wild = np.equal.outer(reference, np.arange(layout.space.sizes.max())) * 1.0
        self.R = Sparsity(*_mutation_rows(layout, codes, reference), layout.size)
        self._q = hierarchical_q(self.wild)

    def to_reduced(self, theta: FloatArray) -> FloatArray:
        """Return Tθ."""
        return self.layout.swept(theta, self._q)

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        """Overwrite `sums` with Tᵀ `sums`."""
        self.layout.sweep(sums, sums, self._q, transpose=True)
        return sums

    def times(self, theta: FloatArray) -> FloatArray:
        """Return Xθ, for a vector or a batch."""
        if theta.ndim == 2:
            return np.column_stack(list(map(self.times, theta.T)))
        return self.R.row_sums(self.to_reduced(theta))

    def transposed_times(self, y: FloatArray) -> FloatArray:
        """Return Xᵀy, for a vector or a batch."""
        if y.ndim == 2:
            return np.column_stack(list(map(self.transposed_times, y.T)))
        return self.from_reduced(self.R.column_sums(np.ascontiguousarray(y)))


def _mutation_rows(layout: Layout, codes: Indices, reference: IntArray) -> tuple[IntArray, Indices]:
    from gaugekit.embeddings.patterns._mutations import mutation_rows

    levels, faces, top = layout.levels, layout.hierarchy.faces, layout.hierarchy.order
    starts = np.cumsum([0, *(len(level.orbits) for level in levels)])
    parents = np.concatenate([[-1], *(starts[k - 1] + faces[k][:, -1] for k in range(1, top + 1))])
    tree = (
        np.searchsorted(parents, np.arange(starts[-1] + 1)),
        np.concatenate([[0], *(level.orbits[:, -1] for level in levels[1:])]),
        np.concatenate([level.offsets for level in levels]),
        np.concatenate([np.pad(t.strides, [(0, 0), (0, top - k)]) for k, t in enumerate(levels)]),
    )
    pointers = np.zeros(len(codes) + 1, np.int64)
    dtype: type[np.integer] = np.int32 if layout.size < 2**31 else np.int64

    def run(columns: Indices, first: int, last: int) -> None:
        scratch = np.empty((4, layout.space.length + 2), np.int64)
        mutation_rows(codes, reference, tree, scratch, pointers, columns, first, last)

    run_split(partial(run, np.empty(0, dtype)), len(codes), codes.size)
    pointers = pointers.cumsum()
    nnz = int(pointers[-1])
    require_memory(
        4 * nnz, f"A fit to {count(nnz)} patterns of mutations", "use fewer sequences or orbits"
    )
    columns = np.empty(nnz, dtype)
    run_split(partial(run, columns), len(codes), codes.size + nnz)
    return pointers, columns
