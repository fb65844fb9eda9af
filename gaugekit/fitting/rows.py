"""The design matrix of the measured sequences, held so that it is small.

In a scan each sequence is near one reference, yet its pairwise row has L²/2 entries. So X is held
as RT: T is the sweep into the reference's wild-type gauge, where only patterns of mutations have
parameters, and R marks those. A double mutant has four.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from gaugekit._checks import count, require_memory
from gaugekit._matrices import as_rows, with_values
from gaugekit._rounding import DOUBLE, rounding_of
from gaugekit._types import BoolArray, FloatArray, Indices, IntArray, Rows
from gaugekit.design import checked_design, design_chunks, feature_orders, rounding, stacked_design
from gaugekit.linalg.gram import lower_gram
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.onehot.layout import Layout
from gaugekit.onehot.sweep import SweepProjection, hierarchical_q
from gaugekit.onehot.tables import TableLayout
from gaugekit.protocols import Embedding
from gaugekit.scans import is_scan
from gaugekit.space import SequenceSpace
from gaugekit.threads import MIN_WORK, run_split

MAX_LOW = 5000  # low-order features that are solved for exactly inside each iteration
_PIECE = 2**24  # entries of R that are given values at a time


class MeasuredRows:
    """X = RT. Here T is the identity, and R is any sparse matrix."""

    pointers: Indices
    columns: Indices
    values: FloatArray | None
    orders: IntArray | None
    rounding = DOUBLE
    is_scan = False
    mutant_features: BoolArray
    """In a scan, the features that only mutations bring."""

    def __init__(self, R: Rows, orders: IntArray | None, rounding: float) -> None:
        self.pointers, self.columns, self.values = R.indptr, R.indices, R.data
        self.n, self.m = R.shape
        self.orders, self.rounding = orders, max(rounding, rounding_of(R))

    def to_reduced(self, theta: FloatArray) -> FloatArray:
        """Return Tθ."""
        return theta

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        """Return Tᵀ `sums`, which may be overwritten."""
        return sums

    def embed(self, reduced: FloatArray) -> FloatArray:
        """Return a θ with Xθ = R `reduced`."""
        return reduced

    def times(self, theta: FloatArray) -> FloatArray:
        """Return Xθ for one vector."""
        return self.row_sums(self.to_reduced(theta), self.values)

    def transposed_times(self, y: FloatArray) -> FloatArray:
        """Return Xᵀy for one vector."""
        return self.from_reduced(self.column_sums(y, self.values))

    def row_sums(self, x: FloatArray, values: FloatArray | None = None) -> FloatArray:
        """Return the sum of x over each row of R, whose entries count as `values` or else as 1."""
        from gaugekit.fitting._kernels import gather

        out, parts = np.empty(self.n), (self.pointers, self.columns, values)
        run_split(partial(gather, *parts, np.ascontiguousarray(x), out), self.n, len(self.columns))
        return out

    def column_sums(self, y: FloatArray, values: FloatArray | None = None) -> FloatArray:
        """Return the sum of y over each column of R, with entries as in `row_sums`."""
        from gaugekit.fitting._kernels import scatter

        work = len(self.columns)
        n_parts = max(1, min(8, work // (4 * MIN_WORK), work // (8 * self.m)) // 2 * 2)
        sums, parts = np.zeros((n_parts, self.m)), (self.pointers, self.columns, values)

        def add(first: int, last: int) -> None:
            for i in range(first, last):
                scatter(*parts, y, sums[i], self.n * i // n_parts, self.n * (i + 1) // n_parts)

        run_split(add, n_parts, work)
        total: FloatArray = sums.sum(axis=0) if n_parts > 1 else sums[0]
        return total

    @cached_property
    def groups(self) -> IntArray:
        """A number for each row, from 0, that only rows with the same features share."""
        mixed = self.row_sums(np.random.default_rng(0).standard_normal(self.m), self.values)
        return np.unique(mixed, return_inverse=True)[1]

    @cached_property
    def units(self) -> FloatArray:
        """Each feature's largest entry, or 1 if it has none."""
        largest = np.zeros(self.m)
        if self.values is not None:
            np.maximum.at(largest, self.columns, np.abs(self.values))
        return np.where(largest, largest, 1)

    def seen(self, used: BoolArray) -> BoolArray:
        """Return which features some `used` row has."""
        return self.power_sums(used * 1.0, 0) > 0

    def reduced(self, weights: FloatArray) -> Iterator[tuple[Rows, FloatArray]]:
        """Yield the rows of R that have positive weight, and their weights, piece by piece."""
        step = max(1, _PIECE * self.n // max(1, len(self.columns)))
        for start in range(0, self.n, step):
            pointers, w = self.pointers[start : start + step + 1], weights[start : start + step]
            entries = slice(pointers[0], pointers[-1])
            columns = self.columns[entries].copy()
            values = np.ones(len(columns)) if self.values is None else self.values[entries].copy()
            local = (pointers - pointers[0]).astype(columns.dtype)
            R = as_rows(csr_array((values, columns, local), (len(w), self.m)))
            R.sort_indices()
            yield (R, w) if w.all() else (R[w > 0], w[w > 0])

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

    def power_sums(self, y: FloatArray, power: int) -> FloatArray:
        """Return Xᵀy with X's entries raised to `power`."""
        values = None if self.values is None else self.values.astype(np.float64) ** power
        return self.from_reduced(self.column_sums(y, values))

    def column_sizes(self, weights: FloatArray) -> FloatArray | None:
        """Return the diagonal of XᵀWX, if the features have units to even out."""
        return None if self.values is None else self.power_sums(weights, 2)

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        """Return the features of order 0, or perhaps up to `order`, and their rows."""
        which = np.flatnonzero(np.zeros(0) if self.orders is None else self.orders == 0)
        R = as_rows(csr_array((self.values, self.columns, self.pointers), (self.n, self.m)))  # type: ignore[arg-type]
        return which, MeasuredRows(R[:, which], np.zeros(len(which), np.int64), self.rounding)


class MutationRows(MeasuredRows):
    """The rows of a one-hot embedding."""

    orders: IntArray

    def __init__(self, layout: Layout, codes: IntArray, reference: IntArray) -> None:
        self.embedding, self.reference = OneHotEmbedding(layout), reference
        self.n, self.m, self.values, self._codes = len(codes), layout.size, None, codes
        self.orders = self.embedding.feature_orders()
        self._wild = np.equal.outer(reference, np.arange(layout.space.sizes.max())) * 1.0
        self._sweep = SweepProjection(self.embedding, hierarchical_q(self._wild))
        self.pointers, self.columns = _mutation_rows(layout, codes, reference)

    @cached_property
    def _frequencies(self) -> FloatArray:
        return _frequencies(self.embedding.space, self._codes)

    @property
    def agreement(self) -> float:
        """The chance that two of the sequences have the same character at a site."""
        return float(np.square(self._frequencies).sum(axis=1).mean())

    @cached_property
    def mutant_features(self) -> BoolArray:  # type: ignore[override]
        return self.embed(np.ones(self.m)) > 0

    def interacting(self, used: BoolArray) -> bool:
        """Return whether any `used` row has mutations at both sites of a pair with parameters."""
        return bool(self.row_sums((self.orders > 1) * 1.0)[used].any())

    def to_reduced(self, theta: FloatArray) -> FloatArray:
        return self._sweep.apply(theta)

    def from_reduced(self, sums: FloatArray) -> FloatArray:
        self._sweep.layout.sweep(sums, sums, self._sweep.q, transpose=True)
        return sums

    def embed(self, reduced: FloatArray) -> FloatArray:
        return (reduced.T * self.embedding.layout.product(1 - self._wild)).T

    def chunks(self, weights: FloatArray) -> Iterator[Rows]:
        return design_chunks(self.embedding, self._codes[weights > 0])

    def gram(self, weights: FloatArray) -> FloatArray:
        # T subtracts sums of weights, which leaves a trace where no sequence has the pattern.
        gram, unseen = super().gram(weights), ~self.seen(weights > 0)
        gram[unseen] = gram[:, unseen] = 0
        return gram

    def low(self, order: int) -> tuple[IntArray, MeasuredRows]:
        return (
            self._additive
            if order and self.embedding.space.sizes.sum() < MAX_LOW
            else self._constant
        )

    @cached_property
    def _constant(self) -> tuple[IntArray, MeasuredRows]:
        return self._truncated(0)

    @cached_property
    def _additive(self) -> tuple[IntArray, MeasuredRows]:
        return self._truncated(1)

    def _truncated(self, order: int) -> tuple[IntArray, MeasuredRows]:
        layout, lower = self.embedding.layout, self.embedding.hierarchy.truncate(order)
        which = [layout.index(*layout.patterns(k)) for k in range(lower.order + 1)]
        return np.concatenate(which), MutationRows(TableLayout(lower), self._codes, self.reference)


def measured_rows(embedding: Embedding, codes: IntArray) -> MeasuredRows:
    """Return the rows of `codes`, which must not change afterwards."""
    m = embedding.n_features
    require_memory(120 * m, f"A fit of {count(m)} parameters", "use a smaller model")
    frequencies = _frequencies(embedding.space, codes)
    reference = frequencies.argmax(axis=1)
    scan = is_scan(frequencies, reference)
    rows: MeasuredRows
    if hasattr(embedding, "layout"):
        rows = MutationRows(embedding.layout, codes, reference)
    else:
        X = stacked_design(embedding, codes)
        X.eliminate_zeros()  # an entry says that a sequence has the feature
        rows = MeasuredRows(X, feature_orders(embedding), rounding(embedding))
        if scan:
            rows.mutant_features = checked_design(embedding, reference[None]).toarray()[0] == 0
    rows.is_scan = scan
    return rows


def _frequencies(space: SequenceSpace, codes: Indices) -> FloatArray:
    return space.frequencies(codes[:: 1 + len(codes) // 2000]).table


def _mutation_rows(
    layout: Layout, codes: IntArray, reference: IntArray
) -> tuple[IntArray, Indices]:
    from gaugekit.fitting._kernels import mutation_rows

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
